"""OpenVINO as a peer: static shapes, tuned for latency, and in FP32 where the model is."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench.contender import Workload
from bench.tiny_models import one_addition
from tests.support.tensors import Tensors

# Importing OpenVINO reports to its makers, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

FRONT_ENDS = openvino.frontend.FrontEndManager()
CORE = openvino.Core()
CORE.get_versions("CPU")  # loads the plug-in's library, which is no part of loading a model


def _read(path: Path) -> Any:
    if not path.is_dir():
        return CORE.read_model(path)
    paddle = FRONT_ENDS.load_by_framework("paddle")  # or it takes a folder for TensorFlow's
    return paddle.convert(paddle.load(str(path)))


class Session:
    feed = None

    def __init__(self, workload: Workload, threads: int, _setting: str) -> None:
        model = _read(workload.path)
        model.reshape({name: list(tensor.shape) for name, tensor in workload.inputs.items()})
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,  # or it would use one of two sibling CPUs
        }
        request = CORE.compile_model(model, "CPU", settings).create_infer_request()
        for name, tensor in workload.inputs.items():
            request.set_tensor(name, openvino.Tensor(tensor))
        # The native method, without the public one's sorting of arguments in Python.
        infer = openvino._pyopenvino.InferRequest.infer
        self.run = partial(infer, request, {}, share_outputs=True, decode_strings=False)

    def answer(self) -> Tensors:
        return {str(index): y.copy() for index, y in enumerate(self.run().values())}


def idle_call(workload: Workload, setting: str) -> Callable[[], object]:
    return Session(one_addition(workload.scratch), 1, setting).run
