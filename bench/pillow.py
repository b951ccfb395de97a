"""Pillow before ONNX Runtime, as a peer from an image's file to its five best classes."""

from dataclasses import replace

import numpy as np

from bench import onnx_runtime
from bench.contender import Workload
from tests.support.photos import preprocessed, top_five
from tests.support.tensors import Tensors


class Session:
    feed = None

    def __init__(self, workload: Workload, threads: int, setting: str) -> None:
        self._file = workload.inputs["image"].tobytes()
        self._pixels = preprocessed(self._file)  # ONNX Runtime reads them where they lie
        bound = replace(workload, inputs={"pixel_values": self._pixels})
        self._model = onnx_runtime.Session(bound, threads, setting)
        self.run = self.answer

    def answer(self) -> Tensors:
        np.copyto(self._pixels, preprocessed(self._file))
        return top_five(self._model.answer()["logits"])
