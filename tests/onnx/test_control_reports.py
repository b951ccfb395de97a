"""Branches and loops in summaries, profiles and metrics."""

import re

import numpy as np
import onnx
import pytest

WEIGHTS = ", ".join(["0.25"] * 16)

# One product of [n, 4] by [4, 4] costs 16 n MACs.
BRANCH = f"""
model (float[n, 4] x, bool twice) => (float[n, 4] y) <float[4, 4] w = {{{WEIGHTS}}}> {{
    y = If (twice) <
        then_branch = first () => (float[n, 4] b) {{ a = MatMul(x, w)  b = MatMul(a, w) }},
        else_branch = second () => (float[n, 4] c) {{ c = MatMul(x, w) }}>
}}"""

LOOP = """
model (float[n, 4] x{argument}) => (float[n, 4] y, float[t, n, 4] steps)
<float[4, 4] w = {{{weights}}}{constant}> {{
    y, steps = Loop (trips, "", x) <
        body = step (int64 i, bool going, float[n, 4] h)
            => (bool still, float[n, 4] next, float[n, 4] shown) {{
            still = Identity(going)  next = MatMul(h, w)  shown = Relu(next)
        }}>
}}"""
FIXED_LOOP = LOOP.format(argument="", weights=WEIGHTS, constant=", int64 trips = {5}")
OPEN_LOOP = LOOP.format(argument=", int64 trips", weights=WEIGHTS, constant="")

X = {"name": "x", "datatype": "FP32", "shape": [3, 4], "data": list(range(12))}


@pytest.fixture
def serve_text(serve, tmp_path):
    def start(text):
        header = '<ir_version: 8, opset_import: ["" : 17]>'
        onnx.save(onnx.parser.parse_model(header + text), tmp_path / "m.onnx")
        return serve(tmp_path / "m.onnx")

    return start


def scalar(name, datatype, value):
    return {"name": name, "datatype": datatype, "shape": [], "data": [value]}


def test_a_branch_costs_the_side_taken_or_else_the_dearer(serve_text):
    daemon = serve_text(BRANCH)
    summary = daemon.get("/v2/models/m/summary?shape=x:3x4").expect(200).json()
    (branch,) = summary["layers"]
    assert [layer["macs"] for layer in branch["layers"]] == [48, 48, 48]
    assert (branch["macs"], branch["parameters"], branch["output_shapes"]) == (96, 16, [[3, 4]])
    assert (summary["totals"]["layers"], summary["totals"]["macs"]) == (1, 96)

    for twice, macs in (True, 96), (False, 48):
        body = {"inputs": [X, scalar("twice", "BOOL", twice)]}
        assert daemon.post("/v2/models/m/summary", body).json()["totals"]["macs"] == macs
        kernels = daemon.post("/v2/models/m/profile", body).json()["kernels"]
        assert [kernel["macs"] for kernel in kernels] == [48] * (macs // 48)


def test_a_loop_of_known_length_has_its_cost_and_shapes(serve_text):
    summary = serve_text(FIXED_LOOP).get("/v2/models/m/summary?shape=x:3x4").expect(200).json()
    (loop,) = summary["layers"]
    assert [layer["macs"] for layer in loop["layers"]] == [0, 48, 0]
    assert (loop["macs"], loop["output_shapes"]) == (5 * 48, [[3, 4], [5, 3, 4]])
    assert summary["totals"]["macs"] == 5 * 48


def test_a_loop_of_unknown_length_costs_null(serve_text):
    daemon = serve_text(OPEN_LOOP)
    summary = daemon.get("/v2/models/m/summary?shape=x:3x4").expect(200).json()
    (loop,) = summary["layers"]
    assert (loop["macs"], loop["output_shapes"]) == (None, [[3, 4], "unknown"])
    assert summary["totals"]["macs"] is None
    assert "depend on the values" in summary["note"]

    body = {"inputs": [X, scalar("trips", "INT64", 7)]}
    (loop,) = daemon.post("/v2/models/m/summary", body).expect(200).json()["layers"]
    assert loop["output_shapes"] == [[3, 4], [7, 3, 4]]
    assert loop["output_stats"][0]["max"] == np.mean([8, 9, 10, 11])


def test_a_loops_kernels_count_every_call(serve_text):
    daemon = serve_text(OPEN_LOOP)
    body = {"inputs": [X, scalar("trips", "INT64", 7)]}
    for _ in range(3):
        daemon.post("/v2/models/m/infer", body).expect(200)
    for profile in daemon.post("/v2/models/m/profile", body), daemon.get("/v2/models/m/profile"):
        (product,) = (k for k in profile.expect(200).json()["kernels"] if k["name"] == "matmul")
        assert (product["calls"], product["macs"]) == (7, 7 * 48)
    calls = re.search(r'kernel_calls_total\{.*"matmul"\} (\d+)', daemon.get("/metrics").text)
    assert int(calls[1]) == 3 * 7


def test_a_loops_own_work_has_rows_and_its_body_a_total(serve_text):
    body = {"inputs": [X, scalar("trips", "INT64", 7)]}
    daemon = serve_text(OPEN_LOOP)
    profile = daemon.post("/v2/models/m/profile", body).expect(200).json()
    kernels = profile["kernels"]
    own = [
        (k["name"], k["layers"], k["calls"]) for k in kernels if k["implementation"] == "executor"
    ]
    assert own == [("loop", ["Loop_0"], 7), ("loop", ["Loop_0"], 1)]
    total_ns = sum(kernel["time_ns"]["mean"] for kernel in kernels)
    assert abs(total_ns - profile["total_ns"]["mean"]) <= len(kernels)
    assert [(total["name"], total["mean_ns"]) for total in profile["by_module"]] == [
        ("Loop_0", total_ns)
    ]

    events = daemon.post("/v2/models/m/profile?format=trace", body).json()["traceEvents"]
    assert [event["name"] for event in events].count("matmul") == 7
