"""Races every model: nnservd and each peer that reads it, on one thread and two, in one race."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.cases import Case, chosen_cases
from bench.contender import Contender, Failure, Workload
from bench.judge import Judge
from bench.ours import Nnservd, totals
from bench.peers import PEERS, Rival, Worker, is_on_equal_terms
from bench.race import Race
from bench.results import Outcome, Standing, best, without_call
from bench.section import Options, milliseconds
from tests.support.tensors import Tensors

BATCH = 8
CROWD = 16  # threads, on two cores
HOPELESS = 1.5  # a setting that warms up this much slower than its peer's best is not raced

Entry = tuple[int, int]  # one of ours: the threads and the batch


@dataclass(frozen=True)
class Result:
    case: Case
    macs: int | None
    our_ns: dict[Entry, float]
    standings: dict[int, Standing]  # by threads
    same_answers: bool  # ours, on every number of threads


@dataclass(frozen=True)
class Meeting:
    results: list[Result]
    absent: list[tuple[Case, Failure]]  # the models on which nnservd has no time


def _same_bits(left: Tensors, right: Tensors) -> bool:
    return all(left[name].tobytes() == right[name].tobytes() for name in left)


class _Event:
    """One model's race. Raises Failure if nnservd fails."""

    def __init__(self, case: Case, options: Options, cleanup: ExitStack) -> None:
        self._case = case
        self._options = options
        self._cleanup = cleanup
        self._workload = case.workload(Path(cleanup.enter_context(TemporaryDirectory())))
        self._contenders: dict[Entry | Rival, Contender] = {}
        self._outcomes: dict[Entry | Rival, Outcome] = {}

    def run(self, workers: Sequence[Worker]) -> Result:
        answer = self._enter_ours(self._workload, threads=1)
        judge = Judge(self._case, self._workload)
        judge.check_ours(answer)
        same_answers = "threads" not in self._options.sections or self._enter_threads(answer)
        for worker in workers:
            self._enter_peer(worker, judge)

        race = Race(self._contenders, self._options.seconds)
        self._withdraw_hopeless(race)
        for key, ns in race.run(self._options.rounds).items():
            self._outcomes[key] = self._peer_outcome(key, ns) if isinstance(key, Rival) else ns
        self._outcomes |= race.failures

        our_ns = self._our_times()
        standings = {
            n: self._standing(n, our_ns[n, 1], workers) for n in (1, 2) if (n, 1) in our_ns
        }
        return Result(self._case, totals(self._workload)["macs"], our_ns, standings, same_answers)

    def _enter_ours(self, workload: Workload, threads: int, batch: int = 1) -> Tensors:
        ours = self._cleanup.enter_context(closing(Nnservd(workload, threads, self._options)))
        self._contenders[threads, batch] = ours
        return ours.start().answer

    def _enter_threads(self, answer: Tensors) -> bool:
        """Gives whether more threads repeat the answer of one."""
        others = [self._enter_ours(self._workload, threads) for threads in (2, CROWD)]
        if self._case.has_batch_axis:
            inputs = self._case.inputs((BATCH, *self._case.size[1:]), 0)
            self._enter_ours(replace(self._workload, inputs=inputs), 2, BATCH)
        return all(_same_bits(answer, other) for other in others)

    def _enter_peer(self, worker: Worker, judge: Judge) -> None:
        for setting in worker.peer.settings:
            rival = Rival(worker, setting)
            try:
                worker.hold(self._workload)
                answer = rival.start().answer
                self._contenders[rival] = rival
                judge.check_peer(answer)
            except Failure as failure:
                self._outcomes[rival] = failure
                print(f"  {rival} {failure.word}: {failure.details[:400]}", file=sys.stderr)

    def _withdraw_hopeless(self, race: Race[Entry | Rival]) -> None:
        rivals = {key: ns for key, ns in race.latest_ns.items() if isinstance(key, Rival)}
        right = {rival: ns for rival, ns in rivals.items() if rival not in self._outcomes}
        for rival, ns in rivals.items():
            if any(r.worker is rival.worker and HOPELESS * t < ns for r, t in right.items()):
                race.withdraw(rival)

    def _peer_outcome(self, rival: Rival, ns: float) -> Outcome:
        """A wrong answer's time does not count, but the reader may want to know it."""
        try:
            ns = without_call(ns, rival.call_ns())
        except Failure as failure:
            return failure
        if isinstance(wrong := self._outcomes.get(rival), Failure):
            return Failure(f"{wrong.word} ({milliseconds(ns)})", wrong.details)
        return ns

    def _our_times(self) -> dict[Entry, float]:
        times = {}
        for key, outcome in self._outcomes.items():
            if not isinstance(key, Rival):
                if isinstance(outcome, Failure):
                    raise outcome
                times[key] = outcome
        return times

    def _standing(self, threads: int, our_ns: float, workers: Sequence[Worker]) -> Standing:
        peers = {}
        for worker in (worker for worker in workers if worker.threads == threads):
            rivals = [Rival(worker, setting) for setting in worker.peer.settings]
            peers[worker.peer.name] = best(
                [self._outcomes[r] for r in rivals if r in self._outcomes]
            )
        unequal = (peer.name for peer in PEERS if not is_on_equal_terms(peer, self._options))
        return Standing(our_ns, peers, frozenset(unequal))


@cache
def meeting(options: Options) -> Meeting:
    """It is held once for both the `latency` and the `threads` section."""
    counts = [n for n, section in ((1, "latency"), (2, "threads")) if section in options.sections]
    workers = [Worker(peer, threads, options) for threads in counts for peer in PEERS]
    held = Meeting([], [])
    with ExitStack() as cleanup:
        for worker in workers:
            cleanup.callback(worker.close)
        for case in chosen_cases(options):
            print(case.title, file=sys.stderr)
            try:
                with ExitStack() as event_cleanup:
                    readers = [worker for worker in workers if case.format in worker.peer.formats]
                    result = _Event(case, options, event_cleanup).run(readers)
            except Failure as failure:
                held.absent.append((case, failure))
                print(f"  nnservd {failure.word}: {failure.details}", file=sys.stderr)
            else:
                held.results.append(result)
                print(f"  {milliseconds(result.our_ns[1, 1])} ms", file=sys.stderr)
    return held
