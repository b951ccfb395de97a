"""Starting and stopping."""

import json
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.onnx.texts import parse, save
from tests.server import models
from tests.server.models import ENDLESS_REQUEST, INFER, REQUEST, Y, column
from tests.server.queues import PATIENT, SLOW, busy, wait_for_queue
from tests.server.wire import connect, error, finish, metrics, post_head, start_post, wait_until
from tests.support.cli import EMULATOR, PATIENCE_SECONDS, is_sanitized, run
from tests.support.daemon import Daemon


def assert_exits_cleanly(daemon):
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


@pytest.mark.skipif(bool(EMULATOR) or is_sanitized(), reason="both keep memory of their own")
def test_the_first_request_finds_its_memory_resident(serve, tmp_path):
    """Its text takes over 100 pages on the loop, and its tensor nearly as many on the worker."""
    model = parse("total (float[N] x) => (float[1] y) {y = ReduceSum(x)}")
    daemon = serve(save(model, tmp_path / "total"), "--threads=1")

    def page_faults():
        status = Path(f"/proc/{daemon.process.pid}/stat").read_text()
        return int(status.rpartition(")")[2].split()[7])

    before = page_faults()
    assert daemon.infer("total", {"x": np.ones(90_000, np.float32)}, binary=False)["y"] == 90_000
    assert page_faults() - before < 60


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_request_that_has_begun_is_answered_after_the_signal(serve, zoo, stop):
    daemon = serve(zoo / "dense")
    body = json.dumps(REQUEST).encode()
    with connect(daemon) as idle, connect(daemon) as late:
        begun = connect(daemon)
        begun.sendall(post_head(INFER, len(body), "Expect: 100-continue"))
        assert begun.recv(100).startswith(b"HTTP/1.1 100")
        daemon.process.send_signal(stop)
        daemon.wait_for_log(f"stopping on {stop.name}")

        with pytest.raises(ConnectionRefusedError):
            connect(daemon)
        late.sendall(b"GET /v2/health/ready HTTP/1.1\r\nHost: test\r\n\r\n")
        assert "stopping" in error(finish(late), 503)

        begun.sendall(body)
        response = finish(begun)
        assert_array_equal(response.outputs()["y"], Y)
        assert response.headers["Connection"] == "close"
        assert_exits_cleanly(daemon)
        assert idle.recv(1) == b""


def test_readiness_fails_while_the_server_drains(zoo):
    daemon = Daemon(zoo / "dense", "--drain-seconds=3600")
    try:
        daemon.process.terminate()
        daemon.wait_for_log("stopping on SIGTERM")
        daemon.process.send_signal(signal.SIGHUP)
        assert "stopping" in error(daemon.get("/v2/health/ready"), 503)
        assert "stopping" in error(daemon.post("/v2/repository/models/dense/load"), 503)
        response = daemon.post(INFER, REQUEST)
        assert_array_equal(response.outputs()["y"], Y)
        assert response.headers["Connection"] == "close"
    finally:
        daemon.process.kill()
        daemon.process.wait()


def test_the_server_exits_cleanly_once_it_has_drained(serve, zoo):
    daemon = serve(zoo / "dense", "--drain-seconds=0.05")
    daemon.process.terminate()
    assert_exits_cleanly(daemon)


@pytest.mark.parametrize("late", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_the_models_are_freed_changes_nothing(serve, zoo, late):
    daemon = serve("--models", zoo)
    daemon.process.terminate()
    daemon.wait_for_log("stopped")
    daemon.process.send_signal(late)
    assert_exits_cleanly(daemon)


def test_running_and_waiting_requests_are_answered_after_the_signal(serve, slow):
    daemon = serve(slow, "--threads=1", "--timeout-seconds=3")
    connections = [start_post(daemon, SLOW, ENDLESS_REQUEST) for _ in range(3)]
    wait_for_queue(daemon, "slow", 2)
    daemon.process.terminate()
    assert [finish(connection).status for connection in connections] == [504, 504, 504]
    assert_exits_cleanly(daemon)


def test_a_second_interrupt_does_not_wait(slow):
    daemon = Daemon(slow, "--threads=1", PATIENT)
    try:
        with busy(daemon):
            daemon.process.send_signal(signal.SIGINT)
            daemon.wait_for_log("stopping on SIGINT")
            daemon.process.send_signal(signal.SIGINT)
            assert daemon.process.wait(PATIENCE_SECONDS) == -signal.SIGINT
    finally:
        daemon.process.kill()


class LoadingDaemon(Daemon):
    """Does not wait for the models."""

    def wait_for_log(self, pattern):
        return super().wait_for_log(pattern.replace("listening on http://", "starts at "))


def test_the_server_answers_and_stops_while_a_model_loads(zoo, tmp_path):
    endless_warm_up = models.slow(tmp_path / "slow", rows=models.ENDLESS_ROWS)
    with LoadingDaemon(zoo / "dense", endless_warm_up, "--threads=2") as daemon:
        daemon.get("/v2/health/live").expect(200)
        assert "still loading" in error(daemon.get("/v2/health/ready"))
        assert "still loading" in error(daemon.get("/v2/models/slow/ready"))
        assert daemon.post("/v2/repository/index").json()[1]["state"] == "LOADING"
        daemon.wait_for_log("model 'dense' version 1 is ready")
        assert_array_equal(daemon.post(INFER, REQUEST).outputs()["y"], Y)
    assert "listening on" not in daemon.log


def test_clients_that_leave_do_no_harm(serve, slow):
    daemon = serve(slow, "--threads=1")
    for _ in range(4):
        start_post(daemon, SLOW, column(8)).close()
    daemon.post(SLOW, column(1)).expect(200)
    wait_until(lambda: metrics(daemon)["nnservd_connections"] == 1)


@pytest.mark.parametrize("size", [1, 10_000], ids=["whole", "cut"])
def test_a_close_that_comes_with_the_last_bytes_is_noticed(serve, zoo, size):
    daemon = serve(zoo / "dense", PATIENT)
    daemon.process.send_signal(signal.SIGSTOP)
    with connect(daemon) as connection:
        connection.sendall(post_head(INFER, size) + b"{")
        connection.shutdown(socket.SHUT_WR)
        daemon.process.send_signal(signal.SIGCONT)
        assert connection.recv(12) == (b"HTTP/1.1 400" if size == 1 else b"")


def test_systemd_is_told_of_readiness_and_of_stopping(serve, zoo, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE_SECONDS)
        daemon = serve(zoo / "dense", zoo / "corrupt", env={"NOTIFY_SOCKET": manager.getsockname()})
        assert manager.recv(100) == b"READY=1\nSTATUS=1 of 2 models ready"
        daemon.stop()
        assert manager.recv(100).startswith(b"STOPPING=1")


def test_a_taken_port_stops_the_start(daemon, zoo):
    result = run("serve", zoo / "dense", "--listen", daemon.address, status=1)
    assert f"cannot listen on {daemon.address}: Address already in use" in result.stderr
