"""/openapi.json is complete, and the server behaves as it says."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import schemathesis

from tests.server import image_models, models
from tests.support.cli import run
from tests.support.daemon import Daemon
from tests.support.routes import route_table

CONFIG = Path(__file__).with_name("schemathesis.toml")
IMAGE = {"body": image_models.PNG, "media_type": "image/png"}
TENSOR = {"body": models.REQUEST, "media_type": "application/json"}
ROWS = {"body": {"instances": models.X.tolist()}, "media_type": "application/json"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("described")
    for name in ("dense", "spare"):
        models.dense(root / name)
    image_models.colors(root)
    with Daemon("--models", root, "--threads=1", "--max-memory-bytes=64M") as shared:
        yield shared


@pytest.fixture(scope="module")
def description(server):
    return server.get("/openapi.json").expect(200).json()


def test_it_has_the_routes_of_the_servers_tables(description):
    described = {
        (method.upper(), path)
        for path, item in description["paths"].items()
        for method in item.keys() - {"parameters"}
    }
    assert described == {route for route in route_table() if route[0] != "HEAD"}
    assert description["info"]["version"] in run("--version").stdout


def test_it_is_valid(description):
    schemathesis.openapi.from_dict(description).validate()


@pytest.mark.parametrize(
    ("model", "route", "sent"),
    [
        ("dense", "/v2/models/{model}/infer", TENSOR),
        ("dense", "/v2/models/{model}/infer", {**TENSOR, "query": {"top": 1}}),
        ("colors", "/v2/models/{model}/infer", {**IMAGE, "query": {"top": 2}}),
        ("colors", "/v2/models/{model}/summary", IMAGE),
        ("colors", "/v2/models/{model}/profile", IMAGE),
        ("dense", "/v2/models/{model}/profile", {**TENSOR, "query": {"format": "trace"}}),
        ("dense", "/v1/models/{model}:predict", ROWS),
    ],
)
def test_answers_that_a_random_body_seldom_gets(server, description, model, route, sent):
    operation = schemathesis.openapi.from_dict(description)[route]["POST"]
    case = operation.Case(path_parameters={"model": model}, **sent)
    response = case.call(base_url=server.url)
    assert response.status_code == 200, response.text
    operation.validate_response(response)


@pytest.mark.parametrize("model", ["dense", pytest.param("colors", marks=pytest.mark.full)])
def test_schemathesis_finds_nothing(server, model, full, tmp_path):
    # A route with a version is the same route, so the short run leaves those out.
    short = ["--max-examples=5", "--phases=fuzzing", "--exclude-path-regex=/versions/"]
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", CONFIG, "run"]
    result = subprocess.run(
        [
            *command,
            f"{server.url}/openapi.json",
            f"--url={server.url}",
            "--checks=all",
            "--seed=1",
            "--suppress-health-check=all",
            *(["--max-examples=20"] if full else short),
        ],
        env={**os.environ, "MODEL": model, "NO_PROXY": "*"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
