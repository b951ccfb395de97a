"""Many reloads under load, a third of them of bad files."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from tests.server import models
from tests.server.repository import hang_up, index, loads, order
from tests.server.wire import metrics, wait_until
from tests.support.cli import EMULATOR, is_sanitized
from tests.support.client import send
from tests.support.paddle_writer import Program
from tests.support.protocol import binary_request

CLIENTS = 3


def chain(folder, width, layers, number):
    """y = number * x, by way of full matrices that reverse each row."""
    program = Program()
    value = program.input("x", [-1, width])
    for layer in range(layers):
        weights = np.eye(width, dtype=np.float32)[::-1] * np.float32(1 if layer else number)
        name = "y" if layer == layers - 1 else f"h{layer}"
        value = models.matmul(
            program, value, program.parameter(f"w{layer}", weights), {"Out": name}
        )
    program.output(value)
    return program.save(folder)


def spoil(folder, choices):
    """Cuts either file anywhere, or garbles its start. Garbled weights would still be weights."""
    path = folder / choices.choice(["model.pdmodel", "model.pdiparams"])
    with path.open("r+b") as file:
        if choices.random() < 0.5:
            file.truncate(choices.randrange(path.stat().st_size - 16))
        else:
            file.write(b"\xff" + choices.randbytes(23))


class Load:
    """Clients that know which models may answer: none older than the last whose load was done."""

    def __init__(self, daemon, width):
        self.daemon, self.width = daemon, width
        self.oldest = self.newest = 1
        self.bad = set()
        self.answers = [0] * CLIENTS
        self.stop = threading.Event()

    def run_client(self, client):
        x = np.arange(1, (client + 1) * self.width + 1, dtype=np.float32).reshape(-1, self.width)
        request = binary_request({"x": x})
        with closing(self.daemon.connect()) as connection:
            while not self.stop.is_set():
                oldest = self.oldest
                y = send(connection, "POST", "/v2/models/m/infer", *request).outputs()["y"]
                number = y[0, 0]
                assert oldest <= number <= self.newest
                assert number not in self.bad
                assert (y == number * x).all()
                self.answers[client] += 1

    def let_each_be_answered(self, clients):
        before = list(self.answers)
        wait_until(
            lambda: (
                any(client.done() for client in clients)
                or all(now > then + 1 for now, then in zip(self.answers, before, strict=True))
            )
        )


def resident_bytes_at_rest(daemon):
    """An unload is answered once the models that nothing uses have been freed."""
    order(daemon, "nothing", "unload").expect(200)
    return daemon.resident_bytes()


@pytest.mark.parametrize(
    ("width", "layers", "reloads"),
    [
        (128, 4, 24),
        pytest.param(128, 4, 200, marks=pytest.mark.full),
        pytest.param(512, 40, 200, marks=pytest.mark.full),
    ],
    ids=["brief", "small", "40MB"],
)
def test_reloads_under_load_lose_no_request_and_no_memory(serve, tmp_path, width, layers, reloads):
    folder = chain(tmp_path / "m", width, layers, 1)
    daemon = serve("--models", tmp_path, "--threads=2")
    load, choices, resident = Load(daemon, width), random.Random(0), {}
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(load.run_client, client) for client in range(CLIENTS)]
        try:
            for count in range(1, reloads + 1):
                load.newest = number = count + 1
                chain(folder, width, layers, number)
                if count % 3 == 0:
                    load.bad.add(number)
                    spoil(folder, choices)
                if count % 2:
                    hang_up(daemon)
                else:
                    order(daemon, "m").expect(400 if number in load.bad else 200)
                assert (index(daemon)["m/1"] == "READY") == (number not in load.bad)
                if number not in load.bad:
                    load.oldest = number
                load.let_each_be_answered(clients)
                if count in (10, reloads):
                    resident[count] = resident_bytes_at_rest(daemon)
        finally:
            load.stop.set()
        for client in clients:
            client.result()

    answered = metrics(daemon)['nnservd_requests_total{model="m",version="1",code="200"}']
    assert answered == sum(load.answers)
    assert loads(daemon, "m", "failure") == len(load.bad) == reloads // 3
    print(f"{answered:.0f} answers; resident bytes by reload: {resident}")
    if not (is_sanitized() or EMULATOR):  # both keep memory of their own
        assert resident[reloads] <= 1.05 * resident[10]
