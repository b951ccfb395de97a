"""Runs the program that fails a model's allocations in turn: see sweep.c."""

import json
import re
import subprocess

from tests.support import cli
from tests.support.protocol import json_request

SWEEP = cli.NNSERVD.with_name("fault_sweep")

EVERY_ALLOCATION = 0
# The innermost calls that tell two allocations apart. The first six or so are the allocator's.
EVERY_CALLER = 9
EVERY_PATH = 14


def subject(model, *requests):
    """A line for the program. A request is its inputs, or a whole body."""
    files = [model.with_name(f"{model.name}.{i}.request") for i in range(len(requests))]
    for file, request in zip(files, requests, strict=True):
        file.write_text(json.dumps(request if "inputs" in request else json_request(request)))
    return "\t".join(map(str, [model, *files])) + "\n"


def with_source_lines(report, program):
    addresses = sorted(set(re.findall(rf"{program.name}\(\+(0x\w+)\)", report)))
    calls = [hex(int(address, 16) - 1) for address in addresses]
    places = subprocess.run(
        ["addr2line", "-e", program], input="\n".join(calls), capture_output=True, text=True
    )
    lines = dict(zip(addresses, places.stdout.splitlines(), strict=True))
    return re.sub(rf".*{program.name}\(\+(0x\w+)\).*", lambda call: f"    {lines[call[1]]}", report)


def sweep(subjects, frames, kernels="optimized"):
    """Gives the model, use and message of what is refused even with no lack of memory."""
    result = subprocess.run(
        [*cli.EMULATOR, SWEEP, str(frames), kernels],
        input="".join(subjects),
        capture_output=True,
        errors="replace",
        timeout=10 * cli.PATIENCE_SECONDS,
    )
    last = result.stdout.splitlines()[-1:]
    assert result.returncode == 0, f"{last}\n{with_source_lines(result.stderr, SWEEP)}"
    failures = int(last[0].removeprefix("failures\t"))
    print(f"{failures} allocations failed in {len(subjects)} models")
    assert failures > 100
    return re.findall(r"^refused\t.*?([^/\n]*)\t(.*)\t(.*)", result.stdout, re.MULTILINE)
