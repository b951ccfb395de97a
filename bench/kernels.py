"""The section `kernels`: the matrix product beside OpenBLAS, and the time in vector kernels."""

import re
import subprocess
from pathlib import Path

from bench.cases import PADDLE
from bench.machine import isa_flags
from bench.section import Options, Report, table
from tests.support.catalog import MODELS
from tests.support.cli import NNSERVD, run_json

PROFILED = ("gesture_mobilenetv2", "ppocr_cls_v2", "ppocr_det_v3")


def _products(options: Options) -> str:
    harness = NNSERVD.parent / "kernel_harness"
    command = ["taskset", "--cpu-list", str(options.cores[-1]), str(harness), "--gemm"]
    printed = subprocess.check_output(command, text=True)
    lines = [re.findall(r"[\d.]+", line) for line in printed.splitlines()[2:]]
    rows = [[" \N{MULTIPLICATION SIGN} ".join(cells[:3]), *cells[3:]] for cells in lines]
    return table(["Rows, columns and depth", "nnservd", "OpenBLAS", "Ratio"], rows)


def _vector_share(models: Path, name: str, options: Options) -> str:
    shape = f"{MODELS[name].input_name}:{'x'.join(map(str, PADDLE[name]))}"
    flags = ["--shape", shape, "--json", "--runs", 5, "--threads", 1, *isa_flags(options)]
    profile = run_json("profile", models / "paddle" / name, *flags)
    times = [(kernel["implementation"], kernel["time_ns"]["mean"]) for kernel in profile["kernels"]]
    vector_ns = sum(ns for kernel, ns in times if re.search("_(avx2|avx512|neon)", kernel))
    return f"{vector_ns / sum(ns for _, ns in times):.1%}"


def report(options: Options) -> Report:
    tables = [_products(options)]
    if options.models:
        rows = [[name, _vector_share(options.models, name, options)] for name in PROFILED]
        tables.append(table(["Model", "Time in vector kernels"], rows))
    return Report("\n\n".join(tables))
