"""A network that starts with an image has a summary and a profile, with or without one."""

import pytest

from tests.images.networks import json_body, write
from tests.onnx.texts import parse, save
from tests.support.cli import DEMO, IMAGE_DEMO, run, run_json
from tests.support.image_files import noise, saved

FILE = saved(noise(30, 50), "JPEG")


@pytest.fixture
def daemon(serve):
    return serve(DEMO, IMAGE_DEMO)


def test_the_summary_carries_a_sample_image_through_the_model():
    summary, alone = (run_json("summary", model, "--json") for model in (IMAGE_DEMO, DEMO))

    assert summary["assumed"] == ["image"]
    shapes = [layer["output_shapes"][0] for layer in summary["layers"]]
    assert shapes == [[256, 256, 3], [8, 8, 3], [1, 1, 8, 8], [1, 10]]
    assert summary["totals"]["macs"] == alone["totals"]["macs"] > 0
    assert "Give a request to choose them" in run("summary", IMAGE_DEMO).stdout


def test_the_summary_of_a_request_has_its_own_sizes(daemon):
    request = json_body(FILE, "image")

    summary = daemon.post("/v2/models/digit-image/summary", request).expect(200).json()

    decode = summary["layers"][0]
    assert (decode["input_shapes"], decode["output_shapes"]) == ([[len(FILE)]], [[30, 50, 3]])


def test_the_warm_up_and_the_profile_make_up_an_image(daemon):
    profile = daemon.post("/v2/models/digit-image/profile?runs=1").expect(200).json()

    implementations = {kernel["name"]: kernel["implementation"] for kernel in profile["kernels"]}
    assert {"decode_image", "resize_image", "normalize_image", "conv"} <= set(implementations)
    assert "reference" not in implementations.values()
    assert "warn" not in daemon.log.lower()


@pytest.mark.parametrize(("layout", "shape"), [("NCHW", "1, 3, 20, 30"), ("NHWC", "1, 20, 30, 3")])
def test_pixels_that_are_an_input_take_their_size_from_the_model(tmp_path, layout, shape):
    save(parse(f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Neg(x) }}"), tmp_path / "part")
    network = write(tmp_path / "network", ("normalize_image", {"layout": layout}), "part")

    assert run_json("summary", network, "--json")["inputs"][0]["shape"] == [20, 30, 3]
