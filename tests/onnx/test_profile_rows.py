"""Rows of a profile whose kernels do other work than the file spells out."""

import numpy as np
import pytest
from onnx import numpy_helper

from tests.onnx.texts import parse, save
from tests.support import cli

SIDE = 96
PIPELINE = f"""m (float[1, 16, {SIDE}, {SIDE}] x) => (float[1, 16, {SIDE}, {SIDE}] y) {{
    a = Conv(x, wide)  b = Relu(a)
    c = Conv<group = 32, pads = [1, 1, 1, 1]>(b, each)  y = Conv(c, narrow) }}"""
PIPELINE_NAMES = ["/one/Conv", "/one/Relu", "/two/each/Conv", "/two/narrow/Conv"]

TWO_WINDOWS = """m (float[1, 64, 24, 24] x) => (float[1, 64, 24, 24] y, float[1, 64, 24, 24] z) {
    y = Conv<pads = [1, 1, 1, 1]>(x, square)  z = Conv(x, point) }"""


@pytest.fixture
def profile_of(tmp_path):
    def profile(text, names=(), **shapes):
        model = parse(text)
        for node, name in zip(model.graph.node, names, strict=False):
            node.name = name
        for name, shape in shapes.items():
            model.graph.initializer.append(numpy_helper.from_array(np.ones(shape, "f"), name))
        return cli.run_json("profile", save(model, tmp_path), "--json", "--threads", 1, "--runs", 3)

    return profile


def fast_rows(profile):
    if profile["isa"] == "generic":
        pytest.skip("the portable kernels have neither pipelines nor Winograd's convolution")
    return [kernel for kernel in profile["kernels"] if kernel["macs"]]


def test_a_pipeline_counts_for_the_module_of_each_stage(profile_of):
    profile = profile_of(
        PIPELINE, PIPELINE_NAMES, wide=(32, 16, 1, 1), each=(32, 1, 3, 3), narrow=(16, 32, 1, 1)
    )
    (row,) = fast_rows(profile)
    assert (row["name"], row["layers"]) == ("conv_pipeline", PIPELINE_NAMES)
    macs = SIDE * SIDE * np.array([32 * 16, 32 * 9, 16 * 32])
    assert [stage["layer"] for stage in row["stages"]] == [PIPELINE_NAMES[0], *PIPELINE_NAMES[2:]]
    shares = [stage["share"] for stage in row["stages"]]
    assert shares == pytest.approx(macs / macs.sum(), abs=0.02)  # the Relu is arithmetic too

    totals = {total["name"]: total for total in profile["by_module"]}
    assert (totals["one"]["macs"], totals["two"]["macs"]) == (macs[0], macs[1:].sum())
    assert totals["two"]["calls"] == 1
    assert totals["two"]["mean_ns"] == pytest.approx(sum(shares[1:]) * row["time_ns"]["mean"], 1e-3)
    means = [kernel["time_ns"]["mean"] for kernel in profile["kernels"]]
    assert sum(total["mean_ns"] for total in totals.values()) == sum(means)


def test_winograd_is_held_against_the_multiplications_that_it_makes(profile_of):
    square, point = fast_rows(profile_of(TWO_WINDOWS, square=(64, 64, 3, 3), point=(64, 64, 1, 1)))
    assert square["implementation"].startswith("f32_winograd_6x6")
    # 36 multiplications give 16 outputs of 9 taps each.
    # Each limit is printed to six decimals.
    assert square["limit_gflops"] == pytest.approx(point["limit_gflops"] * 16 * 9 / 36, abs=3e-6)
    assert square["peak_fraction"] == pytest.approx(square["gflops"] / square["limit_gflops"], 1e-3)
