"""Draws the examples' PNG files, and the one that the engine takes as a made-up input."""

import io
import re
import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

FOLDER = Path(__file__).parent


def text_line() -> Image.Image:
    image = Image.new("L", (470, 56), "white")
    font = ImageFont.load_default(38)
    ImageDraw.Draw(image).text((8, 5), "Served in 42 milliseconds", "black", font)
    return image


def seven() -> Image.Image:
    image = Image.new("L", (64, 64), "white")
    pen = ImageDraw.Draw(image)
    pen.line([(17, 7), (47, 6), (25, 62)], "black", width=10, joint="curve")
    pen.line([(18, 35), (51, 35)], "black", width=9)
    return image


def four_squares() -> Image.Image:
    image = Image.frombytes("P", (2, 2), bytes([0, 1, 1, 0]))
    image.putpalette([40, 90, 160, 230, 200, 120])
    return image.resize((256, 256), Image.Resampling.NEAREST)


def embed(image: Image.Image, source: Path) -> None:
    """Puts the file in place of the bytes of the one array in a C source."""
    file = io.BytesIO()
    image.save(file, "PNG", optimize=True)
    numbers = " ".join(f"0x{byte:02x}," for byte in file.getvalue())
    rows = textwrap.indent(textwrap.fill(numbers, 96), "    ")
    source.write_text(re.sub(r"(    0x.*\n)+", rows + "\n", source.read_text()))


if __name__ == "__main__":
    text_line().save(FOLDER / "text-line/line.png", optimize=True)
    seven().save(FOLDER / "digit-image/seven.png", optimize=True)
    embed(four_squares(), FOLDER.parent / "engine/images/sample.c")
