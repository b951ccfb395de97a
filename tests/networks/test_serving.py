"""Networks among served models: their order, sharing, metrics, state and reloading."""

import re
import shutil

import numpy as np
import pytest

from tests.networks.writing import interface, model, network, onnx_product, op, random
from tests.server import models, stateful
from tests.server.repository import factor, hang_up, index, is_stale, loads, order, rewrite
from tests.server.wire import error, metrics, wait_until
from tests.support import cli
from tests.support.paddle_writer import Program
from tests.support.protocol import json_request

DENSE = model("z_dense", "x", "y")


@pytest.fixture
def root(tmp_path):
    """Each network comes before its part by name, and both answer as `z_dense` does."""
    models.dense(tmp_path / "z_dense")
    network(tmp_path / "inner", DENSE)
    network(
        tmp_path / "a_outer",
        model("inner", "x", "h"),
        model("z_dense", "x", "d"),
        op("add", "h d", "s"),
        op("div", ["s", 2], "y"),
    )
    return tmp_path


def factors(daemon):
    return [factor(daemon, name) for name in ("z_dense", "inner", "a_outer")]


def test_parts_load_first_and_once(serve, root):
    daemon = serve("--models", root)
    assert factors(daemon) == [1, 1, 1]
    assert [loads(daemon, name) for name in ("z_dense", "inner", "a_outer")] == [1, 1, 1]
    assert "not ready" not in daemon.log
    assert cli.run("check", "--models", root).stdout.count("is ready") == 3


def test_inputs_are_derived_from_what_reads_them(serve, tmp_path):
    onnx_product(tmp_path / "wide", random(4, 5))
    models.pair(tmp_path / "pair")
    steps = [
        {"ops": [op("transpose", "columns", "rows", perm=[1, 0]), op("mul", ["rows", 2], "x")]},
        model("wide", "x", "y"),
        op("add", "left right", "sum"),
        model("pair", {"whole": "sum", "real": "reals"}, {"twice_whole": "twice"}),
        op("concat", "y rows", "joined", axis=1),
    ]
    network(tmp_path / "derived", *steps)
    network(
        tmp_path / "declared", *steps, inputs=["reals", "right", "left", "columns"], outputs=["x"]
    )
    daemon = serve("--models", tmp_path)
    derived, declared = (
        daemon.get(f"/v2/models/{name}").json() for name in ("derived", "declared")
    )
    inputs = [
        ("columns", "FP32", [4, -1]),
        ("left", "INT64", [-1]),
        ("right", "INT64", [-1]),
        ("reals", "FP32", [-1]),
    ]
    assert interface(derived["inputs"]) == inputs
    assert interface(derived["outputs"]) == [("twice", "INT64", [-1]), ("joined", "FP32", [-1, 9])]
    assert interface(declared["inputs"]) == inputs[::-1]
    assert interface(declared["outputs"]) == [("x", "FP32", [-1, 4])]
    layers = daemon.get("/v2/models/derived/summary").json()["layers"]
    assert (layers[0]["inputs"], sorted(layers[0]["outputs"])) == (["columns"], ["rows", "x"])


def test_a_network_holds_no_copy_of_its_part(serve, tmp_path):
    weights = random(1024, 1024)
    onnx_product(tmp_path / "large", weights)
    network(tmp_path / "net", model("large", "x", "h"), model("large", "h", "y"))
    daemon = serve("--models", tmp_path, "--max-memory-bytes", "14M", "--threads", 1)
    daemon.infer("net", {"x": random(1, 1024)})
    memory = {
        name: metrics(daemon)[f'nnservd_model_memory_bytes{{model="{name}",version="1"}}']
        for name in ("large", "net")
    }
    assert memory["net"] < weights.nbytes / 20 < weights.nbytes < memory["large"]


