"""What waits behind a worker that an endless request keeps busy."""

import json
import shlex
import signal
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.server import models
from tests.server.models import ENDLESS_REQUEST, INFER, REQUEST, column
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
from tests.support import cli
from tests.support.cli import PATIENCE_SECONDS
from tests.support.client import send

pytestmark = pytest.mark.usefixtures("memory_cap")

GONE = 'nnservd_requests_total{model="slow",version="1",code="499"}'
LEAST_DRAINED = 128 << 10


def test_each_model_has_its_own_queue_and_timeout(serve, slow, tmp_path):
    for name, policy in {
        "general": None,
        "triton": "max_queue_size: 3",
        "section": "max_queue_size: 3",
        "impatient": "default_timeout_microseconds: 1000",
    }.items():
        folder = models.dense(tmp_path / "models" / name)
        if policy:
            text = f"dynamic_batching {{ default_queue_policy {{ {policy} }} }}"
            (folder / "config.pbtxt").write_text(text)
    config = tmp_path / "nnservd.ini"
    config.write_text("[model section]\nmax-queue = 1\n")
    flags = ["--models", tmp_path / "models", "--config", config, "--max-queue=2", "--threads=1"]
    daemon = serve(slow, *flags)

    waiting = []
    with busy(daemon):
        for name, limit in {"general": 2, "triton": 3, "section": 1}.items():
            path = f"/v2/models/{name}/infer"
            waiting += [start_post(daemon, path, REQUEST) for _ in range(limit)]
            wait_for_queue(daemon, name, limit)
            assert f"max-queue is {limit}" in error(daemon.post(path, REQUEST), 503)
        response = daemon.post("/v2/models/impatient/infer", REQUEST)
        assert "its timeout of 1000 microseconds" in error(response, 503)
    for connection in waiting:
        finish(connection).expect(200)


def test_the_timeout_of_a_request_bounds_only_its_wait(serve, slow, zoo):
    daemon = serve(slow, zoo / "dense", "--threads=1")
    hasty, patient = ({"parameters": {"timeout": us}, **REQUEST} for us in (1, 10**9))
    daemon.post(INFER, hasty).expect(200)
    with busy(daemon):
        late, timely = (start_post(daemon, INFER, request) for request in (hasty, patient))
        wait_for_queue(daemon, "dense", 2)
    assert "its timeout of 1 microseconds" in error(finish(late), 503)
    finish(timely).expect(200)


def test_a_full_queue_refuses_a_body_before_it_is_sent(serve, slow):
    daemon = serve(slow, "--threads=1", "--max-queue=1")
    with busy(daemon):
        connection = connect(daemon)
        connection.sendall(post_head(SLOW, 50 << 20, "Expect: 100-continue"))
        assert "queue is full" in error(finish(connection), 503)


def start_refused(daemon, size):
    """Sends only the head. Returns the socket, with its answer read."""
    connection = connect(daemon)
    connection.sendall(post_head(SLOW, size))
    assert "queue is full" in error(finish(connection.dup()), 503)
    return connection


def open_files(daemon):
    return len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))


def test_a_client_that_sends_all_before_it_reads_gets_its_refusal(serve_either, slow):
    daemon = serve_either(slow, "--threads=1", "--max-queue=1")
    with busy(daemon), closing(daemon.connect()) as connection:
        for size in (LEAST_DRAINED - 1, LEAST_DRAINED, 32 << 20):
            response = send(connection, "POST", SLOW, bytes(size))
            assert "queue is full" in error(response, 503)
            closes = size >= LEAST_DRAINED and not daemon.tls
            assert response.headers["Connection"] == ("close" if closes else None)


def test_256_refused_bodies_drain_at_a_time_and_leave_nothing_open(serve, slow):
    daemon = serve(slow, "--threads=1", "--max-queue=1", PATIENT)
    at_rest = open_files(daemon)
    with busy(daemon):
        with ExitStack() as stack:
            for _ in range(256):
                stack.enter_context(start_refused(daemon, LEAST_DRAINED))
            response = daemon.post(SLOW, bytes(LEAST_DRAINED)).expect(503)
            assert response.headers["Connection"] is None
        wait_until(lambda: open_files(daemon) == at_rest + 2)
        with start_refused(daemon, LEAST_DRAINED) as endless, pytest.raises(ConnectionError):
            endless.sendall(bytes(64 << 20))


