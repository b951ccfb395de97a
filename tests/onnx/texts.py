"""Models in ONNX's own text syntax."""

import numpy as np
import onnx.parser

DENSE = """
dense (float[N, 2] x) => (float[N, 3] y)
    <float[2, 3] w = {1, -2, 3, -4, 5, -6}, float[3] b = {0.5, 1, 2}> {
    sums = Gemm(x, w, b)
    y = Relu(sums)
}"""
DENSE_INPUTS = {"x": np.float32([[1, 2], [3, -4]])}

FUNCTION = '<domain: "local", opset_import: ["": 18, "local": 1]>'


def parse(text, opset=18):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> {text}'
    )


def save(model, folder, **options):
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx", **options)
    return folder
