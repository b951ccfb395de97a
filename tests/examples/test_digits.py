"""The demo model, served as `make run` serves it."""

import json

import numpy as np
import pytest

from tests.support.agreement import assert_agrees
from tests.support.cli import DEMO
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


def test_model_is_small_and_holds_no_traceback():
    content = b"".join(file.read_bytes() for file in DEMO.glob("digits.pd*"))
    assert 0 < len(content) < 200_000
    assert b"op_callstack" not in content
