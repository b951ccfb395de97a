"""Times nnservd beside its peers, and writes the figures into docs/performance.md.

A run of chosen models, with a capped instruction set, with fewer rounds, or without both folders
of models only prints them.
"""

import argparse
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench import (
    batching,
    compose,
    first_request,
    kernels,
    latency,
    loading,
    machine,
    new_lengths,
    overload,
    photo,
    profiling,
    requantized,
    scaling,
    serving,
    serving_json,
)
from bench.cases import chosen_cases
from bench.page import with_block
from bench.section import Options, Report, Target
from tests.support.cli import ROOT

PAGE = ROOT / "docs/performance.md"

Section = Callable[[Options], Report]

# The only ones that a choice of models or a cap runs by default.
BY_MODEL: dict[str, Section] = {
    "latency": latency.one_thread,
    "threads": latency.two_threads,
    "load": loading.report,
    "requantized": requantized.report,
    "profiling": profiling.report,
}
SECTIONS: dict[str, Section] = {
    **BY_MODEL,
    "capped": latency.capped,
    "first": first_request.report,
    "compose": compose.report,
    "lengths": new_lengths.report,
    "photo": photo.report,
    "scaling": scaling.report,
    "kernels": kernels.report,
    "http": serving.throughput,
    "pytriton": serving.beside_pytriton,
    "overload": overload.at_ten_times,
    "fairness": overload.beside_a_slow_model,
    "crowd": overload.beside_a_crowd,
    "batching": batching.report,
    "json": serving_json.report,
}


def parse_options() -> Options:
    def folder(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="models, by a pattern of names, a format, or large, real or extra")
    add("--only", metavar="SECTION,...", help=f"some of {', '.join(SECTIONS)}")
    add("--models", type=folder, help="folder of published models, by format")
    add("--hub", type=folder, help="folder of the large models")
    add("--isa", choices=["avx2"], help="cap nnservd, and each peer that can be capped")
    add("--rounds", type=int, default=Options.rounds)
    add("--seconds", type=float, default=Options.seconds, help="of a contender's turn in a round")
    given = vars(parser.parse_args())

    names, only = tuple(given.pop("names")), given.pop("only")
    sections = tuple(only.split(",") if only else BY_MODEL if names or given["isa"] else SECTIONS)
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"there is no section '{unknown.pop()}'")
    cores = tuple(sorted(os.sched_getaffinity(0))[-2:])
    options = Options(names=names, sections=sections, cores=cores, **given)
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if names and not chosen_cases(options):
        parser.error(f"no model at hand matches {' or '.join(names)}")
    return options


def is_for_the_docs(options: Options) -> bool:
    thorough = options.rounds >= Options.rounds and options.seconds >= Options.seconds
    return bool(options.models and options.hub and thorough and not (options.names or options.isa))


def publish(name: str, report: Report, options: Options) -> None:
    measured_on = machine.description(replace(options, isa=report.isa))
    block = f"{report.markdown}\n\nMeasured on {measured_on}."
    PAGE.write_text(with_block(PAGE.read_text(), name, block))
    for file, text in report.files.items():
        (PAGE.parent / file).write_text(text)


def main() -> int:
    options = parse_options()
    os.sched_setaffinity(0, options.cores)
    print(f"{machine.description(options)}; medians of {options.rounds} rounds")
    if not options.models:
        print("The published models are left out: name their folder with MODELS=DIR.")

    targets: list[Target] = []
    status = 0
    for name in options.sections:
        start = time.monotonic()
        try:
            report = SECTIONS[name](options)
        except Exception as error:  # the other sections are still worth their minutes
            traceback.print_exc()
            report, status = Report("", [Target(f"Section {name} runs", repr(error), False)]), 1
        targets += report.targets
        if report.markdown:
            print(
                f"\n## {name} ({time.monotonic() - start:.0f} s)\n\n{report.markdown}", flush=True
            )
            if is_for_the_docs(options):
                publish(name, report, options)

    print("\n## Targets\n")
    for target in targets:
        print(f"{'met' if target.met else 'SHORT':6}{target.goal}: {target.figure}".rstrip(": "))
    print(f"\n{PAGE.relative_to(ROOT)} {'is' if is_for_the_docs(options) else 'is not'} rewritten.")
    return status


if __name__ == "__main__":
    sys.exit(main())
