"""The benchmark's verdicts, from made-up times."""

from xml.etree import ElementTree

import pytest

from bench import chart
from bench.contender import Failure
from bench.page import with_block
from bench.race import Race
from bench.results import Standing, best, mean_speed_up, without_call
from bench.section import at_least, at_most, figure

WRONG = Failure("wrong", "")


def test_the_verdict_is_against_the_fastest_peer_that_counts():
    peers = {"slow": 9.0, "fast": 3.0, "broken": WRONG, "uncapped": 1.0}
    standing = Standing(2.0, peers, left_out=frozenset(["uncapped"]))
    assert (standing.fastest_peer, standing.speed_up) == ("fast", 1.5)


def test_the_mean_is_geometric_and_skips_a_model_with_no_peer():
    standings = [Standing(1, {"a": 8.0}), Standing(2, {"a": 1.0}), Standing(1, {"a": WRONG})]
    assert mean_speed_up(standings) == pytest.approx(2)
    assert mean_speed_up(standings[2:]) is None


def test_a_peer_has_the_time_of_its_best_setting():
    assert best([WRONG, 5.0, 4.0]) == 4
    assert best([WRONG]) is WRONG


def test_the_cost_of_a_call_leaves_at_least_half():
    assert [without_call(ns, 4) for ns in (100, 6, 3)] == [96, 3, 1.5]


def test_a_target_names_all_that_fall_short_or_else_the_worst():
    ratios = {"a": 1.2, "b": 0.9, "c": 0.5}
    targets = at_least("x", 1, ratios) + at_most("x", 1.2, ratios) + at_most("x", 1, {})
    figures = [(t.met, t.figure.replace("\N{MULTIPLICATION SIGN}", "")) for t in targets]
    assert figures == [(False, "c 0.50; b 0.90"), (True, "a 1.20")]


def test_figures_keep_three_digits():
    assert list(map(figure, [0.0033, 4, 99.96, 1234.4])) == ["0.00330", "4.00", "100", "1234"]


class Scripted:
    """Takes the given time in each turn, but ten times as long on its first run. Then it dies."""

    def __init__(self, *ns):
        self._ns = list(ns)

    def durations(self, runs):
        if not self._ns:
            raise Failure("crashed", "")
        ns = self._ns.pop(0)
        return [10 * ns] + [ns] * (runs - 1)


def test_a_race_leaves_out_warm_ups_and_outlives_a_crash():
    race = Race({"steady": Scripted(900, 900, 5, 70, 6), "frail": Scripted(1, 1, 1)}, seconds=1e-9)
    assert race.run(rounds=3) == {"steady": 6}
    assert list(race.failures) == ["frail"]


def test_only_the_named_block_is_rewritten():
    page = "a\n<!-- bench: x -->\nold\n<!-- end: x -->\nb\n<!-- bench: y -->\n<!-- end: y -->\n"
    assert with_block(page, "x", "new") == page.replace("old", "\nnew\n")
    with pytest.raises(ValueError, match="no block 'z'"):
        with_block(page, "z", "new")


def test_bars_grow_both_ways_from_a_tie():
    bars = [chart.Bar("a & b", 4, "peer"), chart.Bar("c", 0.5, "peer")]
    svg = ElementTree.fromstring(chart.draw({"group": bars}, ["<caption>"]))
    (tie, faster), (left, slower) = (
        (float(bar.get("x")), float(bar.get("width"))) for bar in svg.iterfind("{*}rect")
    )
    # Each figure is rounded to a tenth of a pixel.
    assert (left + slower, faster) == pytest.approx((tie, 2 * slower), abs=0.15)
