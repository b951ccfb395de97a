"""Tensors in JSON, beside jansson. json_speed.c takes the times."""

import json
import subprocess

from bench.section import Options, Report, at_least, at_most, figure, milliseconds, table, times
from bench.serving_load import pinned
from tests.support.cli import NNSERVD

PROGRAM = NNSERVD.parent / "bench/json_speed"


def report(options: Options) -> Report:
    with pinned(options.cores[-1]):
        *forms, one, many = map(json.loads, subprocess.check_output([PROGRAM]).splitlines())
    speed_ups = {form["form"]: form["jansson_parse"] / form["parse"] for form in forms}
    rows = [
        [
            form["form"],
            figure(form["bytes"] / 1e6),
            milliseconds(form["parse"]),
            milliseconds(form["jansson_parse"]),
            times(speed_ups[form["form"]]),
        ]
        for form in forms
    ]
    first, factor = forms[0], many["elements"] // one["elements"]
    figures = {"parsing": "parse", "printing": "print", "memory": "memory_bytes"}
    growth = {name: many[key] / one[key] for name, key in figures.items()}
    costs = ", ".join(f"{times(ratio)} in {name}" for name, ratio in growth.items())
    paragraphs = [
        table(["Elements", "MB", "nnservd ms", "jansson ms", "Speed-up"], rows),
        f"Printing the first tensor takes {milliseconds(first['print'])} ms, and jansson "
        f"{milliseconds(first['jansson_print'])} ms. "
        f"{factor} times its elements cost {costs}.",
    ]
    targets = [
        *at_least("Parsing JSON beside jansson", 15, speed_ups),
        *at_most(f"{factor} times the elements in JSON", 1.05 * factor, growth),
    ]
    return Report("\n\n".join(paragraphs), targets)
