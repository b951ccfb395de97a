"""How near a quantized ONNX model's answers are to what they stand for."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.support.tensors import Tensors

SPARE = 1.1  # times ONNX Runtime's own error

_SUMS = {"QLinearConv": "ConvInteger", "QLinearMatMul": "MatMulInteger"}


def exactly_rounded(file: Path) -> bytes:
    """The model, with each QLinear product and sum scaled in doubles and rounded once."""
    model = onnx.load(file)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    nodes: list[onnx.NodeProto] = []

    def emit(type: str, *operands: object, like: onnx.NodeProto | None = None, **how: int) -> str:
        names = [x if isinstance(x, str) else f"c{len(nodes)}_{i}" for i, x in enumerate(operands)]
        for name, x in zip(names, operands, strict=True):
            if not isinstance(x, str):
                model.graph.initializer.append(numpy_helper.from_array(np.asarray(x), name))
        nodes.append(helper.make_node(type, names, [f"v{len(nodes)}"], **how))  # type: ignore[arg-type]
        nodes[-1].attribute.extend(like.attribute if like else [])
        return str(nodes[-1].output[0])

    def double(name: str) -> str:
        return emit("Cast", name, to=onnx.TensorProto.DOUBLE)

    def real(x: str, scale: str, zero: str) -> str:
        return emit("Mul", emit("Sub", double(x), double(zero)), double(scale))

    def product(node: onnx.NodeProto) -> str:
        x, x_scale, x_zero, w, w_scale, w_zero, _, _, *bias = node.input
        assert not stored[w_zero].any()
        unsigned = (stored[w].astype(np.int16) + 128).astype(np.uint8)  # which never saturate
        sums = emit(_SUMS[node.op_type], x, unsigned, x_zero, np.uint8(128), like=node)
        channels = (-1, *[1] * (stored[w].ndim - 2))
        sums = emit("Add", sums, stored[bias[0]].reshape(channels)) if bias else sums
        scales = stored[w_scale].astype(np.float64).reshape(channels) * stored[x_scale]
        return emit("Mul", double(sums), scales)

    for node in model.graph.node:
        if node.op_type in _SUMS:
            y = product(node)
        elif node.op_type == "QLinearAdd":
            y = emit("Add", real(*node.input[:3]), real(*node.input[3:6]))
        else:
            nodes.append(node)
            continue
        y = emit("Add", emit("Round", emit("Div", y, double(node.input[6]))), double(node.input[7]))
        y = emit("Min", emit("Max", y, np.float64(0)), np.float64(255))
        emit("Cast", y, to=onnx.TensorProto.UINT8)
        nodes[-1].output[:] = node.output
    graph = model.graph
    exact = helper.make_graph(nodes, "exact", graph.input, graph.output, graph.initializer)
    graph.CopyFrom(exact)
    return bytes(model.SerializeToString())


def mean_error(answers: Sequence[Tensors], truths: Sequence[Tensors]) -> float:
    """Over the inputs and the outputs: the mean size of an element's error."""
    pairs = zip(answers, truths, strict=True)
    return float(np.mean([abs(a[name] - y).mean() for a, t in pairs for name, y in t.items()]))


def assert_as_close(
    title: str,
    runs: dict[str, Callable[[Tensors], Tensors]],
    truth: Callable[[Tensors], Tensors],
    peer: Callable[[Tensors], Tensors],
    requests: Sequence[Tensors],
) -> str:
    """Each of the runs is as near the truth as the peer is. Gives the figures."""
    truths = [truth(inputs) for inputs in requests]
    errors = {
        name: mean_error([run(inputs) for inputs in requests], truths)
        for name, run in {"ONNX Runtime": peer, **runs}.items()
    }
    unrelated = mean_error([*truths[1:], truths[0]], truths)
    figures = ", ".join(f"{name} {error:.4g}" for name, error in errors.items())
    figures = (
        f"{title}, mean error over {len(requests)} inputs: {figures}; another's {unrelated:.4g}"
    )
    assert max(errors.values()) <= SPARE * errors["ONNX Runtime"] < unrelated, figures
    return figures
