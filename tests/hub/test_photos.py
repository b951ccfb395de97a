"""From a file to ResNet-50's five best classes, against Pillow with ONNX Runtime."""

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from tests.images.networks import post
from tests.support.agreement import assert_agrees
from tests.support.hub import HUB_MODELS
from tests.support.image_files import exif, saved
from tests.support.onnx_oracle import OnnxOracle
from tests.support.photos import CAT, preprocessed, top_five, write_top_five

pytestmark = pytest.mark.full


def varied_files():
    """Parts of three photos, from 50 to 3,000 pixels wide, in every common encoding."""
    cat = Image.open(CAT)
    temple, flower = map(Image.fromarray, load_sample_images().images)
    grey = np.asarray(flower.convert("L"))
    return [
        CAT.read_bytes(),
        saved(temple, "JPEG"),
        saved(flower, "JPEG", progressive=True),
        saved(cat.resize((3000, 2000)), "JPEG", quality=90),
        saved(flower.resize((50, 37)), "JPEG"),
        saved(temple.crop((0, 0, 330, 427)), "JPEG", subsampling="4:4:4"),
        saved(temple.crop((300, 150, 640, 427)), "JPEG", subsampling="4:2:2"),
        saved(temple.crop((0, 300, 640, 400)), "JPEG", quality=20),
        saved(cat.crop((120, 40, 230, 300)), "JPEG"),
        saved(cat.convert("L"), "JPEG"),
        saved(flower.convert("CMYK").crop((150, 50, 500, 400)), "JPEG"),
        saved(cat.rotate(90, expand=True).resize((900, 1200)), "JPEG", exif=exif(6)),
        saved(temple.crop((50, 20, 350, 250)), "JPEG", exif=exif(3)),
        saved(flower.crop((0, 0, 256, 256)), "JPEG", exif=exif(5), progressive=True),
        saved(flower.crop((200, 100, 424, 324)), "PNG"),
        saved(cat.quantize(16), "PNG"),
        saved(temple.convert("RGBA").crop((320, 0, 640, 300)), "PNG"),
        saved(temple.convert("1"), "PNG"),
        saved(Image.fromarray(grey.astype(np.uint16) * 257), "PNG"),
        saved(cat.convert("LA"), "PNG", exif=exif(8)),
    ]


def test_twenty_images_get_the_same_top_five(serve, hub_dir, tmp_path):
    model = HUB_MODELS["resnet50"].file(hub_dir, "torchscript")
    write_top_five(tmp_path, model)
    daemon, oracle, files = serve("--models", tmp_path), OnnxOracle(model), varied_files()
    wanted = [top_five(oracle.run({"pixel_values": preprocessed(f)})["logits"]) for f in files]
    assert len({answer["classes"].tobytes() for answer in wanted}) > len(files) * 3 // 4

    for i, file in enumerate(files):
        assert_agrees(post(daemon, "photo", file).outputs(), wanted[i], unlike=wanted[i - 1])
