"""The summary and profile routes."""

import csv
import io
import json
import re

import numpy as np
import pytest

from tests.server import models
from tests.server.models import INFER, PRODUCT, REQUEST, X
from tests.server.wire import assert_promtool_is_silent, error
from tests.support import cli
from tests.support.paddle_writer import Program
from tests.support.protocol import binary_request, json_request

SUMMARY = "/v2/models/dense/summary"
PROFILE = "/v2/models/dense/profile"


def test_summary_goes_on_from_any_shape_that_the_file_gives(tmp_path):
    program = Program()
    x = program.input("x", [-1, 4])
    lost = program.op("teleport", {"X": x}, {"Out": program.declare("lost", [-1, 4])})
    given = program.op("relu", {"X": lost}, {"Out": program.declare("given", [3, 4])})
    weights = program.parameter("w", np.ones((4, 2), np.float32))
    product = program.op("matmul_v2", {"X": given, "Y": weights}, trans_x=False, trans_y=False)
    program.output(product)
    layers = cli.run_json("summary", program.save(tmp_path), "--json")["layers"]
    assert [layer["output_shapes"] for layer in layers] == [["unknown"], [[3, 4]], [[3, 2]]]
    assert [layer["macs"] for layer in layers] == [None, None, 24]


def test_summary_for_a_shape(daemon):
    summary = daemon.get(f"{SUMMARY}?shape=x%3A5x3&depth=1").expect(200).json()
    assert (summary["model"], summary["format"]) == ("dense", "paddle")
    assert summary["outputs"] == [{"name": "y", "datatype": "FP32", "shape": [5, 2]}]
    assert (summary["assumed"], summary["unsupported"]) == ([], [])
    product, relu = summary["layers"]
    assert product == {
        "name": "matmul_v2_0",
        "type": "matmul_v2",
        "attributes": {"trans_x": False, "trans_y": False},
        "inputs": ["x", "w"],
        "outputs": ["product"],
        "input_shapes": [[5, 3], [3, 2]],
        "output_shapes": [[5, 2]],
        "parameters": 6,
        "parameter_bytes": 24,
        "macs": 30,
    }
    assert relu["type"] == "relu"
    assert summary["totals"] == {
        "layers": 2,
        "parameters": 6,
        "parameter_bytes": 24,
        "macs": 30,
        "peak_activation_bytes": 100,
    }


def test_shape_repeats_for_each_input(daemon):
    summary = daemon.get("/v2/models/pair/summary?shape=real:4&shape=whole:9").json()
    assert [output["shape"] for output in summary["outputs"]] == [[4], [9]]


def test_summary_as_text_says_first_what_it_assumed(daemon):
    response = daemon.get(f"{SUMMARY}?format=text")
    assert response.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert re.match(r"Sizes are assumed .*: x\.", response.text)
    assert re.search(r"matmul_v2 +\[1,3\] \[3,2\] +\[1,2\] +6 +100.0% +6 +100.0%", response.text)
    assert "assumed" not in daemon.get(f"{SUMMARY}?format=text&shape=x:1x3").text


def test_summary_as_csv(daemon):
    response = daemon.get(f"{SUMMARY}?format=csv&shape=x:5x3")
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert [(row["type"], row["macs"]) for row in rows] == [("matmul_v2", "30"), ("relu", "0")]
    assert json.loads(rows[0]["input_shapes"]) == [[5, 3], [3, 2]]


def test_summary_of_a_request_gives_value_ranges(daemon):
    layers = daemon.post(SUMMARY, *binary_request({"x": X})).expect(200).json()["layers"]
    assert layers[0]["output_stats"] == [
        {"min": PRODUCT.min(), "max": PRODUCT.max(), "mean": PRODUCT.mean(), "non_finite": 0}
    ]

    spoiled = json_request({"x": np.full((1, 3), np.nan, np.float32)})
    layers = daemon.post(SUMMARY, spoiled).json()["layers"]
    assert layers[0]["output_stats"] == [{"min": None, "max": None, "mean": None, "non_finite": 2}]
    assert "2 NOT FINITE" in daemon.post(f"{SUMMARY}?format=text", spoiled).text


def test_an_unsupported_model_has_a_summary(daemon):
    summary = daemon.get("/v2/models/unsupported/summary").expect(200).json()
    counts = {entry["type"]: entry["count"] for entry in summary["unsupported"]}
    assert counts == {"teleport": 2, "levitate": 1}
    assert summary["layers"][-1]["macs"] is None
    assert "teleport" in summary["note"]
    assert "teleport (2 layers)" in daemon.get("/v2/models/unsupported/summary?format=text").text