def test_kernels_count_for_the_network_that_was_asked(serve, root):
    daemon = serve("--models", root, "--layer-metrics")
    for name, requests in (("a_outer", 3), ("z_dense", 5)):
        for _ in range(requests):
            daemon.infer(name, {"x": models.X})
    pattern = r'nnservd_kernel_macs_total{model="(\w+)".*layer="(.*)"}'
    macs = {
        found.groups(): n
        for series, n in metrics(daemon).items()
        if n and (found := re.match(pattern, series))
    }
    each = len(models.X) * models.WEIGHTS.size
    assert macs == {
        ("a_outer", "inner/z_dense/matmul_v2_0"): 3 * each,
        ("a_outer", "z_dense/matmul_v2_0"): 3 * each,
        ("z_dense", "matmul_v2_0"): 5 * each,
    }
    live = daemon.get("/v2/models/a_outer/profile").json()
    assert live["runs"] == 3
    assert [(k["module"], k["macs"]) for k in live["kernels"] if k["macs"]] == [
        ("inner/z_dense", each),
        ("z_dense", each),
    ]


def test_each_use_of_a_part_has_its_own_state(serve, tmp_path):
    (tmp_path / "history.tflite").write_bytes(stateful.history())
    network(
        tmp_path / "net",
        model("history", "x", "a"),
        op("add", ["x", 10], "h"),
        model("history", "h", "b"),
    )
    daemon = serve("--models", tmp_path)

    def tell(number, **parameters):
        body = json_request({"x": np.int32([number])}) | {"parameters": parameters}
        return [y.tolist() for y in daemon.post("/v2/models/net/infer", body).outputs().values()]

    first = stateful.FIRST
    assert tell(1, sequence_id=5, sequence_start=True) == [[first, 1], [first, 11]]
    assert tell(3) == [[first, 3], [first, 13]]
    assert tell(2, sequence_id=5) == [[first, 1, 2], [first, 11, 12]]


def test_a_deadline_stops_a_part(serve, tmp_path):
    models.slow(tmp_path / "slow")
    network(tmp_path / "net", model("slow", "x", "y"))
    daemon = serve("--models", tmp_path, "--timeout-seconds", 0.2)
    error(daemon.post("/v2/models/net/infer", models.ENDLESS_REQUEST), 504)


def test_a_network_takes_labels_and_a_config(serve, root):
    (root / "inner/labels.txt").write_text("no\nyes\n")
    (root / "inner/config.pbtxt").write_text("max_batch_size: 8 dynamic_batching {}")
    daemon = serve("--models", root)
    assert daemon.get("/v2/models/inner/config").json()["max_batch_size"] == 8
    assert factor(daemon, "inner") == 1
    assert "refused" not in daemon.log
    top = daemon.post("/v2/models/inner/infer?top=1", models.REQUEST).expect(200).json()["top"]
    assert [row[0]["label"] for row in top] == [["no", "yes"][i] for i in models.Y.argmax(1)]


@pytest.mark.parametrize("by", ["order", "signal", "watch"])
def test_reloading_a_part_updates_its_networks(serve, root, by):
    daemon = serve(
        "--models", root, *(["--watch", "--watch-quiet-seconds", 0.02] * (by == "watch"))
    )
    models.dense(root / ".next", 3).rename(root / ".new")
    for file in (root / ".new").iterdir():
        file.rename(root / "z_dense" / file.name)
    if by == "order":
        order(daemon, "z_dense").expect(200)
    elif by == "signal":
        hang_up(daemon)
    else:
        wait_until(lambda: factors(daemon) == [3, 3, 3])
    assert factors(daemon) == [3, 3, 3]
    assert set(index(daemon).values()) == {"READY"}
    if by != "watch":
        assert [loads(daemon, name) for name in ("z_dense", "inner", "a_outer")] == [2, 2, 2]


def test_a_part_that_no_longer_fits_is_kept(serve, root):
    daemon = serve("--models", root)
    rewrite(root / "z_dense", models.pair)
    hang_up(daemon)
    assert factors(daemon) == [None, 1, 1]
    assert index(daemon)["inner/1"] == (
        "READY: the network keeps the parts that it had: net.json: ops[0] (model 'z_dense'): "
        '"inputs": expected 2, but got 1'
    )
    assert is_stale(daemon, "a_outer")
    daemon.post("/v2/models/a_outer/summary", models.REQUEST).expect(200)

    rewrite(root / "z_dense", models.dense, 4)
    hang_up(daemon)
    assert factors(daemon) == [4, 4, 4]
    assert set(index(daemon).values()) == {"READY"}


