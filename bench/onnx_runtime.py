"""ONNX Runtime as a peer, with all its optimizations."""

import os
from collections.abc import Callable
from functools import partial

from bench.contender import Workload
from bench.tiny_models import one_addition
from tests.support.tensors import Tensors

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class Session:
    feed = None

    def __init__(self, workload: Workload, threads: int, _setting: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(workload.path, options, ["CPUExecutionProvider"])
        self._names = [output.name for output in session.get_outputs()]
        self._binding = session.io_binding()
        for name, tensor in workload.inputs.items():
            self._binding.bind_cpu_input(name, tensor)
        for name in self._names:
            self._binding.bind_output(name)
        self.run = partial(session.run_with_iobinding, self._binding)

    def answer(self) -> Tensors:
        self.run()
        return dict(zip(self._names, self._binding.copy_outputs_to_cpu(), strict=True))


def idle_call(workload: Workload, setting: str) -> Callable[[], object]:
    return Session(one_addition(workload.scratch), 1, setting).run
