"""The section `compose`: what a network costs beside its models run one by one."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from bench.cases import Case, chosen_cases
from bench.contender import Workload
from bench.ours import DRIVER, Nnservd
from bench.profiling import median_excess
from bench.section import Options, Report, at_most, figure, table
from tests.support.agreement import assert_same_bits
from tests.support.tensors import Tensor, Tensors

TIMER = DRIVER.with_name("compose")
SECONDS_PER_ROUND = 4  # of the options' own, since a turn here is one run

# A Paddle, an ONNX and a TFLite model. The first two make up the inner network.
NETWORKS = [
    ("uci_housing", "mnist", "mlperf_kws_int8"),
    ("ppocr_cls_v2", "ppocr_cls", "mlperf_vww_int8"),
    ("gesture_mobilenetv2", "shufflenet_v2_int8", "face_detection_short_range"),
]


def _answer(workload: Workload, options: Options) -> Tensors:
    with closing(Nnservd(workload, 1, options)) as ours:
        return ours.start().answer


def _write(folder: Path, steps: Sequence[Any]) -> Path:
    folder.mkdir()
    (folder / "net.json").write_text(json.dumps({"version": 1, "ops": steps}))
    return folder


def _join(cases: Sequence[Case], root: Path, options: Options) -> Path:
    """Writes the network, and checks that it answers as its models do alone."""
    steps = []
    inputs: dict[str, Tensor] = {}
    expected: dict[str, Tensor] = {}
    for case in cases:
        workload = case.workload(root)
        (root / workload.path.name).symlink_to(workload.path)
        answer = _answer(workload, options)
        inputs |= {f"{case.name}.{name}": x for name, x in workload.inputs.items()}
        expected |= {f"{case.name}.{name}": y for name, y in answer.items()}
        ends = {"inputs": workload.inputs, "outputs": answer}
        wiring = {key: {name: f"{case.name}.{name}" for name in ends[key]} for key in ends}
        steps.append({"model": case.name, **wiring})
    _write(root / "inner", steps[:-1])
    inner_ends = {
        key: [name for name in tensors if not name.startswith(f"{cases[-1].name}.")]
        for key, tensors in (("inputs", inputs), ("outputs", expected))
    }
    outer = _write(root / "outer", [{"model": "inner", **inner_ends}, steps[-1]])
    assert_same_bits(_answer(Workload(outer, inputs, root), options), expected)
    return outer


def _rounds(network: Path, threads: int, options: Options) -> list[list[int]]:
    seconds = SECONDS_PER_ROUND * options.rounds * options.seconds
    command = [str(word) for word in (TIMER, network, threads, seconds)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [[*map(int, line.split())] for line in lines.splitlines()]


def report(options: Options) -> Report:
    at_hand = {case.name: case for case in chosen_cases(options)}
    rows, ratios = [], {}
    for names in NETWORKS:
        if not set(names) <= at_hand.keys():
            continue
        with TemporaryDirectory() as root:
            network = _join([at_hand[name] for name in names], Path(root), options)
            for threads in range(1, len(options.cores) + 1):
                rounds = _rounds(network, threads, options)
                cost = median_excess([composed / apart for composed, apart in rounds])
                both = [figure(median(each) / 1e3) for each in zip(*rounds, strict=True)]
                rows.append([", ".join(names), str(threads), *both, str(cost)])
                ratios[f"{names[0]} and others on {threads}"] = 1 + cost.value
    header = ["Models", "Threads", "Network µs", "One by one µs", "Cost"]
    targets = at_most("A network against its models run one by one", 1.02, ratios)
    return Report(table(header, rows) if rows else "", targets)
