"""What a section of the benchmark is given, and what it gives back.

A section is a function from Options to a Report, and a row of SECTIONS in __main__.py. Its Markdown
goes between the markers of its name in docs/performance.md, where the heading and the prose are.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Options:
    models: Path | None = None  # the folder of published models
    hub: Path | None = None  # the folder of the large models
    names: tuple[str, ...] = ()  # patterns that pick models; none picks the default set
    sections: tuple[str, ...] = ()  # those of this run
    rounds: int = 10
    seconds: float = 0.05  # of a contender's turn in a round
    isa: str | None = None  # a cap on nnservd's kernels
    cores: tuple[int, ...] = (0, 1)  # two, if there are; one thread runs on the last


@dataclass(frozen=True)
class Target:
    """A figure that we hold ourselves to. It is printed, and stays out of the docs."""

    goal: str
    figure: str
    met: bool


@dataclass(frozen=True)
class Report:
    markdown: str
    targets: Sequence[Target] = ()
    files: dict[str, str] = field(default_factory=dict)  # beside the page, by name
    isa: str | None = None  # a cap that the section set itself


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figure(value: float) -> str:
    """Three significant digits, or all of those before the point."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def milliseconds(ns: float) -> str:
    return figure(ns / 1e6)


def times(ratio: float) -> str:
    return f"{ratio:.2f}\N{MULTIPLICATION SIGN}"


def at_least(goal: str, limit: float, ratios: Mapping[str, float]) -> list[Target]:
    """One target for all the named ratios, or none if there are none."""
    worst_first = sorted(ratios.items(), key=lambda item: item[1])
    return _target(f"{goal}, at least {times(limit)}", worst_first, lambda ratio: ratio >= limit)


def at_most(goal: str, limit: float, ratios: Mapping[str, float]) -> list[Target]:
    worst_first = sorted(ratios.items(), key=lambda item: -item[1])
    return _target(f"{goal}, at most {times(limit)}", worst_first, lambda ratio: ratio <= limit)


def _target(
    goal: str, worst_first: list[tuple[str, float]], is_met: Callable[[float], bool]
) -> list[Target]:
    """Its figure lists all that fall short, or else the worst."""
    short = [item for item in worst_first if not is_met(item[1])]
    shown = "; ".join(f"{name} {times(ratio)}" for name, ratio in short or worst_first[:1])
    return [Target(goal, shown, not short)] if shown else []
