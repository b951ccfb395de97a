"""Plants a NaN in a weight of an ONNX model, and checks that one request traces it."""

from typing import Any

import numpy as np
import onnx

from tests.support.client import Client
from tests.support.protocol import binary_request
from tests.support.tensors import Tensors


def plant_nan(model: onnx.ModelProto, weight: str) -> None:
    (stored,) = (tensor for tensor in model.graph.initializer if tensor.name == weight)
    values = onnx.numpy_helper.to_array(stored).copy()
    values.flat[values.size // 2] = np.nan
    stored.CopyFrom(onnx.numpy_helper.from_array(values, weight))


def assert_traced(daemon: Client, inputs: Tensors, layer: str, weight: str) -> Any:
    summary = daemon.post("/v2/models/m/summary", *binary_request(inputs)).expect(200).json()
    spoiled = [x["name"] for x in summary["layers"] if x["output_stats"][0]["non_finite"]]
    assert summary["first_nan"] == spoiled[0] == layer
    (finding,) = summary["findings"]
    assert (finding["kind"], finding["layers"]) == ("nan", [layer])
    assert f"'{weight}'" in finding["text"]
    return summary
