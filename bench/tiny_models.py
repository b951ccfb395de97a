"""ONNX models of one operator, which measure the machine or an engine's fixed costs."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from bench.contender import Workload
from tests.support.tensors import Shape


def with_constant(operator: str, shape: Shape, of_bytes: bool = False) -> bytes:
    """y = operator(x, a constant), with all three of one shape. Bytes give INT32."""
    types = (TensorProto.UINT8, TensorProto.INT32) if of_bytes else (TensorProto.FLOAT,) * 2
    x, y = (helper.make_tensor_value_info(*pair, shape) for pair in zip("xy", types, strict=True))
    constant = numpy_helper.from_array(np.ones(shape, np.int8 if of_bytes else np.float32), "c")
    node = helper.make_node(operator, ["x", "c"], ["y"])
    graph = helper.make_graph([node], operator, [x], [y], [constant])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    return bytes(model.SerializeToString())


def one_addition(scratch: Path) -> Workload:
    """Its time is a generous estimate of what a call costs."""
    file = scratch / "one_addition.onnx"
    file.write_bytes(with_constant("Add", (1,)))
    return Workload(file, {"x": np.ones(1, np.float32)}, scratch)
