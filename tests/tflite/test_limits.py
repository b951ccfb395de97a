"""Both sides of each limit on TFLite files, under a memory cap."""

import numpy as np
import pytest

from tests.faults.limits import Limit, check_both_sides, write_both_sides
from tests.support.daemon import Daemon
from tests.support.tflite_writer import Model
from tests.tflite.samples import apply
from tests.tflite.test_bad_files import nested


def save(model, folder):
    folder.mkdir()
    model.save(folder / "model.tflite")


def axes(folder, count):
    model, x = Model(), np.ones([1] * count, np.float32)
    model.main.output(apply(model.main, "NEG", [model.main.input("x", x.shape)], x.shape))
    save(model, folder)
    return {"x": x}, -x


def nested_branches(folder, levels):
    """Only one side leads on, so that the model grows no faster than its depth."""
    model = nested(levels - 1, 1)
    for graph in model.table.subgraphs[:-1]:
        graph.operators[0].builtinOptions.elseSubgraphIndex = levels - 1
    save(model, folder)
    return {"t0_0": np.array(True)}, np.array(True)


def multiplying_branches(folder, depth):
    save(nested(depth, 2), folder)
    return {"t0_0": np.array(True)}, np.array(True)


def tensors_on_one_buffer(folder, count):
    """Each is a MiB, as the file is."""
    model, x = Model(), np.ones(1 << 18, np.float32)
    graph, buffer = model.main, model.buffer(x.tobytes())
    parts = [graph.tensor(None, x.shape, buffer=buffer) for _ in range(count)]
    graph.output(apply(graph, "ADD_N", [graph.input("x", x.shape), *parts], x.shape))
    save(model, folder)
    return {"x": x}, (count + 1) * x


def axes_of_a_block(folder, count):
    model, x = Model(), np.ones([1] * (count + 2), np.float32)
    graph = model.main
    operands = [graph.constant([1] * count), graph.constant([[0, 0]] * count)]
    graph.output(apply(graph, "SPACE_TO_BATCH_ND", [graph.input("x", x.shape), *operands], x.shape))
    save(model, folder)
    return {"x": x}, x


LIMITS = {
    "axes": Limit(8, axes, "tensors of rank 9"),
    "nested_branches": Limit(32, nested_branches, "nest more than 32 deep"),
    "multiplying_branches": Limit(5, multiplying_branches, "make the model too large"),
    "shared_buffers": Limit(64 + 32, tensors_on_one_buffer, "far larger than the file"),
    "axes_of_a_block": Limit(3, axes_of_a_block, "1 to 3 axes"),
}


@pytest.fixture(scope="module")
def served(memory_cap, tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    written = write_both_sides(folder, LIMITS)
    with Daemon("--models", folder) as daemon:
        yield daemon, written


@pytest.mark.parametrize("name", LIMITS)
def test_models(served, name):
    check_both_sides(*served, name, LIMITS[name])
