"""Whether an answer is right, which every contender's must be before it is timed."""

import numpy as np

from bench.cases import Case
from bench.contender import Failure, Workload
from bench.tflite_reference import TfliteReference
from tests.support.agreement import assert_agrees
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paddle_oracle import PaddleOracle
from tests.support.tensors import Tensor, Tensors


def _oracle(case: Case, workload: Workload) -> OnnxOracle | PaddleOracle | TfliteReference:
    if case.format == "onnx":
        return OnnxOracle(workload.path, integer_kernels=case.quantized)
    return (PaddleOracle if case.format == "paddle" else TfliteReference)(workload.path)


def _distance(left: Tensor, right: Tensor) -> float:
    return float(np.abs(left.astype(np.float64) - right).mean())


class Judge:
    """Holds the oracle's answers to the workload's input and to another."""

    def __init__(self, case: Case, workload: Workload) -> None:
        oracle = _oracle(case, workload)
        self._case = case
        self._expected = oracle.run(workload.inputs)
        self._other = oracle.run(case.inputs(case.size, 1))

    def check_ours(self, answer: Tensors) -> None:
        """Only TFLite defines how a quantized model rounds."""
        self._check(answer, roughly=self._case.quantized and self._case.format != "tflite")

    def check_peer(self, answer: Tensors) -> None:
        """Peers round integers in their own ways, and may rename outputs."""
        if answer.keys() != self._expected.keys():
            answer = dict(zip(self._expected, answer.values(), strict=False))
        self._check(answer, roughly=self._case.quantized)

    def _check(self, answer: Tensors, roughly: bool) -> None:
        try:
            if roughly:
                self._assert_resembles(answer)
            else:
                unlike = None if self._case.quantized else self._other
                assert_agrees(answer, self._expected, unlike=unlike)
        except AssertionError as error:
            raise Failure("wrong", str(error)) from None

    def _assert_resembles(self, answer: Tensors) -> None:
        """It is nearer than the other input's answer is, or within one step of an integer."""
        for name, expected in self._expected.items():
            assert name in answer and answer[name].shape == expected.shape, f"{name}: wrong shape"
            step = expected.dtype.kind != "f"
            limit = max(_distance(self._other[name], expected), step)
            error = _distance(answer[name], expected)
            assert error <= limit, f"{name}: a mean error of {error:.3g}, over {limit:.3g}"
