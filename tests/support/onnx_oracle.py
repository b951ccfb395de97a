"""ONNX Runtime, whose answers define what is right for an ONNX model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from tests.support.tensors import Tensor, Tensors

FATAL_MESSAGES_ONLY = 4


class OnnxOracle:
    """Runs the nodes of a file, or of a file's bytes, one by one with no rewriting.

    With `integer_kernels` it rewrites a quantized model for those, in a form that cannot saturate.
    """

    def __init__(self, model: Path | bytes, *, integer_kernels: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if integer_kernels:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
            options.add_session_config_entry("session.x64quantprecision", "1")
        options.intra_op_num_threads = 1
        options.log_severity_level = FATAL_MESSAGES_ONLY
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(self, inputs: Tensors, outputs: Sequence[str] = ()) -> dict[str, Tensor]:
        """The model's outputs, in its order, or else those that are named."""
        names = list(outputs) or [output.name for output in self._session.get_outputs()]
        results = self._session.run(names, dict(inputs))
        return {name: np.asarray(result) for name, result in zip(names, results, strict=True)}
