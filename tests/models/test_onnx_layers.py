"""The summaries of published ONNX models, against ONNX Runtime and a count from the file."""

import numpy as np
import onnx
import pytest

from tests.models.test_onnx_models import REQUESTS
from tests.models.test_quantized_onnx import picture
from tests.support.layer_counts import every_layer, summaries, totals_of
from tests.support.onnx_layers import measure


def sound(rate, samples):
    state = np.zeros((2, 1, 128), np.float32)
    return {"input": np.zeros((1, samples), np.float32), "state": state, "sr": np.array(rate)}


@pytest.mark.parametrize("name", [*REQUESTS, "shufflenet_v2_int8"])
def test_shapes_and_totals(serve, models_dir, name):
    file = models_dir / "onnx" / f"{name}.onnx"
    inputs = REQUESTS[name](0)[-1] if name in REQUESTS else picture(0)
    model = onnx.load(file)
    shapes, count = measure(model, inputs)
    computed = {
        name for node in model.graph.node if node.op_type != "Constant" for name in node.output
    }

    for summary in summaries(serve(file), name, inputs):
        layers = summary["layers"]
        assert {name for layer in layers for name in layer["outputs"]} == computed
        for layer in layers:
            assert layer["output_shapes"] == [shapes[name] for name in layer["outputs"]], layer
        assert totals_of(summary) == count


@pytest.mark.parametrize(("rate", "samples"), [(16000, 576), (8000, 288)])
def test_shapes_and_totals_through_branches(serve, models_dir, rate, samples):
    file = models_dir / "onnx/silero_vad.onnx"
    shapes, count = measure(onnx.load(file), sound(rate, samples))

    _, summary = summaries(serve(file), "silero_vad", sound(rate, samples))

    found = {
        name: shape
        for layer in every_layer(summary)
        for name, shape in zip(layer["outputs"], layer["output_shapes"], strict=True)
        if name in shapes
    }
    assert len(found) > 50
    assert found == {name: shapes[name] for name in found}
    assert totals_of(summary) == count
