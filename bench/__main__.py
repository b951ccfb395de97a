"""Times nnservd beside its peers on one core, and prints the results as Markdown tables."""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import paddle_inference
from bench.contender import Contender, Workload
from bench.ours import Nnservd
from bench.race import is_right, race
from tests.support.agreement import assert_agrees
from tests.support.catalog import MODELS, Model
from tests.support.tensors import Shape

CASES: list[tuple[Model, Shape]] = [
    (MODELS["gesture_mobilenetv2"], (1, 3, 224, 224)),
    (MODELS["ppocr_cls_v2"], (1, 3, 48, 192)),
    (MODELS["ppocr_det_v3"], (1, 3, 640, 640)),
    (MODELS["mobilenet_v3_large"], (1, 3, 224, 224)),
    (MODELS["resnet18"], (1, 3, 224, 224)),
]

# By the format that they read. Each gives a contender for every setting that may be its best.
PEERS: dict[str, list[Callable[[Workload], list[Contender]]]] = {
    "paddle": [paddle_inference.contenders],
}


@dataclass(frozen=True)
class Result:
    case: str
    our_ns: float
    peer_ns: dict[str, float]
    vector_share: float


def measure(model: Model, shape: Shape, options: argparse.Namespace, scratch: Path) -> Result:
    workload = Workload(model.locate(options.models, scratch), model.inputs(shape), scratch)
    oracle = model.oracle(workload.folder)
    expected = oracle.run(workload.inputs)

    ours = Nnservd(workload)
    assert_agrees(ours.answer(), expected, unlike=oracle.run(model.inputs(shape, seed=1)))
    peers = [peer for make in PEERS[model.format] for peer in make(workload)]
    peers = [peer for peer in peers if is_right(peer, expected)]

    times = race([ours, *peers], options.rounds, options.seconds)
    case = f"{model.name} {'x'.join(map(str, shape))}"
    return Result(case, times.pop(ours.name), times, ours.vector_share())


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def milliseconds(ns: float) -> str:
    return f"{ns / 1e6:.3f}"


def print_results(results: Sequence[Result]) -> None:
    print_table(
        ["Model", "Peer", "ms"],
        [[r.case, peer, milliseconds(ns)] for r in results for peer, ns in r.peer_ns.items()],
    )

    def against_best_peer(result: Result) -> list[str]:
        best_ns = min(result.peer_ns.values())
        return [
            result.case,
            milliseconds(result.our_ns),
            milliseconds(best_ns),
            f"{best_ns / result.our_ns:.2f}x",
            f"{result.vector_share:.1%}",
        ]

    print_table(
        ["Model", "nnservd ms", "Best peer ms", "Speed-up", "In vector kernels"],
        [against_best_peer(result) for result in results],
    )


def cpu_name() -> str:
    after_label = Path("/proc/cpuinfo").read_text().partition("model name")[2]
    return after_label.partition("\n")[0].strip("\t :")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="time only these models")
    parser.add_argument("--models", type=Path, help="folder of published models, by format")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=0.3, help="for a contender in a round")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})  # nnservd inherits it
    print(f"{cpu_name()}, one thread on core {core}; medians of {options.rounds} rounds")
    if not options.models:
        print("The published models are left out: name their folder with MODELS=DIR.")

    results = []
    for model, shape in CASES:
        is_chosen = model.name in options.names or not options.names
        if is_chosen and (options.models or not model.published):
            with TemporaryDirectory() as scratch:
                results.append(measure(model, shape, options, Path(scratch)))
    print_results(results)


if __name__ == "__main__":
    main()