def test_an_unloaded_part_goes_with_its_last_network(serve, root):
    daemon = serve("--models", root)
    order(daemon, "z_dense", "unload").expect(200)
    assert factors(daemon) == [None, 1, 1]
    assert index(daemon)["inner/1"].endswith("model 'z_dense' is not ready: unloaded")
    assert index(daemon)["z_dense/1"] == "UNLOADING: unloaded"
    for name in ("inner", "a_outer"):
        order(daemon, name, "unload").expect(200)
    wait_until(lambda: set(index(daemon).values()) == {"UNAVAILABLE: unloaded"})

    assert "'z_dense' is not ready: unloaded" in error(order(daemon, "inner"))
    order(daemon, "z_dense").expect(200)
    assert factors(daemon) == [1, 1, None]


def test_a_network_follows_the_highest_version(serve, tmp_path):
    models.dense(tmp_path / "z_dense/1")
    network(tmp_path / "net", DENSE)
    daemon = serve("--models", tmp_path)
    models.dense(tmp_path / "z_dense/2", 2)
    hang_up(daemon)
    assert factor(daemon, "net") == 2
    shutil.rmtree(tmp_path / "z_dense/2")
    hang_up(daemon)
    assert factor(daemon, "net") == 1


def test_a_folder_that_is_no_version_holds_no_part(serve, tmp_path):
    models.dense(tmp_path / "z_dense/0")
    folder = network(tmp_path / "net", DENSE)
    assert index(serve("--models", tmp_path))["net/1"].startswith("UNAVAILABLE")
    assert "z_dense" in cli.run("summary", folder, status=1).stderr


def test_a_config_may_replace_only_the_dims_that_are_hints(serve, tmp_path):
    program = Program()
    program.output(models.scale(program, program.input("x", [-1, 3]), 2, "y"))
    program.save(tmp_path / "paddle")
    onnx_product(tmp_path / "onnx", random(3, 2))
    for part in ("paddle", "onnx"):
        folder = network(tmp_path / f"around_{part}", model(part, "x", "y"))
        (folder / "config.pbtxt").write_text('input { name: "x" dims: [-1, 5] }')
    daemon = serve("--models", tmp_path)
    for name, width in [("around_paddle", 5), ("around_onnx", 3)]:
        assert daemon.get(f"/v2/models/{name}").json()["inputs"][0]["shape"] == [-1, width]
    assert re.findall(r"model '(\w+)' version 1: config.pbtxt", daemon.log) == ["around_onnx"]
    x = random(2, 5)
    assert daemon.infer("around_paddle", {"x": x})["y"].tolist() == (2 * x).tolist()


def test_a_network_waits_for_a_missing_part(serve, root):
    network(root / "net", model("z_dense2", "x", "y"))
    daemon = serve("--models", root)
    assert index(daemon)["net/1"] == (
        "UNAVAILABLE: net.json: ops[0]: no model named 'z_dense2' is served; "
        "did you mean 'z_dense'?"
    )
    models.dense(root / "z_dense2", 2)
    order(daemon, "net").expect(200)
    assert factor(daemon, "net") == 2


def test_a_network_that_is_named_alone_asks_for_its_part(serve, root):
    inner = f"alias={root}/inner"
    assert index(serve(inner, f"other={root}/z_dense"))["alias/1"].endswith(
        "no model named 'z_dense' is served; serve it along with the network"
    )
    assert factor(serve(inner, root / "z_dense"), "alias") == 1


def test_cycles_are_refused_at_the_start_and_later(serve, root):
    for name, other in (("ping", "pong"), ("pong", "ping"), ("self", "self")):
        network(root / name, model(other, "x", "y"))
    daemon = serve("--models", root)
    network(root / "inner", model("a_outer", "x", "y"))
    hang_up(daemon)
    assert {name for name, state in index(daemon).items() if "a cycle" in state} == {
        "ping/1",
        "pong/1",
        "self/1",
        "inner/1",
    }
    assert factors(daemon) == [1, 1, 1]


def test_a_long_chain_loads_as_far_as_the_limit(serve, tmp_path):
    models.dense(tmp_path / "n20")
    for place in range(20):
        network(tmp_path / f"n{place:02}", model(f"n{place + 1:02}", "x", "y"))
    states = index(serve("--models", tmp_path))
    assert [state == "READY" for state in states.values()] == [False] * 4 + [True] * 17
    assert "nest more than 16 deep" in states["n03/1"]
