"""Each allocation fails in turn, through loading a model and through every use of it.

By default, allocations that the same calls lead to count as one. With --full every one fails for
these models, and every operator's cases follow. TFLite's are in tests/tflite/test_faults.py.
"""

import json
import shutil

import numpy as np
import onnx
import pytest

from tests.faults.sweeps import EVERY_ALLOCATION, EVERY_CALLER, EVERY_PATH, subject, sweep
from tests.networks import steps, test_parts, writing
from tests.networks.writing import network
from tests.onnx import test_batches, test_graphs, test_quantized_graphs
from tests.onnx.sweeps import quantized
from tests.onnx.test_sweeps import FAMILIES
from tests.onnx.texts import parse, save
from tests.paddle import test_exports, test_lowerings
from tests.paddle.case import Model
from tests.random_graphs.generator import generate
from tests.server import models, stateful
from tests.support import cli, paddle_export
from tests.support.paddle_writer import Layout
from tests.support.protocol import json_request

exports = test_exports.repository
lowerings = test_lowerings.repository

SCANNED = """g (float[2] x, int64 n) => (float[N, 2] y) {
    y = Loop<body = step (int64 i, bool going) => (bool on, float[2] row) {
        on = Identity(going)
        row = Neg(x)
    }>(n, "")
}"""


def onnx_graphs(folder, names):
    graphs = {name: test_graphs.GRAPHS[name] for name in names}
    return [
        subject(save(parse(graph.text, graph.opset), folder / name), *graph.requests)
        for name, graph in graphs.items()
    ]


def quantized_graphs(folder, names):
    for number, name in enumerate(names):
        g = test_quantized_graphs.Graph()
        model = g.model([test_quantized_graphs.GRAPHS[name][0](g)])
        yield subject(save(model, folder / f"quantized{number}"), g.inputs)


def onnx_models(folder):
    x = np.float32([1, 2])
    counts = [{"x": x, "n": np.array(count)} for count in (0, 3)]
    branches = ["functions", "a_branch_in_a_loop", "a_loop_that_grows_and_stops_itself"]
    return [
        subject(save(parse(SCANNED), folder / "scanned"), *counts),
        *onnx_graphs(folder, branches),
        *quantized_graphs(folder, list(test_quantized_graphs.GRAPHS)[:1]),
    ]


def paddle_models(folder):
    """The second request's tensor was folded away, and needs the files again."""
    named = {"id": "a name that is longer than jansson's first buffer", **models.REQUEST}
    inner = json_request({"x": models.X}, ["product", "y"])
    binary = {**models.REQUEST, "parameters": {"binary_data_output": True}}
    pir = models.dense(folder / "pir") / "model.pdmodel"
    paddle_export.translate_to_pir(pir.read_bytes(), pir.with_suffix(".json"))
    pir.unlink()
    return [
        subject(models.scaled(folder / "scaled"), named, inner, binary),
        subject(models.dense(folder / "apart", layout=Layout.SEPARATE), models.REQUEST),
        subject(pir.parent, models.REQUEST),
        subject(
            shutil.copytree(cli.DEMO, folder / "digits"),
            json.loads((cli.DEMO / "seven.json").read_text()),
        ),
    ]


def networks(folder):
    folder.mkdir()
    models.scaled(folder / "scaled")
    (folder / "history.tflite").write_bytes(stateful.history())
    network(folder / "inner", writing.model("scaled", "x", "y"))
    top = writing.op("top_k", "y", "v i", k=1)
    outer = network(
        folder / "outer",
        {"ops": [writing.model("inner", "x", "y"), top]},
        writing.model("history", {"x": "n"}, "all"),
    )
    inputs = {"x": models.X, "n": np.int32([1])}
    return [subject(outer, inputs, json_request(inputs, ["y"]))]


def test_small_models(tmp_path, full):
    subjects = [*paddle_models(tmp_path), *onnx_models(tmp_path), *networks(tmp_path / "networks")]
    assert sweep(subjects, EVERY_ALLOCATION if full else EVERY_CALLER) == []


@pytest.mark.full
def test_models_that_are_refused_are_refused_for_the_same_cause(tmp_path):
    subjects = [
        subject(write(tmp_path / write.__name__), request)
        for write, request in [
            (models.unsupported, models.REQUEST),
            (models.corrupt, models.REQUEST),
            (models.dense, json_request({"x": models.X.T})),
        ]
    ]
    assert len({model for model, _, _ in sweep(subjects, EVERY_ALLOCATION)}) == len(subjects)


@pytest.mark.full
def test_large_weights_and_a_batch_in_parts(tmp_path):
    weights = [onnx.numpy_helper.from_array(np.eye(700, dtype=np.float32), name) for name in "vw"]
    large = parse("g (float[1, 700] x) => (float[1, 700] y) { h = MatMul(x, v) y = MatMul(h, w) }")
    large.graph.initializer.extend(weights)
    batch = parse(test_batches.MODEL.format("y = Neg(v)"))
    subjects = [
        subject(save(model, tmp_path / name, **options), {"x": np.ones(shape, np.float32)})
        for name, model, shape, options in [
            ("large", large, (1, 700), {"save_as_external_data": True}),
            ("batch", batch, (test_batches.ITEMS, 4, 32), {}),
        ]
    ]
    assert sweep(subjects, EVERY_PATH) == []


@pytest.mark.full
@pytest.mark.parametrize("kernels", ["optimized", "reference"])
def test_onnx_graphs(tmp_path, kernels):
    cases = {f"random{seed}": generate(seed) for seed in range(60)}
    subjects = [
        *onnx_graphs(tmp_path, test_graphs.GRAPHS),
        *quantized_graphs(tmp_path, test_quantized_graphs.GRAPHS),
        *(subject(save(c.model, tmp_path / name), c.requests[0]) for name, c in cases.items()),
    ]
    sweep(subjects, EVERY_PATH, kernels)


@pytest.mark.full
def test_steps_of_networks(tmp_path):
    subjects = [
        subject(test_parts.write_joined(tmp_path), {"image": test_parts.IMAGES[0]}),
        *(subject(network(tmp_path / name, *c.steps), c.inputs) for name, c in steps.CASES.items()),
    ]
    sweep(subjects, EVERY_PATH)


@pytest.mark.full
def test_onnx_operators(tmp_path):
    nodes = [node for family in (*FAMILIES, quantized) for node in family.NODES]
    subjects = [
        subject(save(node.model(stored=True), tmp_path / str(i)), node.feeds(stored=True))
        for i, node in enumerate(nodes)
    ]
    sweep(subjects, EVERY_PATH)


@pytest.mark.full
def test_paddle_operators_and_programs(lowerings, exports):
    cases = test_lowerings.CASES
    subjects = [
        *(subject(m, Model(cases[m.name.removesuffix("_pir")]).inputs) for m in folders(lowerings)),
        *(
            subject(exports / name, *test_exports.FUNCTIONS[function][:2])
            for name, (function, _) in test_exports.EXPORTS.items()
        ),
    ]
    sweep(subjects, EVERY_PATH)


def folders(parent):
    return sorted(path for path in parent.iterdir() if path.is_dir())
