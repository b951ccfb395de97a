"""What the figures were taken on."""

import platform
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.section import Options
from bench.tiny_models import with_constant
from tests.support.cli import DEMO, NNSERVD, run_json


def isa_flags(options: Options) -> list[str]:
    return ["--isa", options.isa] if options.isa else []


def _cpu() -> str:
    """Virtual machines often hide the model's name, but not its numbers."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {label.strip(): value.strip() for label, _, value in lines}
    if "model name" in facts and "cpu family" in facts:
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return platform.machine()


def _compiler() -> str:
    """By its mark in the binary. The C library's start-up code always leaves gcc's."""
    binary = NNSERVD.read_bytes()
    marks = {"clang": rb"clang version ([\d.]+)", "gcc": rb"GCC: \([^)]*\) ([\d.]+)"}
    for name, mark in marks.items():
        if match := re.search(mark, binary):
            return f"{name} {match[1].decode()}"
    return "an unknown compiler"


@cache
def description(options: Options) -> str:
    isa = run_json("bench", DEMO, "--json", "--seconds", 0.001, *isa_flags(options))["isa"]
    return f"{_cpu()}, {isa} kernels, {_compiler()}"


@cache
def peak_gflops(options: Options, of_bytes: bool) -> float:
    """One core's: the limit that the profiler measures, and holds a product against."""
    with TemporaryDirectory() as scratch:
        file = Path(scratch) / "product.onnx"
        file.write_bytes(with_constant("MatMulInteger" if of_bytes else "MatMul", (8, 8), of_bytes))
        command = ["profile", file, "--json", "--threads", 1, *isa_flags(options)]
        kernels = [kernel for _ in range(5) for kernel in run_json(*command)["kernels"]]
    return float(max(k["limit_gflops"] for k in kernels if k["macs"]))
