"""Steers the allocations of nnservd-faulty, through a file that both map: see injector.h."""

import ctypes
import mmap
import re
from enum import IntEnum

from tests.support import cli

FAULTY = cli.NNSERVD.with_name("nnservd-faulty")

# The second is how pthread_create puts it.
LACK_OF_MEMORY = re.compile("memory|Resource temporarily unavailable", re.IGNORECASE)


class Manner(IntEnum):
    ONCE = 0
    FOR_GOOD = 1
    BUDGET = 2


class Fields(ctypes.Structure):
    NAMES = ("armed", "manner", "spared", "frames", "count", "failed_at", "held")
    _fields_ = (
        *((name, ctypes.c_int64) for name in NAMES),
        ("failed_stacks", ctypes.c_uint64 * (1 << 18)),
    )


class Control:
    def __init__(self, folder, frames):
        path = folder / "control"
        with path.open("w+b") as file:
            file.truncate(ctypes.sizeof(Fields))
            self.fields = Fields.from_buffer(mmap.mmap(file.fileno(), 0))
        self.fields.frames = frames
        self.env = {"FAULT_CONTROL": str(path), "OPENBLAS_NUM_THREADS": "1"}
        self.failures = 0

    def __repr__(self):
        return f"allocation {self.fields.failed_at} failing {Manner(self.fields.manner).name}"

    def trials(self, manners=Manner):
        """Arms the next failure for each pass of a loop, until a pass has met none."""
        fields = self.fields
        for fields.manner in manners:
            fields.spared = 0
            while True:
                fields.count = fields.failed_at = 0
                fields.armed = True
                yield
                self.disarm()
                if not fields.failed_at:
                    break
                fields.spared = fields.failed_at
                self.failures += 1

    def disarm(self):
        self.fields.armed = False

    @property
    def struck(self):
        return self.fields.failed_at != 0

    @property
    def held(self):
        """By the last process, as it ended."""
        return self.fields.held
