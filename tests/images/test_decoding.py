"""decode_image against Pillow, and on bad files."""

import struct
import zlib

import numpy as np
import pytest

from tests.images.networks import DECODE, answer, post, write
from tests.support import image_files
from tests.support.daemon import Daemon
from tests.support.image_files import RGB, chunk, noise, opened, png_start, saved

FILES = image_files.every_kind()
JPEG, PROGRESSIVE = FILES["JPEG: 4:2:0"], FILES["JPEG: progressive"]
PNG = FILES["PNG: type 2, 8 bits"]
BUDGET = "32M"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoding")
    write(folder / "decode", DECODE)
    write(folder / "small", ("decode_image", {"max_pixels": 600}))
    with Daemon("--models", folder, "--max-memory-bytes", BUDGET) as started:
        yield started


def refusal(daemon, file, name="decode"):
    return post(daemon, name, file).expect(400).json()["error"]


def claiming(jpeg, height, width):
    frame = jpeg.index(b"\xff\xc2" if jpeg == PROGRESSIVE else b"\xff\xc0") + 5
    return jpeg[:frame] + struct.pack(">HH", height, width) + jpeg[frame + 4 :]


def png_claiming(height, width, stored=100):
    data = chunk(b"IDAT", zlib.compress(bytes(stored), level=0))
    return png_start(height, width, RGB, 8) + data + chunk(b"IEND")


@pytest.mark.filterwarnings("ignore:Corrupt EXIF data")
@pytest.mark.parametrize("kind", FILES)
def test_pixels_are_pillows(daemon, kind):
    expected = np.asarray(opened(FILES[kind]))
    np.testing.assert_array_equal(answer(daemon, "decode", FILES[kind]), expected, strict=True)


@pytest.mark.parametrize("file", [JPEG, PROGRESSIVE, PNG], ids=["JPEG", "progressive", "PNG"])
def test_a_file_that_is_cut_anywhere_is_refused(daemon, file):
    for length in [*range(4, len(file) - 3, 37), len(file) - 3]:
        assert "image is cut short" in refusal(daemon, file[:length]), length


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        *(
            (saved(noise(8, 8), format), f"but got a {format} image")
            for format in ("GIF", "WebP", "BMP", "TIFF")
        ),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "but got a HEIC image"),
        (b"\0\0\0\x1cftypavif\0\0\0\0", "but got an AVIF image"),
        (b"<!DOCTYPE html><title>Not found</title>", "but got HTML or XML text"),
        (b"\xff", "of no known format"),
        (saved(noise(8, 8), "PPM"), "but got a Netpbm image"),
        (saved(noise(16, 16), "ICO"), "but got an icon file"),
        (PNG[:8] + chunk(b"CgBI") + PNG[8:], "Apple's own form"),
        (b"cat.jpg", "but got the text 'cat.jpg'; curl sends"),
        (b"https://example.org/cat.jpg", "but got a URL"),
        (b"data:image/png;base64,iVBORw0K", "but got a data URL"),
        (b"version https://git-lfs.github.com/spec/v1\n", "but got a Git LFS pointer"),
        (JPEG.translate(None, b"\0\r\n"), "a JPEG image that was sent or saved as text"),
        (PNG.translate(None, b"\0\r\n"), "use --data-binary and not -d"),
        (PNG.replace(b"\n", b"\r\n"), "a PNG image that was sent or saved as text"),
        *(
            (file.decode(encoding, "replace").encode(), f"a {name} image that was converted")
            for name, file in (("JPEG", JPEG), ("PNG", PNG))
            for encoding in ("latin-1", "utf-8")
        ),
        (JPEG[:-200] + b"\xff\xd9", "premature end of data segment"),
        (claiming(JPEG, 0, 5), "the JPEG image cannot be decoded"),
        (PNG[:100] + bytes(8) + PNG[108:], "the PNG image cannot be decoded"),
        (PNG[:8] + chunk(b"IEND"), "does not start with its header"),
        (png_claiming(40, 40), "Not enough image data"),
        (png_claiming(2, 2, stored=80_000), "more data than pixels"),
        (png_claiming(0, 5), "the limit for a side"),
        (png_claiming(1, 65501), "the limit for a side"),
        (png_claiming(2**32 - 1, 2**32 - 1), "the limit for a side"),
        (png_claiming(8193, 8192), "the limit is 67108864 pixels"),
        (claiming(JPEG, 8192, 8193), "the limit is 67108864 pixels"),
        (claiming(JPEG, 8192, 8192), "memory budget"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(daemon, file, cause):
    assert cause in refusal(daemon, file)


def test_a_png_may_have_a_little_data_to_spare(daemon):
    assert answer(daemon, "decode", png_claiming(2, 2, stored=60_000)).shape == (2, 2, 3)


def test_the_pixel_limit_is_the_steps(daemon):
    assert answer(daemon, "small", saved(noise(20, 30), "PNG")).shape == (20, 30, 3)
    error = refusal(daemon, saved(noise(1, 601), "JPEG"), "small")
    assert "1 pixels high and 601 wide, but the limit is 600" in error


def test_the_coefficients_of_a_progressive_file_are_charged(daemon):
    """They are as large as the pixels, which alone fit the budget."""
    assert "premature end" in refusal(daemon, claiming(JPEG, 2500, 2500))
    assert "memory budget" in post(daemon, "decode", claiming(PROGRESSIVE, 2500, 2500)).text


def test_scans_are_limited(daemon):
    first = PROGRESSIVE.index(b"\xff\xda")
    second = PROGRESSIVE.index(b"\xff\xc4", first)

    def with_scans(count):
        return PROGRESSIVE[:first] + PROGRESSIVE[first:second] * count + b"\xff\xd9"

    assert answer(daemon, "decode", with_scans(100)).shape == (37, 21, 3)
    assert "more than the limit of 100 scans" in refusal(daemon, with_scans(101))
