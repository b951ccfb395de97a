"""Draws speed-ups as an SVG bar chart, in colours that read on a light page and on a dark one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from bench.section import times

WIDTH, LEFT, RIGHT = 760, 200, 600  # the bars lie between the last two
LINE = 18
INK, FASTER, SLOWER = "#768390", "#2f8fd8", "#e0662f"
TITLE = "Speed-up against the fastest peer, on one thread"


@dataclass(frozen=True)
class Bar:
    model: str
    speed_up: float
    peer: str


@dataclass(frozen=True)
class _Axis:
    """Logarithmic, so that twice as fast and half as fast are bars of one length."""

    low: float
    high: float

    def x(self, ratio: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * math.log(ratio / self.low, self.high / self.low), 1)

    def ticks(self) -> list[float]:
        return [2.0**power for power in range(-10, 11) if self.low <= 2**power <= self.high]


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{attributes and " "}{attributes}>{content}</text>'


def _bar(bar: Bar, axis: _Axis, y: int) -> Iterator[str]:
    left, right = sorted((axis.x(1), axis.x(bar.speed_up)))
    colour = FASTER if bar.speed_up >= 1 else SLOWER
    yield _text(LEFT - 8, y, escape(bar.model), 'text-anchor="end"')
    yield f'<rect x="{left}" y="{y - 10}" width="{right - left:.1f}" height="12" fill="{colour}"/>'
    ratio = f'<tspan font-weight="bold" fill="{colour}">{times(bar.speed_up)}</tspan>'
    yield _text(right + 6, y, f"{ratio} {escape(bar.peer)}")


def _grid(axis: _Axis, top: int, bottom: int) -> Iterator[str]:
    for tick in axis.ticks():
        x, opacity = axis.x(tick), 1 if tick == 1 else 0.2
        yield f'<path d="M{x} {top}V{bottom}" stroke="{INK}" opacity="{opacity}"/>'
        yield _text(x, top - 6, f"{tick:g}\N{MULTIPLICATION SIGN}", 'text-anchor="middle"')


def draw(groups: Mapping[str, Sequence[Bar]], captions: Sequence[str]) -> str:
    ratios = [bar.speed_up for bars in groups.values() for bar in bars]
    axis = _Axis(min(1, *ratios), max(2, *ratios))
    top = y = 3 * LINE
    body = []
    for heading, bars in groups.items():
        y += LINE + 6
        body.append(_text(LEFT - 8, y, escape(heading), 'text-anchor="end" font-weight="bold"'))
        for bar in sorted(bars, key=lambda bar: -bar.speed_up):
            y += LINE
            body += _bar(bar, axis, y)
    grid = _grid(axis, top, y + 8)
    y += LINE
    for caption in captions:
        y += LINE
        body.append(_text(8, y, escape(caption), 'font-size="11"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 10}" '
            f'viewBox="0 0 {WIDTH} {y + 10}" font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{TITLE}</title>",
            _text(8, 20, TITLE, 'font-size="15" font-weight="bold"'),
            *grid,
            *body,
            "</svg>\n",
        ]
    )
