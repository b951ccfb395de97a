"""What the command prints, keeps, refuses and leaves on disk."""

import io
import json
import os
import re
import resource
import subprocess
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from tests.support import cli
from tests.support.protocol import json_request
from tests.support.tflite_writer import pack
from tests.tflite.requantize.checks import (
    Conversion,
    from_reals,
    inputs_of,
    noise_for,
    run_float,
    run_tensorflow,
)
from tests.tflite.requantize.graphs import Graph, spanning

ROWS, USUAL, WIDE = (8, 8), spanning(-3, 2), spanning(-20, 25)


def small_graph():
    graph = Graph()
    inputs = [
        graph.input(ROWS, USUAL),
        graph.noise(ROWS, (0.004, 0)),
        graph.noise([8], (0.004 * USUAL[0], 0), "int32", 9000),
    ]
    product = graph.apply("FULLY_CONNECTED", inputs, ROWS, WIDE)
    clipped = graph.apply("HARD_SWISH", [product], ROWS, spanning(-1, 10))
    graph.finish(graph.apply("ADD", [clipped, graph.noise([8], USUAL)], ROWS, WIDE))
    return graph


def made(kind, **fields):
    table = kind()
    vars(table).update(fields)
    return table


def printed_errors(report):
    """The last output's means before and after, its largest errors, and the clipping."""
    return [float(cell) for cell in report.split("\n\n")[-2].split()[-5:]]


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.tflite"
    path.write_bytes(pack(small_graph().model))
    return path


def refusal(folder, data):
    source, output = folder / "in.tflite", folder / "out.tflite"
    source.write_bytes(data)
    output.write_bytes(b"earlier")
    result = cli.run("requantize", source, output, status=1)
    assert (result.stdout, output.read_bytes()) == ("", b"earlier")
    assert sorted(folder.iterdir()) == [source, output]
    return result.stderr


def test_report(tmp_path):
    graph = small_graph()
    graph.subgraph.tensors[graph.subgraph.outputs[0]].name = b"y\x1b[2J\n\xff"
    report = Conversion(tmp_path, graph.model).report
    for row in (
        r"FULLY_CONNECTED +1 +int16",
        r"HARD_SWISH +1 +float, wrapped",
        r"activations +4 ",
        r"constants +1 ",
        r"biases +1 +int64",
        r"output +y\\x1b\[2J\\x0a\\xff +INT8 \(0\.176\d+, -15\) +INT16 \(0\.00077\d+, 0\)",
    ):
        assert re.search(row, report, re.IGNORECASE), report
    mean_before, mean_after, max_before, max_after, _ = printed_errors(report)
    assert 0 < 10 * mean_after < mean_before < max_before
    assert mean_after < max_after < max_before


def test_the_error_of_a_request_is_what_tensorflow_finds(tmp_path):
    model = small_graph().model
    model.subgraphs[0].tensors[3].quantization.scale /= 8  # so that the product clips
    (tensor,), calls = inputs_of(model), noise_for(model, 1)
    request = tmp_path / "request.json"
    request.write_text(json.dumps(json_request({tensor.name: from_reals(tensor, calls[0][0])})))
    conversion = Conversion(tmp_path, model, "--request", request)
    expected = run_float(model, calls, clamped_as=conversion.model)[0]
    clipping = np.abs(run_float(model, calls)[0] - expected)
    before = np.abs(run_tensorflow(pack(model), calls)[0] - expected)
    after = np.abs(conversion.run_tensorflow(calls)[0] - expected)
    np.testing.assert_allclose(
        printed_errors(conversion.report),
        [before.mean(), after.mean(), before.max(), after.max(), clipping.mean()],
        rtol=0.02,
    )


def test_a_bad_request_writes_nothing(source):
    output = source.with_name("out.tflite")
    body = json.dumps(json_request({"const_0_0": np.zeros((8, 3), np.int8)}))
    result = cli.run("requantize", source, output, "--request=-", stdin=body, status=1)
    assert "const_0_0" in result.stderr
    assert not output.exists()


