"""An ONNX model's shapes, from ONNX Runtime, and its costs, from the file and those shapes."""

from collections.abc import Iterator
from math import prod

import onnx

from tests.support.layer_counts import Count
from tests.support.onnx_oracle import OnnxOracle
from tests.support.tensors import Tensors

Shapes = dict[str, list[int]]

# From this operand on, they give a shape, axes, pads, indices or a choice of branch.
FIRST_SHAPE_OPERAND = {
    **dict.fromkeys(["Reshape", "Expand", "Slice", "Squeeze", "Unsqueeze", "Split", "Tile"], 1),
    **dict.fromkeys(["Gather", "Pad", "Resize", "ReduceMean", "ReduceSum", "ReduceMax"], 1),
    **dict.fromkeys(["ConstantOfShape", "If", "Shape", "Size"], 0),
}


def _run(model: onnx.ModelProto, inputs: Tensors, names: list[str]) -> Tensors:
    shown = onnx.ModelProto()
    shown.CopyFrom(model)
    del shown.graph.output[:]
    shown.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return OnnxOracle(shown.SerializeToString()).run(inputs)


def _with_branches_taken(model: onnx.ModelProto, inputs: Tensors) -> onnx.ModelProto:
    """ONNX Runtime shows nothing inside an If, so each gives way to the side that it takes."""
    flat = onnx.ModelProto()
    flat.CopyFrom(model)
    nodes = flat.graph.node
    while places := [i for i, node in enumerate(nodes) if node.op_type == "If"]:
        branch = nodes[places[0]]
        (holds,) = _run(flat, inputs, list(branch.input)).values()
        sides = {attribute.name: attribute.g for attribute in branch.attribute}
        side = sides["then_branch" if holds else "else_branch"]
        results = [
            onnx.helper.make_node("Identity", [result.name], [name])
            for result, name in zip(side.output, branch.output, strict=True)
        ]
        flat.graph.initializer.extend(side.initializer)
        spliced = onnx.GraphProto(
            node=[*nodes[: places[0]], *side.node, *results, *nodes[places[0] + 1 :]]
        )
        del nodes[:]
        nodes.extend(spliced.node)
    return flat


def _count_macs(node: onnx.NodeProto, shapes: Shapes) -> int:
    def operand(index: int) -> list[int]:
        return shapes[node.input[index]]

    attributes = {attribute.name: attribute.i for attribute in node.attribute}
    results = prod(shapes.get(node.output[0], []))
    match node.op_type:
        case "Conv" | "ConvInteger":
            return results * prod(operand(1)[1:])
        case "QLinearConv":
            return results * prod(operand(3)[1:])
        case "ConvTranspose":
            return prod(operand(0)) * prod(operand(1)[1:])
        case "MatMul" | "MatMulInteger" | "QLinearMatMul":
            return results * operand(0)[-1]
        case "Gemm":
            return results * operand(0)[0 if attributes.get("transA") else 1]
        case "LSTM":
            return prod(operand(0)[:2]) * (prod(operand(1)) + prod(operand(2)))
    return 0


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _data_read(graph: onnx.GraphProto, data: set[str]) -> set[str]:
    """With `data`, the names whose elements go into those, and not only into some shape."""
    for node in reversed(graph.node):
        if data.isdisjoint(node.output):
            continue
        data |= set(node.input[: FIRST_SHAPE_OPERAND.get(node.op_type)])
        for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            data |= _data_read(body, {output.name for output in body.output})
    return data


def _count_parameters(top: onnx.GraphProto) -> int:
    graphs = list(_graphs(top))
    nodes = [node for graph in graphs for node in graph.node]
    stored = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
    stored |= {node.output[0]: node.attribute[0].t for node in nodes if node.op_type == "Constant"}
    read = {name for node in nodes for name in node.input}
    data = _data_read(top, {output.name for output in top.output})
    indices = (onnx.TensorProto.INT32, onnx.TensorProto.INT64)
    return sum(
        prod(tensor.dims)
        for name, tensor in stored.items()
        if name in (data if tensor.data_type in indices else read)
    )


def measure(model: onnx.ModelProto, inputs: Tensors) -> tuple[Shapes, Count]:
    """The shape of every tensor that these inputs lead to, and the totals."""
    flat = _with_branches_taken(model, inputs)
    names = [name for node in flat.graph.node for name in node.output if name]
    shapes = {name: list(x.shape) for name, x in {**inputs, **_run(flat, inputs, names)}.items()}
    shapes |= {tensor.name: list(tensor.dims) for tensor in flat.graph.initializer}
    macs = sum(_count_macs(node, shapes) for node in flat.graph.node)
    return shapes, Count(_count_parameters(model.graph), macs)
