"""Runs the real daemon on a free loopback port."""

import re
import ssl
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from tests.support.cli import (
    EMULATOR,
    NNSERVD,
    PATIENCE_SECONDS,
    assert_no_sanitizer_report,
    environment,
)
from tests.support.client import Client

# An emulated model can outlast the default. A test's own --timeout-seconds still wins.
DEADLINE = {"NNSERVD_TIMEOUT_SECONDS": str(PATIENCE_SECONDS)} if EMULATOR else {}


class Daemon(Client):
    """`nnservd serve ARGUMENTS`, ready for requests. Leaving its `with` block stops it.

    With `listen=None` no --listen flag is given, for tests that set the address another way.
    With `tls`, it is expected to speak HTTPS, and that context checks its certificate.
    """

    def __init__(
        self,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        listen: str | None = "127.0.0.1:0",
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._log_lines: list[str] = []
        self._log_ended = False
        self._log_changed = threading.Condition()
        self.process = subprocess.Popen(
            [NNSERVD, "serve", *map(str, arguments), *(["--listen", listen] if listen else [])],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            env=environment({**DEADLINE, **(env or {})}),
        )
        self._log_reader = threading.Thread(target=self._read_log, daemon=True)
        self._log_reader.start()
        try:
            address = self.wait_for_log(rf"listening on http{'s' if tls else ''}://(\S+):(\d+)")
        except BaseException:
            self._kill()
            raise
        super().__init__(address[1].strip("[]"), int(address[2]), tls)

    @property
    def log(self) -> str:
        return "".join(self._log_lines)

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        with self._log_changed:
            self._log_changed.wait_for(
                lambda: self._log_ended or re.search(pattern, self.log), PATIENCE_SECONDS
            )
        match = re.search(pattern, self.log)
        assert match, f"nnservd never logged {pattern!r}:\n{self.log}"
        return match

    def resident_bytes(self, *, at_peak: bool = False) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:" if at_peak else "VmRSS:")[2].split()[0]) * 1024

    def stop(self) -> None:
        """Sends SIGTERM and requires a clean exit. Calling it again does no harm."""
        self.process.terminate()
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self._kill()
        assert_no_sanitizer_report(self.log)
        assert self.process.returncode == 0, f"exit status {self.process.returncode}:\n{self.log}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._log_reader.join()

    def _read_log(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                with self._log_changed:
                    self._log_lines.append(line)
                    self._log_changed.notify_all()
        with self._log_changed:
            self._log_ended = True
            self._log_changed.notify_all()
