"""Containers with a network of their own, where port 8000 is nobody else's."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np

from tests.server.wire import wait_until
from tests.support.cli import DEMO, IMAGE_DEMO, PATIENCE_SECONDS


def shell(script, *, inside=(), status=0):
    """Returns what the script prints. Its exit status is checked, unless `status` is None."""
    command = [*inside, "sh", "-ec", script]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert status in (None, result.returncode), f"{script}\n{result.stdout}{result.stderr}"
    return result.stdout.strip()


class Container:
    """A command whose only child is the first process of new namespaces."""

    def __init__(self, command, first_program):
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_until(lambda: self.process.poll() is not None or self._find(first_program))
        assert self.process.poll() is None

    def _find(self, program):
        pid = self.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if shell(f"cat /proc/{child}/comm", status=None) == program:
                self.pid = int(child)
                return True
        return False

    def enter(self, *namespaces):
        return ["nsenter", f"--target={self.pid}", *namespaces]

    def curl(self, *arguments, status=0):
        """The machine's own curl, so that the container needs no library of it."""
        options = ["--silent", "--show-error", "--noproxy", "*", "--max-time", PATIENCE_SECONDS]
        command = shlex.join(map(str, ["curl", *options, *arguments]))
        return shell(command, inside=self.enter("--net"), status=status)

    def read_digit(self, *options, model="digits", url="http://127.0.0.1:8000"):
        route = f"{url}/v2/models/{model}/infer"
        answer = self.curl("--fail-with-body", *options, route, "-d", f"@{DEMO}/seven.json")
        return np.argmax(json.loads(answer)["outputs"][0]["data"])

    def read_picture(self):
        route = "http://127.0.0.1:8000/v2/models/digit-image/infer?top=1"
        answer = self.curl("--fail-with-body", route, "--data-binary", f"@{IMAGE_DEMO}/seven.png")
        return json.loads(answer)["top"][0][0]["label"]
