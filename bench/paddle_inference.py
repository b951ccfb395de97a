"""Paddle Inference as a peer."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench.contender import Workload
from tests.support.legacy_paddle import paddle
from tests.support.paddle_oracle import make_config, predict
from tests.support.paddle_writer import Program


class Session:
    """The setting may name oneDNN, and PIR: Paddle 3's passes and executor, for Paddle 2's."""

    def __init__(self, workload: Workload, threads: int, setting: str) -> None:
        pir = "PIR" in setting
        config = make_config(workload.path)
        config.set_cpu_math_library_num_threads(threads)
        config.switch_ir_optim(True)
        config.enable_new_ir(pir)
        config.enable_new_executor(pir)
        if pir:
            config.set_optimization_level(3)
        else:
            config.enable_memory_optim()
        if "oneDNN" in setting:
            config.enable_onednn()
        else:
            config.disable_onednn()
        self._predictor = paddle.inference.create_predictor(config)
        self._inputs = workload.inputs
        self.run: Callable[[], object] = self._predictor.run
        self.answer = partial(predict, self._predictor, workload.inputs)

    def feed(self) -> None:
        for name, tensor in self._inputs.items():
            self._predictor.get_input_handle(name).copy_from_cpu(tensor)


def idle_call(workload: Workload, setting: str) -> Callable[[], object]:
    """A model of one addition."""
    one, program = np.ones(1, np.float32), Program()
    operands = {"X": program.input("x", [1]), "Y": program.parameter("y", one)}
    program.output(program.op("elementwise_add", operands, axis=-1))
    folder = program.save(workload.scratch / "one_addition")
    session = Session(Workload(folder, {"x": one}, workload.scratch), 1, setting)
    session.answer()
    return session.run
