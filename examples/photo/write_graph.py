"""Writes models/resnet50/model.onnx, for microsoft/resnet-50: write_graph.py model.safetensors

The result has the network's layers and no weights. It names each by its place in that file.
"""

import json
import sys
from pathlib import Path
from typing import Any

import onnx
from onnx import helper

WEIGHTS = "model.safetensors"
BLOCKS_PER_STAGE = (3, 4, 6, 3)
BATCH_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


class Graph:
    def __init__(self, weights: Path) -> None:
        with weights.open("rb") as file:
            self._index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            self._data_start = file.tell()
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def weight(self, key: str) -> str:
        entry = self._index[key]
        start, end = entry["data_offsets"]
        tensor = onnx.TensorProto(
            name=f"w{len(self.weights)}",
            data_type=onnx.TensorProto.FLOAT,
            dims=entry["shape"],
            data_location=onnx.TensorProto.EXTERNAL,
        )
        place = {"location": WEIGHTS, "offset": self._data_start + start, "length": end - start}
        for name, value in place.items():
            tensor.external_data.add(key=name, value=str(value))
        self.weights.append(tensor)
        return tensor.name

    def add(self, type: str, module: str, inputs: list[str], **attributes: Any) -> str:
        output = "logits" if type == "Gemm" else f"x{len(self.nodes)}"
        name = f"/{module.removeprefix('resnet.').replace('.', '/')}/{type}"
        self.nodes.append(helper.make_node(type, inputs, [output], name, **attributes))
        return output

    def conv(self, module: str, x: str, stride: int = 1, *, relu: bool = True) -> str:
        key = f"{module}.convolution.weight"
        pads = [self._index[key]["shape"][-1] // 2] * 4
        x = self.add("Conv", module, [x, self.weight(key)], strides=[stride] * 2, pads=pads)
        statistics = [self.weight(f"{module}.normalization.{part}") for part in BATCH_NORM_PARTS]
        x = self.add("BatchNormalization", module, [x, *statistics])
        return self.add("Relu", module, [x]) if relu else x

    def bottleneck(self, module: str, x: str, stride: int, *, widens: bool) -> str:
        shortcut = self.conv(f"{module}.shortcut", x, stride, relu=False) if widens else x
        x = self.conv(f"{module}.layer.0", x)
        x = self.conv(f"{module}.layer.1", x, stride)
        x = self.conv(f"{module}.layer.2", x, relu=False)
        return self.add("Relu", module, [self.add("Add", module, [x, shortcut])])


def resnet50(g: Graph) -> onnx.ModelProto:
    x = g.conv("resnet.embedder.embedder", "pixel_values", stride=2)
    x = g.add("MaxPool", "embedder", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(BLOCKS_PER_STAGE):
        for block in range(blocks):
            module = f"resnet.encoder.stages.{stage}.layers.{block}"
            x = g.bottleneck(module, x, 2 if stage and not block else 1, widens=not block)
    x = g.add("Flatten", "pooler", [g.add("GlobalAveragePool", "pooler", [x])])
    dense = [g.weight("classifier.1.weight"), g.weight("classifier.1.bias")]
    g.add("Gemm", "classifier", [x, *dense], transB=1)
    pixels, logits = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
        for name, shape in (("pixel_values", (3, 224, 224)), ("logits", (1000,)))
    )
    graph = helper.make_graph(g.nodes, "resnet50", [pixels], [logits], g.weights)
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 14)])


if __name__ == "__main__":
    model = resnet50(Graph(Path(sys.argv[1])))
    (Path(__file__).parent / "models/resnet50/model.onnx").write_bytes(model.SerializeToString())
