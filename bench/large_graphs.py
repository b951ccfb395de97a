"""Models of any number of small layers, in each format. Each function writes into a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper, numpy_helper

from tests.support.paddle_writer import Program

WIDTH = 8
WEIGHTS = np.eye(WIDTH, dtype=np.float32)


class OnnxGraph:
    def __init__(self, shape: tuple[int, ...] = (1, WIDTH)) -> None:
        self.graph = helper.make_graph([], "g", [], [])
        self.x = self.input(shape)

    def input(self, shape: tuple[int, ...]) -> str:
        name = f"x{len(self.graph.input)}"
        self.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def constant(self, values: Any) -> str:
        name = f"w{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"t{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def dense(self, x: str) -> str:
        return self.op("Relu", self.op("MatMul", x, self.constant(WEIGHTS)))

    def save(self, folder: Path, *outputs: str) -> Path:
        for name in outputs:
            self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=8)
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        return folder


def onnx_chain(folder: Path, layers: int) -> Path:
    g = OnnxGraph()
    x = g.x
    for _ in range(layers // 2):
        x = g.dense(x)
    return g.save(folder, x)


def onnx_wide(folder: Path, layers: int) -> Path:
    g = OnnxGraph()
    return g.save(folder, g.op("Concat", *(g.dense(g.x) for _ in range(layers // 2)), axis=1))


def paddle_model(folder: Path, layers: int, wide: bool) -> Path:
    program = Program()
    ends = [program.input("x0", [1, WIDTH])]
    for layer in range(layers // 2):
        operands = {"X": ends[0 if wide else -1], "Y": program.parameter(f"w{layer}", WEIGHTS)}
        sums = program.op("matmul_v2", operands, trans_x=False, trans_y=False)
        ends.append(program.op("relu", {"X": sums}))
    program.output(program.op("concat", {"X": ends[1:]}, axis=1) if wide else ends[-1])
    return program.save(folder)


def _table(kind: str, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}T")()
    vars(table).update(fields)
    return table


def tflite_model(folder: Path, layers: int, wide: bool) -> Path:
    tensors: list[Any] = []

    def tensor(*shape: int, buffer: int = 0) -> int:
        tensors.append(_table("Tensor", name=f"x{len(tensors)}", shape=shape, buffer=buffer))
        return len(tensors) - 1

    operators, ends = [], [tensor(1, WIDTH)]
    for _ in range(layers):
        inputs = [ends[0 if wide else -1], tensor(WIDTH, WIDTH, buffer=1), -1]
        ends.append(tensor(1, WIDTH))
        operators.append(_table("Operator", opcodeIndex=0, inputs=inputs, outputs=ends[-1:]))
    if wide:
        joined = tensor(layers, WIDTH)
        operators.append(_table("Operator", opcodeIndex=1, inputs=ends[1:], outputs=[joined]))
        ends.append(joined)
    codes = schema.BuiltinOperator.FULLY_CONNECTED, schema.BuiltinOperator.CONCATENATION
    graph = _table("SubGraph", tensors=tensors, operators=operators, inputs=[0], outputs=ends[-1:])
    model = _table(
        "Model",
        version=3,
        operatorCodes=[_table("OperatorCode", deprecatedBuiltinCode=code) for code in codes],
        subgraphs=[graph],
        buffers=[_table("Buffer"), _table("Buffer", data=WEIGHTS.view(np.uint8).ravel())],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (folder / "model.tflite").write_bytes(builder.Output())
    return folder


GRAPHS: dict[str, Callable[[Path, int], Path]] = {
    "ONNX, a chain": onnx_chain,
    "ONNX, side by side": onnx_wide,
    "Paddle, a chain": lambda folder, layers: paddle_model(folder, layers, wide=False),
    "Paddle, side by side": lambda folder, layers: paddle_model(folder, layers, wide=True),
    "TFLite, a chain": lambda folder, layers: tflite_model(folder, layers, wide=False),
    "TFLite, side by side": lambda folder, layers: tflite_model(folder, layers, wide=True),
}
