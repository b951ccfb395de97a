"""Every way that the engine can run a model on this CPU."""

import os
from dataclasses import dataclass
from pathlib import Path

CPU_FLAGS_OF_ISA = {
    "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512_vnni", "fma"},
    "avx2": {"avx2", "fma"},
    "neon": {"asimd"},
    "generic": set(),
}
_CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())

# TESTED_ISAS names them, best first, for a binary that does not run on the CPU's own instructions.
ISAS = os.environ.get("TESTED_ISAS", "").split() or [
    isa for isa, flags in CPU_FLAGS_OF_ISA.items() if flags <= _CPU_FLAGS
]
KERNEL_SETS = [*ISAS, "reference"]


@dataclass(frozen=True)
class ExecutionPath:
    kernels: str
    threads: int

    @property
    def flags(self) -> list[str]:
        kernels = ["--no-optimize"] if self.kernels == "reference" else ["--isa", self.kernels]
        return [*kernels, "--threads", str(self.threads)]

    def __str__(self) -> str:
        return f"{self.kernels}-{self.threads}"


PATHS = [ExecutionPath(kernels, threads) for kernels in KERNEL_SETS for threads in (1, 2)]
