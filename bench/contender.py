"""What the benchmark asks of an engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tests.support.tensors import Tensors


@dataclass(frozen=True)
class Workload:
    path: Path  # of the model
    inputs: Tensors
    scratch: Path  # a folder for the contenders' own files


class Failure(Exception):
    """Why a contender has no time: a word for a table, and the details."""

    def __init__(self, word: str, details: str) -> None:
        super().__init__(word, details)
        self.word = word
        self.details = details


@dataclass(frozen=True)
class Start:
    """What it took to get from the file to the first answer."""

    answer: Tensors
    ns: int
    added_bytes: int  # of resident memory


class Contender(Protocol):
    """One engine with one choice of settings, holding one workload. Its methods raise Failure."""

    def start(self) -> Start:
        """Loads the model and runs it once."""

    def durations(self, runs: int) -> Sequence[int]:
        """The nanoseconds of each of so many runs, one straight after another."""
