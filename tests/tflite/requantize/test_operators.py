"""Each operator, converted alone: TensorFlow runs it, it is near float, and nnservd matches."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from tests.support.tflite_writer import pack
from tests.tflite.requantize.checks import (
    TYPES,
    Conversion,
    noise_for,
    operator_names,
    outputs_of,
    run_tensorflow,
    step_of,
)
from tests.tflite.requantize.graphs import Graph, spanning

IMAGE = (1, 4, 4, 4)
USUAL, POSITIVE = spanning(-3, 2), spanning(0, 3)
PADDINGS = [[0, 0], [1, 1], [2, 0], [0, 0]]
POOL = {"stride_w": 2, "stride_h": 2, "filter_width": 2, "filter_height": 2}
STRIDES = {"stride_w": 1, "stride_h": 1}
CHANNEL_SCALES = np.array([0.002, 0.004, 0.003, 0.001])


def given(shape=IMAGE, scaled=USUAL):
    return lambda graph: graph.input(shape, scaled)


def stored(shape=IMAGE, scaled=USUAL):
    return lambda graph: graph.noise(shape, scaled)


def above_one(graph):
    return graph.constant(graph.random.integers(-40, 127, IMAGE), POSITIVE, "int8")


def condition(graph):
    return graph.input(IMAGE, dtype="bool")


def product(shape, axis=0):
    """Weights and a bias for four channels."""
    return [
        stored(shape, (CHANNEL_SCALES, 0, axis)),
        lambda graph: graph.noise([4], (CHANNEL_SCALES * USUAL[0], 0), "int32", 9000),
    ]


X = given()


@dataclass
class Case:
    operator: str
    inputs: list
    scaled: tuple | str = USUAL  # or the type of outputs that are not quantized
    shape: tuple = IMAGE
    options: dict = field(default_factory=dict)
    output_count: int = 1
    steps: int = 0  # by which nnservd may differ

    def build(self):
        graph = Graph()
        inputs = [each(graph) if callable(each) else graph.constant(each) for each in self.inputs]
        kind = {"dtype" if isinstance(self.scaled, str) else "scaled": self.scaled}
        outputs = [graph.tensor(self.shape, **kind) for _ in range(self.output_count)]
        graph.operator(self.operator, inputs, outputs, **self.options)
        return graph.finish(*outputs)


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.operator)


WIDE, UNIT, PROBABILITY = spanning(-9, 10), (1 / 128, 0), (1 / 256, -128)
HALVED, PAIR = (1, 2, 2, 4), (1, 4, 2, 4)

# fmt: off
INT16_ARITHMETIC = [
    Case("CONV_2D", [X, *product((4, 3, 3, 4))], WIDE, IMAGE, STRIDES),
    Case("CONV_2D", [X, *product((4, 1, 1, 4))], WIDE, IMAGE,
         STRIDES | {"quantized_bias_type": 2}),
    Case("DEPTHWISE_CONV_2D", [X, *product((1, 3, 3, 4), 3)], WIDE, IMAGE,
         STRIDES | {"depth_multiplier": 1}),
    Case("TRANSPOSE_CONV", [[1, 8, 8, 4], product((4, 2, 2, 4))[0], X, product(())[1]], WIDE,
         (1, 8, 8, 4), {"stride_w": 2, "stride_h": 2}),
    Case("TRANSPOSE_CONV", [IMAGE, product((4, 2, 2, 4))[0], X], WIDE, IMAGE,
         STRIDES),
    Case("FULLY_CONNECTED", [given((3, 8)), *product((4, 8))], WIDE, (3, 4)),
    Case("FULLY_CONNECTED", [given((3, 8)), stored((4, 8), (0.004, 0))], WIDE, (3, 4)),
    Case("BATCH_MATMUL", [X, X], spanning(-25, 30), IMAGE, {"adj_y": True}),
    Case("BATCH_MATMUL", [X, stored((4, 4), (0.005, 0))], WIDE, IMAGE),
    Case("ADD", [X, stored((4,), POSITIVE)], WIDE, IMAGE),
    Case("SUB", [stored(), X], WIDE, IMAGE),
    Case("MUL", [X, X], WIDE, IMAGE),
    Case("MEAN", [X, [1, 2]], USUAL, (1, 4), steps=1),
    Case("AVERAGE_POOL_2D", [X], USUAL, HALVED, POOL),
    Case("SOFTMAX", [X], PROBABILITY, IMAGE, {"beta": 1.0}, steps=32),
    Case("LOGISTIC", [X], PROBABILITY, steps=1),
    Case("TANH", [X], UNIT, steps=1),
    Case("RELU", [X], POSITIVE),
    Case("RELU6", [given(IMAGE, WIDE)], spanning(0, 6)),
    Case("LEAKY_RELU", [X], spanning(-1, 2), IMAGE, {"alpha": 0.2}),
    Case("ABS", [X], spanning(0, 3.1)),
    Case("EXP", [X], spanning(0, 7.5), steps=1),
    Case("LOG", [lambda graph: graph.apply("EXP", [X(graph)], IMAGE, spanning(0, 7.5))], WIDE,
         steps=32),
    Case("RSQRT", [lambda graph: graph.apply("EXP", [given(IMAGE, UNIT)(graph)], IMAGE, POSITIVE)],
         POSITIVE, steps=1),
    Case("QUANTIZE", [X], WIDE),
    Case("EQUAL", [X, stored()], "bool"),
    Case("LESS", [X, stored()], "bool"),
    Case("GREATER_EQUAL", [X, X], "bool"),
    Case("SHAPE", [X], "int32", (4,), {"out_type": 2}),
]

INT16_MOVERS = [
    Case("MAX_POOL_2D", [X], USUAL, HALVED, POOL),
    Case("MAXIMUM", [X, stored()]),
    Case("MINIMUM", [X, X]),
    Case("REDUCE_MAX", [X, [1]], USUAL, (1, 4, 4)),
    Case("REDUCE_MIN", [X, [1]], USUAL, (1, 4, 4)),
    Case("RESHAPE", [X, [8, 8]], USUAL, (8, 8)),
    Case("SQUEEZE", [X], USUAL, (4, 4, 4)),
    Case("EXPAND_DIMS", [X, 0], USUAL, (1, *IMAGE)),
    Case("TRANSPOSE", [X, [0, 3, 1, 2]]),
    Case("CONCATENATION", [X, X, stored()], USUAL, (3, 4, 4, 4)),
    Case("PACK", [X, stored()], USUAL, (2, *IMAGE), {"values_count": 2}),
    Case("UNPACK", [X], USUAL, (1, 4, 4), {"num": 4, "axis": 1}, 4),
    Case("SPLIT", [2, X], USUAL, PAIR, {"num_splits": 2}, 2),
    Case("SPLIT_V", [X, [2, -1], 2], USUAL, PAIR, {"num_splits": 2}, 2),
    Case("SLICE", [X, [0, 1, 2, 0], HALVED], USUAL, HALVED),
    Case("STRIDED_SLICE", [X, [0, 0, 1, 0], IMAGE, [1, 2, 2, 1]], USUAL, HALVED),
    Case("PAD", [X, PADDINGS], USUAL, (1, 6, 6, 4)),
    Case("PADV2", [X, PADDINGS, stored((1,))], USUAL, (1, 6, 6, 4)),
    Case("MIRROR_PAD", [X, PADDINGS], USUAL, (1, 6, 6, 4)),
    Case("GATHER", [X, [3, 1]], USUAL, PAIR, {"axis": 2}),
    Case("GATHER_ND", [X, [[0, 2]]], USUAL, (1, 4, 4)),
    Case("SELECT", [condition, X, X]),
    Case("SELECT_V2", [condition, X, stored((4,))]),
    Case("REVERSE_V2", [X, [1]]),
    Case("BROADCAST_TO", [X, [2, 4, 4, 4]], USUAL, (2, 4, 4, 4), options={"version": 3}),
    Case("SPACE_TO_BATCH_ND", [X, [2, 2], [[1, 1], [0, 0]]], USUAL, (4, 3, 2, 4)),
    Case("BATCH_TO_SPACE_ND", [given((4, 2, 2, 4)), [2, 2], [[0, 0], [0, 0]]]),
    Case("RESIZE_NEAREST_NEIGHBOR", [X, [7, 6]], USUAL, (1, 7, 6, 4)),
]

WRAPPED = [
    Case("SIN", [X], UNIT, steps=1),
    Case("COS", [X], spanning(-1.1, 1.1), steps=1),
    Case("SQRT", [given(IMAGE, POSITIVE)], spanning(0, 2), steps=1),
    Case("NEG", [X], WIDE, steps=1),
    Case("HARD_SWISH", [X], USUAL, steps=1),
    Case("GELU", [X], USUAL, steps=1),
    Case("RELU_N1_TO_1", [X], USUAL, steps=1),
    Case("LOG_SOFTMAX", [X], (1 / 16, 127), steps=1),
    Case("L2_NORMALIZATION", [X], UNIT, steps=1),
    Case("PRELU", [X, stored((4,), UNIT)], spanning(-3, 3), steps=1),
    Case("DIV", [X, above_one], spanning(-3, 3), steps=1),
    Case("SQUARED_DIFFERENCE", [X, stored()], spanning(0, 26), steps=1),
    Case("SUM", [X, [1]], spanning(-13, 9), (1, 4, 4), steps=1),
    Case("GREATER", [X, stored()], "bool"),
    Case("LESS_EQUAL", [X, X], "bool"),
    Case("NOT_EQUAL", [X, stored()], "bool"),
    Case("ARG_MAX", [X, 3], "int32", (1, 4, 4), {"output_type": 2}),
    Case("TILE", [X, [1, 2, 1, 1]], USUAL, (1, 8, 4, 4)),
    Case("DEPTH_TO_SPACE", [X], USUAL, (1, 8, 8, 1), {"block_size": 2}),
    Case("SPACE_TO_DEPTH", [X], USUAL, (1, 2, 2, 16), {"block_size": 2}),
    # The int16 kernels take neither computed weights nor ones with a zero point, nor so long a sum.
    Case("FULLY_CONNECTED", [given((3, 8)), given((4, 8), UNIT)], spanning(-20, 20), (3, 4),
         steps=1),
    Case("FULLY_CONNECTED", [given((3, 8)), stored((4, 8), (0.004, 9))], WIDE, (3, 4), steps=1),
    Case("MEAN", [given((1, 400, 400), POSITIVE), [1, 2]], POSITIVE, (1,), steps=1),
]

ON_INTEGERS = [
    Case("FLOOR_DIV", [X, lambda graph: graph.constant([3, -7, 2, 9], USUAL, "int8")], WIDE),
    Case("CAST", [X], "float32"),
    Case("CAST", [condition], (0.5, -3)),
]
# fmt: on


def has_8_bit_results(model):
    subgraph = model.subgraphs[0]
    written = [index for operator in subgraph.operators for index in operator.outputs]
    return any("int8" in TYPES[subgraph.tensors[index].type] for index in written)


@each_of(INT16_ARITHMETIC)
def test_arithmetic_in_int16(case, tmp_path):
    conversion = Conversion(tmp_path, case.build())
    conversion.check(steps=case.steps)
    assert operator_names(conversion.model) == operator_names(conversion.original)
    assert not has_8_bit_results(conversion.model)


@each_of(INT16_MOVERS)
def test_movers_lose_nothing(case, tmp_path):
    conversion = Conversion(tmp_path, case.build())
    actual, expected = conversion.check()
    assert operator_names(conversion.model) == [case.operator]
    step = step_of(outputs_of(conversion.model)[0])
    np.testing.assert_allclose(actual, expected, rtol=0, atol=0.51 * step)


@each_of(WRAPPED)
def test_wrapped_in_float(case, tmp_path):
    conversion = Conversion(tmp_path, case.build())
    conversion.check(steps=case.steps)
    assert operator_names(conversion.model)[0] == "DEQUANTIZE"
    assert not has_8_bit_results(conversion.model)
    assert "wrapped in DEQUANTIZE and QUANTIZE" in conversion.report


@each_of(ON_INTEGERS)
def test_operators_that_ignore_scales_keep_their_answers(case, tmp_path):
    model = case.build()
    conversion = Conversion(tmp_path, model)
    calls = noise_for(model, 2)
    actual, expected = conversion.run_tensorflow(calls), run_tensorflow(pack(model), calls)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-3)
    conversion.assert_nnservd_matches(calls, actual)


def test_cast_and_floor_div_as_the_converter_leaves_them(tmp_path):
    graph = Graph()
    x = X(graph)
    real = graph.apply("DEQUANTIZE", [x], IMAGE, dtype="float32")
    divisor = graph.constant(0.377, dtype="float32")
    floored = graph.apply("FLOOR_DIV", [real, divisor], IMAGE, dtype="float32")
    above = graph.apply("GREATER", [x, stored()(graph)], IMAGE, dtype="bool")
    mask = graph.apply("CAST", [above], IMAGE, dtype="float32")
    factors = [graph.apply("QUANTIZE", [each], IMAGE, WIDE) for each in (floored, mask)]
    Conversion(tmp_path, graph.finish(graph.apply("MUL", factors, IMAGE, WIDE))).check()
