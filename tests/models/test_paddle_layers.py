"""The summaries that test_reports.py cannot check: of Paddle 3's JSON, and of a detector."""

import pytest

from tests.support import cli, pir_layers
from tests.support.catalog import MODELS
from tests.support.layer_counts import Count, summaries, totals_of
from tests.support.paddle_layers import measure_layers


@pytest.mark.parametrize("name", [m.name for m in MODELS.values() if m.pir and m.published])
def test_shapes_and_totals_of_pir(serve, models_dir, tmp_path, name):
    model = MODELS[name]
    folder = model.locate(models_dir, tmp_path)
    inputs = model.inputs((2, *model.shapes[0]))
    layers, count = pir_layers.measure(folder, inputs)

    for summary in summaries(serve(f"m={folder}"), "m", inputs):
        assert [(x["type"], x["output_shapes"][0]) for x in summary["layers"]] == layers
        assert totals_of(summary) == count


def test_pir_names_the_sublayers(models_dir):
    folder = models_dir / "paddle/pplcnet_textline_ori_pir"
    first = cli.run_json("summary", folder, "--json")["layers"][0]
    assert first["module"] == "PPLCNet/ConvBNLayer/Conv2D"


def test_a_detector_has_its_totals_before_its_boxes_are_counted(serve, models_dir, tmp_path):
    model = MODELS["blazeface"]
    folder = model.locate(models_dir, tmp_path)
    inputs = model.inputs((1, *model.shapes[0]))
    layers = measure_layers(folder, inputs)
    shapes = [list(layer.outputs.values()) for layer in layers]

    unrun, run = summaries(serve(f"m={folder}"), "m", inputs)

    assert [layer["output_shapes"] for layer in run["layers"]] == shapes
    assert [layer["output_shapes"] for layer in unrun["layers"]] == shapes[:-2] + [["unknown"]] * 2
    assert "multiclass_nms" in unrun["note"]
    count = Count(sum(x.parameters for x in layers), sum(x.macs for x in layers))
    assert totals_of(unrun) == totals_of(run) == count
