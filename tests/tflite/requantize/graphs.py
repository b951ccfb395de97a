"""Small int8 models. `scaled` is a scale, a zero point and, for weights, an axis."""

import numpy as np

from tests.support import tflite_writer


def spanning(low, high):
    """The int8 scale and zero point of a range."""
    scale = (high - low) / 255
    return scale, round(-128 - low / scale)


def _quantized(scaled):
    return dict(zip(("scale", "zero", "axis"), scaled or (), strict=False))


class Graph:
    def __init__(self, writer=None):
        self.writer = writer or tflite_writer.Model().main
        self.model, self.subgraph = self.writer.model.table, self.writer.table
        self.buffer, self.operator = self.writer.model.buffer, self.writer.op
        self.random = np.random.default_rng(self.writer.index)

    @classmethod
    def editing(cls, model, subgraph):
        writer = tflite_writer.Model().main
        writer.model.table, writer.table = model, subgraph
        return cls(writer)

    def nested(self):
        return Graph(self.writer.model.subgraph())

    def tensor(self, shape, scaled=None, dtype="int8", **fields):
        # Names say nothing of roles, though some tools think so.
        name = f"const_{self.writer.index}_{len(self.subgraph.tensors)}"
        return self.writer.tensor(name, shape, dtype.upper(), **_quantized(scaled), **fields)

    def input(self, shape, scaled=None, dtype="int8"):
        self.subgraph.inputs.append(self.tensor(shape, scaled, dtype))
        return self.subgraph.inputs[-1]

    def constant(self, values, scaled=None, dtype="int32"):
        return self.writer.constant(np.asarray(values, dtype), **_quantized(scaled))

    def noise(self, shape, scaled, dtype="int8", most=127):
        return self.constant(self.random.integers(-most, most, shape), scaled, dtype)

    def apply(self, name, inputs, shape, scaled=None, dtype="int8", **options):
        output = self.tensor(shape, scaled, dtype)
        self.operator(name, inputs, [output], **options)
        return output

    def handle(self, name):
        return self.apply("VAR_HANDLE", [], [], dtype="resource", shared_name=name)

    def finish(self, *outputs):
        self.writer.output(*outputs)
        return self.model
