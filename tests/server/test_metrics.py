"""/metrics and the log."""

import json
import re

from tests.server.models import INFER, REQUEST
from tests.server.wire import assert_promtool_is_silent, metrics
from tests.support.cli import EMULATOR

DENSE = 'model="dense",version="1"'


def total(samples, name):
    return sum(value for series, value in samples.items() if series.startswith(f"{name}{{{DENSE}"))


def test_traffic_is_counted_exactly(serve, zoo):
    daemon = serve("--models", zoo)
    before = metrics(daemon)
    assert before[f'nnservd_requests_total{{{DENSE},code="200"}}'] == 0
    assert total(before, "nnservd_kernel_calls_total") == 0

    for _ in range(5):
        daemon.post(INFER, REQUEST).expect(200)
    daemon.post(INFER, "{").expect(400)
    daemon.post("/v2/models/dense/profile").expect(200)
    daemon.post("/v2/models/made_up/infer", REQUEST).expect(404)

    after = metrics(daemon)
    expected = {
        f'nnservd_requests_total{{{DENSE},code="200"}}': 5,
        f'nnservd_requests_total{{{DENSE},code="400"}}': 1,
        f"nnservd_request_duration_seconds_count{{{DENSE}}}": 6,
        f"nnservd_queue_duration_seconds_count{{{DENSE}}}": 6,
        f'nnservd_compute_duration_seconds_bucket{{{DENSE},le="+Inf"}}': 5,
        f'nnservd_batch_size_bucket{{{DENSE},le="1"}}': 0,
        f'nnservd_batch_size_bucket{{{DENSE},le="2"}}': 5,
        f"nnservd_batch_size_sum{{{DENSE}}}": 10,
        f"nnservd_queue_depth{{{DENSE}}}": 0,
        f"nnservd_model_ready{{{DENSE}}}": 1,
        'nnservd_model_ready{model="corrupt",version="1"}': 0,
    }
    assert {series: after[series] for series in expected} == expected
    assert total(after, "nnservd_kernel_macs_total") == 5 * 12
    assert total(after, "nnservd_kernel_calls_total") in (5, 10)
    assert total(after, "nnservd_kernel_seconds_total") > 0
    assert total(after, "nnservd_model_memory_bytes") > 0
    assert not any("made_up" in series or "layer=" in series for series in after)
    assert_promtool_is_silent(daemon)


def test_process_metrics(daemon):
    assert daemon.get("/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
    samples = metrics(daemon)
    assert 3 < samples["process_open_fds"] < samples["process_max_fds"]
    assert samples["process_cpu_seconds_total"] > 0
    # qemu gives its guest a /proc/self/stat of its own making, with 0 for the resident size.
    assert samples["process_resident_memory_bytes"] > 2**20 or EMULATOR
    assert samples["process_start_time_seconds"] > 1.7e9
    assert [value for series, value in samples.items() if "build_info" in series] == [1]


def test_limits_and_usual_errors_show_before_any_request(serve, zoo):
    samples = metrics(serve(zoo / "dense", "--max-queue", 7, "--max-connections", 9))
    assert (samples["nnservd_queue_limit"], samples["nnservd_connection_limit"]) == (7, 9)
    assert samples[f'nnservd_requests_total{{{DENSE},code="503"}}'] == 0


def test_layer_metrics(serve, zoo):
    daemon = serve(zoo / "dense", "--layer-metrics")
    daemon.post(INFER, REQUEST).expect(200)
    pattern = rf'^nnservd_kernel_macs_total{{{DENSE},kernel="\w+",layer="matmul_v2_0"}} 12$'
    assert re.search(pattern, daemon.get("/metrics").text, re.M)


def test_requests_are_logged_only_on_demand(serve, zoo):
    for flags, lines in (([], 0), (["--access-log"], 1)):
        daemon = serve(zoo / "dense", *flags)
        daemon.post(INFER, REQUEST).expect(200)
        daemon.stop()
        assert daemon.log.count(f"127.0.0.1 POST {INFER} 200") == lines


def test_json_log(serve, zoo):
    daemon = serve("--models", zoo, "--log-format=json", "--access-log")
    size = len(daemon.get("/absent").body)
    daemon.stop()
    events = [json.loads(line) for line in daemon.log.splitlines()]
    assert {event["level"] for event in events} == {"info", "error"}
    assert all(re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{3}Z", event["time"]) for event in events)
    (access,) = [event for event in events if "status" in event]
    fields = [access[key] for key in ("client", "method", "path", "status", "bytes")]
    assert fields == ["127.0.0.1", "GET", "/absent", 404, size]
