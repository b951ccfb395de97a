"""The demo model, served as `make run` serves it."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.support.agreement import assert_agrees
from tests.support.cli import DEMO, IMAGE_DEMO
from tests.support.image_files import saved
from tests.support.paddle_oracle import PaddleOracle
from tests.support.paths import PATHS


@pytest.mark.parametrize("path", PATHS, ids=str)
@pytest.mark.parametrize(("sample", "digits"), [("seven.json", [7]), ("batch.json", [3, 1, 4])])
def test_sample_requests_get_the_right_digits(serve, path, sample, digits):
    body = (DEMO / sample).read_bytes()
    answer = serve(DEMO, *path.flags).post("/v2/models/digits/infer", body).outputs()

    assert answer["probabilities"].argmax(axis=1).tolist() == digits
    (entry,) = json.loads(body)["inputs"]
    image = np.array(entry["data"], np.float32).reshape(entry["shape"])
    oracle = PaddleOracle(DEMO)
    assert_agrees(answer, oracle.run({"image": image}), unlike=oracle.run({"image": image.mT}))


def test_a_picture_gets_its_digit(serve):
    daemon = serve(DEMO, IMAGE_DEMO)

    def label_of(file):
        answer = daemon.post("/v2/models/digit-image/infer?top=1", file).expect(200).json()
        return answer["top"][0][0]["label"]

    assert label_of((IMAGE_DEMO / "seven.png").read_bytes()) == "7"
    (entry,) = json.loads((DEMO / "batch.json").read_text())["inputs"]
    for ink, digit in zip(np.reshape(entry["data"], (-1, 8, 8)), "314", strict=True):
        picture = Image.fromarray((255 - ink * 255 // 16).astype(np.uint8)).resize((96, 96))
        assert label_of(saved(picture, "PNG")) == digit


def test_model_is_small_and_holds_no_traceback():
    content = b"".join(file.read_bytes() for file in DEMO.glob("digits.pd*"))
    assert 0 < len(content) < 200_000
    assert b"op_callstack" not in content
