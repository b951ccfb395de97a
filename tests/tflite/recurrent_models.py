"""Models of one recurrent layer, with seeded weights, in each type that TFLite or Micro runs."""

from dataclasses import dataclass

import numpy as np

from tests.support.tflite_writer import Model

INPUT, FORGET, CANDIDATE, OUTPUT = range(4)


@dataclass(frozen=True)
class Layer:
    """`kind` is float, hybrid, int8, 16x8, or narrow for an SVDF with 8-bit state."""

    operator: str
    kind: str = "float"
    has: tuple[str, ...] = ()
    activation: str = "TANH"
    batch: int = 2
    units: int = 11

    def __str__(self):
        words = [self.operator, self.kind, *self.has, self.activation, self.batch, self.units]
        return "-".join(map(str, words))

    @property
    def is_integer(self):
        return self.kind not in ("float", "hybrid")


class Writer:
    def __init__(self, layer, dequantized):
        self.layer = layer
        self.dequantized = dequantized
        self.model = Model()
        self.graph = self.model.main
        self.random = np.random.default_rng(list(str(layer).encode()))
        self.dtype = {"16x8": np.int16}.get(layer.kind, np.int8 if layer.is_integer else np.float32)

    def scaling(self, bound, dtype, symmetric=False):
        """For values within the bound."""
        if not self.layer.is_integer:
            return {}
        zero = 0 if symmetric or dtype != np.int8 else int(self.random.integers(-20, 20))
        return {"scale": bound * self.random.uniform(1, 1.2) / np.iinfo(dtype).max, "zero": zero}

    def stored(self, shape, bound, dtype=np.int8, scale=None):
        """A tensor and its scale. Without a scale, it has one of its own and is a weight."""
        reals = self.random.uniform(-bound, bound, shape).astype(np.float32)
        if not self.layer.is_integer and (self.layer.kind == "float" or scale or len(shape) < 2):
            return self.graph.constant(reals), 1
        dtype = dtype if self.layer.is_integer else np.int8
        scale = scale or np.float32(np.abs(reals).max() / np.iinfo(dtype).max)
        integers = np.round(reals / scale).astype(dtype)
        if self.dequantized:
            return self.graph.constant(integers * scale), 1
        return self.graph.constant(integers, scale=scale, zero=0), scale

    def state(self, shape, dtype, scaling):
        dtype = dtype if self.layer.is_integer else np.float32
        return self.graph.tensor(None, shape, dtype, is_variable=True, **scaling)

    def lstm_direction(self, features, outputs, x_scale, hidden):
        """Its 17 weights, its two states and its layer norm's weights."""
        has, units = self.layer.has, self.layer.units
        bias_type = np.int64 if self.layer.kind == "16x8" else np.int32
        weights, recurrent, peepholes, biases, norms = ([None] * 4 for _ in range(5))
        for gate in range(FORGET if "coupled" in has else INPUT, 4):
            weights[gate], scale = self.stored([units, features], 1)
            shape = [units] if "diagonal" in has else [units, outputs]
            recurrent[gate], _ = self.stored(shape, 2 / outputs**0.5)
            if "peepholes" in has and self.layer.kind != "hybrid":
                peepholes[gate], _ = self.stored([units], 1, np.int16)
            scale *= x_scale
            if "norm" in has:
                norms[gate], scale = self.stored([units], 1.5, np.int16)
                scale /= 1024
            biases[gate], _ = self.stored([units], 1, bias_type, scale)
        del peepholes[CANDIDATE]
        projection = [None, None]
        if "projection" in has:
            projection[0], scale = self.stored([outputs, units], 3 / units**0.5)
            projection[1], _ = self.stored([outputs], 0.2, np.int32, scale / 127)
        bits = int(self.random.integers(11, 16))
        memory = {"scale": 2.0**-bits, "zero": 0} if self.layer.is_integer else {}
        states = [
            self.state([self.layer.batch, outputs], self.dtype, hidden),
            self.state([self.layer.batch, units], np.int16, memory),
        ]
        return weights + recurrent + peepholes + biases + projection, states, norms

    def lstm(self, features, x_scale, hidden, ways):
        has, units = self.layer.has, self.layer.units
        outputs = units - 2 if "projection" in has and "peepholes" not in has else units
        parts = [self.lstm_direction(features, outputs, x_scale, hidden) for _ in range(ways)]
        inputs = [tensor for kind in (0, 1) for part in parts for tensor in part[kind]]
        inputs += parts[0][2] if ways == 1 else [None] * 9
        options = {"cell_clip": 0.7, "proj_clip": 0.6} if "clips" in has else {}
        if "diagonal" in has:
            options["diagonal_recurrent_tensors"] = True
        if self.layer.kind == "int8":
            sums = [self.scaling(8, np.int16) for _ in range(4)]
            gated = self.scaling(1, np.int8) if "projection" in has else hidden
            options["intermediates"] = [
                *(self.graph.tensor(None, [0], np.int16, **scaling) for scaling in sums),
                self.graph.tensor(None, [0], np.int8, **gated),
            ]
        return inputs, outputs, options

    def rnn(self, features, ways):
        units, inputs = self.layer.units, []
        for _ in range(ways):
            inputs += [
                self.stored([units, features], 1)[0],
                self.stored([units, units], 1 / units**0.5)[0],
                self.stored([units], 1)[0],
                self.state([self.layer.batch, units], np.float32, {}),
            ]
        return inputs + [None] * (3 if ways == 2 else 0), units, {}

    def svdf(self, features):
        rank, taps = (
            (2, 9) if "rank" in self.layer.has else (1, 1 if "tap" in self.layer.has else 4)
        )
        units, kept_type = self.layer.units, np.int8 if self.layer.kind == "narrow" else np.int16
        # Nothing may overflow: Micro wraps an 8-bit history, and sums of 16-bit ones have 32 bits.
        kept = self.scaling(5 if kept_type == np.int8 else 30, kept_type)
        over_time, scale = self.stored([units * rank, taps], 1 / (rank * taps) ** 0.5, kept_type)
        inputs = [
            self.stored([units * rank, features], 1)[0],
            over_time,
            self.stored([units], 0.3, np.int32, scale * kept.get("scale", 1))[0],
            self.state([self.layer.batch, units * rank * taps], kept_type, kept),
        ]
        return inputs, units, {"rank": rank}

    def write(self):
        layer, features, steps = self.layer, 6, 5
        lead = [layer.batch]
        if "SEQUENCE" in layer.operator:
            lead = [steps, layer.batch] if "time_major" in layer.has else [layer.batch, steps]
        ways = 2 if layer.operator.startswith("BI") else 1
        given, hidden = self.scaling(1, self.dtype), self.scaling(1, self.dtype)
        x = self.graph.input("x", [*lead, features], self.dtype, **given)
        if layer.operator.endswith("LSTM"):
            inputs, width, options = self.lstm(features, given.get("scale", 1), hidden, ways)
        else:
            is_svdf = layer.operator == "SVDF"
            inputs, width, options = self.svdf(features) if is_svdf else self.rnn(features, ways)
        options["fused_activation_function"] = layer.activation
        if "SEQUENCE" in layer.operator:
            options["time_major"] = "time_major" in layer.has
        if "merged" in layer.has:
            options["merge_outputs"], width, ways = True, 2 * width, 1
        ys = [self.graph.tensor(f"y{i}", [*lead, width], self.dtype, **hidden) for i in range(ways)]
        self.graph.op(layer.operator, [x, *inputs], ys, **options)
        self.graph.output(*ys)
        return self.model


def write(layer, dequantized=False):
    """With `dequantized`, a hybrid layer's twin in floats."""
    return Writer(layer, dequantized).write()
