"""systemd's side of notification, the watchdog and socket activation, played with our sockets."""

import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event

import pytest

from tests.server import models
from tests.server.wire import finish, readable, start_post, wait_until
from tests.support.cli import (
    DEMO,
    NNSERVD,
    PATIENCE_SECONDS,
    assert_no_sanitizer_report,
    environment,
)
from tests.support.client import Client

# Standard input and output stand in for the descriptors 3 and 4.
ACTIVATE = 'LISTEN_PID=${LISTEN_PID:-$$} exec "$@" 3<&0 4<&1 </dev/null'


class Manager:
    """Starts daemons as systemd does, and hears what they tell it."""

    def __init__(self, stack, folder):
        self.stack = stack
        self.log = folder / "log"
        self.address = f"@{folder}"
        self.notices = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.notices.bind(f"\0{folder}")
        self.notices.settimeout(PATIENCE_SECONDS)

    def start(self, *arguments, listener=subprocess.DEVNULL, **variables):
        if listener is not subprocess.DEVNULL:
            variables = {"LISTEN_FDS": "1", **variables}
        command = [NNSERVD, "serve", "--listen", "127.0.0.1:0", *arguments]
        with self.log.open("a") as log:
            process = subprocess.Popen(
                ["sh", "-c", ACTIVATE, "sh", *command],
                stdin=listener,
                stdout=listener,
                stderr=log,
                env=environment({"NOTIFY_SOCKET": self.address, **variables}),
            )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def hear(self):
        return dict(line.split("=", 1) for line in self.notices.recv(4096).decode().splitlines())

    def hear_until(self, key):
        heard = [self.hear()]
        while key not in heard[-1]:
            heard.append(self.hear())
        return heard

    def stop(self, process):
        process.terminate()
        heard = self.hear_until("STOPPING")
        assert process.wait(PATIENCE_SECONDS) == 0, self.log.read_text()
        return heard


@pytest.fixture
def manager(tmp_path):
    with ExitStack() as stack:
        started = Manager(stack, tmp_path)
        yield started
    assert_no_sanitizer_report(started.log.read_text())


@contextmanager
def held_socket():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener, Client(*listener.getsockname())


def test_it_tells_when_it_is_ready_reloading_and_stopping(manager, tmp_path):
    models.dense(tmp_path / "models/dense")
    models.corrupt(tmp_path / "models/corrupt")
    daemon = manager.start("--models", tmp_path / "models")
    assert manager.hear() == {"READY": "1", "STATUS": "1 of 2 models ready"}

    models.pair(tmp_path / "models/pair")
    for _ in ("with a new model", "with nothing new"):
        sent_ns = time.monotonic_ns()
        daemon.send_signal(signal.SIGHUP)
        reloading = manager.hear()
        assert reloading["RELOADING"] == "1"
        assert sent_ns // 1000 <= int(reloading["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000
        assert manager.hear() == {"READY": "1", "STATUS": "2 of 3 models ready"}

    assert len(manager.stop(daemon)) == 1


def test_it_feeds_the_watchdog_again_and_again(manager):
    daemon = manager.start(DEMO, WATCHDOG_USEC="20000")
    manager.hear_until("READY")
    assert [manager.hear() for _ in range(5)] == 5 * [{"WATCHDOG": "1"}]

    # A full socket would block the daemon, which systemd never lets happen.
    daemon.terminate()
    while daemon.poll() is None:
        if readable(manager.notices, seconds=0.01):
            manager.hear()
    assert daemon.returncode == 0


def test_it_leaves_another_process_its_watchdog_and_its_socket(manager):
    with held_socket() as (listener, client):
        daemon = manager.start(
            DEMO, listener=listener, LISTEN_PID="1", WATCHDOG_PID="1", WATCHDOG_USEC="1000"
        )
        assert "READY" in manager.hear()
        assert len(manager.stop(daemon)) == 1
    assert "listening on" in manager.log.read_text()
    assert f"{client.address}\n" not in manager.log.read_text()


def test_clients_wait_in_the_socket_before_a_start_and_between_two(manager, tmp_path):
    dense = models.dense(tmp_path / "dense")
    with held_socket() as (listener, client):
        for _ in range(2):
            waiting = start_post(client, models.INFER, models.REQUEST)
            daemon = manager.start(dense, listener=listener)
            assert finish(waiting).outputs()
            manager.stop(daemon)
    assert manager.log.read_text().count(f"listening on {client.url}\n") == 2


def test_restarts_under_load_lose_no_request(manager, full):
    body = (DEMO / "seven.json").read_bytes()
    done, answers = Event(), []

    def ask(client):
        while not done.is_set():
            answers.append(client.post("/v2/models/digits/infer", body).outputs())

    def serve_some(listener, clients):
        daemon = manager.start(DEMO, listener=listener)
        manager.hear_until("READY")
        goal = len(answers) + 20
        wait_until(lambda: len(answers) > goal or any(each.done() for each in clients))
        return daemon

    with ThreadPoolExecutor() as threads, held_socket() as (listener, client):
        clients = [threads.submit(ask, client) for _ in range(4)]
        try:
            for _ in range(50 if full else 3):
                manager.stop(serve_some(listener, clients))
            last = serve_some(listener, clients)
        finally:
            done.set()
        for each in clients:
            each.result()
        manager.stop(last)
    assert {answer["probabilities"].argmax() for answer in answers} == {7}


def udp_socket():
    return socket.socket(type=socket.SOCK_DGRAM)


def unix_listener():
    return socket.create_server("", family=socket.AF_UNIX)


def tcp_listener():
    return socket.create_server(("127.0.0.1", 0))


@pytest.mark.parametrize(
    ("make", "count", "cause"),
    [
        (socket.socket, "1", "a listening TCP socket"),
        (udp_socket, "1", "a listening TCP socket"),
        (unix_listener, "1", "a listening TCP socket"),
        (tcp_listener, "2", "one socket from systemd, got 2"),
        (tcp_listener, "many", "LISTEN_FDS"),
    ],
)
def test_a_socket_that_it_cannot_use_stops_the_start(manager, make, count, cause):
    with make() as unfit:
        daemon = manager.start(DEMO, listener=unfit, LISTEN_FDS=count)
        assert daemon.wait(PATIENCE_SECONDS) == 1
    assert cause in manager.log.read_text()
