"""nnservd, through its own commands."""

import json
from typing import Any

from bench.contender import Workload
from tests.support.cli import run_json
from tests.support.protocol import decode_outputs, json_request
from tests.support.tensors import Tensors


class Nnservd:
    name = "nnservd"

    def __init__(self, workload: Workload) -> None:
        self._path = workload.path
        self._request = workload.scratch / "request.json"
        self._request.write_text(json.dumps(json_request(workload.inputs)))

    def answer(self) -> Tensors:
        return decode_outputs(self._run("infer"))

    def median_ns(self, seconds: float) -> float:
        return float(self._run("bench", "--json", "--seconds", seconds)["latency_ns"]["median"])

    def vector_share(self) -> float:
        """The part of the profile's time that is spent in kernels of the CPU's instruction set."""
        profile = self._run("profile", "--json", "--runs", 5)
        times = [(k["implementation"], k["time_ns"]["mean"]) for k in profile["kernels"]]
        vector_ns = sum(ns for kernel, ns in times if kernel.endswith(f"_{profile['isa']}"))
        return float(vector_ns / sum(ns for _, ns in times))

    def _run(self, command: str, *flags: object) -> Any:
        return run_json(command, self._path, "--request", self._request, "--threads", 1, *flags)
