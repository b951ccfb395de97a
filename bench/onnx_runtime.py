"""ONNX Runtime as a peer."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

from bench.contender import Contender, Workload, median_call_ns
from tests.support.tensors import Tensors


class OnnxRuntime:
    """With all its optimizations. Inputs and outputs are bound ahead, so only the run is timed."""

    name = f"ONNX Runtime {onnxruntime.__version__}"

    def __init__(self, model: Path | bytes, inputs: Tensors, call_ns: float = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = inputs
        self._call_ns = call_ns
        self._binding: Any = self._session.io_binding()
        for name, tensor in inputs.items():
            self._binding.bind_cpu_input(name, tensor)
        for output in self._session.get_outputs():
            self._binding.bind_output(output.name)

    def answer(self) -> Tensors:
        self._run()
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._binding.copy_outputs_to_cpu(), strict=True))

    def median_ns(self, seconds: float) -> float:
        return median_call_ns(self._run, seconds) - self._call_ns

    def _run(self) -> None:
        self._session.run_with_iobinding(self._binding)


def _measure_call_ns() -> float:
    """The cost of calling from Python, overestimated as the time of a model of one addition."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "x"], ["y"])], "addition", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    return OnnxRuntime(model.SerializeToString(), {"x": np.ones(1, np.float32)}).median_ns(0.05)


def contenders(workload: Workload) -> list[Contender]:
    return [OnnxRuntime(workload.path, workload.inputs, _measure_call_ns())]
