"""Both sides of each limit."""

import json
from contextlib import suppress

import numpy as np
import pytest

from tests.server.models import ENDLESS_REQUEST, INFER, REQUEST, column, square
from tests.server.queues import PATIENT, SLOW, busy, queue_depth, wait_for_queue
from tests.server.wire import (
    connect,
    error,
    finish,
    metrics,
    post_head,
    readable,
    start_post,
    wait_until,
)
from tests.support.cli import PATIENCE_SECONDS
from tests.support.protocol import JSON_LENGTH_HEADER, binary_request, json_request

pytestmark = pytest.mark.usefixtures("memory_cap")


def padded(size):
    return json.dumps(REQUEST).ljust(size).encode()


@pytest.mark.parametrize("chunked", [False, True])
def test_body_size(serve, zoo, chunked):
    daemon = serve(zoo / "dense", "--max-body-bytes=100K")

    def post(size):
        return daemon.post(INFER, iter([padded(size)]) if chunked else padded(size))

    post(102400).expect(200)
    assert "at most 102400 bytes" in error(post(102401), 413)
    post(8 << 20).expect(413)
    assert metrics(daemon)['nnservd_requests_total{model="dense",version="1",code="413"}'] == 2


@pytest.mark.parametrize(
    "head", [post_head(INFER, 2**26 + 1, "Expect: 100-continue"), post_head(INFER, 2**50)]
)
def test_an_oversized_body_is_refused_before_it_is_sent(daemon, head):
    connection = connect(daemon)
    connection.sendall(head)
    assert "at most 67108864 bytes" in error(finish(connection), 413)


def test_size_of_the_head(daemon):
    def get(size):
        connection = connect(daemon)
        connection.sendall(b"GET /v2 HTTP/1.1\r\nPadding: ".ljust(size - 4, b"x") + b"\r\n\r\n")
        return finish(connection)

    get(65536).expect(200)
    assert "at most 65536 bytes, got 65537" in error(get(65537), 431)


def test_size_of_the_json_around_the_data(daemon):
    around = 256 * 1024 + len(json.dumps(REQUEST["inputs"][0]["data"])) - len("[]")
    daemon.post(INFER, padded(around)).expect(200)
    assert "at most 262144 bytes of JSON" in error(daemon.post(INFER, padded(around + 1)))


def test_size_of_a_body_for_the_repository(daemon):
    index = "/v2/repository/index"
    daemon.post(index, "{}".ljust(4096)).expect(200)
    assert "at most 4096 bytes" in error(daemon.post(index, "{}".ljust(4097)))


def test_depth_of_the_json(daemon):
    def nested(depth):
        return {"extra": json.loads("[" * (depth - 1) + "]" * (depth - 1)), **REQUEST}

    daemon.post(INFER, nested(32)).expect(200)
    assert "nested more than 32 deep" in error(daemon.post(INFER, nested(33)))


@pytest.mark.parametrize("max_queue", [0, 3])
def test_a_full_queue_refuses_at_once_and_the_deadline_empties_it(serve, slow, max_queue):
    daemon = serve(slow, "--threads=1", "--max-queue", max_queue, "--timeout-seconds=3")
    connections = [start_post(daemon, SLOW, ENDLESS_REQUEST) for _ in range(max_queue + 2)]

    (refused,) = readable(*connections, seconds=PATIENCE_SECONDS)
    connections.remove(refused)
    response = finish(refused)
    assert "queue is full" in error(response, 503)
    assert response.headers["Retry-After"] == "1"
    assert queue_depth(daemon, "slow") == max_queue
    daemon.get("/v2/health/ready").expect(200)

    messages = [error(finish(connection), 504) for connection in connections]
    assert all("deadline of 3 s" in message for message in messages)
    assert any(message.endswith("ran") for message in messages)
    daemon.post(SLOW, column(1)).expect(200)


def test_a_profile_stops_early_to_meet_the_deadline(serve, tmp_path):
    daemon = serve(square(tmp_path / "m", products=30), "--threads=1", "--timeout-seconds=6")
    daemon.post("/v2/models/m/profile?runs=1")  # the first also measures the CPU's limits
    profile = daemon.post("/v2/models/m/profile?runs=10000&shape=x:128x1").expect(200).json()
    assert 1 <= profile["runs"] < 10000


def test_a_trickling_sender_is_cut_off_at_the_deadline(serve, zoo):
    daemon = serve(zoo / "dense", "--timeout-seconds=0.3")
    with connect(daemon) as connection, suppress(ConnectionError):
        connection.sendall(post_head(INFER, 10_000))
        while not readable(connection, seconds=0.02):
            connection.sendall(b" ")
        assert connection.recv(1) == b""
    wait_until(lambda: metrics(daemon)["nnservd_connections"] == 1)


def test_what_can_never_fit_the_memory_budget_is_a_bad_request(serve, zoo):
    daemon = serve(zoo / "square", "--max-memory-bytes=8M", "--threads=1")
    path = "/v2/models/square/infer"
    assert "budget" in error(daemon.post(path, column(2048)))
    assert "writing the answer" in error(daemon.post(path, column(1024)))
    assert "budget" in error(daemon.post(path, padded(9 << 20)))
    assert daemon.post(path, column(64)).outputs().popitem()[1].shape == (64, 64)


@pytest.mark.parametrize("rows", [200_000, 120_000], ids=["for the inputs", "for the arena"])
def test_a_body_that_leaves_no_room_is_a_bad_request(serve, zoo, rows):
    daemon = serve(zoo / "dense", "--max-memory-bytes=8M", "--threads=1")
    x = np.zeros((rows, 3), np.float32)
    text = json.dumps(json_request({"x": x}))
    body = text.replace('"data": [', '"data": [' + " " * ((6 << 20) - len(text)))
    assert "with its body and inputs" in error(daemon.post(INFER, body))
    daemon.post(INFER, *binary_request({"x": x})).expect(200)


@pytest.mark.parametrize("spaces", range(4))
def test_binary_tensors_are_used_where_they_lie(serve, zoo, spaces):
    """The budget has room for the body, the arena and the answer, but for no aligned copy."""
    daemon = serve(zoo / "dense", "--max-memory-bytes=8M", "--threads=1")
    body, headers = binary_request({"x": np.zeros((250_000, 3), np.float32)})
    headers[JSON_LENGTH_HEADER] = str(int(headers[JSON_LENGTH_HEADER]) + spaces)
    daemon.post(INFER, b" " * spaces + body, headers).expect(200)


def test_what_does_not_fit_now_may_be_tried_again(serve, zoo, slow):
    """Either body fits beside the models, which under a sanitizer take 55 MiB. Both do not."""
    daemon = serve(zoo / "dense", slow, "--max-memory-bytes=124M", "--threads=1", PATIENT)
    large = json.dumps(REQUEST).replace('"data": [', '"data": [' + " " * (63 << 20))

    with busy(daemon), connect(daemon) as hog:
        hog.sendall(post_head(SLOW, 62 << 20) + bytes(62 << 20))
        wait_for_queue(daemon, "slow", 2)
        response = daemon.post(INFER, large)
        assert "budget" in error(response, 503)
        assert response.headers["Retry-After"] == "1"
    wait_for_queue(daemon, "slow", 0)
    daemon.post(INFER, large).expect(200)
