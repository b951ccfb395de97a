"""TFLite's reference kernels, whose answers define what is right for a TFLite model."""

import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any, SupportsBytes

import numpy as np
import pytest
import tensorflow as tf

from tests.support.tensors import Tensor, Tensors
from tests.support.tflite_writer import unpack

Source = Path | SupportsBytes


def _contents(model: Source) -> bytes:
    return model.read_bytes() if isinstance(model, Path) else bytes(model)


class Oracle:
    """One interpreter that keeps every tensor. Its variables last from one run to the next."""

    def __init__(self, model: Source, resolver: str = "BUILTIN_REF") -> None:
        self.interpreter = tf.lite.Interpreter(
            model_content=_contents(model),
            num_threads=1,
            experimental_op_resolver_type=getattr(tf.lite.experimental.OpResolverType, resolver),
            experimental_preserve_all_tensors=True,
        )
        self.interpreter.allocate_tensors()
        self.inputs = self._by_name(self.interpreter.get_input_details())
        self.outputs = self._by_name(self.interpreter.get_output_details())
        self.tensors = {
            **self._by_name(self.interpreter.get_tensor_details()),
            **self.inputs,
            **self.outputs,
        }

    def run(self, inputs: Tensors, outputs: Sequence[str] = ()) -> dict[str, Tensor]:
        """The model's outputs, in its order, or else the tensors that are named."""
        for name, tensor in inputs.items():
            if tensor.shape != tuple(self.inputs[name]["shape"]):
                self.interpreter.resize_tensor_input(self.inputs[name]["index"], tensor.shape)
                self.inputs[name]["shape"] = tensor.shape
        self.interpreter.allocate_tensors()
        for name, tensor in inputs.items():
            self.interpreter.set_tensor(self.inputs[name]["index"], tensor)
        self.interpreter.invoke()
        return {name: self._read(self.tensors[name]["index"]) for name in outputs or self.outputs}

    def _read(self, index: int) -> Tensor:
        return np.asarray(self.interpreter.get_tensor(index))

    @staticmethod
    def _by_name(details: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {tensor["name"] or f"tensor_{tensor['index']}": tensor for tensor in details}


class Micro:
    """TFLite Micro, for what only it runs. Its variables last likewise."""

    def __init__(self, model: Source) -> None:
        if platform.machine() != "x86_64":
            pytest.skip("TFLite Micro is published only for x86-64")
        from tflite_micro.python.tflite_micro import runtime as micro

        contents = _contents(model)
        graph = unpack(contents).subgraphs[0]
        self.interpreter = micro.Interpreter.from_bytes(contents, arena_size=1 << 24)
        self.inputs = [graph.tensors[index].name.decode() for index in graph.inputs]
        self.outputs = [graph.tensors[index].name.decode() for index in graph.outputs]

    def run(self, inputs: Tensors) -> dict[str, Tensor]:
        for place, name in enumerate(self.inputs):
            self.interpreter.set_input(inputs[name], place)
        self.interpreter.invoke()
        return {name: self.interpreter.get_output(i) for i, name in enumerate(self.outputs)}
