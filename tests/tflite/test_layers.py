"""The summaries of published models, against TFLite's shapes and a count from the file."""

from math import prod

import numpy as np
import pytest
from tensorflow.lite.python import schema_py_generated as schema

from tests.support.daemon import Daemon
from tests.support.layer_counts import Count, summaries, totals_of
from tests.support.tflite_oracle import Oracle
from tests.support.tflite_writer import unpack
from tests.tflite.streams import noise
from tests.tflite.test_published import MODELS

TYPES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}

# The operands that give a shape, axes or pads.
SHAPE_OPERANDS = {
    "RESHAPE": [1],
    "PAD": [1],
    "MEAN": [1],
    "STRIDED_SLICE": [1, 2, 3],
    "SPLIT_V": [1, 2],
}


@pytest.fixture(scope="module")
def daemon(models_dir):
    with Daemon("--models", models_dir / "tflite") as daemon:
        yield daemon


def type_of(model, op):
    code = model.operatorCodes[op.opcodeIndex]
    return TYPES[max(code.builtinCode, code.deprecatedBuiltinCode)]


def listed(indices):
    return [] if indices is None else list(indices)


def count_parameters(model):
    """In every subgraph. The initial values of variables are stored weights too."""
    total = 0
    for graph in model.subgraphs:
        read = {
            index
            for op in graph.operators
            for place, index in enumerate(listed(op.inputs))
            if index >= 0 and place not in SHAPE_OPERANDS.get(type_of(model, op), [])
        }
        tensors = [graph.tensors[index] for index in read]
        total += sum(
            prod(map(int, tensor.shape))
            for tensor in tensors
            if model.buffers[tensor.buffer].data is not None and not tensor.isVariable
        )
    return total


def count_macs(kind, inputs, output):
    match kind:
        case "CONV_2D":
            return prod(output) * prod(inputs[1][1:])
        case "DEPTHWISE_CONV_2D":
            return prod(output) * prod(inputs[1][1:3])
        case "FULLY_CONNECTED":
            return prod(output) * inputs[1][1]
        case "SVDF":
            return inputs[0][0] * (prod(inputs[1]) + prod(inputs[2]))
        case "UNIDIRECTIONAL_SEQUENCE_LSTM":
            return prod(inputs[0][:2]) * sum(prod(gate) for gate in inputs[1:9] if gate)
    return 0


@pytest.mark.parametrize("name", MODELS)
def test_shapes_and_totals(daemon, models_dir, name):
    path = models_dir / f"tflite/{name}.tflite"
    oracle, model = Oracle(path), unpack(path.read_bytes())
    ((given, details),) = oracle.inputs.items()
    x = noise(np.random.default_rng(0), details["shape"], details["dtype"])
    oracle.run({given: x})
    shapes = {t["index"]: t["shape"].tolist() for t in oracle.interpreter.get_tensor_details()}
    layers = [
        (
            type_of(model, op),
            *([shapes.get(i) for i in listed(some)] for some in (op.inputs, op.outputs)),
        )
        for op in model.subgraphs[0].operators
    ]
    macs = sum(count_macs(kind, inputs, outputs[0]) for kind, inputs, outputs in layers if outputs)

    (declared,) = daemon.get(f"/v2/models/{name}").json()["inputs"]
    for summary in summaries(daemon, name, {declared["name"]: x}):
        found = [(layer["type"], layer["output_shapes"]) for layer in summary["layers"]]
        assert found == [(kind, outputs) for kind, _, outputs in layers]
        assert totals_of(summary) == Count(count_parameters(model), macs)
