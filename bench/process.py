"""A contender's own process: pinned, and frozen except in its turn.

So its crash ends nothing else, and its spinning threads cannot slow the next contender.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from bench.contender import Failure
from tests.support.cli import ROOT

PATIENCE_SECONDS = 120


class Process:
    def __init__(
        self, command: Sequence[object], cores: Sequence[int], env: Mapping[str, str] | None = None
    ) -> None:
        mortal = ["setpriv", "--pdeathsig", "KILL"]  # or, being frozen, it would outlive us
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
        self._log = TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            [*mortal, *pinned, *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **(env or {})},
            cwd=ROOT,
        )

    @property
    def has_ended(self) -> bool:
        return self._child.poll() is not None

    @contextmanager
    def turn(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Lets it run, and gives its standard input and output. An EOFError means that it died."""
        assert self._child.stdin and self._child.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, self._child.kill)
        watchdog.start()
        self._child.send_signal(signal.SIGCONT)
        try:
            yield self._child.stdin, self._child.stdout
        except (EOFError, BrokenPipeError):
            raise self._cause_of_death() from None
        finally:
            watchdog.cancel()
            self._child.send_signal(signal.SIGSTOP)

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self._child.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def close(self) -> None:
        self._child.kill()
        with suppress(BrokenPipeError), self._log, self._child:
            pass

    def _cause_of_death(self) -> Failure:
        status = self._child.wait()
        if status < 0:
            return Failure("crashed", signal.Signals(-status).name)
        self._log.seek(0)
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return Failure("refused", last_line.partition(": ")[2])
