"""Many clients at once, each of which must get the answers to its own inputs."""

import itertools
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import pytest

from tests.support.agreement import assert_agrees, disagreement
from tests.support.catalog import MODELS, Model
from tests.support.cli import DEMO, EMULATOR, is_sanitized
from tests.support.client import send
from tests.support.images import noise
from tests.support.protocol import binary_request, json_request
from tests.support.tensors import Tensors

CLIENTS = 32
SECONDS, FULL_SECONDS = 4, 60
# Arenas and the heap grow until every worker has met the largest requests. That takes a number of
# rounds, however long a busy machine needs for them.
WARM_UP_ROUNDS = 25
ALLOWED_GROWTH_BYTES = 2 << 20
PUBLISHED = ["mtcnn_pnet", "ppocr_cls_v2", "ppocr_det_v3"]
GENERATED = ["LeNet", "mobilenet_v3_small"]


@dataclass(frozen=True)
class Exchange:
    path: str
    body: object
    headers: dict[str, str]
    expected: Tensors


def distinct_exchanges(model, folder):
    """One exchange for each client. No answer would pass for another client's."""
    oracle = model.oracle(folder)
    shapes = itertools.cycle([(batch, *shape) for shape in model.shapes for batch in (1, 2)])
    exchanges = []
    for seed in range(100 * CLIENTS):
        inputs = model.inputs(next(shapes), seed)
        answer = oracle.run(inputs)
        name = next(iter(answer))
        if all(disagreement(answer[name], earlier.expected[name]) for earlier in exchanges):
            as_json = len(exchanges) % 5 == 0
            body, headers = (json_request(inputs), {}) if as_json else binary_request(inputs)
            exchanges.append(Exchange(f"/v2/models/{model.name}/infer", body, headers, answer))
        if len(exchanges) == CLIENTS:
            return exchanges
    pytest.fail(f"{model.name} gives too few different answers")


@pytest.fixture
def models(request, tmp_path):
    """Three models and their folders: published ones where there are any."""
    models_dir = request.config.getoption("models")
    chosen = [MODELS[name] for name in (PUBLISHED if models_dir else GENERATED)]
    located = [(model, model.locate(models_dir, tmp_path)) for model in chosen]
    demo = Model("digits", noise, [(1, 8, 8)], input_name="image")
    return located if models_dir else [*located, (demo, DEMO)]


def run_client(daemon, exchanges, deadline, least_rounds, seed):
    """Returns the daemon's resident memory after each round, with the time of the reading."""
    order = random.Random(seed)
    readings = []
    while len(readings) < least_rounds or time.monotonic() < deadline:
        with closing(daemon.connect()) as connection:
            for exchange in order.sample(exchanges, len(exchanges)):
                response = send(connection, "POST", exchange.path, exchange.body, exchange.headers)
                assert_agrees(response.outputs(), exchange.expected)
            send(connection, "GET", "/metrics").expect(200)
        readings.append((time.monotonic(), daemon.resident_bytes()))
    return readings


def run_clients(daemon, scripts, seconds, least_rounds=1):
    """Returns the readings of resident memory in the order of their times."""
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(len(scripts)) as pool:
        clients = [
            pool.submit(run_client, daemon, exchanges, deadline, least_rounds, seed)
            for seed, exchanges in enumerate(scripts)
        ]
    readings = sorted(reading for client in clients for reading in client.result())
    return [resident for _, resident in readings]


def test_every_client_gets_its_own_answers_and_memory_is_flat(serve, models, full):
    scripts = list(zip(*(distinct_exchanges(*located) for located in models), strict=True))
    daemon = serve(*(f"{model.name}={folder}" for model, folder in models), "--threads", 4)
    seconds = FULL_SECONDS if full else SECONDS

    run_clients(daemon, scripts, seconds / 4, 1 if is_sanitized() or EMULATOR else WARM_UP_ROUNDS)
    resident = run_clients(daemon, scripts, seconds)

    # A sanitizer holds on to freed memory, and reports leaks itself when the daemon exits.
    if not is_sanitized():
        quarter = len(resident) // 4
        early, late = resident[quarter : 2 * quarter], resident[-quarter:]
        assert statistics.median(late) - statistics.median(early) < ALLOWED_GROWTH_BYTES
