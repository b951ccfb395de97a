"""Seeded inputs that give a network something to see. Each is one item, without a batch axis."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tests.support.tensors import Shape, Tensor

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)


def noise(shape: Shape, seed: int) -> Tensor:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def clouds(shape: Shape, seed: int) -> Tensor:
    """Detail at every scale, as in a photograph. Plain noise pools to the same features."""
    channels, height, width = shape
    random = np.random.default_rng(seed)

    def octave(cells: int) -> Tensor:
        coarse = Image.fromarray(random.standard_normal((cells, cells), np.float32))
        return np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))

    octaves = np.array([[octave(2**level) for level in range(8)] for _ in range(channels)])
    return np.asarray(octaves.sum(axis=1) / 3)


def text_line(shape: Shape, seed: int) -> Tensor:
    """A line of text, upside down for odd seeds, scaled as PP-OCR's classifier expects."""
    pixels: Tensor = _render(shape, seed, line_height=shape[1]) * 2 - 1
    return np.rot90(pixels, 2 * seed, axes=(1, 2))


def text_page(shape: Shape, seed: int) -> Tensor:
    """Lines of text, scaled as PP-OCR's detector expects."""
    return (_render(shape, seed, line_height=32) - IMAGENET_MEAN) / IMAGENET_STD


def _render(shape: Shape, seed: int, line_height: int) -> Tensor:
    _, height, width = shape
    random = np.random.default_rng(seed)
    page = Image.new("RGB", (width, height), tuple(random.integers(200, 256, 3).tolist()))
    font = ImageFont.load_default(line_height * 0.6)
    for top in range(0, height, line_height):
        length = random.integers(3, 3 * width // line_height)
        text = "".join(random.choice(list(string.ascii_letters + string.digits), length))
        left, drop = random.integers(line_height // 4, size=2).tolist()
        ImageDraw.Draw(page).text((left, top + drop), text, fill="black", font=font)
    return np.asarray(page, np.float32).transpose(2, 0, 1) / 255
