"""Dynamic batching. A delay of a minute makes the batches certain: each runs once it is full."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests.onnx.texts import parse, save
from tests.server import stateful
from tests.server.queues import busy, wait_for_queue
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
from tests.support.daemon import Daemon
from tests.support.protocol import json_request

# `columns` has its items last.
TABLE = parse("""
table (int64[N, T] ids, float[N, T] gain) => (float[N, T] y, float[N] sums)
    <float[10] table = {0, 10, 20, 30, 40, 50, 60, 70, 80, 90}, int64[1] first = {0}> {
    rows = Gather(table, ids)
    y = Mul(rows, gain)
    columns = Transpose(y)
    sums = ReduceSum<keepdims = 0>(columns, first)
}""")

# Only past the size that the trial at load takes, its output loses rows.
CUT = parse("""
cut (float[N, 1] x) => (float[M, 1] y) <int64[1] zero = {0}, int64[1] three = {3}> {
    y = Slice(x, zero, three)
}""")

# 8 TFLOP for each item.
ENDLESS = parse(
    "endless (float[N, 1024, 1] x) => (float[N, 1024, 1024] p4000) {"
    "row = Transpose<perm = [0, 2, 1]>(x) p0 = MatMul(x, row) "
    + " ".join(f"p{i + 1} = MatMul(p{i}, p{i})" for i in range(4000))
    + "}"
)

# A run takes 56 MB.
WIDE = parse(
    """
