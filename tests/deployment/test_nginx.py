"""Debian's nginx with config/nginx.conf, before two replicas on loopback."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Event

import numpy as np
import pytest

from tests.server import stateful
from tests.server.wire import connect, error, metrics, wait_until
from tests.support.cli import DEMO, ROOT
from tests.support.client import Client, send
from tests.support.daemon import Daemon
from tests.support.ports import reserved_port
from tests.support.protocol import json_request

MAIN_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
events {}
http {
    log_format tries "$upstream_status";
    access_log access.log tries;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path unused;
    scgi_temp_path unused;
    uwsgi_temp_path unused;
    include nnservd.conf;
}
"""
SEVEN = (DEMO / "seven.json").read_bytes()
DIGITS = "/v2/models/digits/infer"
ANSWERED = 'nnservd_requests_total{model="digits",version="1",code="200"}'


def accepts(server):
    try:
        connect(server).close()
    except ConnectionRefusedError:
        return False
    return True


class Site(Client):
    """The proxy, with its replicas."""

    def __init__(self, stack, folder):
        front, *self.places = (stack.enter_context(reserved_port()) for _ in range(3))
        super().__init__(front.host, front.port)
        self.stack, self.folder = stack, folder
        (folder / "history.tflite").write_bytes(stateful.history())
        self.replicas = [self.start_replica(place) for place in self.places]

        ports = {"8000": front, "8001": self.places[0], "8002": self.places[1]}
        shipped = (ROOT / "config/nginx.conf").read_text()
        moved = re.sub(r"127\.0\.0\.1:(\d+)", lambda port: ports[port[1]].address, shipped)
        (folder / "nnservd.conf").write_text(moved)
        (folder / "nginx.conf").write_text(MAIN_CONFIGURATION)
        command = ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
        nginx = stack.enter_context(subprocess.Popen(command))
        stack.callback(nginx.terminate)
        wait_until(lambda: nginx.poll() is not None or accepts(self))
        assert nginx.poll() is None, (folder / "error.log").read_text()

    def start_replica(self, place):
        served = (DEMO, self.folder / "history.tflite", "--threads", 1)
        return self.stack.enter_context(Daemon(*served, listen=place.address))

    def restart(self, turn, while_down):
        self.replicas[turn].stop()
        while_down()
        self.replicas[turn] = self.start_replica(self.places[turn])


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(stack, tmp_path)


def test_no_request_fails_while_the_replicas_restart_in_turn(site, full):
    expected = site.post(DIGITS, SEVEN)
    assert expected.outputs()["probabilities"].argmax() == 7
    done, answers = Event(), []

    def ask():
        with closing(site.connect()) as connection:
            while not done.is_set():
                answers.append(send(connection, "POST", DIGITS, SEVEN).expect(200).body)

    def wait_for(count, more):
        goal = count() + more
        wait_until(lambda: count() >= goal or any(client.done() for client in clients))

    with ThreadPoolExecutor(8) as threads:
        clients = [threads.submit(ask) for _ in range(8)]
        try:
            for turn in [0, 1] * (20 if full else 2):
                wait_for(lambda turn=turn: metrics(site.replicas[turn]).get(ANSWERED, 0), 50)
                site.restart(turn, while_down=lambda: wait_for(answers.__len__, 50))
        finally:
            done.set()
        for client in clients:
            client.result()

    assert set(answers) == {expected.body}
    tries = (site.folder / "access.log").read_text()
    assert re.search(r"^50\d, 200", tries, re.M), "no request met a replica that was down"
    print(f"{len(answers)} requests, {len(re.findall(r'^50', tries, re.M))} of them sent twice")


def test_the_proxy_keeps_its_connections_to_the_replicas(site):
    for _ in range(20):
        site.post(DIGITS, SEVEN).expect(200)
    for replica in site.replicas:
        assert metrics(replica)[ANSWERED] > 1
        wait_until(lambda replica=replica: metrics(replica)["nnservd_connections"] == 2)


def tell(site, sequence, number, headers):
    request = json_request({"x": np.array([number], np.int32)})
    request["parameters"] = {"sequence_id": sequence, "sequence_start": number == 1}
    return site.post("/v2/models/history/infer", request, headers)


def test_a_header_keeps_each_sequence_on_its_replica(site):
    for number in (1, 2, 3):
        # An odd count, so that mere turn-taking would move each sequence in each round.
        for sequence in range(1, 42):
            answer = tell(site, sequence, number, {"Sequence-Id": str(sequence)})
            assert answer.outputs()["all"].tolist() == [stateful.FIRST, *range(1, number + 1)]

    held = 'nnservd_open_sequences{model="history",version="1"}'
    shares = [metrics(replica)[held] for replica in site.replicas]
    assert sum(shares) == 41 and min(shares) > 0


def test_without_the_header_a_sequence_strays(site):
    tell(site, 5, 1, {}).expect(200)
    assert {tell(site, 5, 2, {}).status for _ in range(4)} == {200, 400}


@pytest.mark.parametrize("headers", [{}, {"Sequence-Id": "1"}])
def test_models_cannot_be_unloaded_through_the_proxy(site, headers):
    for path in ("/v2/repository/models/digits/unload", "/v2/%72epository/models/digits/unload"):
        assert "at each replica" in error(site.post(path, headers=headers), 403)
    for replica in site.replicas:
        replica.get("/v2/models/digits/ready").expect(200)
