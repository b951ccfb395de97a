"""resize_image, crop_image and normalize_image against Pillow, on every path."""

import math

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.images.networks import write
from tests.support.cli import run
from tests.support.daemon import Daemon
from tests.support.image_files import noise
from tests.support.paths import PATHS
from tests.support.protocol import binary_request

FILTERS = ("nearest", "bilinear", "bicubic", "lanczos", "box")
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
# They shrink and grow on either axis, keep one or both, and take the two passes in either order.
SIZES = [(24, 40), (24, 97), (61, 40), (75, 130), (190, 47), (9, 7), (30, 17), (1, 1), (5, 1300)]


def resized(image, height, width, filter="bilinear"):
    return image.resize((width, height), Image.Resampling[filter.upper()])


def by_shorter_side(image, side):
    shorter = min(image.size)
    return resized(image, side * image.height // shorter, side * image.width // shorter)


def as_line(image, height, most=math.inf, multiple=1, fill=0):
    width = min(math.ceil(image.width * height / image.height), most)
    line = Image.new("RGB", (min(math.ceil(width / multiple) * multiple, most), height), fill)
    line.paste(resized(image, height, width))
    return line


def letterboxed(image, fill):
    if image.width > 100 * image.height:  # Pillow fails where a side would round to nothing
        return ImageOps.expand(resized(image, 1, 45), (0, 16, 0, 15), fill)
    return ImageOps.pad(image, (45, 32), Image.Resampling.BILINEAR, fill)


def middle(image):
    top, left = (image.height - 9) // 2, (image.width - 6) // 2
    return image.crop((left, top, left + 6, top + 9))


def scaled(image):
    return np.asarray(image, np.float32)[np.newaxis] / 255


def resize(**attributes):
    return "resize_image", attributes


def normalize(**attributes):
    return "normalize_image", attributes


EXACT = resize(size=[24, 40])
CASES = {
    **{
        filter: ([resize(size=[24, 40], filter=filter)], lambda x, f=filter: resized(x, 24, 40, f))
        for filter in FILTERS
    },
    "default": ([EXACT], lambda x: resized(x, 24, 40)),
    "shorter_side": ([resize(shorter_side=20)], lambda x: by_shorter_side(x, 20)),
    "letterbox": (
        [resize(size=[32, 45], letterbox=True, fill=[1, 2, 3])],
        lambda x: letterboxed(x, (1, 2, 3)),
    ),
    "line": ([resize(height=16)], lambda x: as_line(x, 16)),
    "padded_line": (
        [resize(height=16, max_width=60, width_multiple=8, fill=127)],
        lambda x: as_line(x, 16, 60, 8, (127, 127, 127)),
    ),
    "centre": (
        [resize(shorter_side=20), ("crop_image", {"size": [9, 6]})],
        lambda x: middle(by_shorter_side(x, 20)),
    ),
    "square": (
        [EXACT, ("crop_image", {"size": 8})],
        lambda x: resized(x, 24, 40).crop((16, 8, 24, 16)),
    ),
    "box": (
        [EXACT, ("crop_image", {"box": [3, 2, 40, 11]}), resize(size=[5, 8])],
        lambda x: resized(resized(x, 24, 40).crop((3, 2, 40, 11)), 5, 8),
    ),
    "NCHW": (
        [normalize(mean=MEAN.tolist(), std=STD.tolist())],
        lambda x: ((scaled(x) - MEAN) / STD).transpose(0, 3, 1, 2),
    ),
    "BGR": (
        [normalize(mean=MEAN.tolist(), std=0.5, layout="NHWC", channels="BGR")],
        lambda x: (scaled(x)[..., ::-1] - MEAN) / 0.5,
    ),
    **{
        name: ([normalize(channels=name)], lambda x: scaled(x.convert("L"))[np.newaxis])
        for name in ("grey", "gray")
    },
}


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pixels")
    for name, (steps, _) in CASES.items():
        write(folder / name, *steps)
    write(folder / "crop", ("crop_image", {"size": [9, 6]}))
    return folder


@pytest.fixture(scope="module")
def daemon(networks):
    with Daemon("--models", networks) as started:
        yield started


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_results_are_pillows_to_the_bit(serve, networks, path):
    daemon = serve("--models", networks, *path.flags)
    for name, (_, with_pillow) in CASES.items():
        for image in (noise(*size) for size in SIZES):
            (result,) = daemon.infer(name, {"x0": np.asarray(image)}).values()
            expected = np.asarray(with_pillow(image))
            np.testing.assert_array_equal(result, expected, f"{name} {image.size}", strict=True)


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("crop", (8, 30), "at least 9 pixels high and 6 wide, but got one 8 high and 30 wide"),
        ("shorter_side", (1, 3276), "once resized: the image is 20 pixels high and 65520 wide"),
        ("default", (0, 4), "the limit for a side"),
    ],
)
def test_an_image_that_a_step_cannot_take_is_refused(daemon, name, size, cause):
    request = binary_request({"x0": np.zeros((*size, 3), np.uint8)})
    assert cause in daemon.post(f"/v2/models/{name}/infer", *request).expect(400).text


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (resize(), "exactly one of the attributes 'size', 'shorter_side' and 'height'"),
        (resize(size=[2, 2], height=2), "exactly one of"),
        (resize(size=224), "two numbers, as in [height, width]"),
        (resize(size=[0, 2]), "size is 0, not between 1 and 65500"),
        (resize(size=[8192, 8193]), "more than 67108864 pixels"),
        (resize(height=2, filter="bicubik"), "did you mean 'bicubic'"),
        (resize(height=2, letterbox=True), "'letterbox' has no effect without 'size'"),
        (resize(size=[2, 2], letterbox=True, fill=0.5), "whole numbers from 0 to 255"),
        (("crop_image", {"box": [5, 0, 5, 2]}), "[left, top, right, bottom]"),
        (("crop_image", {"size": [24, 41]}), "[24, 40, 3], but this step needs 41 columns"),
        (normalize(mean=[0, 0]), "one for each channel"),
        (normalize(std=[1, 0, 1]), "cannot be 0"),
        (("decode_image", {}), "'x1' has shape [24, 40, 3]"),
    ],
)
def test_a_mistaken_step_is_refused_with_its_position(tmp_path, step, cause):
    error = run("summary", write(tmp_path / "network", EXACT, step), status=1).stderr
    assert f"ops[1] ({step[0]})" in error
    assert cause in error
