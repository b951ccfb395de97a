"""What a section of the benchmark is given, and what it gives back.

A section is a function from Options to a Report, and a row of SECTIONS in __main__.py. Its Markdown
goes between the markers of its name in docs/performance.md, where the heading and the prose are.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Options:
    models: Path | None = None  # the folder of published models
    hub: Path | None = None  # the folder of the large models
    names: tuple[str, ...] = ()  # patterns that pick models; none picks the default set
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
