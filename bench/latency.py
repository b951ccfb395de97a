"""The sections `latency`, `capped` and `threads`: what the races say."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from bench import chart, machine
from bench.cases import APART, EXTRA, LARGE, REAL, Case
from bench.contender import Failure
from bench.meeting import BATCH, CROWD, Meeting, Result, meeting
from bench.peers import PEERS, cpu_has_avx512
from bench.results import NOISE, Standing, mean_speed_up
from bench.section import Options, Report, Target, at_least, at_most, milliseconds, table, times
from tests.support.cli import DEMO
from tests.support.daemon import Daemon

GROUPS = {
    LARGE: "Large models",
    REAL: "Published models",
    APART: "Outside the mean",
    EXTRA: "Other models",
}
CHART = "speed-up.svg"
IDLE_SECONDS = 2

Column = Callable[[Result], str]


def _peer_cell(standing: Standing, peer: str) -> str:
    outcome = standing.peers.get(peer)
    if outcome is None:
        return ""
    if isinstance(outcome, Failure):
        return outcome.word
    return (
        f"**{milliseconds(outcome)}**" if peer == standing.fastest_peer else milliseconds(outcome)
    )


def _ratio_cell(ratio: float | None) -> str:
    return times(ratio) if ratio else ""


def _tables(results: Sequence[Result], threads: int, more: Mapping[str, Column]) -> Iterator[str]:
    """One for each group, with a column for each peer that reads any of its models."""
    for group, heading in GROUPS.items():
        members = [(r, r.standings[threads]) for r in results if r.case.group == group]
        peers = [p.name for p in PEERS if any(p.name in standing.peers for _, standing in members)]
        rows = [
            [
                result.case.title,
                milliseconds(standing.our_ns),
                *(_peer_cell(standing, peer) for peer in peers),
                _ratio_cell(standing.speed_up),
                *(column(result) for column in more.values()),
            ]
            for result, standing in members
        ]
        if rows:
            yield table([heading, "nnservd", *peers, "Speed-up", *more], rows)


def _speed_ups(results: Sequence[Result], threads: int, *groups: str) -> dict[str, float]:
    chosen = (result for result in results if result.case.group in groups)
    return {r.case.title: x for r in chosen if (x := r.standings[threads].speed_up)}


def _mean(results: Sequence[Result], threads: int, goal: float) -> tuple[str, list[Target]]:
    """A sentence, and a target if any model counts."""

    def mean_of(*groups: str) -> float | None:
        return mean_speed_up(r.standings[threads] for r in results if r.case.group in groups)

    if not (mean := mean_of(LARGE, REAL)):
        return "", []
    counted = _speed_ups(results, threads, LARGE, REAL)
    parts = [f"{times(x)} on the {GROUPS[g].lower()}" for g in (LARGE, REAL) if (x := mean_of(g))]
    sentence = (
        f"The geometric mean of the speed-ups is **{times(mean)}** over {len(counted)} models: "
        f"{' and '.join(parts)}. Their median is {times(median(counted.values()))}."
    )
    label = f"{'One thread' if threads == 1 else 'Two threads'}, geometric mean"
    return sentence, at_least(label, goal, {f"{len(counted)} models": mean})


def _peak_share(result: Result, threads: int, options: Options) -> str:
    ns, peak = result.our_ns[threads, 1], machine.peak_gflops(options, result.case.quantized)
    return f"{2 * result.macs / ns / (threads * peak):.0%}" if result.macs else ""


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _bars(results: Sequence[Result]) -> dict[str, list[chart.Bar]]:
    bars: dict[str, list[chart.Bar]] = {}
    for result in results:
        standing = result.standings[1]
        if standing.speed_up and standing.fastest_peer:
            bar = chart.Bar(result.case.title, standing.speed_up, standing.fastest_peer)
            bars.setdefault(GROUPS[result.case.group], []).append(bar)
    return bars


def _is_a_fault(case: Case, failure: Failure) -> bool:
    """Some published models need operators that the engine lacks."""
    return failure.word != "refused" or case.group == LARGE


def _verdict_on_one_thread(held: Meeting) -> tuple[str, list[Target]]:
    results = held.results
    sentence, targets = _mean(results, 1, 1.3)
    targets += at_least("One thread, every model", 1 / NOISE, _speed_ups(results, 1, *GROUPS))
    for result in results:
        if result.case.goal and (speed_up := result.standings[1].speed_up):
            targets += at_least("One thread", result.case.goal, {result.case.title: speed_up})
    broken = [case.title for case, failure in held.absent if _is_a_fault(case, failure)]
    targets.append(
        Target("No wrong answer, crash or large model refused", ", ".join(broken), not broken)
    )
    return sentence, targets


def one_thread(options: Options) -> Report:
    held = meeting(options)
    floats, integers = (machine.peak_gflops(options, of_bytes) for of_bytes in (False, True))
    results = held.results
    sentence, targets = _verdict_on_one_thread(held)
    columns: dict[str, Column] = {
        "Share of peak": lambda result: _peak_share(result, 1, options),
        "Input": lambda result: "\N{MULTIPLICATION SIGN}".join(map(str, result.case.size)),
    }
    absent = ", ".join(f"{case.title} ({failure.word})" for case, failure in held.absent)
    bars, versions = _bars(results), ", ".join(map(str, PEERS))
    markdown = _paragraphs(
        sentence,
        f"![Speed-up against the fastest peer for each model]({CHART})",
        *_tables(results, 1, columns),
        absent and f"Left out, as nnservd does not run them: {absent}.",
        f"The core's peak was {floats:.0f} GFLOP/s, and {integers / 2:.0f} GMAC/s on bytes. "
        f"The peers are {versions}.",
    )
    captions = [machine.description(options), versions]
    return Report(markdown, targets, {CHART: chart.draw(bars, captions)} if bars else {})


def capped(options: Options) -> Report:
    """The race on one thread again, without AVX-512. Other CPUs have nothing to add."""
    if not cpu_has_avx512():
        return Report("")
    held = meeting(replace(options, isa="avx2", sections=("latency",)))
    sentence, targets = _verdict_on_one_thread(held)
    rows = [
        [title, milliseconds(standing.our_ns), standing.fastest_peer, times(standing.speed_up)]
        for title, standing in ((r.case.title, r.standings[1]) for r in held.results)
        if standing.fastest_peer and standing.speed_up
    ]
    return Report(
        _paragraphs(sentence, table(["Model", "nnservd", "Fastest peer", "Speed-up"], rows)),
        [replace(target, goal=f"At AVX2: {target.goal}") for target in targets],
        isa="avx2",
    )


def _idle_cpu_ns() -> int:
    """What a server of two threads uses in IDLE_SECONDS, soon after its last request."""
    with Daemon(f"model={DEMO}", "--threads", 2) as daemon:
        daemon.post("/v2/models/model/infer", (DEMO / "batch.json").read_bytes()).expect(200)

        def used_ns() -> int:
            threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
            return sum(int(thread.read_text().split()[0]) for thread in threads)

        time.sleep(0.2)
        before = used_ns()
        time.sleep(IDLE_SECONDS)
        return used_ns() - before


def two_threads(options: Options) -> Report:
    results, idle_ns = meeting(options).results, _idle_cpu_ns()
    ours = {result.case.title: result.our_ns for result in results}
    to_one = {title: ns[2, 1] / ns[1, 1] for title, ns in ours.items()}
    per_item = {t: ns[2, BATCH] / BATCH / ns[2, 1] for t, ns in ours.items() if (2, BATCH) in ns}
    crowded = {title: ns[CROWD, 1] / ns[2, 1] for title, ns in ours.items()}
    unequal = ", ".join(result.case.title for result in results if not result.same_answers)

    sentence, targets = _mean(results, 2, 1.25)
    targets += [
        *at_most("Two threads' time against one's", NOISE, to_one),
        *at_most(f"Batch {BATCH}, per item", 1.1, per_item),
        *at_most(f"{CROWD} threads' time against two's", 1.5, crowded),
        Target(f"The same answers on 1, 2 and {CROWD} threads", unequal, not unequal),
        Target("An idle server, under 1 ms of CPU", f"{idle_ns / 1e6:.2f} ms", idle_ns < 1e6),
    ]
    columns: dict[str, Column] = {
        "Share of peak": lambda result: _peak_share(result, 2, options),
        "Against 1 thread": lambda result: _ratio_cell(to_one[result.case.title]),
        f"Batch {BATCH}": lambda result: _ratio_cell(per_item.get(result.case.title)),
        f"{CROWD} threads": lambda result: _ratio_cell(crowded[result.case.title]),
    }
    answers = f"differed for {unequal}" if unequal else "were the same bits"
    markdown = _paragraphs(
        sentence,
        *_tables(results, 2, columns),
        f"The answers on 1, 2 and {CROWD} threads {answers}. "
        f"An idle server used {idle_ns / 1e6:.2f} ms of CPU time in {IDLE_SECONDS} s.",
    )
    return Report(markdown, targets)
