"""A cap on nnservd's memory, as `ulimit -d` sets it, that is far below its default budget."""

import os
import shlex
from pathlib import Path

from tests.support import cli

# Each worker's stack and scratch count too.
CAP_BYTES = (384 + 16 * len(os.sched_getaffinity(0))) << 20

# A sanitizer's shadow and an emulator's own mappings would count.
CAN_CAP = not cli.EMULATOR and cli.NNSERVD.exists() and not cli.is_sanitized()


def write_launcher(folder: Path) -> Path:
    """A program that is nnservd under the cap. OpenBLAS would map 128 MiB for each idle thread."""
    launcher = folder / "nnservd"
    launcher.write_text(
        f"#!/bin/sh\nulimit -d {CAP_BYTES >> 10}\n"
        f'OPENBLAS_NUM_THREADS=1 exec {shlex.quote(str(cli.NNSERVD))} "$@"\n'
    )
    launcher.chmod(0o755)
    return launcher
