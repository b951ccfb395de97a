"""Single nodes, graphs for each pass and each way to store weights, and random graphs."""

import re

from onnx import TensorProto, numpy_helper

from tests.fuzz.seeds import onnx_nodes
from tests.fuzz.seeds.parts import model_input
from tests.onnx import (
    test_batches,
    test_graphs,
    test_modules,
    test_narrow_rows,
    test_quantized_graphs,
    test_storage,
)
from tests.onnx.texts import DENSE, parse
from tests.random_graphs.generator import generate
from tests.support.cli import ROOT

SOURCES = ["engine/formats/onnx/*.c"]
RANDOM_GRAPHS = 150

# Some kernels are chosen only for larger tensors. Weights that are computed keep the files small.
WINOGRAD = """g (float[1, 32, 16, 16] x) => (float[] y) <int64[4] size = {{32, 32, {0}, {0}}}> {{
    w = ConstantOfShape<value = float[1] {{0.5}}>(size)
    y = Conv<pads = [1, 1, 1, 1], strides = [1, 1], dilations = [1, 1]>(x, w)
}}"""
INTEGER_WINOGRAD = """g (uint8[1, 64, 12, 12] x) => (uint8[] y)
    <int64[4] size = {64, 64, 3, 3}, float s = {0.1}, uint8 z = {3}, int8 none = {0}> {
    w = ConstantOfShape<value = int8[1] {2}>(size)
    y = QLinearConv<pads = [1, 1, 1, 1]>(x, s, z, w, s, none, s, z)
}"""
PIPELINE = """g (float[1, 8, 56, 56] x) => (float[] y)
    <int64[4] wide = {16, 8, 1, 1}, int64[4] each = {16, 1, 3, 3}> {
    w = ConstantOfShape<value = float[1] {0.5}>(wide)
    d = ConstantOfShape<value = float[1] {0.5}>(each)
    a = Conv(x, w)
    b = Conv<group = 16, pads = [1, 1, 1, 1], strides = [1, 1]>(a, d)
    y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
}"""


def small_models():
    yield from onnx_nodes.models()
    for graph in test_graphs.GRAPHS.values():
        yield parse(graph.text, graph.opset)
    for build, _ in test_quantized_graphs.GRAPHS.values():
        graph = test_quantized_graphs.Graph()
        yield graph.model([build(graph)])
    for ending, _ in test_narrow_rows.ENDINGS.values():
        yield test_narrow_rows.encoder(ending)
    yield from map(test_modules.blocks, (test_modules.in_name, test_modules.in_metadata))
    for indices in ([1, 5], [[0, 1], [1, 2]]):
        model, weight = test_storage.sparse_dense(indices)
        model.graph.sparse_initializer.append(weight)
        yield model
    for seed in range(RANDOM_GRAPHS):
        yield generate(seed).model


def large_models():
    yield from map(parse, [WINOGRAD.format(3), WINOGRAD.format(5), INTEGER_WINOGRAD, PIPELINE])
    batch = test_batches.MODEL.replace("float[N,", "float[2,").replace("4096", "1280")
    for ending in test_batches.APART.values():
        yield parse(batch.format(ending))


def with_external_weights():
    model, data = parse(DENSE), b""
    for tensor in model.graph.initializer:
        weights = numpy_helper.to_array(tensor).tobytes()
        tensor.ClearField("float_data")
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": "params", "offset": len(data), "length": len(weights)}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        data += weights
    return model_input(model.SerializeToString(), data)


def require_every_operator(models):
    table = (ROOT / "docs/onnx-operators.md").read_text().partition("\n|")[2]
    nodes = [node for model in models for node in model.graph.node]
    seen = {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes}
    missing = set(re.findall(r"`([\w.]+)`", table)) - seen
    assert not missing, f"add these to tests/fuzz/seeds/onnx_nodes.py: {sorted(missing)}"


def seeds():
    models = list(small_models())
    require_every_operator(models)
    yield with_external_weights()
    yield from (model_input(model.SerializeToString()) for model in models)
    yield from (model_input(model.SerializeToString(), is_large=True) for model in large_models())
