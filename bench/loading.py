"""The section `load`: from a large model's file to its first answer, in a fresh process."""

import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.cases import LARGE, Case, chosen_cases
from bench.contender import Failure, Start, Workload
from bench.ours import Nnservd, totals
from bench.peers import ONNX_RUNTIME, PEERS, Peer, Rival, Worker, readers
from bench.section import Options, Report, at_most, figure, milliseconds, table

OURS = "nnservd"
REPEATS = 3


@dataclass(frozen=True)
class Cost:
    ns: float
    added_bytes: float


@dataclass(frozen=True)
class Row:
    title: str
    weight_bytes: int
    costs: dict[str, Cost | Failure]  # by engine


def _start_ours(workload: Workload, options: Options) -> Start:
    with closing(Nnservd(workload, 1, options)) as ours:
        return ours.start()


def _start_peer(peer: Peer, workload: Workload, options: Options) -> Start:
    with closing(Worker(peer, 1, options)) as worker:
        worker.hold(workload)
        return Rival(worker, peer.settings[0]).start()


def _measure(case: Case, options: Options) -> Row:
    print(f"loading {case.title}", file=sys.stderr)
    with TemporaryDirectory() as scratch:
        workload = case.workload(Path(scratch))
        workload.path.read_bytes()  # warms the page cache
        starters: dict[str, Callable[[Workload, Options], Start]] = {OURS: _start_ours}
        starters |= {peer.name: partial(_start_peer, peer) for peer in readers(case.format)}
        starts: dict[str, list[Start]] = {name: [] for name in starters}
        costs: dict[str, Cost | Failure] = {}
        for _ in range(min(REPEATS, options.rounds)):
            for name in list(starts):
                try:
                    starts[name].append(starters[name](workload, options))
                except Failure as failure:
                    costs[name] = failure
                    del starts[name]
        for name, each in starts.items():
            costs[name] = Cost(median(s.ns for s in each), median(s.added_bytes for s in each))
        return Row(case.title, totals(workload)["parameter_bytes"], costs)


def _megabytes(count: float) -> str:
    return figure(count / 1e6)


def _cell(cost: Cost | Failure | None) -> str:
    if isinstance(cost, Cost):
        return f"{milliseconds(cost.ns)} ms, {_megabytes(cost.added_bytes)} MB"
    return cost.word if cost else ""


def report(options: Options) -> Report:
    rows = [_measure(case, options) for case in chosen_cases(options) if case.group == LARGE]
    if not rows:
        return Report("")
    time_ratios, memory_ratios = {}, {}
    for row in rows:
        ours, theirs = row.costs[OURS], row.costs.get(ONNX_RUNTIME.name)
        if isinstance(ours, Cost) and isinstance(theirs, Cost):
            allowance = max(0.7 * theirs.added_bytes, 1.15 * row.weight_bytes)
            time_ratios[row.title] = ours.ns / theirs.ns
            memory_ratios[row.title] = ours.added_bytes / allowance

    engines = [OURS, *(peer.name for peer in PEERS if any(peer.name in row.costs for row in rows))]
    cells = [
        [row.title, f"{_megabytes(row.weight_bytes)} MB", *map(_cell, map(row.costs.get, engines))]
        for row in rows
    ]
    memory_goal = "Added memory against 0.7 of ONNX Runtime's, or 1.15 of the weights if more"
    return Report(
        table(["Model", "Weights", *engines], cells),
        [
            *at_most("Time to the first answer against ONNX Runtime's", 0.5, time_ratios),
            *at_most(memory_goal, 1, memory_ratios),
        ],
    )
