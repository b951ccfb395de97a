"""Writes networks, and small parts for them."""

import json

import numpy as np
import onnx

from tests.onnx.texts import parse, save
from tests.server import stateful


def op(kind, inputs, outputs, **attributes):
    """Operands are a list, or names with spaces between them."""
    step = {"type": kind, "inputs": _names(inputs), "outputs": _names(outputs)}
    return step | ({"attributes": attributes} if attributes else {})


def model(name, inputs, outputs):
    return {"model": name, "inputs": _names(inputs), "outputs": _names(outputs)}


def _names(operands):
    return operands.split() if isinstance(operands, str) else operands


def document(*steps, **keys):
    return json.dumps({"version": 1, "ops": steps, **keys}, indent=1)


def network(folder, *steps, **keys):
    folder.mkdir(exist_ok=True, parents=True)
    (folder / "net.json").write_text(document(*steps, **keys))
    return folder


def onnx_product(folder, weights):
    """y = tanh(x @ weights)"""
    rows, columns = weights.shape
    graph = parse(
        f"g (float[N, {rows}] x) => (float[N, {columns}] y) {{ p = MatMul(x, w) y = Tanh(p) }}"
    )
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return save(graph, folder)


def tflite_product(folder, weights):
    """y = x @ weights"""
    rows, columns = weights.shape
    tensors = {
        "x": (stateful.FLOAT32, [-1, rows]),
        "w": (stateful.FLOAT32, [rows, columns], 1),
        "y": (stateful.FLOAT32, [-1, columns]),
    }
    graph = stateful.subgraph(tensors, ["x"], ["y"], [("BATCH_MATMUL", ["x", "w"], ["y"], 101, {})])
    folder.mkdir()
    (folder / "model.tflite").write_bytes(stateful.file_of([graph], [weights.ravel()]))
    return folder


def random(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def interface(tensors):
    return [(tensor["name"], tensor["datatype"], tensor["shape"]) for tensor in tensors]
