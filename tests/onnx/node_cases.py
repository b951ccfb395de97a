"""ONNX's own test cases, one or a few nodes each, and which of them the engine is meant to run."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.support.tensors import DATATYPES

DEBIAN_CASES = Path("/usr/share/libonnx-testdata/data/node")

TRAINING = ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
RANDOM = ("Random", "Bernoulli", "Multinomial")
TEXT_AND_FILES = ("String", "Regex", "TfIdf", "ImageDecoder")
CONTAINERS = ("Sequence", "SplitToSequence", "ConcatFromSequence", "Optional")
PACKED_BITS = ("Pack", "Unpack")
PREFIXES_OUT_OF_SCOPE = (*TRAINING, *RANDOM, *TEXT_AND_FILES, *CONTAINERS, *PACKED_BITS)

WIRE_TYPES = {helper.np_dtype_to_tensor_dtype(dtype) for dtype in DATATYPES}


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def is_in_scope(node):
    trains = any(given.name == "training_mode" and given.i for given in node.attribute)
    may_train = node.op_type == "Dropout" and len(node.input) == 3
    is_excluded = node.op_type.startswith(PREFIXES_OUT_OF_SCOPE)
    return not (node.domain or trains or may_train or is_excluded)


@dataclass(frozen=True)
class NodeCase:
    name: str
    model: onnx.ModelProto
    inputs: dict | None  # None, as `expected` is, if the wire protocol cannot carry them all
    expected: dict | None
    rtol: float = 1e-3
    atol: float = 1e-7

    @property
    def types(self):
        return {node.op_type for node in nodes_of(self.model.graph)}

    @property
    def in_scope(self):
        return self.inputs is not None and all(map(is_in_scope, nodes_of(self.model.graph)))

    @property
    def contradicts_its_model(self):
        ranks = {x.name: len(x.type.tensor_type.shape.dim) for x in self.model.graph.input}
        return any(x.ndim != ranks[name] for name, x in (self.inputs or {}).items())

    def is_answer(self, outputs, expected):
        """By ONNX's own measure, which is for each element. It allows BF16 its two last bits."""

        def is_close(actual, wanted):
            if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
                return False
            if wanted.dtype.kind in "biu":
                return np.array_equal(actual, wanted)
            rtol = 2**-6 if DATATYPES[wanted.dtype] == "BF16" else self.rtol
            both = actual.astype(np.float64), wanted.astype(np.float64)
            return np.allclose(*both, rtol, self.atol, equal_nan=True)

        return all(is_close(outputs[name], wanted) for name, wanted in expected.items())


def as_array(value, declared):
    if isinstance(value, Path):
        value = onnx.load_tensor(value)
    array = numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
    # Older cases store BF16 as its bits.
    dtype = helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
    return array.view(dtype) if array.dtype == np.uint16 else array


def make_case(name, model, inputs, outputs, **tolerances):
    graph = model.graph
    if any(x.type.tensor_type.elem_type not in WIRE_TYPES for x in (*graph.input, *graph.output)):
        return NodeCase(name, model, None, None)

    def by_name(values, declared):
        return {x.name: as_array(value, x) for value, x in zip(values, declared, strict=True)}

    tensors = by_name(inputs, graph.input), by_name(outputs, graph.output)
    return NodeCase(name, model, *tensors, **tolerances)


def debian_cases():
    def read(folder):
        data = folder / "test_data_set_0"
        files = (sorted(data.glob(f"{role}_*.pb")) for role in ("input", "output"))
        return make_case(folder.name, onnx.load(folder / "model.onnx"), *files)

    return [read(folder) for folder in sorted(DEBIAN_CASES.iterdir())]


def current_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    return [make_case(c.name, c.model, *c.data_sets[0], rtol=c.rtol, atol=c.atol) for c in cases]
