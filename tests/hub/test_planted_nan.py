"""A NaN in one weight of ResNet-50 is traced to its layer by one request."""

import onnx
import pytest

from tests.support.hub import EXPORTERS, HUB_MODELS
from tests.support.planted import assert_traced, plant_nan

pytestmark = pytest.mark.full


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_a_nan_in_resnet50_is_traced(serve, hub_dir, tmp_path, exporter):
    resnet = HUB_MODELS["resnet50"]
    model = onnx.load(resnet.file(hub_dir, exporter))
    conv = [node for node in model.graph.node if node.op_type == "Conv"][29]
    plant_nan(model, conv.input[1])
    onnx.save(model, tmp_path / "m.onnx")

    daemon = serve(tmp_path / "m.onnx")

    summary = assert_traced(daemon, resnet.inputs(resnet.timed_size, 0), conv.name, conv.input[1])
    (layer,) = (layer for layer in summary["layers"] if layer["name"] == conv.name)
    assert layer["module"].startswith("model/resnet/encoder/stages.2/layers.1/")
