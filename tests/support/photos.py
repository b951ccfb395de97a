"""The network of examples/photo, and the same steps in Pillow."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.cli import ROOT
from tests.support.image_files import opened
from tests.support.images import IMAGENET_MEAN, IMAGENET_STD
from tests.support.tensors import Tensor

RECIPE = ROOT / "examples/photo"
CAT = RECIPE / "cat.jpg"
SHORTER_SIDE, CROP = 256, 224


def write_top_five(folder: Path, resnet50: Path) -> Path:
    """The recipe's network, ending in `best` scores and their `classes`, beside its model."""
    network = json.loads((RECIPE / "models/photo/net.json").read_text())
    names = {"inputs": ["scores"], "outputs": ["best", "classes"]}
    network["ops"].append({"type": "top_k", **names, "attributes": {"k": 5}})
    (folder / "resnet50").symlink_to(resnet50.parent)
    (folder / "photo").mkdir()
    (folder / "photo/net.json").write_text(json.dumps(network))
    return folder / "photo"


def preprocessed(file: bytes) -> Tensor:
    image = opened(file)
    width, height = (side * SHORTER_SIDE // min(image.size) for side in image.size)
    left, top = (width - CROP) // 2, (height - CROP) // 2
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    planes = np.asarray(image.crop((left, top, left + CROP, top + CROP))).transpose(2, 0, 1)
    x = np.ascontiguousarray(planes, np.float32)
    x /= 255
    x -= IMAGENET_MEAN
    x /= IMAGENET_STD
    return x[np.newaxis]


def top_five(logits: Tensor) -> dict[str, Tensor]:
    weights = np.exp(logits - logits.max())
    classes = np.argsort(-logits)[:, :5]
    return {"best": weights[0, classes] / weights.sum(), "classes": classes}
