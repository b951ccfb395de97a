"""The rules of a fair comparison: right answers first, then alternating rounds."""

import statistics
import sys
from collections.abc import Sequence

from bench.contender import Contender
from tests.support.agreement import assert_agrees
from tests.support.tensors import Tensors


def is_right(peer: Contender, expected: Tensors) -> bool:
    """Compares by position, since a peer's passes may rename outputs."""
    try:
        assert_agrees(dict(zip(expected, peer.answer().values(), strict=True)), expected)
    except AssertionError as error:
        print(f"{peer.name} is left out for its wrong answer: {error}", file=sys.stderr)
        return False
    return True


def race(contenders: Sequence[Contender], rounds: int, seconds: float) -> dict[str, float]:
    """Each contender's median over the rounds, in nanoseconds, after a round of warm-up."""
    results = [
        {contender.name: contender.median_ns(seconds) for contender in contenders}
        for _ in range(1 + rounds)
    ]
    return {name: statistics.median(times[name] for times in results[1:]) for name in results[0]}
