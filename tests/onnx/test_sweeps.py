"""Sweeps of single nodes give ONNX Runtime's answers, and bad ones an error that names them."""

from itertools import product

import numpy as np
import onnx
import pytest

from tests.onnx.sweeps import arithmetic, core, images, indices, recurrences, transformers
from tests.onnx.sweeps.node import Node, f32, i64, reals
from tests.support import cli
from tests.support.agreement import disagreement
from tests.support.onnx_oracle import OnnxOracle
from tests.support.protocol import binary_request

FAMILIES = (arithmetic, core, images, indices, transformers, recurrences)
NODES_PER_DAEMON = 200  # each is two models, and each model holds two descriptors
BATCHES = {
    f"{family.__name__.rpartition('.')[2]}-{first}": family.NODES[first : first + NODES_PER_DAEMON]
    for family in FAMILIES
    for first in range(0, len(family.NODES), NODES_PER_DAEMON)
}
PATH_FLAGS = [[], ["--no-optimize"]]


def save(model, file):
    onnx.save(model, file)
    return file


def expected_of(node):
    if not node.oracle:
        return OnnxOracle(node.model().SerializeToString()).run(node.feeds())
    return {f"y{i}": np.asarray(y) for i, y in enumerate(node.oracle(node.model(), node.feeds()))}


@pytest.mark.parametrize("batch", BATCHES)
def test_nodes_agree_with_operands_fed_and_stored(serve, tmp_path, batch):
    models = list(product(enumerate(BATCHES[batch]), [False, True]))
    for (i, node), stored in models:
        save(node.model(stored=stored), tmp_path / f"{i}_{stored}.onnx")
    expected = [expected_of(node) for node in BATCHES[batch]]
    for flags in PATH_FLAGS:
        daemon = serve("--models", tmp_path, *flags)
        for (i, node), stored in models:
            outputs = daemon.infer(f"{i}_{stored}", node.feeds(stored=stored))
            problems = [disagreement(outputs[name], y) for name, y in expected[i].items()]
            assert not any(problems), (i, node.type, node.attributes, stored, flags)


@pytest.mark.parametrize("flags", PATH_FLAGS, ids=["optimized", "reference"])
def test_a_bad_node_is_named(serve, tmp_path, flags):
    bad_nodes = [bad for family in FAMILIES for bad in family.BAD_NODES.items()]
    for i, (_, node) in enumerate(bad_nodes):
        save(node.model(), tmp_path / f"{i}.onnx")
    daemon = serve("--models", tmp_path, *flags)
    for i, (words, node) in enumerate(bad_nodes):
        answer = daemon.post(f"/v2/models/{i}/infer", *binary_request(node.feeds()))
        message = answer.expect(400).json()["error"]
        assert f"layer 'subject' ({node.type})" in message
        assert words in message


@pytest.mark.parametrize(
    "equation", ["ij", "ij,jk,kl", "ij,jk->ii", "ij,jk->z", "i.j,jk", "i,j->-"]
)
def test_a_bad_equation_fails_the_load(tmp_path, equation):
    model = Node("Einsum", [reals(2, 2), reals(2, 2)], {"equation": equation}).model()
    result = cli.run("summary", save(model, tmp_path / "bad.onnx"), status=1)
    assert f'"{equation}" is no equation for 2 inputs' in result.stderr


def kernels_of(node, tmp_path):
    file = save(node.model(stored=True), tmp_path / "model.onnx")
    return cli.run_json("profile", file, "--format", "json")["kernels"]


@pytest.mark.parametrize(
    ("mode", "kernel"), [("nearest", "f32_nearest"), ("linear", "f32_bilinear")]
)
def test_a_resize_with_empty_slots_has_a_fast_kernel(tmp_path, mode, kernel):
    inputs = [reals(1, 8, 5, 5), f32([]), f32([]), i64([1, 8, 9, 12])]
    kernels = kernels_of(Node("Resize", inputs, {"mode": mode}, opset=11), tmp_path)
    assert any(row["implementation"].startswith(kernel) for row in kernels)


@pytest.mark.parametrize("attributes", [{}, {"is_causal": 1}])
def test_attention_is_one_kernel(tmp_path, attributes):
    model = Node("Attention", [reals(1, 2, 5, 8)] * 3, attributes, opset=23).model()
    profile = cli.run_json("profile", save(model, tmp_path / "model.onnx"), "--format", "json")
    assert [row["name"] for row in profile["kernels"] if row["macs"]] == ["attention"]


def test_einsum_has_the_kernels_and_the_macs_of_a_product(tmp_path):
    node = Node("Einsum", [reals(2, 5, 8), reals(2, 8, 6, 7)], {"equation": "bqc,bchw->bqhw"})
    kernels = kernels_of(node, tmp_path)
    assert "reference" not in [row["implementation"] for row in kernels]
    assert sum(row["macs"] for row in kernels) == 2 * 5 * 8 * 6 * 7
