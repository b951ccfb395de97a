"""The shapes and costs of a model in Paddle 3's JSON, from Paddle's own parser and a run."""

from math import prod
from pathlib import Path
from typing import Any

from tests.support.layer_counts import Count
from tests.support.legacy_paddle import paddle
from tests.support.paddle_oracle import find_files
from tests.support.tensors import Tensors

NO_LAYERS = ("pd_op.data", "pd_op.fetch")


def _count_macs(op: Any, shapes: Any) -> int:
    def operand(index: int) -> list[int]:
        return list(shapes[op.operand_source(index)])

    match op.name().removeprefix("pd_op."):
        case "conv2d" | "depthwise_conv2d":
            return int(prod(shapes[op.result(0)])) * prod(operand(1)[1:])
        case "conv2d_transpose":
            return prod(operand(0)) * prod(operand(1)[1:])
        case "matmul":
            depth = operand(0)[-2 if op.attrs()["transpose_x"] else -1]
            return int(prod(shapes[op.result(0)])) * depth
    return 0


def measure(folder: Path, inputs: Tensors) -> tuple[list[tuple[str, list[int]]], Count]:
    """For each layer its type and the shape of its first result; and the totals."""
    with paddle.pir_utils.IrGuard():
        executor = paddle.static.Executor(paddle.CPUPlace())
        prefix = find_files(folder)[0].with_suffix("")
        program, _, _ = paddle.static.load_inference_model(str(prefix), executor)
        block = program.global_block()
        weights = [op.result(0) for op in block.ops if op.name() == "builtin.parameter"]
        layers = [
            op for op in block.ops if op.name().startswith("pd_op.") and op.name() not in NO_LAYERS
        ]
        for op in [op for op in block.ops if op.name() == "pd_op.fetch"]:
            block.remove_op(op)

        shapes = paddle.autograd.backward_utils.ValueDict()
        for op in block.ops:
            if op.name() == "pd_op.data":
                shapes[op.result(0)] = list(inputs[op.attrs()["name"]].shape)
        for weight in weights:
            shapes[weight] = weight.shape
        results = [op.result(0) for op in layers]
        for value, tensor in zip(
            results, executor.run(program, dict(inputs), results), strict=True
        ):
            shapes[value] = list(tensor.shape)

        measured = [(op.name().removeprefix("pd_op."), shapes[op.result(0)]) for op in layers]
        parameters = sum(prod(weight.shape) for weight in weights if not weight.use_empty())
        return measured, Count(parameters, sum(_count_macs(op, shapes) for op in layers))
