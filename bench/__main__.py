"""Times nnservd beside its peers on one core, and prints the results as Markdown tables."""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import litert, new_lengths, onnx_runtime, paddle_inference, requantized
from bench.cases import Case, cases
from bench.contender import Contender, Workload
from bench.ours import Nnservd
from bench.race import is_right, race
from bench.tflite_reference import TfliteReference
from tests.support.agreement import assert_agrees
from tests.support.hub import EXPORTERS, HUB_MODELS
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paddle_oracle import PaddleOracle

ORACLES: dict[str, type[OnnxOracle | PaddleOracle | TfliteReference]] = {
    "onnx": OnnxOracle,
    "paddle": PaddleOracle,
    "tflite": TfliteReference,
}

# By the format that they read. Each gives a contender for every setting that may be its best.
PEERS: dict[str, list[Callable[[Workload], list[Contender]]]] = {
    "onnx": [onnx_runtime.contenders],
    "paddle": [paddle_inference.contenders],
    "tflite": [litert.contenders],
}


@dataclass(frozen=True)
class Result:
    case: str
    our_ns: float
    peer_ns: dict[str, float]
    vector_share: float


def measure(case: Case, options: argparse.Namespace, scratch: Path) -> Result:
    workload = Workload(case.locate(scratch), case.inputs(case.size, 0), scratch)
    oracle = ORACLES[case.format](workload.path)
    expected = oracle.run(workload.inputs)

    ours = Nnservd(workload)
    # Quantized outputs are too coarse to tell two noises apart, and peers round in their own ways.
    unlike = None if case.quantized else oracle.run(case.inputs(case.size, 1))
    assert_agrees(ours.answer(), expected, unlike=unlike)
    peers = [peer for make in PEERS[case.format] for peer in make(workload)]
    peers = [peer for peer in peers if case.quantized or is_right(peer, expected)]

    times = race([ours, *peers], options.rounds, options.seconds)
    return Result(str(case), times.pop(ours.name), times, ours.vector_share())


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def milliseconds(ns: float) -> str:
    return f"{ns / 1e6:.{3 if ns >= 1e5 else 4}f}"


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


def print_new_lengths(minilms: Sequence[Path]) -> None:
    print_table(
        [
            "First request / repeated",
            *(f"{r.start} to {r[-1]} tokens" for r in new_lengths.LENGTHS),
        ],
        [
            [file.parent.name, *(f"{ratio:.2f}x" for ratio in new_lengths.measure(file))]
            for file in minilms
        ],
    )


def print_requantized(cases: Sequence[Case], options: argparse.Namespace) -> None:
    rows = []
    for case in cases:
        with TemporaryDirectory() as scratch:
            path = case.locate(Path(scratch))
            ns = requantized.measure(path, options.rounds, options.seconds, Path(scratch))
        rows.append(
            [case.name, *map(milliseconds, ns.values()), f"{ns['int16'] / ns['int8']:.2f}x"]
        )
    print_table(["Requantized", "int8 ms", "int16 ms", "Cost"], rows)


def cpu_name() -> str:
    after_label = Path("/proc/cpuinfo").read_text().partition("model name")[2]
    return after_label.partition("\n")[0].strip("\t :")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help="time only the models whose name or format matches one of these patterns",
    )
    parser.add_argument("--models", type=Path, help="folder of published models, by format")
    parser.add_argument("--hub", type=Path, help="folder of models exported from Hugging Face")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=0.3, help="for a contender in a round")
    return parser.parse_args()


def is_chosen(case: Case, patterns: Sequence[str]) -> bool:
    return not patterns or any(fnmatch(case.name, p) or case.format == p for p in patterns)


def main() -> None:
    options = parse_options()
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})  # nnservd inherits it
    print(f"{cpu_name()}, one thread on core {core}; medians of {options.rounds} rounds")
    if not options.models:
        print("The published models are left out: name their folder with MODELS=DIR.")

    chosen = [case for case in cases(options.models, options.hub) if is_chosen(case, options.names)]
    results = []
    for case in chosen:
        with TemporaryDirectory() as scratch:
            results.append(measure(case, options, Path(scratch)))
    print_results(results)
    if widened := [case for case in chosen if case.name in requantized.MODELS]:
        print_requantized(widened, options)
    if any(case.name.startswith("minilm-") for case in chosen):
        print_new_lengths([HUB_MODELS["minilm"].file(options.hub, name) for name in EXPORTERS])


if __name__ == "__main__":
    main()
