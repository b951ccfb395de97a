"""A cut, corrupt or mismatched model is refused with its file and the cause. Others still serve."""

import random
import re
import struct

import numpy as np
import pytest

from tests.paddle.case import Model, ints, real
from tests.paddle.cases import index, shape, window
from tests.paddle.samples import INPUTS, dense_answer, dense_layer, one_op
from tests.support.agreement import assert_agrees
from tests.support.paddle_writer import Layout, Program, encode_tensor
from tests.support.protobuf import encode_field

PROGRAM, PARAMETERS = Layout.PDMODEL.value


@pytest.fixture
def refusals(tmp_path, serve):
    """Serves the models in tmp_path beside a good one, and gives each failure by model name."""

    def collect():
        dense_layer().save(tmp_path / "good")
        daemon = serve("--models", tmp_path, "--max-memory-bytes", "64M")
        assert_agrees(daemon.infer("good", INPUTS), dense_answer())
        return dict(re.findall(r"model '(\w+)' version \S+ is not ready: \S+: (.*)", daemon.log))

    return collect


def save_with(folder, file, contents, program=None):
    (program or dense_layer()).save(folder)
    (folder / file).write_bytes(contents)


def records(*tensors):
    return b"".join(map(encode_tensor, tensors))


def header(*dims):
    description = encode_field(1, 5) + encode_field(2, list(dims))
    return struct.pack("<IQIi", 0, 0, 0, len(description)) + description


@pytest.mark.parametrize("file", [PROGRAM, PARAMETERS])
def test_every_cut(tmp_path, refusals, file):
    contents = (dense_layer().save(tmp_path / "whole") / file).read_bytes()
    sizes = set(range(1, len(contents)))
    if file == PROGRAM:
        # The version comes last and is optional, so this cut leaves a whole program.
        sizes.remove(len(contents) - len(encode_field(4, encode_field(1, 0))))
    for size in sizes:
        save_with(tmp_path / f"m{size}", file, contents[:size])
    messages = refusals()
    assert messages.keys() == {f"m{size}" for size in sizes}
    for message in messages.values():
        assert message.startswith(f"{file}: ")
        assert "is cut" in message


def assert_each_is_refused(messages, file, causes):
    for number, words in enumerate(causes):
        assert messages[f"m{number}"].startswith(f"{file}: ")
        assert words in messages[f"m{number}"]


BAD_PARAMETERS = {
    "'w2': the program declares FP32 [3, 2], but the file holds FP32 [2, 3]": records(
        real(2), real(2, 3)
    ),
    "'w10': the program declares FP32 [2], but the file holds INT32 [2]": records(
        ints(1, 2), real(3, 2)
    ),
    "holds FP32 [3, 2]": records(real(3, 2), real(2)),
    "holds FP32 [-1]": header(-2),
    "holds FP32 unknown": header(*[1] * 9),
    "1 bytes follow the last parameter": records(real(2), real(3, 2)) + b"\0",
    "version 7": struct.pack("<I", 7) + bytes(40),
    "LoD levels": struct.pack("<IQ", 0, 2**60),
    "18446744073709551615 bytes should follow": struct.pack("<IQQ", 0, 1, 2**64 - 1),
    "description claims": struct.pack("<IQIi", 0, 0, 0, -1),
}


def test_mismatched_parameters(tmp_path, refusals):
    for number, contents in enumerate(BAD_PARAMETERS.values()):
        save_with(tmp_path / f"m{number}", PARAMETERS, contents)
    assert_each_is_refused(refusals(), PARAMETERS, BAD_PARAMETERS)


def test_sizes_are_checked_before_memory_is_taken(tmp_path, refusals):
    causes = {"is cut": [2**20, 2**20], "too large": [2**62, 2**62]}
    for number, dims in enumerate(causes.values()):
        program = dense_layer()
        program.declare("w10", dims, persistable=True)
        save_with(tmp_path / f"m{number}", PARAMETERS, header(*dims), program)
    assert_each_is_refused(refusals(), PARAMETERS, causes)


def test_missing_parameter_files(tmp_path, refusals):
    (dense_layer().save(tmp_path / "combined") / PARAMETERS).unlink()
    (dense_layer().save(tmp_path / "separate", Layout.SEPARATE) / "w2").unlink()
    messages = refusals()
    assert f"cannot open {PARAMETERS}" in messages["combined"]
    assert "cannot open w2" in messages["separate"]


def test_names_cannot_leave_the_folder(tmp_path, refusals):
    outside = tmp_path / "outside"
    for folder, name in {"relative": "../outside", "absolute": str(outside)}.items():
        program = Program()
        program.output(program.op("assign", {"X": program.parameter(name, real(2))}))
        program.save(tmp_path / folder, Layout.SEPARATE)
    assert outside.exists()
    messages = refusals()
    assert "leads out of the model's folder" in messages["relative"]
    assert "leads out of the model's folder" in messages["absolute"]


def changed(change):
    program = dense_layer()
    change(program)
    return program


BAD_PROGRAMS = {
    "has no fetch": changed(lambda program: program.outputs.clear()),
    "the output 'z' is never written": changed(lambda program: program.output("z")),
    "the input 'z' is not declared": changed(lambda program: program.inputs.append("z")),
    "'x' is also a parameter or another input": changed(lambda program: program.input("x", [1])),
    "'deep' is not a dense tensor of": changed(lambda program: program.input("deep", [1] * 9)),
    "zero byte in a name": changed(lambda program: program.declare("a\0b")),
    "(elementwise_add): it reads 'z'": one_op("elementwise_add", {"Y": "z"}),
    "the slot Y cannot hold 0 variables": one_op("elementwise_add"),
    "the slot Y cannot hold 2 variables": one_op("elementwise_add", {"Y": ["x", "x"]}),
    "the slot Out cannot hold 0 variables": one_op("relu", {}, "Y"),
    "axis must be numeric": one_op("softmax", axis="last"),
    "axis must be one integer": one_op("softmax", axis=[1, 2]),
    "strides has 3 values, not 2": one_op("pool2d", ksize=[2, 2], strides=[1, 1, 1]),
    "group is 0, not between": one_op("shuffle_channel", group=0),
    "makes 3 parts for 1 outputs": one_op("split", num=3),
    "str_value is '1x', not a number": one_op("fill_any_like", str_value="1x"),
    "1 values cannot have the shape [2]": changed(
        lambda program: program.op("assign_value", {}, shape=[2], fp32_values=[1.0])
    ),
}


def test_malformed_programs(tmp_path, refusals):
    for number, program in enumerate(BAD_PROGRAMS.values()):
        program.save(tmp_path / f"m{number}")
    assert_each_is_refused(refusals(), PROGRAM, BAD_PROGRAMS)


def test_changed_bytes_load_or_are_refused(tmp_path, refusals, full):
    """The daemon also runs each model that loads, to warm it up."""
    chance = random.Random(0)
    cases = [*window.CASES.values(), *shape.CASES.values(), *index.CASES.values()]
    count = 5000 if full else 500
    for number in range(count):
        folder = Model(chance.choice(cases)).program.save(tmp_path / f"m{number}")
        file = chance.choice(sorted(folder.iterdir()))
        contents = np.fromfile(file, np.uint8)
        contents[chance.randrange(len(contents))] ^= 1 << chance.randrange(8)
        contents.tofile(file)
    assert 0 < len(refusals()) < count
