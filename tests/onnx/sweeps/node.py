from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

RANDOM = np.random.default_rng(0)


def reals(*shape, spread=1.0):
    return np.asarray(spread * RANDOM.standard_normal(shape), np.float32)


def integers(low, high, *shape, dtype=np.int64):
    return RANDOM.integers(low, high, shape).astype(dtype)


def f32(values):
    return np.array(values, np.float32)


def i64(values):
    return np.array(values, np.int64)


def combinations(**choices) -> Iterator[dict[str, Any]]:
    for chosen in product(*choices.values()):
        yield dict(zip(choices, chosen, strict=True))


@dataclass
class Node:
    type: str
    inputs: list[np.ndarray | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    opset: int = 22
    outputs: int = 1
    # Answers a model and its feeds, where ONNX Runtime cannot or departs from the specification.
    oracle: Callable | None = None
    domain: str | None = None
    unnamed: tuple[int, ...] = ()  # the places of further outputs, which the node omits

    def feeds(self, *, stored=False):
        given = {f"x{i}": np.asarray(x) for i, x in enumerate(self.inputs) if x is not None}
        return {"x0": given["x0"]} if stored else given

    def model(self, *, stored=False) -> onnx.ModelProto:
        """With `stored`, every input but the first is an initializer."""
        feeds = self.feeds(stored=stored)
        inputs = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        outputs = [f"y{i}" for i in range(self.outputs)]
        slots = list(outputs)
        for place in self.unnamed:
            slots.insert(place, "")
        node = helper.make_node(
            self.type, inputs, slots, "subject", domain=self.domain, **self.attributes
        )
        graph = helper.make_graph(
            [node],
            "sweep",
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                )
                for name, x in feeds.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [
                numpy_helper.from_array(x, name)
                for name, x in self.feeds().items()
                if name not in feeds
            ],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        if self.domain:
            opsets.append(helper.make_opsetid(self.domain, 1))
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def specification(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)
