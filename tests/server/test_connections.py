"""Clients that are idle, slow, half closed or gone, and those that come after them."""

import json
import resource
import signal
from contextlib import ExitStack, closing, suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.server.models import ENDLESS_REQUEST, INFER, REQUEST, Y, column
from tests.server.queues import PATIENT, SLOW, wait_for_queue
from tests.server.wire import (
    connect,
    error,
    finish,
    finish_sending,
    metrics,
    post_head,
    start_post,
    wait_until,
)
from tests.support.cli import PATIENCE_SECONDS
from tests.support.client import send
from tests.support.memory_cap import CAN_CAP
from tests.support.protocol import binary_request

pytestmark = pytest.mark.usefixtures("memory_cap")

BODY = json.dumps(REQUEST).encode()
CROWD = 5000


@pytest.fixture
def sockets():
    """Closes them when the test ends. Ask for it after `serve`, which waits for them."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    with ExitStack() as stack:
        yield stack.enter_context
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_five_thousand_idle_or_trickling_connections_do_not_stop_service(serve, sockets, zoo):
    daemon = serve(zoo / "dense", "--threads=1", "--max-connections", CROWD, PATIENT)
    resident = daemon.resident_bytes()
    starts = [b"", b"GET /v2 HTTP/1.1\r\n\r\n", b"POST /v2/", b"GET / HTTP/1.1\r\nA: "]
    starts += [post_head(INFER, 9999)]
    crowd = [sockets(connect(daemon)) for _ in range(CROWD)]
    for index, member in enumerate(crowd):
        member.sendall(starts[index % len(starts)])

    with closing(daemon.connect()) as newcomer:
        assert_array_equal(send(newcomer, "POST", INFER, REQUEST).outputs()["y"], Y)
        for member in crowd[2::5] + crowd[3::5] + crowd[4::5]:
            member.sendall(b"x")
        assert_array_equal(send(newcomer, "POST", INFER, REQUEST).outputs()["y"], Y)
        said = send(newcomer, "GET", "/metrics").text
    assert f"\nnnservd_connections {CROWD}\n" in said
    assert "\nnnservd_evictions_total 1\n" in said
    assert is_closed(crowd[0])
    if CAN_CAP:
        # Only a connection that has had an answer holds all of its room for headers.
        answered = CROWD // len(starts)
        assert daemon.resident_bytes() - resident < CROWD * (12 << 10) + answered * (72 << 10)


def test_an_idle_connection_and_an_unread_answer_are_closed_in_the_end(serve, sockets, zoo):
    daemon = serve(zoo / "square", "--threads=1", "--timeout-seconds=10")
    request = column(2000) | {"parameters": {"binary_data_output": True}}
    idle = sockets(connect(daemon))
    unread = sockets(start_post(daemon, "/v2/models/square/infer", request))
    assert unread.recv(12) == b"HTTP/1.1 200"
    assert is_closed(idle)
    wait_until(lambda: metrics(daemon)["nnservd_connections"] == 1)


def test_a_trickling_sender_gives_way_but_a_waiting_request_does_not(serve_either, sockets, slow):
    daemon = serve_either(slow, "--threads=1", "--max-connections=2", PATIENT)
    running = sockets(start_post(daemon, SLOW, ENDLESS_REQUEST))
    trickling = sockets(connect(daemon))
    trickling.sendall(post_head(SLOW, 9999) + b"{")
    counted = metrics(daemon)
    assert (counted["nnservd_evictions_total"], counted["nnservd_connections"]) == (1, 2)
    with suppress(OSError):
        assert trickling.recv(1) == b""
    running.setblocking(False)
    with pytest.raises(OSError, match=r"unavailable|did not complete"):
        running.recv(1)


def test_a_busy_connection_is_asked_to_give_way(serve, zoo):
    daemon = serve(zoo / "dense", "--max-connections=1")
    with closing(daemon.connect()) as first:
        assert send(first, "GET", "/v2").headers["Connection"] is None
        second = start_post(daemon, INFER, REQUEST)
        with suppress(ConnectionError):  # if this test stalls, `first` gives way as an idle one
            wait_until(lambda: send(first, "GET", "/v2").headers["Connection"] == "close")
    finish(second).expect(200)


def test_slow_senders_cannot_keep_the_budget(serve, sockets, zoo):
    daemon = serve(zoo / "dense", "--max-memory-bytes=16M", "--threads=1", PATIENT)
    size, sent = 7 << 20, 1 << 20
    hogs = [sockets(connect(daemon)) for _ in range(2)]
    for hog in hogs:
        hog.sendall(post_head(INFER, size, "Expect: 100-continue"))
        assert hog.recv(100).startswith(b"HTTP/1.1 100")
    for hog in hogs:
        hog.sendall(bytes(sent))
    wait_until(lambda: metrics(daemon)["nnservd_evictions_total"] == 1)

    # The first has its memory until a request needs it.
    assert metrics(daemon)["nnservd_memory_used_bytes"] > size
    daemon.post(INFER, *binary_request({"x": np.zeros((450_000, 3), np.float32)})).expect(200)
    for hog in hogs:
        hog.sendall(bytes(size - sent))
        assert "came slowly" in error(finish(hog), 503)


def test_slow_readers_cannot_keep_the_budget(serve, sockets, zoo):
    daemon = serve(zoo / "square", "--max-memory-bytes=64M", "--threads=1", PATIENT)
    path, request = "/v2/models/square/infer", column(2000)
    request["parameters"] = {"binary_data_output": True}
    for _ in range(2):
        reader = sockets(start_post(daemon, path, request))
        assert reader.recv(12) == b"HTTP/1.1 200"
    wait_until(lambda: metrics(daemon)["nnservd_evictions_total"] == 1)
    daemon.post(path, request).expect(200)


def test_a_client_that_has_finished_sending_gets_its_answer(serve_either, sockets, zoo):
    daemon = serve_either(zoo / "dense")
    sockets(connect(daemon))
    for _ in range(10):
        connection = start_post(daemon, INFER, REQUEST)
        finish_sending(connection)
        assert_array_equal(finish(connection).outputs()["y"], Y)


def test_the_work_of_a_client_that_has_gone_is_dropped(serve_either, slow):
    daemon = serve_either(slow, "--threads=1", PATIENT)
    series = 'nnservd_requests_total{model="slow",version="1",code="499"}'
    endless = [start_post(daemon, SLOW, ENDLESS_REQUEST) for _ in range(2)]
    wait_for_queue(daemon, "slow", 1)
    patient = start_post(daemon, SLOW, column(1))
    finish_sending(patient)
    with start_post(daemon, SLOW, ENDLESS_REQUEST):
        wait_for_queue(daemon, "slow", 3)
    wait_until(lambda: metrics(daemon).get(series) == 1)
    assert patient.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"

    for connection in endless:
        connection.close()
    finish(patient).expect(200)
    assert metrics(daemon)[series] == 3


def test_whoever_has_connected_is_served_after_the_signal(serve, sockets, zoo):
    daemon = serve(zoo / "dense")
    silent, begun = sockets(connect(daemon)), sockets(connect(daemon))
    begun.sendall(post_head(INFER, len(BODY), "Expect: 100-continue"))
    assert begun.recv(100).startswith(b"HTTP/1.1 100")

    daemon.process.send_signal(signal.SIGSTOP)
    not_accepted = [start_post(daemon, INFER, REQUEST) for _ in range(60)]
    daemon.process.terminate()
    daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_for_log("stopping on SIGTERM")
    silent.sendall(post_head(INFER, len(BODY)) + BODY)
    assert finish(silent).expect(200).headers["Connection"] == "close"
    begun.sendall(BODY)
    for connection in (*not_accepted, begun):
        assert_array_equal(finish(connection).outputs()["y"], Y)
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


@pytest.mark.parametrize(
    "framing",
    [
        "Transfer-Encoding: gzip",
        "Transfer-Encoding: chunked\r\nContent-Length: 5",
        "Transfer-Encoding: chunked\r\ntransfer-encoding: identity",
        "Content-Length: 5\r\nContent-Length: 6",
        "Content-Length: 0\r\nContent-Length: 6",
    ],
)
def test_a_body_with_no_clear_end_is_refused(daemon, framing):
    connection = connect(daemon)
    connection.sendall(f"POST {INFER} HTTP/1.1\r\n{framing}\r\n\r\n".encode())
    answer = finish(connection)
    assert "expected either Content-Length or" in error(answer)
    assert answer.headers["Connection"] == "close"


@pytest.mark.parametrize(
    "head", ["GET /{} HTTP/1.1", "GET /v2?{} HTTP/1.1", "GET /v2 HTTP/1.1\r\nCookie: {}"]
)
def test_heads_that_fill_a_connections_memory_do_no_harm(daemon, head):
    for size in range(32 << 10, 76 << 10, 1999):
        for unit in ("x", "a=b;&"):
            with connect(daemon) as connection, suppress(ConnectionError):
                connection.sendall(head.format(unit * (size // len(unit))).encode() + b"\r\n\r\n")
                assert connection.recv(12)[9:] in (b"200", b"404", b"414", b"431", b"")
    daemon.post(INFER, REQUEST).expect(200)


def test_a_chunk_size_without_end_loses_its_connection(serve, zoo):
    daemon = serve(zoo / "dense", PATIENT)
    with connect(daemon) as connection:
        head = f"POST {INFER} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;"
        with suppress(ConnectionError):
            connection.sendall(head.encode() + b"x" * 80_000)
        assert is_closed(connection)
