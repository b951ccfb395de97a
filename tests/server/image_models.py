"""Networks that take images, and whose answers show every pixel."""

import json

import numpy as np

from tests.images import networks
from tests.server.triton_models import write
from tests.support.image_files import noise, saved

IMAGE = noise(2, 3)
PNG = saved(IMAGE, "PNG")
PIXELS = np.asarray(IMAGE)
MEANS = """means (float[N, 3, H, W] x) => (float[N, 3] y) <int64[2] axes = {2, 3}> {
    y = ReduceMean<keepdims = 0>(x, axes)
}"""
COLORS = ["red", "green", "<b>blue"]


def pixels(root):
    """Gives back the pixels of its input `x0`."""
    return networks.write(root / "pixels", networks.DECODE)


def colors(root):
    """Each color's score is its mean, from 0 to 1."""
    write(root, "means", model=MEANS)
    folder = networks.write(root / "colors", networks.DECODE, ("normalize_image", {}), "means")
    (folder / "labels.txt").write_text("\n".join(COLORS))
    return folder


def mixed(root):
    """Two images and a tensor, which it gives back as `left_pixels`, `right_pixels` and `y`."""
    write(root, "doubler")
    ops = [
        {"type": "decode_image", "inputs": [side], "outputs": [f"{side}_pixels"]}
        for side in ("left", "right")
    ]
    ops.append({"model": "doubler", "inputs": ["x"], "outputs": ["y"]})
    (root / "mixed").mkdir()
    (root / "mixed/net.json").write_text(json.dumps({"version": 1, "ops": ops}))
