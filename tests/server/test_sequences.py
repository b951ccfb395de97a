"""Sequences, on a model whose answer is every number that its sequence has been sent."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import tritonclient.http as triton

from tests.server import stateful
from tests.server.models import ENDLESS_ROWS, INFER, REQUEST
from tests.server.queues import PATIENT, wait_for_queue
from tests.server.stateful import FATAL, FIRST
from tests.server.wire import connect, error, finish, metrics, post_head, start_post, wait_until
from tests.support.cli import ROOT, run
from tests.support.client import send
from tests.support.daemon import Daemon
from tests.support.protocol import json_request

pytestmark = pytest.mark.usefixtures("memory_cap")

MODEL = "/v2/models/history"
HISTORY = f"{MODEL}/infer"
OPEN = 'nnservd_open_sequences{model="history",version="1"}'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("stateful") / "history.tflite"
    path.write_bytes(stateful.history())
    return path


@pytest.fixture(scope="module")
def server(model):
    with Daemon(model, f"twin={model}", "--threads", 2) as shared:
        yield shared


def body(sequence, *numbers, start=False, end=False, outputs=()):
    parameters = {"sequence_id": sequence, "sequence_start": start, "sequence_end": end}
    return json_request({"x": np.array(numbers, np.int32)}, outputs) | {"parameters": parameters}


def heard(response):
    first, *rest = response.outputs()["all"].tolist()
    assert first == FIRST
    return rest


def tell(daemon, *arguments, **flags):
    return heard(daemon.post(HISTORY, body(*arguments, **flags)))


def refusal(daemon, *arguments, status=400, **flags):
    return error(daemon.post(HISTORY, body(*arguments, **flags)), status)


def test_the_c_units_have_this_model():
    assert (ROOT / "tests/unit/history.tflite").read_bytes() == stateful.history()


def test_the_life_of_a_sequence(server):
    assert "sequence 1 is unknown" in refusal(server, 1, 5)
    assert tell(server, 1, 5, start=True) == [5]
    assert tell(server, 1, 6, 7) == [5, 6, 7]
    assert tell(server, 1, 8, start=True) == [8]
    assert tell(server, 1, 9, end=True) == [8, 9]
    assert "sequence 1 is unknown" in refusal(server, 1, 5)
    assert tell(server, 1, 3, start=True, end=True) == [3]
    assert "sequence 1 is unknown" in refusal(server, 1, 5)


@pytest.mark.parametrize("none", [0, "", None])
def test_a_request_without_a_sequence_keeps_nothing(server, none):
    assert [tell(server, none, 4), tell(server, none, 5)] == [[4], [5]]
    assert "sequence_start" in refusal(server, none, 4, start=True)
    assert "sequence_end" in refusal(server, none, 4, end=True)


def test_ids_and_models_do_not_share_state(server):
    ids = [7, "7", '"7"', "层", "x" * 256, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1]
    for number, sequence in enumerate(ids):
        tell(server, sequence, number, start=True)
    assert "is unknown" in error(server.post("/v2/models/twin/infer", body(7, 1)))
    assert "sequence 1 is unknown" in refusal(server, 1, 0)
    for number, sequence in enumerate(ids):
        assert tell(server, sequence, 99, end=True) == [number, 99]


@pytest.mark.parametrize(
    ("sequence", "words"),
    [
        (-1, "got a negative number"),
        (1.5, "got a decimal number"),
        (True, "got a boolean"),
        ([1], "got an array"),
        ("x" * 257, "at most 256 bytes"),
        (2**64, "too big integer"),
    ],
)
def test_bad_ids(server, sequence, words):
    assert words in refusal(server, sequence, 1, start=True)


def test_a_model_without_state_ignores_sequences(daemon):
    daemon.post(INFER, REQUEST | {"parameters": {"sequence_id": 2**64 - 1}}).expect(200)
    assert "stateful" not in daemon.get("/v2/models/dense").json()


def test_a_failure_leaves_the_sequence_as_it_was(server):
    assert "divided by zero" in refusal(server, "f", FATAL, start=True)
    assert "is unknown" in refusal(server, "f", 1)
    tell(server, "f", 1, start=True)
    for flags in ({}, {"start": True}, {"end": True}):
        assert "divided by zero" in refusal(server, "f", FATAL, **flags)
    assert "unknown output" in refusal(server, "f", 2, outputs=["absent"])
    unscaled = body("f", 2) | {"outputs": [{"name": "all", "parameters": {"dequantize": True}}]}
    assert "output 'all': it is INT32 with no scale" in error(server.post(HISTORY, unscaled))
    assert tell(server, "f", 3, end=True) == [1, 3]


def test_inner_tensors_advance_the_state_and_reports_only_read_it(server):
    tell(server, "r", 1, start=True)
    before = server.post(HISTORY, body("r", 2, outputs=["before"])).outputs()
    assert {name: tensor.tolist() for name, tensor in before.items()} == {"before": [FIRST, 1]}
    for flags, length in (({}, 4), ({"end": True}, 4), ({"start": True}, 2)):
        summary = server.post(f"{MODEL}/summary", body("r", 50, **flags)).expect(200).json()
        assert summary["outputs"][0]["shape"] == [length]
        profile = server.post(f"{MODEL}/profile", body("r", 50, **flags)).expect(200).json()
        assert profile["kernels"][-1]["output_shapes"] == [[length]]
    assert tell(server, "r", 3, end=True) == [1, 2, 3]
    assert "is unknown" in error(server.post(f"{MODEL}/profile", body("r", 4)))


def test_variables_show_only_as_being_there(server, model):
    metadata, summary = server.get(MODEL).json(), server.get(f"{MODEL}/summary").json()
    for described in (metadata, summary):
        assert described["stateful"] is True
        assert [tensor["name"] for tensor in described["inputs"]] == ["x"]
        assert [tensor["name"] for tensor in described["outputs"]] == ["all", "quotient"]
    assert summary["outputs"][0]["shape"] == [2]
    assert "State   1 variable\n" in run("summary", model).stdout
    assert json.loads(run("bench", model, "--seconds=0.01", "--json").stdout)["runs"] > 0


def test_made_up_inputs_fit_the_initial_state(tmp_path):
    path = tmp_path / "difference.tflite"
    path.write_bytes(stateful.difference(256))
    assert json.loads(run("summary", path, "--json").stdout)["inputs"][0]["shape"] == [1, 256]
    run("profile", path, "--runs=1")


def test_the_limit_on_sequences(serve, model):
    daemon = serve(model, f"twin={model}", "--max-sequences=2")
    tell(daemon, 1, 1, start=True)
    daemon.post("/v2/models/twin/infer", body(1, 1, start=True)).expect(200)
    assert "max-sequences is 2" in refusal(daemon, 2, 1, start=True, status=503)
    assert metrics(daemon)[OPEN] == 1
    assert tell(daemon, 2, 5, start=True, end=True) == [5]
    assert tell(daemon, 1, 6, start=True) == [6]
    tell(daemon, 1, 7, end=True)
    assert tell(daemon, 2, 8, start=True) == [8]


def test_an_idle_sequence_expires_and_frees_its_memory(serve, model):
    daemon = serve(model, "--sequence-idle-seconds=0.05", "--max-sequences=1")
    tell(daemon, 1, 1, start=True)
    wait_until(lambda: metrics(daemon)[OPEN] == 0)
    assert "expired after 0.05 s" in refusal(daemon, 1, 2)
    assert tell(daemon, 2, 3, start=True) == [3]


def test_requests_run_in_their_order_of_arrival(server):
    """Each is quicker to decode than the last, and its final byte comes just after that one's."""
    sizes = [200_000, 20_000, 1, 1, 1]
    connections = [connect(server) for _ in sizes]
    with closing(server.connect()) as probe:

        def let_the_server_read(size):
            for _ in range(size // 8192 + 2):
                send(probe, "GET", "/v2/health/live").expect(200)

        for number, (connection, size) in enumerate(zip(connections, sizes, strict=True)):
            text = json.dumps(body("o", *[number] * size, start=number == 0)).encode()
            connection.sendall(post_head(HISTORY, len(text) + 1) + text)
            let_the_server_read(len(text))
        for connection in connections:
            connection.sendall(b"\n")
            let_the_server_read(1)
    *_, last = (heard(finish(connection)) for connection in connections)
    assert last == np.repeat(range(len(sizes)), sizes).tolist()


def test_many_clients_on_a_few_sequences_lose_no_request(server):
    sequences = ["m0", "m1", "m2"]
    for sequence in sequences:
        tell(server, sequence, 0, start=True)

    def client(number):
        choices, answers = random.Random(number), []
        with closing(server.connect()) as connection:
            for _ in range(30):
                sequence = choices.choice(sequences)
                if choices.random() < 0.2:
                    send(connection, "POST", HISTORY, body(sequence, FATAL)).expect(400)
                else:
                    answer = heard(send(connection, "POST", HISTORY, body(sequence, number)))
                    assert answer[-1] == number
                    answers.append((sequence, answer))
        return answers

    with ThreadPoolExecutor(8) as pool:
        answers = [answer for some in pool.map(client, range(8)) for answer in some]
    for sequence in sequences:
        *whole, _ = tell(server, sequence, 0, end=True)
        seen = sorted((answer for name, answer in answers if name == sequence), key=len)
        assert seen == [whole[:length] for length in range(2, len(whole) + 1)]


def loaded(sequence, number, rows=1, **flags):
    """For a history with products, whose cost grows with `rows`."""
    load = json_request({"load": np.zeros((rows, 1), np.float32)})["inputs"]
    plain = body(sequence, number, **flags)
    return plain | {"inputs": plain["inputs"] + load}


def test_waiting_for_a_turn_takes_no_worker_and_a_timeout_changes_nothing(serve, tmp_path):
    path = tmp_path / "history.tflite"
    path.write_bytes(stateful.history(products=1000))
    daemon = serve(path, "--threads=2", "--timeout-seconds=2", "--max-queue=3")

    daemon.post(HISTORY, loaded(1, 1, start=True)).expect(200)
    endless = [start_post(daemon, HISTORY, loaded(1, 2, rows=768)) for _ in range(3)]
    wait_for_queue(daemon, "history", 2)
    assert heard(daemon.post(HISTORY, loaded(2, 5, start=True))) == [5]
    assert all("deadline of 2 s" in error(finish(connection), 504) for connection in endless)
    assert heard(daemon.post(HISTORY, loaded(1, 3))) == [1, 3]


@pytest.mark.parametrize(("route", "sequence"), [("infer", 0), ("profile", 1)])
def test_a_request_that_is_no_step_ends_when_its_client_leaves(serve, tmp_path, route, sequence):
    path = tmp_path / "history.tflite"
    path.write_bytes(stateful.history(products=4000))
    daemon = serve(path, "--threads=1", PATIENT)
    daemon.post(HISTORY, loaded(1, 1, start=True)).expect(200)
    endless = loaded(sequence, 2, rows=ENDLESS_ROWS)
    with start_post(daemon, f"{MODEL}/{route}", endless):
        daemon.get("/v2/health/live")
        waiting = start_post(daemon, HISTORY, loaded(1, 3))
        wait_for_queue(daemon, "history", 1)
    assert heard(finish(waiting)) == [1, 3]


def test_one_sequence_takes_at_most_half_of_the_queue(serve, tmp_path):
    path = tmp_path / "history.tflite"
    path.write_bytes(stateful.history(products=1000))
    daemon = serve(path, "--threads=2", "--timeout-seconds=2", "--max-queue=4")

    greedy = [start_post(daemon, HISTORY, loaded(1, 2, rows=768, start=True)) for _ in range(3)]
    wait_for_queue(daemon, "history", 2)
    for _ in range(3):
        assert "full for sequence 1" in error(daemon.post(HISTORY, loaded(1, 3)), 503)
    assert heard(daemon.post(HISTORY, loaded(2, 5, start=True))) == [5]
    for connection in greedy:
        finish(connection).expect(504)


@pytest.mark.parametrize("sequence", [2**64 - 2, "triton"])
def test_tritonclient(server, sequence):
    with triton.InferenceServerClient(server.address) as client:
        assert "sequence" in client.get_server_metadata()["extensions"]
        for number in range(3):
            x = triton.InferInput("x", [1], "INT32").set_data_from_numpy(np.int32([number]))
            flags = {"sequence_start": number == 0, "sequence_end": number == 2}
            result = client.infer("history", [x], sequence_id=sequence, **flags)
        assert result.as_numpy("all").tolist() == [FIRST, 0, 1, 2]
        with pytest.raises(triton.InferenceServerException, match="is unknown"):
            client.infer("history", [x], sequence_id=sequence)