@pytest.mark.parametrize(("query", "body"), [("&shape=x:2x3", b""), ("", REQUEST)])
def test_profile(daemon, query, body):
    profile = daemon.post(f"{PROFILE}?runs=7{query}", body).expect(200).json()
    assert (profile["model"], profile["runs"], profile["threads"]) == ("dense", 7, 2)
    total = profile["total_ns"]
    assert 0 < total["min"] <= total["median"] <= total["p99"]

    kernels = profile["kernels"]
    assert profile["kernel_names"] == list(dict.fromkeys(kernel["name"] for kernel in kernels))
    layers = [layer for kernel in kernels for layer in kernel["layers"]]
    assert sorted(layers + profile["layers_without_kernel"]) == ["matmul_v2_0", "relu_0"]
    assert sum(kernel["macs"] for kernel in kernels) == 12
    assert kernels[0]["input_shapes"][0] == [2, 3]
    assert kernels[0]["bytes_moved"] >= X.nbytes
    assert kernels[0]["bound"] in ("compute", "memory")


def test_profile_as_text_and_as_a_trace(daemon):
    kernels = daemon.post(PROFILE).json()["kernels"]
    text = daemon.post(f"{PROFILE}?format=text&runs=1").expect(200).text
    assert text.startswith("Model dense: 1 run on 2 threads")
    assert re.search(f"^{kernels[0]['name']} +{kernels[0]['implementation']} ", text, re.M)

    events = daemon.post(f"{PROFILE}?format=trace").expect(200).json()["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert [span["args"]["layers"] for span in spans] == [kernel["layers"] for kernel in kernels]
    assert all(span["ts"] >= 0 and span["dur"] > 0 for span in spans)


def test_both_tables_of_a_profile_give_one_rate(daemon):
    text = daemon.post("/v2/models/square/profile?format=text&shape=x:64x1").expect(200).text
    of_kernel, of_total = re.findall(r"^matmul .*?% +([\d.]+)", text, re.M)
    assert of_kernel == of_total


def test_the_live_profile_holds_traffic_only(serve, zoo):
    daemon = serve(zoo / "dense")
    daemon.post(PROFILE).expect(200)
    assert daemon.get(PROFILE).expect(200).json()["runs"] == 0
    assert "No infer request has run yet" in daemon.get(f"{PROFILE}?format=text").text

    daemon.post(INFER, REQUEST).expect(200)
    profile = daemon.get(PROFILE).json()
    assert profile["runs"] == 1
    assert profile["kernels"][0]["input_shapes"][0] == [2, 3]


@pytest.mark.parametrize(
    ("method", "path", "words"),
    [
        ("GET", f"{SUMMARY}?shape=x", "shape: expected NAME:1x3x224x224, with at most 8"),
        ("GET", f"{SUMMARY}?shape=x:1x", 'got "x:1x"'),
        ("GET", f"{SUMMARY}?shape=x:-1x3", 'got "x:-1x3"'),
        ("GET", f"{SUMMARY}?shape=x:1x1x1x1x1x1x1x1x1", "at most 8"),
        ("GET", f"{SUMMARY}?shape=x:{2**40}x{2**40}", str(2**40)),
        ("GET", f"{SUMMARY}?shape=absent:1x3", "absent"),
        ("GET", f"{SUMMARY}?shape=x:1x4", "[1, 4]"),
        ("GET", f"{SUMMARY}?depth=0", 'depth: expected a whole number from 1 to 64, got "0"'),
        ("GET", f"{SUMMARY}?format=trace", "format: expected one of json|text|csv"),
        ("GET", f"{SUMMARY}?runs=1", 'among shape, depth, format, got "runs"'),
        ("POST", SUMMARY, "empty body"),
        ("POST", f"{PROFILE}?runs=0", "from 1 to 10000"),
        ("POST", f"{PROFILE}?runs=10001", "from 1 to 10000"),
        ("POST", f"{PROFILE}?format=csv", "json|text|trace"),
        ("GET", f"{PROFILE}?runs=5", 'among format, got "runs"'),
    ],
)
def test_a_bad_query_gets_the_accepted_form(daemon, method, path, words):
    assert words in error(daemon.request(method, path))


def test_a_body_and_a_shape_conflict(daemon):
    assert "got both" in error(daemon.post(f"{PROFILE}?shape=x:1x3", REQUEST))


def test_hostile_names_stay_text(serve, tmp_path):
    folder = models.dense(tmp_path / "model", product=models.HOSTILE_NAME + "??")
    program = folder / "model.pdmodel"
    program.write_bytes(program.read_bytes().replace(b"??", b"\xff\xfe"))
    folder.rename(tmp_path / (models.HOSTILE_NAME + "\udcff"))
    daemon = serve("--models", tmp_path, "--layer-metrics", "--access-log")
    model = "/v2/models/" + "".join(f"%{byte:02x}" for byte in models.HOSTILE_NAME.encode()) + "%ff"

    answer = daemon.post(f"{model}/infer", REQUEST).expect(200).json()
    assert answer["model_name"] == models.HOSTILE_NAME + "\\xff"
    layers = daemon.get(f"{model}/summary").json()["layers"]
    assert layers[0]["outputs"] == [models.HOSTILE_NAME + "\\xff\\xfe"]
    assert_promtool_is_silent(daemon)

    shown = '=a"b\\c\\x1b[2J\\x0a层\\xff'
    assert shown in daemon.get(f"{model}/summary?format=text").text
    assert shown in daemon.post(f"{model}/profile?format=text").text
    assert shown in daemon.log
