"""The ways in which a file stores its weights."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.onnx.texts import DENSE, DENSE_INPUTS, parse, save
from tests.support import cli
from tests.support.agreement import assert_agrees, assert_same_bits
from tests.support.onnx_oracle import OnnxOracle
from tests.support.tensors import DTYPES


def save_externally(folder, **options):
    model = parse(DENSE)
    for weight in model.graph.initializer:
        weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight), weight.name))
    return save(model, folder, save_as_external_data=True, size_threshold=0, **options)


def assert_is_dense(daemon):
    expected = OnnxOracle(parse(DENSE).SerializeToString()).run(DENSE_INPUTS)
    assert_agrees(daemon.infer("m", DENSE_INPUTS), expected)


def extremes(dtype):
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)
    return np.array([-1.5, 0, 1024]).astype(dtype)


@pytest.mark.parametrize("raw", [False, True], ids=["listed", "raw"])
def test_weights_of_every_type(serve, tmp_path, raw):
    weights = {name: extremes(dtype) for name, dtype in DTYPES.items()}
    weights["empty"] = np.zeros((2, 0), np.float32)
    model = parse("g (float[1] x) => () {}")
    for name, values in weights.items():
        code = helper.np_dtype_to_tensor_dtype(values.dtype)
        stored = values.tobytes() if raw else values
        model.graph.initializer.append(helper.make_tensor(name, code, values.shape, stored, raw))
        model.graph.output.append(helper.make_tensor_value_info(name, code, values.shape))
    daemon = serve(f"m={save(model, tmp_path)}")
    assert_same_bits(daemon.infer("m", {"x": np.float32([0])}), weights)


@pytest.mark.parametrize(
    "options", [{"location": "below/weights"}, {"all_tensors_to_one_file": False}], ids=str
)
def test_external_data(serve, tmp_path, options):
    (tmp_path / "below").mkdir()
    assert_is_dense(serve(f"m={save_externally(tmp_path, **options)}"))


def test_a_hugging_face_cache_with_its_links(serve, tmp_path):
    blobs = save_externally(tmp_path / "blobs", location="model.onnx_data")
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    for number, file in enumerate(sorted(blobs.iterdir())):
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
        file.rename(blobs / str(number))
    assert_is_dense(serve(f"m={snapshot / 'model.onnx'}"))


def sparse_dense(indices):
    """DENSE with two weights of w left, which `indices` place."""
    model = parse(DENSE)
    del model.graph.initializer[0]
    values = numpy_helper.from_array(np.float32([-2, 5]), "w")
    places = numpy_helper.from_array(np.int64(indices))
    return model, helper.make_sparse_tensor(values, places, [2, 3])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]], ids=["numbers", "coordinates"])
@pytest.mark.parametrize("holder", ["initializer", "constant"])
def test_sparse_weights(serve, tmp_path, indices, holder):
    model, weight = sparse_dense(indices)
    if holder == "constant":
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=weight))
    else:
        model.graph.sparse_initializer.append(weight)
    expected = OnnxOracle(model.SerializeToString()).run(DENSE_INPUTS)
    assert_agrees(serve(f"m={save(model, tmp_path)}").infer("m", DENSE_INPUTS), expected)


@pytest.mark.parametrize(
    ("indices", "words"),
    [
        ([1, 6], "is 6, not between 0 and 5"),
        ([[0, 3], [1, 0]], "is 3, not between 0 and 2"),
        ([1, 2, 3], "do not fit 2 values"),
    ],
)
def test_bad_sparse_indices(tmp_path, indices, words):
    model, weight = sparse_dense(indices)
    model.graph.sparse_initializer.append(weight)
    assert words in cli.run("summary", save(model, tmp_path), status=1).stderr


def test_the_format_is_told_by_content(serve, tmp_path):
    onnx.save(parse(DENSE), tmp_path / "weights.bin")
    assert_is_dense(serve(f"m={tmp_path / 'weights.bin'}"))


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("location", "../weights", "leads out of the model's folder"),
        ("location", "{outside}/weights", "leads out of the model's folder"),
        ("location", "missing", "cannot open missing"),
        ("location", ".", "is not a regular file"),
        ("offset", "13", "weights is cut: it has 36 bytes, and 37 are needed"),
        ("offset", str(2**63 - 1), "weights is cut"),
        ("offset", "-1", "offset '-1' is no count of bytes"),
        ("length", "2x", "length '2x' is no count of bytes"),
        ("length", "20", "FP32 [2, 3] takes 24 bytes, but it holds 20"),
    ],
)
def test_bad_external_data(tmp_path, key, value, words):
    save_externally(tmp_path, location="weights")
    file = save_externally(tmp_path / "inside", location="weights") / "model.onnx"
    model = onnx.load(file, load_external_data=False)
    (entry,) = (entry for entry in model.graph.initializer[0].external_data if entry.key == key)
    entry.value = value.format(outside=tmp_path)
    file.write_bytes(model.SerializeToString())

    message = cli.run("summary", file, status=1).stderr

    assert "model.onnx: the tensor 'w': " in message
    assert words in message


def test_loading_needs_the_file_and_one_copy(tmp_path):
    model = parse("g (int64[1] i) => (float[1, 1024] y) { y = Gather(table, i) }")
    table = np.ones((8192, 1024), np.float32)
    model.graph.initializer.append(numpy_helper.from_array(table, "table"))
    cli.run("check", save(model, tmp_path), "--max-memory-bytes", int(2.1 * table.nbytes))


@pytest.mark.parametrize("holder", ["initializer", "constant"])
def test_loading_needs_little_more_than_one_copy_of_the_weights(serve, tmp_path, holder):
    layers, width = 32, 256
    random = np.random.default_rng(0)
    body = "\n".join(f"x{i + 1} = MatMul(x{i}, w{i})" for i in range(layers))
    model = parse(f"g (float[1, {width}] x0) => (float[1, {width}] x{layers}) {{ {body} }}")
    for i in range(layers):
        values = random.standard_normal((width, width), np.float32) / np.float32(width**0.5)
        weight = numpy_helper.from_array(values, f"w{i}")
        if holder == "initializer":
            model.graph.initializer.append(weight)
        else:
            model.graph.node.insert(0, helper.make_node("Constant", [], [f"w{i}"], value=weight))
    budget = int(1.15 * layers * width * width * 4)
    daemon = serve(f"m={save(model, tmp_path)}", "--max-memory-bytes", budget)
    inputs = {"x0": random.standard_normal((1, width), np.float32)}
    assert_agrees(daemon.infer("m", inputs), OnnxOracle(model.SerializeToString()).run(inputs))
