"""Health, metadata and routing."""

from contextlib import closing

import pytest

from tests.server.models import INFER, REQUEST
from tests.server.wire import connect, error, finish
from tests.support.cli import ROOT, run
from tests.support.client import send

INDEX = "/v2/repository/index"


def test_server_metadata(daemon):
    metadata = daemon.get("/v2").expect(200).json()
    assert f"{metadata['name']} {metadata['version']}\n" == run("--version").stdout
    assert "binary_tensor_data" in metadata["extensions"]


def test_a_target_may_have_the_scheme_and_the_host(daemon):
    connection = connect(daemon)
    connection.sendall(b"GET http://test:80/v2/models/dense?a=b HTTP/1.1\r\nHost: test\r\n\r\n")
    assert finish(connection).expect(200).json()["name"] == "dense"


def test_the_page_is_one_document(daemon):
    response = daemon.get("/").expect(200)
    assert response.headers["Content-Type"] == "text/html; charset=utf-8"
    assert response.text.startswith("<!doctype html>")
    for file in (ROOT / "server/page").iterdir():
        assert file.read_text() in response.text, file


def test_repository_index(daemon):
    entries = daemon.post(INDEX).expect(200).json()
    ready = [{"name": n, "version": "1", "state": "READY"} for n in ("dense", "pair", "square")]
    assert entries[1:4] == daemon.post(INDEX, {"ready": True}).json() == ready
    assert daemon.post(INDEX, {"ready": False}).json() == entries
    corrupt, unsupported = entries[0], entries[4]
    assert corrupt["state"] == unsupported["state"] == "UNAVAILABLE"
    assert "teleport" in unsupported["reason"]


@pytest.mark.parametrize("body", ["{", "[]", '{"ready": 1}', "{}" + " " * 4095], ids=range(4))
def test_bad_body_for_the_index(daemon, body):
    assert error(daemon.post(INDEX, body)).startswith("expected ")


def test_health(daemon):
    assert daemon.get("/v2/health/live").expect(200).json() == {"live": True}
    assert daemon.get("/v2/health/ready").expect(200).json() == {"ready": True}
    assert daemon.request("HEAD", "/v2/health/live").expect(200).body == b""


@pytest.mark.parametrize("model", ["dense", "dense/versions/1", "d%65nse"])
def test_model_metadata_and_readiness(daemon, model):
    assert daemon.get(f"/v2/models/{model}").expect(200).json() == {
        "name": "dense",
        "versions": ["1"],
        "platform": "paddle",
        "inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 3]}],
        "outputs": [{"name": "y", "datatype": "FP32", "shape": [-1, 2]}],
    }
    assert daemon.get(f"/v2/models/{model}/ready").json() == {"name": "dense", "ready": True}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/v3", "there is no route /v3"),
        ("/v2/models", "there is no route /v2/models"),
        ("/v2/models/dense/versions", "there is no route /v2/models/dense/versions"),
        ("/v2/models/dense/ready" + "/x" * 20, "there is no route"),
        ("/v2/models/absent/ready", "there is no model 'absent'"),
        ("/v2/models/dense/versions/2", "model 'dense' has no version '2'"),
        ("/v2/models/dense%2Fready", "there is no model 'dense/ready'"),
        ("/v2/models/dense%00/ready", "there is no model 'dense%00'"),
        ("/v2/models/%ff", "there is no model '\\xff'"),
    ],
)
def test_what_is_not_there(daemon, path, message):
    assert message in error(daemon.get(path), 404)


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [("GET", INFER, "POST"), ("POST", "/metrics", "GET, HEAD"), ("GE", "/v2", "GET, HEAD")],
)
def test_wrong_method(daemon, method, path, allowed):
    response = daemon.request(method, path)
    assert f"expected method {allowed}, got {method}" in error(response, 405)
    assert response.headers["Allow"] == allowed


def test_one_connection_carries_successes_and_errors(daemon):
    with closing(daemon.connect()) as connection:
        connection.connect()
        first_socket = connection.sock
        for path, body, status in 2 * [(INFER, REQUEST, 200), (INFER, "{", 400), ("/x", "x", 404)]:
            send(connection, "POST", path, body).expect(status)
        assert connection.sock is first_socket


def test_malformed_http_leaves_the_server_serving(daemon):
    connection = connect(daemon)
    connection.sendall(f"POST {INFER} HTTP/1.1\r\nHost: t\r\nContent-Length: x\r\n\r\n".encode())
    assert finish(connection).status == 400
    daemon.post(INFER, REQUEST).expect(200)
