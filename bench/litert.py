"""LiteRT, with its XNNPACK delegate, as a peer."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from bench.contender import Contender, Workload, median_call_ns
from tests.support.tensors import Tensors


def _name(tensor: dict[str, Any]) -> str:
    return str(tensor["name"] or f"tensor_{tensor['index']}")


class LiteRt:
    """Only the run is timed: the inputs are set ahead, and the outputs are not copied."""

    name = f"LiteRT {version('ai-edge-litert')}"

    def __init__(self, workload: Workload) -> None:
        self._interpreter = Interpreter(str(workload.path), num_threads=1)
        self._interpreter.allocate_tensors()
        for tensor in self._interpreter.get_input_details():
            self._interpreter.set_tensor(tensor["index"], workload.inputs[_name(tensor)])

    def answer(self) -> Tensors:
        self._interpreter.invoke()
        outputs = self._interpreter.get_output_details()
        return {_name(y): self._interpreter.get_tensor(y["index"]) for y in outputs}

    def median_ns(self, seconds: float) -> float:
        wrapper = self._interpreter._interpreter  # without the public method's checks in Python
        call_ns = median_call_ns(wrapper.NumSubgraphs, seconds / 20)
        return median_call_ns(wrapper.Invoke, seconds) - call_ns


def contenders(workload: Workload) -> list[Contender]:
    return [LiteRt(workload)]


def random_inputs(path: Path, seed: int) -> Tensors:
    """Floats from 0 to 1, and integers over their range. Each later seed is ten times fainter."""
    numbers, inputs = np.random.default_rng(seed), {}
    for tensor in Interpreter(str(path)).get_input_details():
        dtype, fractions = tensor["dtype"], numbers.random(tensor["shape"]) / 10**seed
        if np.issubdtype(dtype, np.integer):
            fractions = np.interp(fractions, [0, 1], [np.iinfo(dtype).min, np.iinfo(dtype).max])
        inputs[_name(tensor)] = fractions.astype(dtype)
    return inputs
