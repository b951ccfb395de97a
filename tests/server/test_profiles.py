"""Profiles of live traffic, of several threads, and of several clients at once."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from tests.server import models
from tests.server.models import INFER, REQUEST
from tests.server.wire import error
from tests.support.cli import run_json

PHASES = ["queue_ns", "decode_ns", "compute_ns", "encode_ns"]
SQUARE = "/v2/models/square/profile"


def test_the_live_profile_keeps_the_phases_of_recent_requests(serve, zoo):
    daemon = serve(zoo / "dense")
    path = "/v2/models/dense/profile"
    assert daemon.get(path).json()["requests"]["count"] == 0
    error(daemon.post(INFER, b"{"))
    assert "requests" not in daemon.post(path).expect(200).json()
    for _ in range(300):
        daemon.post(INFER, REQUEST).expect(200)

    profile = daemon.get(path).expect(200).json()

    requests = profile["requests"]
    assert (requests["count"], requests["sampled"]) == (300, 256)
    assert profile["runs"] <= 32
    for phase in PHASES:
        times = requests[phase]
        assert 0 < times["min"] <= times["median"] <= times["p99"], phase
    assert "The last 256 of 300 requests" in daemon.get(f"{path}?format=text").text
    events = daemon.get(f"{path}?format=trace").json()["traceEvents"]
    assert [e["name"] for e in events if e["ph"] == "X"] == [k["name"] for k in profile["kernels"]]


def test_concurrent_profiles_do_not_mix(daemon):
    def profile(rows):
        return daemon.post(f"{SQUARE}?shape=x:{rows}x1&runs={rows}").expect(200).json()

    sizes = range(20, 60)
    with ThreadPoolExecutor(8) as clients:
        for rows, answer in zip(sizes, clients.map(profile, sizes), strict=True):
            assert answer["runs"] == rows
            assert {kernel["calls"] for kernel in answer["kernels"]} == {1}
            assert sum(kernel["macs"] for kernel in answer["kernels"]) == rows * rows


@pytest.mark.full
def test_a_profile_of_many_kernels_holds_a_bounded_number_of_times(slow):
    profile = run_json("profile", slow, "--runs=10000", "--shape=x:1x1", "--json")
    assert 2_000_000 < profile["runs"] * len(profile["kernels"]) <= 4_000_000


def end_of(span):
    return round(span["ts"] + span["dur"], 3)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a helper needs a second CPU")
def test_a_trace_has_a_track_for_each_thread(serve, tmp_path):
    daemon = serve(models.square(tmp_path / "square", products=6), "--threads", 2)
    path = f"{SQUARE}?format=trace&shape=x:384x1&runs=1"
    traces = (daemon.post(path).expect(200).json()["traceEvents"] for _ in range(200))
    # On a busy machine the helper may miss a whole run.
    events = next(trace for trace in traces if any(event.get("tid") == 2 for event in trace))

    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert tracks == {1: "request", 2: "helper 1"}
    spans = sorted((event for event in events if event["ph"] == "X"), key=lambda span: span["ts"])
    kernels, waits, helps = (
        [s for s in spans if s["cat"] == c] for c in ("kernel", "wait", "help")
    )
    for track in (kernels, waits, helps):
        assert all(end_of(earlier) <= later["ts"] for earlier, later in pairwise(track))
    for span in waits + helps:
        kernel = kernels[span["args"]["kernel"]]
        assert kernel["ts"] <= span["ts"] <= end_of(span) <= end_of(kernel)
    for place, kernel in enumerate(kernels):
        waited_us = sum(span["dur"] for span in waits if span["args"]["kernel"] == place)
        assert kernel["args"]["wait_ns"] == pytest.approx(1000 * waited_us, rel=1e-6, abs=1)
        helped = any(span["args"]["kernel"] == place for span in helps)
        assert kernel["args"]["threads"] == 1 + helped


def test_reference_kernels_are_a_finding(serve, zoo):
    profile = serve(zoo / "dense", "--no-optimize").post("/v2/models/dense/profile").json()
    (finding,) = (finding for finding in profile["findings"] if finding["kind"] == "reference")
    assert finding["share"] == pytest.approx(1, abs=0.02)
    assert finding["layers"] == [profile["kernels"][i]["layers"][0] for i in finding["kernels"]]