def test_refused_bodies_drain_only_on_descriptors_to_spare(serve, slow, tmp_path, monkeypatch):
    launcher = tmp_path / "nnservd"
    # 64 are kept for models and the loop, and 16 for connections.
    launcher.write_text(f'#!/bin/sh\nulimit -n 83\nexec {shlex.quote(str(cli.NNSERVD))} "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setattr("tests.support.daemon.NNSERVD", launcher)
    daemon = serve(slow, "--threads=1", "--max-queue=1", "--max-connections=16", PATIENT)
    assert metrics(daemon)["nnservd_connection_limit"] == 16
    with busy(daemon), ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(start_refused(daemon, LEAST_DRAINED))
        response = daemon.post(SLOW, bytes(LEAST_DRAINED)).expect(503)
        assert response.headers["Connection"] is None


def test_a_refused_body_that_never_comes_ends_at_the_deadline(serve, slow):
    daemon = serve(slow, "--threads=1", "--max-queue=1", "--timeout-seconds=5")
    at_rest = open_files(daemon)
    with busy(daemon):
        silent = start_refused(daemon, LEAST_DRAINED)
    with silent:
        wait_until(lambda: open_files(daemon) == at_rest)


def test_a_stopping_server_lets_a_refused_body_drain_whatever_signals_follow(serve, slow):
    daemon = serve(slow, "--threads=1", "--max-queue=1", PATIENT)
    with busy(daemon):
        sending = start_refused(daemon, 32 << 20)
    wait_until(lambda: metrics(daemon).get(GONE) == 2)
    with sending:
        daemon.process.terminate()
        daemon.wait_for_log("stopping on SIGTERM")
        for _ in range(32):
            sending.sendall(bytes(1 << 20))
            daemon.process.send_signal(signal.SIGHUP)
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


def test_a_queue_leaves_memory_for_other_models(serve, slow, zoo):
    daemon = serve(slow, zoo / "dense", "--threads=1", "--max-memory-bytes=128M")
    body = json.dumps(REQUEST).replace('"data": [', '"data": [' + " " * (4 << 20)).encode()

    def start(path):
        connection = connect(daemon)
        connection.sendall(post_head(path, len(body)) + body)
        return connection

    def is_settled(connection):
        return queue_depth(daemon, "slow") == 1 + len(hogs) or readable(connection)

    with busy(daemon), ExitStack() as stack:
        hogs = []
        while not hogs or not readable(hogs[-1]):
            hogs.append(stack.enter_context(start(SLOW)))
            wait_until(lambda: is_settled(hogs[-1]))
        assert "their share of the memory budget" in error(finish(hogs[-1]), 503)
        assert 4 < len(hogs) <= 17
        others = [start(INFER) for _ in range(2)]
        wait_for_queue(daemon, "dense", 2)
    for connection in others:
        finish(connection).expect(200)


def test_a_fast_model_waits_for_one_slow_request(serve, slow, zoo):
    daemon = serve(slow, zoo / "dense", "--threads=1")
    with start_post(daemon, SLOW, ENDLESS_REQUEST) as first, ExitStack() as rest:
        metrics(daemon)  # so that it is read before the next
        for _ in range(3):
            rest.enter_context(start_post(daemon, SLOW, ENDLESS_REQUEST))
        wait_for_queue(daemon, "slow", 3)
        fast = [start_post(daemon, INFER, REQUEST) for _ in range(5)]
        wait_for_queue(daemon, "dense", 5)
        first.close()
        for connection in fast:
            finish(connection).expect(200)


def test_lasting_overload_cuts_the_queue_short_until_it_ends(serve, slow):
    daemon = serve(slow, "--threads=1", "--max-queue=200")
    daemon.post(SLOW, column(32)).expect(200)  # so that its time is known
    with busy(daemon), closing(daemon.connect()) as prober:
        waiting = [start_post(daemon, SLOW, column(1)) for _ in range(199)]
        wait_for_queue(daemon, "slow", 200)
        wait_until(lambda: "by overload" in error(send(prober, "POST", SLOW, column(1)), 503))
        assert "overload has cut it short" in error(finish(waiting.pop(0)), 503)
        daemon.get("/v2/health/ready").expect(200)
    statuses = [finish(connection).status for connection in waiting]
    assert statuses == sorted(statuses, reverse=True) and statuses[-4:] == [200] * 4

    with busy(daemon), ExitStack() as stack:
        for _ in range(199):
            stack.enter_context(start_post(daemon, SLOW, column(1)))
        wait_for_queue(daemon, "slow", 200)
