"""Text comes in every length, and each has a plan of its own."""

from functools import partial
from itertools import product

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.agreement import assert_agrees
from tests.support.hub import HUB_MODELS
from tests.support.onnx_oracle import OnnxOracle

WIDTH, VOCABULARY, LONGEST = 16, 50, 200
SHAPES_TO_SETTLE = 2000
SLACK_BYTES = 2 << 20


def small_encoder():
    random = np.random.default_rng(0)
    weights = {
        "words": (VOCABULARY, WIDTH),
        "places": (LONGEST, WIDTH),
        "projection": (WIDTH, 3 * WIDTH),
        "bias": (3 * WIDTH,),
        "row": (WIDTH,),
    }

    node = partial(helper.make_node, domain="com.microsoft")
    tables = ["words", "places", "", "row", "row"]
    nodes = [
        node("EmbedLayerNormalization", ["ids", "", *tables], ["x", "counts"]),
        node("Attention", ["x", "projection", "bias"], ["mixed"], num_heads=2),
        node("SkipLayerNormalization", ["mixed", "x", "row"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("ids", TensorProto.INT32, ["batch", "length"])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", "length", WIDTH])],
        [
            numpy_helper.from_array(random.standard_normal(shape, np.float32) / 2, name)
            for name, shape in weights.items()
        ],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def assert_memory_settles(serve, file, shapes, inputs_of):
    daemon = serve(f"model={file}", "--threads", 1)
    assert len(set(shapes)) > SHAPES_TO_SETTLE

    for done, shape in enumerate(np.random.default_rng(0).permutation(shapes).tolist()):
        if done == SHAPES_TO_SETTLE:
            settled = daemon.resident_bytes()
        inputs = inputs_of(tuple(shape))
        answer = daemon.infer("model", inputs)

    assert daemon.resident_bytes() <= settled + SLACK_BYTES
    assert_agrees(answer, OnnxOracle(file).run(inputs))


def test_memory_stops_growing(serve, tmp_path):
    def inputs_of(shape):
        return {"ids": np.random.default_rng(0).integers(0, VOCABULARY, shape, np.int32)}

    onnx.save(small_encoder(), tmp_path / "model.onnx")
    shapes = list(product(range(1, 16), range(1, LONGEST + 1)))
    assert_memory_settles(serve, tmp_path / "model.onnx", shapes, inputs_of)


@pytest.mark.full
def test_memory_stops_growing_with_minilm(serve, hub_dir):
    minilm = HUB_MODELS["minilm"]
    shapes = [(b, n) for b, n in product(range(1, 400), repeat=2) if b * n <= 370]
    file = minilm.file(hub_dir, "torchscript")
    assert_memory_settles(serve, file, shapes, lambda shape: minilm.inputs(shape, 0))
