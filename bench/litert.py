"""LiteRT, with its XNNPACK delegate, as a peer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from bench.contender import Workload
from tests.support.tensors import Tensors


def _name(tensor: dict[str, Any]) -> str:
    return str(tensor["name"] or f"tensor_{tensor['index']}")


class Session:
    feed = None

    def __init__(self, workload: Workload, threads: int, _setting: str) -> None:
        self._interpreter = Interpreter(str(workload.path), num_threads=threads)
        self._interpreter.allocate_tensors()
        for tensor in self._interpreter.get_input_details():
            self._interpreter.set_tensor(tensor["index"], workload.inputs[_name(tensor)])
        # The native object, without the public methods' checks in Python.
        self.run = self._interpreter._interpreter.Invoke

    def answer(self) -> Tensors:
        self.run()
        outputs = self._interpreter.get_output_details()
        return {_name(y): self._interpreter.get_tensor(y["index"]) for y in outputs}


def idle_call(workload: Workload, _setting: str) -> Callable[[], object]:
    idle: Callable[[], object] = Interpreter(str(workload.path))._interpreter.NumSubgraphs
    return idle


def has_batch_axis(path: Path) -> bool:
    return all(x["shape_signature"][0] == -1 for x in Interpreter(str(path)).get_input_details())


def random_inputs(path: Path, seed: int) -> Tensors:
    """Floats from 0 to 1, and integers over their range. Each later seed is ten times fainter."""
    numbers, inputs = np.random.default_rng(seed), {}
    for tensor in Interpreter(str(path)).get_input_details():
        dtype, fractions = tensor["dtype"], numbers.random(tensor["shape"]) / 10**seed
        if np.issubdtype(dtype, np.integer):
            fractions = np.interp(fractions, [0, 1], [np.iinfo(dtype).min, np.iinfo(dtype).max])
        inputs[_name(tensor)] = fractions.astype(dtype)
    return inputs
