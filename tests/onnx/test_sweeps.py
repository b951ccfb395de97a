"""Sweeps of single nodes give ONNX Runtime's answers, and bad ones an error that names them."""

from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.onnx.sweeps import arithmetic, core, images, indices, recurrences, transformers
from tests.onnx.sweeps.node import Node, f32, i64, reals
from tests.support import cli
from tests.support.agreement import assert_agrees
from tests.support.daemon import Daemon
from tests.support.protocol import binary_request

FAMILIES = (arithmetic, core, images, indices, transformers, recurrences)
NODES = {f"{node.type}_{i}": node for family in FAMILIES for i, node in enumerate(family.NODES)}
BAD_NODES = [bad for family in FAMILIES for bad in family.BAD_NODES.items()]


def save(model, folder):
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    return folder


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    for name, node in NODES.items():
        save(node.model(), folder / name)
        save(node.model(stored=True), folder / f"{name}_stored")
    for i, (_, node) in enumerate(BAD_NODES):
        save(node.model(), folder / f"bad_{i}")
    return folder


@pytest.fixture(scope="module", params=[[], ["--no-optimize"]], ids=["optimized", "reference"])
def daemon(request, repository):
    with Daemon("--models", repository, *request.param) as started:
        yield started


@cache
def expected_of(name):
    node = NODES[name]
    if node.oracle:
        outputs = node.oracle(node.model(), node.feeds())
    else:
        outputs = onnxruntime.InferenceSession(node.model().SerializeToString()).run(
            None, node.feeds()
        )
    return {f"y{i}": np.asarray(y) for i, y in enumerate(outputs)}


@pytest.mark.parametrize("name", NODES)
def test_agrees(daemon, name):
    node = NODES[name]
    assert_agrees(daemon.infer(name, node.feeds()), expected_of(name))
    assert_agrees(daemon.infer(f"{name}_stored", node.feeds(stored=True)), expected_of(name))


@pytest.mark.parametrize("i", range(len(BAD_NODES)), ids=[words for words, _ in BAD_NODES])
def test_a_bad_node_is_named(daemon, i):
    words, node = BAD_NODES[i]
    answer = daemon.post(f"/v2/models/bad_{i}/infer", *binary_request(node.feeds(), ()))
    message = answer.expect(400).json()["error"]
    assert words in message
    assert node.type in message


@pytest.mark.parametrize(
    "equation", ["ij", "ij,jk,kl", "ij,jk->ii", "ij,jk->z", "i.j,jk", "i,j->-"]
)
def test_a_bad_equation_fails_the_load(tmp_path, equation):
    model = Node("Einsum", [reals(2, 2), reals(2, 2)], {"equation": equation}).model()
    result = cli.run("summary", save(model, tmp_path / "bad"), status=1)
    assert f'"{equation}" is no equation for 2 inputs' in result.stderr


def kernels_of(node, tmp_path):
    folder = save(node.model(stored=True), tmp_path / "model")
    return cli.run_json("profile", folder, "--format", "json")["kernels"]


@pytest.mark.parametrize(
    ("mode", "kernel"), [("nearest", "f32_nearest"), ("linear", "f32_bilinear")]
)
def test_a_resize_with_empty_slots_has_a_fast_kernel(tmp_path, mode, kernel):
    inputs = [reals(1, 8, 5, 5), f32([]), f32([]), i64([1, 8, 9, 12])]
    kernels = kernels_of(Node("Resize", inputs, {"mode": mode}, opset=11), tmp_path)
    assert any(row["implementation"].startswith(kernel) for row in kernels)


def test_einsum_has_the_kernels_and_the_macs_of_a_product(tmp_path):
    node = Node("Einsum", [reals(2, 5, 8), reals(2, 8, 6, 7)], {"equation": "bqc,bchw->bqhw"})
    kernels = kernels_of(node, tmp_path)
    assert "reference" not in [row["implementation"] for row in kernels]
    assert sum(row["macs"] for row in kernels) == 2 * 5 * 8 * 6 * 7