wide (float[N, 1] x) => (float[N, 1] y) <int64[2] size = {1, 14000000}> {
    row = Expand(x, size)
    y = ReduceMax<axes = [1]>(row)
}""",
    opset=17,
)

UNFIT = {
    "mixes": ("(float[N, 3] x) => (float[N, 3] y) {y = Softmax<axis = 0>(x)}", "differs"),
    "mixes_integers": (
        "(int64[N, 3] x) => (int64[N, 3] y) {most = ReduceMax(x) y = Sub(most, x)}",
        "output 'y' of a batch of two differs",
    ),
    "sums": ("(float[N, 3] x) => (float[1, 1] y) {y = ReduceSum(x)}", "'y' has no batch axis"),
    "turns": ("(float[N, 1] x) => (float[1, N] y) {y = Transpose(x)}", "'y' has no batch axis"),
    "fixed": ("(float[1, 3] x) => (float[1, 3] y) {y = Relu(x)}", "'x' has no open first"),
    "reshapes": (
        "(float[N, 3] x) => (float[1, 3] y) <int64[2] s = {1, 3}> {y = Reshape(x, s)}",
        "a batch of two fails",
    ),
    "rescales": (
        "(float[N, 3] x) => (int64[N, 1] y) "
        "{q, s, z = DynamicQuantizeLinear(x) y = ArgMax<axis = 1>(q)}",
        "takes its scale from the whole batch",
    ),
}
LONG_NAME = "n" * 60
LONG_DELAY = ("--max-batch=4", "--batch-delay-us=60000000", "--timeout-seconds=600")
HALF_OF_THE_DELAY = 30


@pytest.fixture(scope="module")
def batcher(tmp_path_factory):
    root = tmp_path_factory.mktemp("batching")
    for name in ("table", "brief", "off", LONG_NAME):
        save(TABLE, root / name)
    save(CUT, root / "cut")
    for name, (text, _) in UNFIT.items():
        save(parse(f"{name} {text}"), root / name)
    (root / "history.tflite").write_bytes(stateful.history())
    (save(TABLE, root / "triton") / "config.pbtxt").write_text(
        "max_batch_size: 2 dynamic_batching { max_queue_delay_microseconds: 60000000 }"
    )
    sections = f"""
        [model brief]
        batch-delay-us = 20000
        [ Model "off" ] ; as people type it
        max-batch = 1
        [model {LONG_NAME}]
        max-batch = 3
    """
    config = tmp_path_factory.mktemp("settings") / "nnservd.ini"
    config.write_text("batch-delay-us = 60000000\ntimeout-seconds = 600\n" + sections)
    with Daemon("--models", root, "--config", config, "--max-batch=4", "--threads=2") as daemon:
        yield daemon


def tokens(seed, items=1, length=3):
    random = np.random.default_rng(seed)
    return {
        "ids": random.integers(0, 10, (items, length)),
        "gain": random.integers(1, 100, (items, length)).astype(np.float32),
    }


def start(daemon, model, inputs, outputs=(), **parameters):
    request = json_request(inputs, outputs) | {"parameters": parameters}
    return start_post(daemon, f"/v2/models/{model}/infer", request)


def assert_right(connection, inputs, outputs=("y", "sums")):
    got = finish(connection).outputs()
    assert tuple(got) == outputs
    expected = ReferenceEvaluator(TABLE).run(list(outputs), inputs)
    for name, tensor in zip(outputs, expected, strict=True):
        np.testing.assert_array_equal(got[name], tensor, strict=True)


class Runs:
    """The runs of a model since this was made, and the items in them."""

    def __init__(self, daemon, model):
        self.daemon, self.model = daemon, model
        self.before = self._totals()

    def _totals(self):
        samples, labels = metrics(self.daemon), f'{{model="{self.model}",version="1"}}'
        return np.array([samples[f"nnservd_batch_size_{k}{labels}"] for k in ("count", "sum")])

    def counted(self):
        return tuple(self._totals() - self.before)

    def await_waiting(self, depth):
        wait_for_queue(self.daemon, self.model, depth)


@pytest.mark.parametrize(
    ("model", "sizes"),
    [("table", [1, 2, 1]), ("triton", [1, 1]), (LONG_NAME, [1, 1, 1]), ("off", [1])],
    ids=["flag", "config.pbtxt", "section", "turned off"],
)
def test_requests_share_a_run_and_each_gets_its_own_answer(batcher, model, sizes):
    runs = Runs(batcher, model)
    requests = [tokens(seed, items) for seed, items in enumerate(sizes)]
    requests[0] = dict(reversed(requests[0].items()))
    connections = [start(batcher, model, inputs) for inputs in requests]
    for connection, inputs in zip(connections, requests, strict=True):
        assert_right(connection, inputs)
    assert runs.counted() == (1, sum(sizes))


def test_only_equal_dimensions_and_outputs_are_merged(batcher):
    runs = Runs(batcher, "table")
    kinds = [(3, ("y", "sums")), (5, ("y", "sums")), (3, ("sums", "y")), (3, ("y",))]
    requests = [(tokens(i, 1, length), names) for i, (length, names) in enumerate(kinds * 4)]
    connections = [start(batcher, "table", *request) for request in requests]
    for connection, request in zip(connections, requests, strict=True):
        assert_right(connection, *request)
    assert runs.counted() == (4, 16)
    (stats,) = batcher.get("/v2/models/table/stats").json()["model_stats"]
    assert [batches["batch_size"] for batches in stats["batch_stats"]] == [4]


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (tokens(0, 2, 2), ("columns",)),
        (tokens(0, 5), ("y",)),
        (tokens(0, 2) | {"gain": tokens(1)["gain"]}, ("y",)),
    ],
    ids=["inner tensor", "larger than a batch", "broadcast"],
)
def test_what_cannot_be_merged_runs_alone_at_once(batcher, inputs, outputs):
    runs = Runs(batcher, "table")
    for connection in [start(batcher, "table", inputs, outputs) for _ in range(2)]:
        assert_right(connection, inputs, outputs)
    assert runs.counted()[0] == 2


def test_a_bad_request_harms_no_other(batcher):
    runs = Runs(batcher, "table")
    good = [tokens(seed) for seed in range(3)]
    connections = [start(batcher, "table", inputs) for inputs in good]
    runs.await_waiting(3)
    batcher.post("/v2/models/table/infer", b"{").expect(400)
    bad = start(batcher, "table", tokens(3) | {"ids": np.array([[1, 77, 1]])})
    assert "77" in error(finish(bad))
    for connection, inputs in zip(connections, good, strict=True):
        assert_right(connection, inputs)
    assert runs.counted() == (3, 3)


def test_a_client_that_leaves_gives_up_its_place(batcher):
    runs = Runs(batcher, "table")
    first = start(batcher, "table", tokens(0))
    with start(batcher, "table", tokens(1)):
        runs.await_waiting(2)
    runs.await_waiting(1)
    assert not readable(first)
    assert_right(start(batcher, "table", tokens(2, 3)), tokens(2, 3))
    assert_right(first, tokens(0))
    assert runs.counted() == (1, 4)


def test_a_batch_whose_outputs_cannot_be_cut_up_is_run_singly(batcher):
    inputs = [np.float32([[seed], [-seed]]) for seed in (1, 2)]
    connections = [start(batcher, "cut", {"x": x}) for x in inputs]
    for connection, x in zip(connections, inputs, strict=True):
        np.testing.assert_array_equal(finish(connection).outputs()["y"], x)


def test_a_lone_request_runs_when_the_delay_ends(batcher):
    assert_right(start(batcher, "brief", tokens(0)), tokens(0))
    assert (
        metrics(batcher)['nnservd_request_duration_seconds_sum{model="brief",version="1"}'] >= 0.02
    )


@pytest.mark.parametrize("model", UNFIT)
def test_batching_is_refused_where_answers_would_differ(batcher, model):
    text, reason = UNFIT[model]
    assert reason in batcher.wait_for_log(f"model '{model}': batching is refused.*")[0]
    x = np.array([[1, 2, 3]], np.int64 if "int64[N, 3] x" in text else np.float32)
    inputs = {"x": x[:, :1] if model == "turns" else x}
    (expected,) = ReferenceEvaluator(parse(f"{model} {text}")).run(None, inputs)
    np.testing.assert_array_equal(batcher.infer(model, inputs)["y"], expected)


def test_a_model_with_state_is_not_batched(batcher):
    batcher.wait_for_log("model 'history': batching is refused.*it has state")


def test_without_a_delay_those_that_wait_are_merged(serve, slow, tmp_path):
    daemon = serve(slow, save(TABLE, tmp_path / "table"), "--threads=1", "--max-batch=4")
    runs = Runs(daemon, "table")
    with busy(daemon):
        connections = [start(daemon, "table", tokens(seed)) for seed in range(6)]
        runs.await_waiting(6)
    for seed, connection in enumerate(connections):
        assert_right(connection, tokens(seed))
    assert runs.counted() == (2, 6)


def test_a_reload_while_the_budget_is_full_does_not_end_batching(serve, tmp_path):
    daemon = serve(
        save(WIDE, tmp_path / "wide"), *LONG_DELAY, "--max-memory-bytes=90M", "--threads=1"
    )
    runs, load = Runs(daemon, "wide"), "/v2/repository/models/wide/load"
    request = json.dumps(json_request({"x": np.float32([[1]])})).encode()
    body = request.replace(b'"data": [', b'"data": [' + b" " * (40 << 20))
    with connect(daemon) as hog:
        hog.sendall(post_head("/v2/models/wide/infer", len(body)) + body)
        runs.await_waiting(1)
        assert "trying a batch" in error(daemon.post(load), 503)
        assert "dynamic_batching" in daemon.get("/v2/models/wide/config").json()
    wait_until(lambda: daemon.post(load).status == 200)
    assert "batching is refused" not in daemon.log


def test_a_stop_does_not_wait_for_a_batch_to_fill(serve, tmp_path):
    daemon = serve(save(TABLE, tmp_path / "table"), *LONG_DELAY)
    waiting, late = start(daemon, "table", tokens(0)), connect(daemon)
    body = json.dumps(json_request(tokens(1, length=5))).encode()
    late.sendall(post_head("/v2/models/table/infer", len(body)))
    Runs(daemon, "table").await_waiting(1)
    daemon.process.terminate()
    assert readable(waiting, seconds=HALF_OF_THE_DELAY)
    assert_right(waiting, tokens(0))
    late.sendall(body)
    assert readable(late, seconds=HALF_OF_THE_DELAY)
    assert_right(late, tokens(1, length=5))
    assert daemon.process.wait(PATIENCE_SECONDS) == 0


def test_a_stop_ends_the_trial_of_a_batch(serve, tmp_path):
    daemon = serve("--models", save(TABLE, tmp_path / "table").parent, "--max-batch=4")
    save(ENDLESS, tmp_path / "endless")
    loading = start_post(daemon, "/v2/repository/models/endless/load", {})
    descriptors = Path(f"/proc/{daemon.process.pid}/fd")
    wait_until(lambda: any("endless" in os.path.realpath(fd) for fd in descriptors.iterdir()))
    daemon.process.terminate()
    assert "stopping" in error(finish(loading), 503)
    assert daemon.process.wait(PATIENCE_SECONDS) == 0
    daemon.stop()
    assert "batching is refused" not in daemon.log
