"""A Paddle model's layers, with their shapes and costs, from Paddle's own parser and a run."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from tests.support.legacy_paddle import paddle
from tests.support.paddle_oracle import PaddleOracle, find_files
from tests.support.tensors import Tensors

# Other output slots serve training.
RESULT_SLOTS = ("Out", "Output", "Y", "State", "Boxes", "Variances", "OutputBox")


@dataclass(frozen=True)
class Layer:
    type: str
    inputs: dict[str, list[int]]  # shapes, by name
    outputs: dict[str, list[int]]
    parameters: int
    parameter_bytes: int
    macs: int


def measure_layers(folder: Path, inputs: Tensors) -> list[Layer]:
    oracle = PaddleOracle(folder)
    oracle.run(inputs)

    def shapes(names: list[str]) -> dict[str, list[int]]:
        return {name: list(oracle.variable(name).shape) for name in names}

    program = paddle.base.core.ProgramDesc(find_files(folder)[0].read_bytes())
    block = program.block(0)
    uncounted = {variable.name() for variable in block.all_vars() if variable.persistable()}
    layers = []
    for op in map(block.op, range(block.op_size())):
        if op.type() in ("feed", "fetch"):
            continue
        read = shapes(op.input_arg_names())
        written = shapes([name for slot in RESULT_SLOTS for name in op.outputs().get(slot, [])])
        weights = [oracle.variable(name) for name in uncounted.intersection(read)]
        uncounted.difference_update(read)
        layers.append(
            Layer(
                op.type(),
                read,
                written,
                parameters=sum(weight.size for weight in weights),
                parameter_bytes=sum(weight.nbytes for weight in weights),
                macs=_count_macs(op, read | written),
            )
        )
    return layers


def _count_macs(op: Any, shapes: dict[str, list[int]]) -> int:
    def shape(slot: str) -> list[int]:
        return shapes[(op.inputs() | op.outputs())[slot][0]]

    match op.type():
        case "conv2d" | "depthwise_conv2d":
            return prod(shape("Output")) * prod(shape("Filter")[1:])
        case "conv2d_transpose":
            return prod(shape("Input")) * prod(shape("Filter")[1:])
        case "rnn":
            matrices = [shapes[name] for name in op.input("WeightList") if len(shapes[name]) == 2]
            return prod(shape("Input")[:2]) * sum(map(prod, matrices))
        case "mul":
            return prod(shape("Out")) * prod(shape("X")[op.attr("x_num_col_dims") :])
        case "matmul" | "matmul_v2":
            transposed = op.attr("transpose_X" if op.type() == "matmul" else "trans_x")
            return prod(shape("Out")) * shape("X")[-2 if transposed else -1]
    return 0
