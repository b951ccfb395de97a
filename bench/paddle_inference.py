"""Paddle Inference as a peer."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.contender import Contender, Workload, median_call_ns
from tests.support.legacy_paddle import paddle
from tests.support.paddle_oracle import make_config, predict
from tests.support.paddle_writer import Program
from tests.support.tensors import Tensors


@dataclass(frozen=True)
class Settings:
    onednn: bool
    pir: bool  # Paddle 3's passes and executor, in place of Paddle 2's

    def create_predictor(self, folder: Path) -> Any:
        config = make_config(folder)
        config.switch_ir_optim(True)
        config.enable_new_ir(self.pir)
        config.enable_new_executor(self.pir)
        if self.pir:
            config.set_optimization_level(3)
        else:
            config.enable_memory_optim()
        if self.onednn:
            config.enable_onednn()
        else:
            config.disable_onednn()
        return paddle.inference.create_predictor(config)


class PaddleInference:
    """Only `run` is timed: copying inputs in and outputs out is not held against Paddle."""

    def __init__(self, workload: Workload, settings: Settings) -> None:
        onednn = "on" if settings.onednn else "off"
        self.name = f"Paddle {paddle.__version__}, oneDNN {onednn}{', PIR' * settings.pir}"
        self._inputs = workload.inputs
        self._predictor = settings.create_predictor(workload.path)
        self._call_ns = _measure_call_ns(settings, workload.scratch)

    def answer(self) -> Tensors:
        return predict(self._predictor, self._inputs)

    def median_ns(self, seconds: float) -> float:
        self.answer()  # a run may reuse its input's memory, so feed it again
        return median_call_ns(self._predictor.run, seconds) - self._call_ns


def _measure_call_ns(settings: Settings, scratch: Path) -> float:
    """The cost of calling from Python, overestimated as the time of a model of one addition."""
    program = Program()
    operands = {"X": program.input("x", [1]), "Y": program.parameter("y", np.ones(1, np.float32))}
    program.output(program.op("elementwise_add", operands, axis=-1))
    predictor = settings.create_predictor(program.save(scratch / "one_addition"))
    predict(predictor, {"x": np.ones(1, np.float32)})
    return median_call_ns(predictor.run, seconds=0.05)


def contenders(workload: Workload) -> list[Contender]:
    choices = itertools.product((True, False), repeat=2)
    return [PaddleInference(workload, Settings(onednn, pir)) for onednn, pir in choices]
