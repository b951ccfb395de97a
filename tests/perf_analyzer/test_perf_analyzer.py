"""NVIDIA's perf_analyzer, as make/perf_analyzer.mk installs it."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.server import stateful
from tests.server.triton_models import DOUBLER, SCORER, SCORER_CONFIG, write
from tests.support.cli import PATIENCE_SECONDS, environment
from tests.support.daemon import Daemon

INSTALLED = Path(sys.prefix) / "perf-analyzer"

# Windows that wait for their requests, and any spread between them, suit a busy machine.
PATIENT = "--measurement-mode count_windows --measurement-request-count 10 -s 100000000"

# Each has a model to itself. The number is that of the items in a request.
RUNS = {
    "scorer": ("-b 4 --sync", 4),
    "merged": ("-b 2 --async --concurrency-range 4 --shape x:7", 2),
    "plain": ("--shape x:5 --input-tensor-format json --output-tensor-format json", 1),
    "fixed": ("--request-rate-range 40 --percentile 95", 1),
    "history": ("--sync --shape x:2 --input-data zero --sequence-length 4", 1),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("perf_analyzer")
    write(root, "scorer", SCORER_CONFIG, SCORER)
    write(root, "merged", "max_batch_size: 8 dynamic_batching { }")
    write(root, "plain")
    write(root, "swept")
    write(root, "fixed", model=DOUBLER.replace("N, L", "2, 3"))
    (root / "history.tflite").write_bytes(stateful.history())
    with Daemon("--models", root, "--threads", 2) as shared:
        yield shared


def analyze(server, model, flags):
    flags = f"{flags} {PATIENT}"
    result = subprocess.run(
        [INSTALLED / "bin/perf_analyzer", "-u", server.address, "-m", model, *flags.split()],
        env=environment({"LD_LIBRARY_PATH": str(INSTALLED / "nvidia/cuda_runtime/lib")}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def reports(server):
    """Side by side, as each sleeps through three windows of a second."""
    with ThreadPoolExecutor(len(RUNS)) as pool:
        return {
            model: pool.submit(analyze, server, model, flags) for model, (flags, _) in RUNS.items()
        }


def figure(report, label):
    return int(re.search(rf"{label}:? (\d+)", report)[1])


@pytest.mark.parametrize("model", RUNS)
def test_a_run_completes_and_the_servers_figures_add_up(server, reports, model):
    report = reports[model].result()
    (stats,) = server.get(f"/v2/models/{model}/stats").json()["model_stats"]
    assert stats["inference_stats"]["fail"]["count"] == 0

    requests = figure(report, "Successful request count")
    assert (
        0
        < figure(report, "Execution count")
        <= requests
        <= stats["inference_stats"]["success"]["count"]
    )
    assert figure(report, "Inference count") == requests * RUNS[model][1]
    phases = ["queue", "compute input", "compute infer", "compute output"]
    assert sum(figure(report, phase) for phase in phases) <= figure(report, "Avg request latency")


@pytest.mark.full
@pytest.mark.parametrize("mode", ["--sync", "--async"])
def test_a_sweep_of_concurrency(server, mode):
    flags = "--shape x:64 --concurrency-range 1:4"
    report = analyze(server, "swept", f"{flags} {mode}")
    assert re.findall(r"^Concurrency: (\d), throughput", report, re.M) == ["1", "2", "3", "4"]
