"""JPEG and PNG files of every kind, and the pixels that Pillow reads from them."""

import io
import struct
import zlib
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tests.support.tensors import Tensor

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
SAMPLES_PER_PIXEL = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
DEPTHS = {
    GREY: (1, 2, 4, 8, 16),
    RGB: (8, 16),
    PALETTE: (1, 2, 4, 8),
    GREY_ALPHA: (8, 16),
    RGBA: (8, 16),
}
# Of each pass of an interlaced PNG: its first row and column, and the steps between them.
ADAM7 = [
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
]
PNG_END_BYTES = 12


def noise(height: int, width: int, seed: int = 0) -> Image.Image:
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1"))


def saved(image: Image.Image, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def opened(file: bytes) -> Image.Image:
    image: Image.Image = Image.open(io.BytesIO(file))
    ImageOps.exif_transpose(image, in_place=True)
    image.info.pop("transparency", None)  # which is dropped anyway, but with a warning
    if image.mode == "I;16":  # which Pillow would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image if image.mode == "RGB" else image.convert("RGB")


def exif(orientation: int, endian: str = ">") -> bytes:
    tags = Image.Exif()
    tags.endian = endian
    tags[ExifTags.Base.Make] = "a tag before it"
    tags[ExifTags.Base.Orientation] = orientation
    return tags.tobytes()


def chunk(type: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I", len(data)) + type + data + struct.pack(">I", zlib.crc32(type + data))


def png_start(height: int, width: int, colour: int, depth: int, interlaced: bool = False) -> bytes:
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header)


def _packed(row: Tensor, depth: int) -> bytes:
    bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
    return b"\0" + np.packbits(bits).tobytes()


def png(colour: int, depth: int, *, interlaced: bool = False, extra: bytes = b"") -> bytes:
    """Of noise. Pillow cannot write most of these."""
    random = np.random.default_rng([colour, depth])
    samples = random.integers(0, 2**depth, (35, 13, SAMPLES_PER_PIXEL[colour]))
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    rows = [row for y, x, down, across in passes for row in samples[y::down, x::across]]
    palette = chunk(b"PLTE", random.bytes(3 << depth)) if colour == PALETTE else b""
    data = chunk(b"IDAT", zlib.compress(b"".join(_packed(row, depth) for row in rows)))
    return png_start(35, 13, colour, depth, interlaced) + palette + extra + data + chunk(b"IEND")


def _pngs() -> dict[str, bytes]:
    plain, turned = png(RGB, 8), chunk(b"eXIf", exif(6).removeprefix(b"Exif\0\0"))
    xmp = b"XML:com.adobe.xmp\0\0\0\0\0<tiff:Orientation>8</tiff:Orientation>"
    return {
        **{
            f"type {colour}, {depth} bits{', interlaced' * interlaced}": png(
                colour, depth, interlaced=interlaced
            )
            for colour, depths in DEPTHS.items()
            for depth in depths
            for interlaced in (False, True)
        },
        **{f"orientation {i}": saved(noise(37, 11), "PNG", exif=exif(i)) for i in range(1, 9)},
        "transparent palette": png(PALETTE, 4, extra=chunk(b"tRNS", bytes(range(9)))),
        "transparent grey": png(GREY, 2, extra=chunk(b"tRNS", b"\0\1")),
        "gamma": png(RGB, 8, extra=chunk(b"gAMA", struct.pack(">I", 100_000))),
        "interlaced and turned": png(RGBA, 8, interlaced=True, extra=turned),
        "turned after its pixels": plain[:-PNG_END_BYTES] + turned + chunk(b"IEND"),
        "turned by XMP": png(RGB, 8, extra=chunk(b"iTXt", xmp)),
        "one pixel": saved(noise(1, 1), "PNG"),
        "with a trailer": plain + b"more",
    }


def _jpegs() -> dict[str, bytes]:
    image = noise(37, 21)
    plain = saved(image, "JPEG")
    inks = Image.merge("CMYK", [*image.split(), noise(37, 21, 1).getchannel(0)])
    cmyk = saved(inks, "JPEG")
    transform = cmyk.index(b"Adobe") + 11
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    return {
        **{s: saved(image, "JPEG", subsampling=s) for s in ("4:4:4", "4:2:2", "4:2:0")},
        **{f"orientation {i}": saved(image, "JPEG", exif=exif(i)) for i in range(10)},
        "little-endian EXIF": saved(image, "JPEG", exif=exif(8, "<")),
        "EXIF that points outside": saved(image, "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xfe"),
        "turned by XMP": saved(image, "JPEG", xmp=xmp),
        "EXIF against XMP": saved(image, "JPEG", xmp=xmp, exif=exif(1)),
        "grey": saved(image.convert("L"), "JPEG"),
        "RGB": saved(image, "JPEG", keep_rgb=True),
        "progressive": saved(image, "JPEG", progressive=True),
        "restart markers": saved(image, "JPEG", restart_marker_blocks=2),
        "CMYK": cmyk,
        "YCCK": cmyk[:transform] + b"\2" + cmyk[transform + 1 :],
        "CMYK, progressive and turned": saved(inks, "JPEG", progressive=True, exif=exif(7)),
        "one pixel": saved(noise(1, 1), "JPEG"),
        "with stray bytes": plain.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1) + b"more",
    }


def every_kind() -> dict[str, bytes]:
    kinds = {"PNG": _pngs(), "JPEG": _jpegs()}
    return {f"{kind}: {name}": file for kind in kinds for name, file in kinds[kind].items()}
