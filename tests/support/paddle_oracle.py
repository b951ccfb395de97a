"""Paddle Inference, whose answers define what is right for a Paddle model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.legacy_paddle import paddle
from tests.support.tensors import Tensor, Tensors


def find_files(folder: Path) -> tuple[Path, Path | None]:
    """The program in a model's folder, and its combined parameter file if it has one."""

    def first(*patterns: str) -> Path | None:
        return next((file for pattern in patterns for file in folder.glob(pattern)), None)

    program = first("*.pdmodel", "__model__", "model", "*.json")
    assert program, f"no Paddle program in {folder}"
    return program, first("*.pdiparams", "__params__", "params")


def make_config(folder: Path) -> Any:
    program, parameters = find_files(folder)
    if program.name == "__model__" and not parameters:
        config = paddle.inference.Config(str(folder))
    else:
        config = paddle.inference.Config(str(program), str(parameters or ""))
    config.disable_gpu()
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(1)
    return config


def predict(predictor: Any, inputs: Tensors) -> dict[str, Tensor]:
    for name, tensor in inputs.items():
        predictor.get_input_handle(name).copy_from_cpu(np.require(tensor, requirements="C"))
    predictor.run()
    names = predictor.get_output_names()
    return {name: predictor.get_output_handle(name).copy_to_cpu() for name in names}


class PaddleOracle:
    """Runs a model's operators one by one, with no rewriting and no oneDNN."""

    def __init__(self, folder: Path) -> None:
        config = make_config(folder)
        config.switch_ir_optim(False)
        config.disable_onednn()
        is_pir = find_files(folder)[0].suffix == ".json"
        config.enable_new_ir(is_pir)
        config.enable_new_executor(is_pir)
        config.set_optimization_level(0)
        self._predictor = paddle.inference.create_predictor(config)

    def run(self, inputs: Tensors, outputs: Sequence[str] = ()) -> dict[str, Tensor]:
        """The model's outputs, in its order, or else the named variables of the program."""
        results = predict(self._predictor, inputs)
        return {name: self.variable(name) for name in outputs} or results

    def variable(self, name: str) -> Tensor:
        """A parameter, or what the latest run left in a variable."""
        return np.asarray(self._predictor.get_output_handle(name).copy_to_cpu())
