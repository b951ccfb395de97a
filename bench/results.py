"""The arithmetic of a verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import geometric_mean

from bench.contender import Failure

NOISE = 1.05  # what "no slower" allows

Outcome = float | Failure  # nanoseconds, or why there are none


def without_call(ns: float, call_ns: float) -> float:
    """A peer's time, less the cost of calling it from Python.

    That cost is overestimated, as a whole run of a trivial model. So that a model which is itself
    trivial keeps a time, no more than half is taken off.
    """
    return max(ns - call_ns, ns / 2)


def best(outcomes: list[Outcome]) -> Outcome:
    """Of a peer's settings. If all of them failed, it is the first one's failure."""
    return min((x for x in outcomes if not isinstance(x, Failure)), default=outcomes[0])


@dataclass(frozen=True)
class Standing:
    """One model on one number of threads."""

    our_ns: float
    peers: Mapping[str, Outcome]
    left_out: frozenset[str] = frozenset()  # peers that are shown, but on unequal terms

    @property
    def _finishers(self) -> dict[str, float]:
        return {
            peer: ns
            for peer, ns in self.peers.items()
            if not isinstance(ns, Failure) and peer not in self.left_out
        }

    @property
    def fastest_peer(self) -> str | None:
        return min(self._finishers, key=self._finishers.__getitem__, default=None)

    @property
    def speed_up(self) -> float | None:
        return self._finishers[self.fastest_peer] / self.our_ns if self.fastest_peer else None


def mean_speed_up(standings: Iterable[Standing]) -> float | None:
    """Geometric, over the models that some peer runs."""
    speed_ups = [standing.speed_up for standing in standings if standing.speed_up]
    return geometric_mean(speed_ups) if speed_ups else None
