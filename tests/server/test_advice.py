"""What a refusal says about a mistaken name or shape."""

import json

import numpy as np
import pytest

from tests.server import models
from tests.server.triton_models import SCORER, SCORER_CONFIG, SCORER_INPUTS, write
from tests.server.wire import error
from tests.support.cli import run
from tests.support.daemon import Daemon
from tests.support.paddle_writer import Program
from tests.support.protocol import json_request

SAME = "same (float[{0}] image) => (float[{0}] scores) {{ scores = Identity(image) }}"


def paddle_convolution(folder):
    """Its dimensions are hints, so only the layer refuses."""
    program = Program()
    operands = {
        "Input": program.input("image", [-1, 3, 8, 8]),
        "Filter": program.parameter("w", np.ones((1, 3, 1, 1), np.float32)),
    }
    attributes = {"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1], "groups": 1}
    program.output(program.op("conv2d", operands, "Output", **attributes))
    return program.save(folder)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice")
    write(folder, "first", model=SAME.format("N, 3, 5, 6"))
    write(folder, "last", model=SAME.format("1, 5, 6, 3"))
    write(folder, "scorer", SCORER_CONFIG, SCORER)
    paddle_convolution(folder / "paddle")
    return folder


@pytest.fixture(scope="module")
def server(root):
    with Daemon("--models", root, "--threads=1", env={"NNSERVD_MAX_QUEU": "1"}) as shared:
        yield shared


def zeros(*shape, name="image", outputs=()):
    return json_request({name: np.zeros(shape, np.float32)}, outputs)


def advice(response):
    return error(response).partition("; '")[2]


@pytest.mark.parametrize(
    ("model", "shape", "ending"),
    [
        (
            "first",
            (2, 5, 6, 3),
            "NHWC, but the model takes NCHW: transpose its data to [2, 3, 5, 6]",
        ),
        (
            "last",
            (1, 3, 5, 6),
            "NCHW, but the model takes NHWC: transpose its data to [1, 5, 6, 3]",
        ),
        ("paddle", (1, 4, 5, 3), "takes NCHW: transpose its data to [1, 3, 4, 5]"),
        ("first", (3, 5, 6), "lacks the batch dimension: send it as [1, 3, 5, 6]"),
        ("first", (5, 6, 3), "lacks the batch dimension, and looks like NHWC"),
        ("first", (1, 3, 6, 5), ""),
        ("first", (1, 5, 6), ""),
        ("last", (1, 6, 6, 5), ""),
    ],
)
def test_a_shape(server, model, shape, ending):
    query = f"shape=image:{'x'.join(map(str, shape))}"
    for response in (
        server.post(f"/v2/models/{model}/infer", zeros(*shape)),
        server.get(f"/v2/models/{model}/summary?{query}"),
    ):
        assert ending in advice(response) if ending else not advice(response)


def test_a_shape_that_a_config_gives(server):
    body = json_request(SCORER_INPUTS | {"x": SCORER_INPUTS["x"][0]})
    assert advice(server.post("/v2/models/scorer/infer", body)).endswith("send it as [1, 6]")


def test_a_shape_in_a_command(root):
    body = json.dumps(zeros(1, 5, 6, 3))
    assert "like NHWC" in run("infer", root / "first", "--request=-", stdin=body, status=1).stderr


@pytest.mark.parametrize(
    ("path", "body", "meant"),
    [
        ("/v2/models/frist/infer", {}, "first"),
        ("/v1/models/Last:predict", {}, "last"),
        ("/v2/repository/models/padle/load", {}, "paddle"),
        ("/v2/models/first/infer", zeros(1, name="images"), "image"),
        ("/v2/models/first/infer", zeros(1, 3, 5, 6, outputs=["score"]), "scores"),
        ("/v2/models/first/summary?dept=1", {}, "depth"),
        ("/v2/models/unlike/infer", {}, None),
    ],
)
def test_a_name_in_a_request(server, path, body, meant):
    suggestion = server.post(path, body).json()["error"].partition("; did you mean ")[2]
    assert suggestion == (f"'{meant}'?" if meant else "")


@pytest.mark.parametrize("route", ["/v2/models/first/infer", "/v1/models/first:predict"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("'{inputs:[]}'", "a shell may have changed them"),
        ("{inputs:[]}", "a shell may have changed them"),
        ("{\"id\": 'a'}", "JSON needs plain double quotes"),
        ('{"id": \u201ca\u201d}', "JSON needs plain double quotes"),
        ("/tmp/body.json", "curl sends the file with -d @FILE"),
        ('// A trial\r\n{"inputs": []}', "JSON has no comments"),
        ('{"inputs": [],\r\n}', "JSON allows no trailing comma"),
        ('{"inputs": []', "it is cut, or a bracket is not closed"),
    ],
)
def test_a_body_that_was_typed(server, route, body, cause):
    assert cause in error(server.post(route, body.encode()))


def test_a_trailing_comma_among_numbers(server):
    body = json.dumps(zeros(1, 3, 5, 6)).replace("0.0]", "]")
    assert "no trailing comma" in error(server.post("/v2/models/first/infer", body.encode()))


def test_a_body_for_the_other_protocol(server):
    assert "NAME:predict" in error(server.post("/v2/models/first/infer", {"instances": [[1]]}))
    assert "NAME/infer" in error(server.post("/v1/models/first:predict", zeros(1, 3, 5, 6)))


def test_a_setting(server, tmp_path):
    assert "NNSERVD_MAX_QUEU names no setting; did you mean 'MAX_QUEUE'?" in server.log
    assert "did you mean 'threads'?" in run("serve", "--treads=1", status=2).stderr
    assert "did you mean 'summary'?" in run("sumary", status=2).stderr
    ini = tmp_path / "settings.ini"
    ini.write_text("max-conections = 1")
    assert "did you mean 'max-connections'?" in run("check", "--config", ini, status=1).stderr
    ini.write_text("[model dens]")
    assert (
        "did you mean 'dense'?"
        in run("check", "--config", ini, models.dense(tmp_path / "dense")).stderr
    )
