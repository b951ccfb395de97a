"""Every way that Paddle lays out a model's files, and every way to name them."""

import json
import struct

import numpy as np
import pytest

from tests.paddle.samples import INPUTS, dense_answer, dense_layer, one_op
from tests.support.agreement import assert_agrees
from tests.support.cli import run, run_json
from tests.support.paddle_writer import DTYPE_CODES, Layout, Program, encode_tensor
from tests.support.protobuf import encode_field, encode_varint
from tests.support.protocol import decode_outputs, json_request


def infer(model, inputs=INPUTS):
    request = json.dumps(json_request(inputs))
    return decode_outputs(run_json("infer", model, "--request", "-", stdin=request))


def refusal(model):
    return run("summary", model, status=1).stderr


@pytest.mark.parametrize("layout", Layout)
def test_layout_by_folder_and_by_file(tmp_path, layout):
    dense_layer().save(tmp_path, layout)
    assert_agrees(infer(tmp_path), dense_answer())
    assert_agrees(infer(tmp_path / layout.value[0]), dense_answer())


def test_model_beside_plain_params(tmp_path):
    dense_layer().save(tmp_path, Layout.COMBINED)
    (tmp_path / "__params__").rename(tmp_path / "params")
    assert_agrees(infer(tmp_path), dense_answer())


@pytest.mark.parametrize("layout", Layout)
def test_no_parameters_need_no_file(tmp_path, layout):
    one_op("relu").save(tmp_path, layout)
    x = np.linspace(-1, 1, 32, dtype=np.float32).reshape(1, 2, 4, 4)
    assert_agrees(*infer(tmp_path, {"x": x}).values(), np.maximum(x, 0))


def test_prefix_picks_one_of_several_models(tmp_path):
    dense_layer().save(tmp_path)
    (tmp_path / "other.pdmodel").write_bytes(one_op("relu").encode())
    assert_agrees(infer(tmp_path / "model"), dense_answer())
    message = refusal(tmp_path)
    assert all(words in message for words in ("2 models", "model.pdmodel", "other.pdmodel"))


def test_parameter_in_a_subfolder(tmp_path):
    program = Program()
    program.output(program.op("assign", {"X": program.parameter("block/w", INPUTS["x"])}))
    (tmp_path / "block").mkdir()
    assert_agrees(*infer(program.save(tmp_path, Layout.SEPARATE), {}).values(), INPUTS["x"])


def test_parameters_of_every_type(tmp_path):
    program = Program()
    expected = {name: np.arange(6).reshape(2, 3).astype(name) for name in DTYPE_CODES}
    for name, tensor in expected.items():
        stored = program.parameter(f"stored_{name}", tensor)
        program.output(program.op("assign", {"X": stored}, {"Out": name}))
    assert_agrees(infer(program.save(tmp_path), {}), expected)


def test_record_with_lod_and_packed_dims(tmp_path):
    program = dense_layer()
    program.save(tmp_path, Layout.SEPARATE)
    description = encode_field(1, 5) + encode_field(2, encode_varint(3) + encode_varint(2))
    header = struct.pack("<IQQQQIi", 0, 1, 16, 0, 3, 0, len(description))
    (tmp_path / "w2").write_bytes(header + description + program.parameters["w2"].tobytes())
    assert_agrees(infer(tmp_path), dense_answer())


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("a.json", b'{"format": "layers-model"}', "no Paddle program"),
        ("a.pdparams", b"\x80\x04\x95", "pickle"),
        ("a.pdiparams", encode_tensor(INPUTS["x"]), "parameter file"),
        ("a.pdmodel", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.pdmodel", b"<html>", "no known format"),
        ("a.pdmodel", b"", "empty"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, name, contents, words):
    (tmp_path / name).write_bytes(contents)
    message = refusal(tmp_path / name)
    assert f"{name}: " in message
    assert words in message


def test_folder_of_training_state_says_how_to_export(tmp_path):
    (tmp_path / "best.pdparams").write_bytes(b"\x80\x04")
    assert "paddle.jit.save" in refusal(tmp_path)
