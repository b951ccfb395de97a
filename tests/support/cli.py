"""Runs the nnservd binary that the variable NNSERVD names."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
NNSERVD = Path(os.environ.get("NNSERVD", ROOT / "build/nnservd")).resolve()
# The command that runs programs for another CPU, if any. NNSERVD is then a script that uses it.
EMULATOR = os.environ.get("EMULATOR", "").split()
DEMO = ROOT / "examples/digits"
IMAGE_DEMO = ROOT / "examples/digit-image"

# Only ends a test that hangs. No test measures time.
PATIENCE_SECONDS = 3000 if EMULATOR else 300

SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The caller's environment without any nnservd settings of its own, plus `extra`."""
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("NNSERVD_")}
    return {**inherited, **(extra or {})}


def is_sanitized() -> bool:
    return re.search(rb"__[at]san_init", NNSERVD.read_bytes()) is not None


def assert_no_sanitizer_report(log: str) -> None:
    assert not SANITIZER_REPORT.search(log), log


def run(
    *arguments: object,
    status: int | None = 0,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs one command to its end and checks its exit status, unless `status` is None."""
    result = subprocess.run(
        [NNSERVD, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        errors="replace",
        env=environment(env),
        cwd=cwd,
        timeout=PATIENCE_SECONDS,
    )
    assert_no_sanitizer_report(result.stderr)
    assert status in (None, result.returncode), f"exit status {result.returncode}: {result.stderr}"
    return result


def run_json(*arguments: object, stdin: str = "") -> Any:
    return json.loads(run(*arguments, stdin=stdin).stdout)
