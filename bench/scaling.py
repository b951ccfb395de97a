"""The section `scaling`: what ten times the layers, tokens or elements cost."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from bench.contender import Workload
from bench.large_graphs import GRAPHS, WIDTH, OnnxGraph
from bench.ours import Nnservd, totals
from bench.section import Options, Report, at_most, table, times
from tests.support.hub import HUB_MODELS

GROWTH = 10
LAYERS = 1000
TOKENS = 50
ROWS = 1000
REPEATS = 3

# The first few runs of a large graph still fill the caches.
RUNS = 10

# The larger size no longer fits the same cache. Anything quadratic would show as 10.
MOST_EXCESS = 3


@dataclass(frozen=True)
class Cost:
    first_ns: float
    run_ns: float
    added_bytes: float


def _cost(workload: Workload, options: Options) -> Cost:
    with closing(Nnservd(workload, 1, options)) as ours:
        start = ours.start()
        return Cost(start.ns, min(ours.durations(RUNS)), start.added_bytes)


def _layers(write: Callable[[Path, int], Path], folder: Path, factor: int) -> Workload:
    return Workload(write(folder, LAYERS * factor), {"x0": np.ones((1, WIDTH), np.float32)}, folder)


def _elements(folder: Path, factor: int) -> Workload:
    shape = (ROWS * factor, 64, WIDTH)
    g = OnnxGraph(shape)
    model = g.save(folder, g.op("Softmax", g.dense(g.x), axis=1))
    return Workload(model, {g.x: np.ones(shape, np.float32)}, folder)


def _tokens(hub: Path, folder: Path, factor: int) -> Workload:
    minilm = HUB_MODELS["minilm"]
    return Workload(minilm.file(hub, "torchscript"), minilm.inputs((1, TOKENS * factor), 0), folder)


def _ratios(make: Callable[[Path, int], Workload], options: Options) -> tuple[float, Cost]:
    """How the multiplications grow, and how the costs do."""
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        small, large = make(Path(first), 1), make(Path(second), GROWTH)
        pairs = [(_cost(small, options), _cost(large, options)) for _ in range(REPEATS)]
        return totals(large)["macs"] / totals(small)["macs"], Cost(
            median(b.first_ns / a.first_ns for a, b in pairs),
            median(b.run_ns / a.run_ns for a, b in pairs),
            median(b.added_bytes / a.added_bytes for a, b in pairs),
        )


def report(options: Options) -> Report:
    makers: dict[str, Callable[[Path, int], Workload]] = {
        f"{LAYERS:,} layers: {title}": partial(_layers, write) for title, write in GRAPHS.items()
    }
    makers[f"{ROWS * 64 * WIDTH:,} elements: a product and a softmax"] = _elements
    if options.hub:
        makers[f"{TOKENS} tokens: MiniLM"] = partial(_tokens, options.hub)
    rows, excess = [], {}
    for title, make in makers.items():
        macs, cost = _ratios(make, options)
        ratios = cost.first_ns, cost.run_ns, cost.added_bytes
        rows.append([title, *map(times, (macs, *ratios))])
        excess[title] = max(ratios) / macs
    header = ["Ten times", "Multiplications", "File to first answer", "A run", "Memory"]
    return Report(
        table(header, rows),
        at_most("growth of time and memory over that of the arithmetic", MOST_EXCESS, excess),
    )
