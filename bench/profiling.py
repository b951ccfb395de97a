"""The section `profiling`: whether a profile's times are true, and what observing a run costs."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import sqrt
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import monotonic, monotonic_ns

from bench.cases import Case, chosen_cases
from bench.contender import Failure
from bench.ours import Nnservd, Observed
from bench.section import Options, Report, Target, milliseconds, table

LEAST_RUN_NS = 1e6
SHORT_MODELS = ("mnist",)  # timed although their runs are shorter
SECONDS_IN_ALL = 100
LEAST_ROUNDS = 4
BATCH_NS = 2e6  # short beside a machine's drift, and long enough for a short run's sampling
EXTRA_RUNS_IN_A_ROUND = 5  # the profile's warm-up and last run, and one to warm the caches again


@dataclass(frozen=True)
class Excess:
    """The median of many ratios, less 1, and half the width of its 95% confidence interval."""

    value: float
    doubt: float

    def __str__(self) -> str:
        return f"{100 * self.value:+.1f}% \N{PLUS-MINUS SIGN} {100 * self.doubt:.1f}"


def median_excess(ratios: Sequence[float]) -> Excess:
    ordered = sorted(ratios)
    outside = max(int(len(ordered) / 2 - 0.98 * sqrt(len(ordered))), 0)
    return Excess(median(ordered) - 1, (ordered[-1 - outside] - ordered[outside]) / 2)


@cache
def _clock_ns() -> float:
    """Through Python, so more than the engine pays."""
    readings = [monotonic_ns() for _ in range(10001)]
    return median(later - earlier for earlier, later in pairwise(readings))


@dataclass(frozen=True)
class Row:
    title: str
    run_ns: float
    rounds: int
    clock_reads: int
    unexplained: Excess  # the kernels' sum against the profiled runs that it is of
    profiled: Excess
    live: Excess

    @property
    def clock_share(self) -> float:
        return self.clock_reads * _clock_ns() / self.run_ns


def _row(title: str, batch: int, rounds: Sequence[Observed]) -> Row:
    return Row(
        title,
        median(each.plain for each in rounds) / batch,
        len(rounds),
        rounds[0].clock_reads,
        median_excess([each.kernels / each.profiled for each in rounds]),
        median_excess([each.profiled / each.plain for each in rounds]),
        median_excess([each.live / each.plain for each in rounds]),
    )


def _measure(case: Case, seconds: float, options: Options) -> Row | None:
    with (
        TemporaryDirectory() as scratch,
        closing(Nnservd(case.workload(Path(scratch)), 1, options)) as ours,
    ):
        try:
            ours.start()
        except Failure:  # it has operators that the engine lacks
            return None
        run_ns = min(ours.durations(2))
        if run_ns < LEAST_RUN_NS and case.name not in SHORT_MODELS:
            return None
        print(f"profiling {case.title}", file=sys.stderr)
        batch = max(round(BATCH_NS / run_ns), 1)
        rounds = int(seconds * 1e9 / (run_ns * (3 * batch + EXTRA_RUNS_IN_A_ROUND)))
        return _row(case.title, batch, ours.observed(batch, max(rounds, LEAST_ROUNDS)))


def _cells(row: Row) -> list[str]:
    reads = f"{row.clock_reads} ({row.clock_share:.3%})"
    figures = row.rounds, reads, row.unexplained, row.profiled, row.live
    return [row.title, milliseconds(row.run_ns), *map(str, figures)]


def _cost(row: Row, timed: Excess, limit: float) -> tuple[float, str]:
    """By counting, where long runs leave too few rounds to tell whether the limit is kept."""
    if row.run_ns >= LEAST_RUN_NS and abs(timed.value - limit) < timed.doubt:
        return row.clock_share, f"{row.clock_share:.3%} by its clock reads, and timed at {timed}"
    return timed.value, str(timed)


def _target(
    goal: str, limit: float, rows: list[Row], judge: Callable[[Row], tuple[float, str]]
) -> list[Target]:
    worst_first = sorted(((*judge(row), row.title) for row in rows), reverse=True)
    short = [item for item in worst_first if item[0] > limit]
    shown = "; ".join(f"{title} {figure}" for _, figure, title in short or worst_first[:1])
    return [Target(f"{goal}, within {limit:.0%}", shown, not short)] if rows else []


def report(options: Options) -> Report:
    cases = chosen_cases(options)
    # About half turn out too short to time, so each may take more than its share of what is left.
    seconds_each = 100 * options.seconds
    end = monotonic() + SECONDS_IN_ALL
    measured = [
        _measure(case, min(seconds_each, 2 * (end - monotonic()) / (len(cases) - i)), options)
        for i, case in enumerate(cases)
    ]
    rows = [row for row in measured if row]
    if not rows:
        return Report("")

    header = ["Model", "Run, ms", "Rounds", "Clock reads"]
    header += ["Kernels against run", "Profiled against plain", "Live against plain"]
    long = [row for row in rows if row.run_ns >= LEAST_RUN_NS]
    targets = [
        *_target(
            "The kernels' sum against the run",
            0.03,
            long,
            lambda row: (abs(row.unexplained.value), str(row.unexplained)),
        ),
        *_target(
            "A profiled run against a plain one",
            0.03,
            long,
            lambda row: _cost(row, row.profiled, 0.03),
        ),
        *_target(
            "A run with live metrics against one without",
            0.01,
            rows,
            lambda row: _cost(row, row.live, 0.01),
        ),
    ]
    return Report(table(header, map(_cells, rows)), targets)