def test_signatures_metadata_and_an_appended_zip_are_kept(tmp_path):
    graph = small_graph()
    model, ends = graph.model, graph.subgraph
    model.description = "a test"
    model.signatureDefs = [
        made(
            schema.SignatureDefT,
            signatureKey="serve",
            inputs=[made(schema.TensorMapT, name="x", tensorIndex=ends.inputs[0])],
            outputs=[made(schema.TensorMapT, name="y", tensorIndex=ends.outputs[0])],
        )
    ]
    model.metadata = [
        made(schema.MetadataT, name="OfflineMemoryAllocation", buffer=graph.buffer(bytes(12))),
        made(schema.MetadataT, name="author", buffer=graph.buffer(b"somebody")),
    ]
    file = io.BytesIO(pack(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    conversion = Conversion(tmp_path, file.getvalue())

    result = conversion.model
    assert result.description == b"a test"
    kept = {entry.name: bytes(result.buffers[entry.buffer].data) for entry in result.metadata}
    assert kept == {b"author": b"somebody"}
    assert "memory plans" in conversion.report
    with zipfile.ZipFile(conversion.path) as archive:
        assert archive.read("labels.txt") == b"cat\ndog\n"
    runner = tf.lite.Interpreter(model_path=str(conversion.path)).get_signature_runner("serve")
    assert runner(x=np.zeros(ROWS, np.int16))["y"].dtype == np.int16


def test_buffers_that_follow_the_flatbuffer(tmp_path):
    inline, model = small_graph().model, small_graph().model
    tail, start = b"", 4096
    for buffer in model.buffers[1:]:
        buffer.offset, buffer.size = start + len(tail), len(buffer.data)
        tail, buffer.data = tail + bytes(buffer.data).ljust(64, b"\0"), None
    conversion = Conversion(tmp_path, pack(model).ljust(start, b"\0") + tail)
    conversion.check(lambda calls: run_float(inline, calls), steps=1)


def test_every_obstacle_is_named(tmp_path):
    graph = small_graph()
    x = graph.subgraph.outputs.pop()
    names = [f"Custom{index}{'x' * 100}" for index in range(20)]
    for name in names:
        x = graph.apply(name, [x], ROWS, WIDE)
    x = graph.apply("STABLEHLO_CBRT", [x], ROWS, WIDE)
    message = refusal(tmp_path, pack(graph.finish(x)))
    assert all(name in message for name in [*names, "STABLEHLO_CBRT (operator 23 of subgraph 0)"])


def test_a_field_of_a_newer_schema_is_not_dropped(tmp_path, monkeypatch):
    def start(builder):
        builder.StartObject(15)
        builder.PrependInt32Slot(14, 1, 0)

    monkeypatch.setattr(schema, "TensorStart", start)
    assert "a tensor has field 14 of a newer" in refusal(tmp_path, pack(small_graph().model))


def test_nothing_to_convert(tmp_path):
    graph = Graph()
    inputs = graph.input(ROWS, dtype="float32"), graph.noise(ROWS, (0.004, 0)), -1
    output = graph.apply("FULLY_CONNECTED", inputs, ROWS, None, "float32")
    assert "nothing to convert" in refusal(tmp_path, pack(graph.finish(output)))


def test_a_result_is_not_converted_again(source):
    cli.run("requantize", source, source)
    assert "nothing to convert" in refusal(source.parent, source.read_bytes())


def test_other_formats_and_wrong_usage(tmp_path):
    assert "only TFLite" in cli.run("requantize", cli.DEMO, tmp_path / "out", status=1).stderr
    assert "takes two files" in cli.run("requantize", cli.DEMO, status=2).stderr


def test_permissions_and_links(source):
    new, link = source.with_name("new"), source.with_name("link")
    cli.run("requantize", source, new)
    assert new.stat().st_mode == source.stat().st_mode
    source.chmod(0o640)
    link.symlink_to(source)
    cli.run("requantize", source, link)
    assert link.is_symlink()
    assert (source.read_bytes(), source.stat().st_mode & 0o777) == (new.read_bytes(), 0o640)


@pytest.mark.parametrize("name", ["missing/out.tflite", ".", "pipe"])
def test_an_output_that_cannot_be_written(name, source):
    os.mkfifo(source.with_name("pipe"))
    result = cli.run("requantize", source, source.parent / name, status=1)
    assert "cannot write" in result.stderr
    assert sorted(path.name for path in source.parent.iterdir()) == ["in.tflite", "pipe"]


def test_a_limit_on_file_size_leaves_the_old_file(source):
    before = source.read_bytes()
    result = subprocess.run(
        [cli.NNSERVD, "requantize", source, source],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before),) * 2),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "File too large" in result.stderr) == (1, True)
    assert (list(source.parent.iterdir()), source.read_bytes()) == ([source], before)


def test_any_budget_gives_the_same_file_or_none(tmp_path):
    graph, shape = Graph(), (512, 512)
    inputs = graph.input(shape, USUAL), graph.noise(shape, USUAL)
    conversion = Conversion(tmp_path, graph.finish(graph.apply("ADD", inputs, shape, WIDE)))
    source, output = conversion.source, conversion.path
    expected, outcomes = output.read_bytes(), set()
    for budget in np.geomspace(2**20, 2**23, 16, dtype=int):
        output.unlink(missing_ok=True)
        result = cli.run("requantize", source, output, f"--max-memory-bytes={budget}", status=None)
        outcomes.add((result.returncode, output.read_bytes() if output.exists() else None))
    assert outcomes == {(0, expected), (1, None)}


def test_cut_and_mutated_files(source, full):
    whole, output = source.read_bytes(), source.with_name("out.tflite")
    random = np.random.default_rng(0)
    for size in range(0, len(whole) - 64, 97):
        source.write_bytes(whole[:size])
        cli.run("requantize", source, output, status=1)
    statuses = set()
    for _ in range(3000 if full else 100):
        mutated = np.frombuffer(whole, np.uint8).copy()
        mutated[random.integers(len(whole), size=2)] = random.choice([0, 1, 2, 3, 7, 9, 255], 2)
        source.write_bytes(mutated.tobytes())
        output.unlink(missing_ok=True)
        status = cli.run("requantize", source, output, "--max-memory-bytes=64M", status=None)
        assert output.exists() == (status.returncode == 0)
        statuses.add(status.returncode)
    assert statuses == {0, 1}
