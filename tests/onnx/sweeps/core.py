"""What the node cases leave out of the simpler operators: other opsets, forms and types."""

import numpy as np
from onnx import TensorProto, numpy_helper

from tests.onnx.sweeps.node import Node, combinations, f32, i64, integers, reals, specification

LARGEST, LEAST = 2**63 - 1, -(2**63)
NO_AXES = i64([])


def convolutions():
    for rank in (1, 2, 3):
        x, sizes = reals(2, 4, *(7, 6, 5)[:rank]), (3, 2, 2)[:rank]
        strides = [2, 3, 1][:rank]
        forms = [
            {},
            {"pads": [1, 0, 2, 0, 1, 1][: 2 * rank], "dilations": [2, 1, 2][:rank]},
            *combinations(auto_pad=["VALID", "SAME_UPPER", "SAME_LOWER"], strides=[strides]),
        ]
        for form in forms:
            yield Node("Conv", [x, reals(6, 2, *sizes), reals(6)], form | {"group": 2}, 11)
            yield Node("ConvTranspose", [x, reals(4, 3, *sizes), reals(6)], form | {"group": 2}, 11)
    x, weights = reals(1, 2, 4, 5), reals(2, 3, 3, 4)
    for form in combinations(
        auto_pad=["NOTSET", "SAME_UPPER", "SAME_LOWER"],
        output_shape=[[8, 9], [9, 12], [10, 11]],
        output_padding=[[0, 0], [1, 0]],
    ):
        yield Node("ConvTranspose", [x, weights], form | {"strides": [2, 2]})


def products():
    for form in combinations(transA=[0, 1], transB=[0, 1], alpha=[1.0, 0.5], beta=[1.0, -2.0]):
        for bias in (reals(4), reals(4, 1), reals(1)):
            yield Node("Gemm", [reals(4, 4), reals(4, 4), bias], form, 7)


def normalizations():
    x = reals(2, 4, 3, 5)
    for type in ("Softmax", "LogSoftmax"):
        for opset in (7, 11, 13):
            yield Node(type, [x], {}, opset)
            yield Node(type, [x], {"axis": 2}, opset)
        yield Node(type, [x], {"axis": -3}, 11)
    by_cell = [reals(4, 3, 5), reals(4, 3, 5), reals(4, 3, 5), np.abs(reals(4, 3, 5))]
    yield Node("BatchNormalization", [x, *by_cell], {"spatial": 0}, 7)
    for shape in ((3, 5), (5,), (1, 5), (2, 1, 3, 1)):
        scaling = [reals(*shape), reals(*shape)]
        yield Node("LayerNormalization", [x, *scaling], {"axis": 2}, outputs=3)
        yield Node("RMSNormalization", [x, scaling[0]], {"axis": -2}, 23)
    yield Node("GroupNormalization", [x, reals(4), reals(4)], {"num_groups": 2})
    yield Node("InstanceNormalization", [x[..., 0], reals(4), reals(4)])
    for p in (1, 2):
        yield Node("LpNormalization", [x * f32([1, 0, 1, 1, 0])], {"p": p, "axis": 1})


def reductions():
    x = reals(3, 1, 4)
    for type in ("ReduceSum", "ReduceMax", "ReduceL1", "ReduceL2", "ReduceLogSumExp"):
        for form in combinations(keepdims=[0, 1], noop_with_empty_axes=[0, 1]):
            for axes in (NO_AXES, i64([-1, 0])):
                yield Node(type, [x, axes], form)
        yield Node(type, [x], {"axes": [0, 2]}, 11)
    yield Node("ReduceLogSumExp", [1000 * x, i64([2])])
    for type in ("ReduceMin", "ReduceMax"):
        yield Node(type, [integers(0, 9, 2, 0, dtype=np.int32), i64([1])])
    ties = integers(0, 2, 4, 5, dtype=np.int32)
    for form in combinations(axis=[0, -1], select_last_index=[0, 1]):
        yield Node("ArgMin", [ties], form)


def elementwise():
    x, whole = reals(3, 4), integers(-9, 9, 3, 4, dtype=np.int32)
    yield Node("Clip", [x], {"min": -0.5}, 7)
    yield Node("Clip", [x, None, f32(0.25)])
    yield Node("Clip", [x, f32(1), f32(-1)])
    yield Node("Clip", [i64([2**62, 2**62 + 2]), i64(2**62 + 1)])
    for exponent in (f32(2), f32([3]), f32([[[2]]]), f32(0.5), i64(2), i64([-1])):
        yield Node("Pow", [np.abs(x), exponent])
    yield Node("Pow", [np.abs(whole), f32(1.5)])
    for fmod in (0, 1):
        yield Node("Mod", [whole, np.array([2, -3, 4, -1], np.int32)], {"fmod": fmod})
    yield Node("Shrink", [np.arange(9, dtype=np.uint8)], {"lambd": 1.5, "bias": 1.0})
    yield Node("Selu", [x], {"alpha": 2.0, "gamma": 3.0})
    yield Node("Mean", [x, reals(4), reals(2, 1, 1)])
    for to in (TensorProto.BOOL, TensorProto.INT8, TensorProto.FLOAT16, TensorProto.DOUBLE):
        yield Node("Cast", [20 * x], {"to": to})


def shapes():
    x = reals(2, 3, 4)
    yield Node("Reshape", [x[:0], i64([0, -1])], oracle=lambda *_: [x.reshape(2, 12)[:0]])
    yield Node("Reshape", [x[:0], i64([3, 0])], {"allowzero": 1})
    for axis in range(-3, 4):
        yield Node("Flatten", [x], {"axis": axis})
    yield Node("Squeeze", [x[:1, :, :1]], {"axes": [-1]}, 11)
    yield Node("Unsqueeze", [x], {"axes": [4, 0]}, 11)
    yield Node("Split", [x], {"axis": -1, "split": [1, 3]}, 11, outputs=2)
    yield Node("Split", [x], {"axis": 1, "num_outputs": 2}, outputs=2)
    yield Node("Slice", [x], {"starts": [1, -3], "ends": [9, -1], "axes": [0, 2]}, 9)
    for start, end in ((-1, LEAST), (-9, -9), (9, 0), (2, LARGEST)):
        yield Node("Slice", [x, i64([start]), i64([end]), i64([2]), i64([-2])])
    yield Node("Pad", [x], {"pads": [0, 1, 2, 1, 0, -1], "value": 1.5}, 7)
    for mode in ("constant", "edge", "reflect", "wrap"):
        yield Node("Pad", [x, i64([-1, 1, 2, 2]), f32(7), i64([-1, 1])], {"mode": mode})
    yield Node("Pad", [i64([1]), i64([1, 0]), i64(2**62 + 1)])
    for bounds in ((2**62, 2**62 + 5, 2), (5, -4, -3), (3, 3, 1), (3, 9, -1)):
        yield Node("Range", list(map(i64, bounds)))
    wide = list(map(i64, (LEAST, LARGEST, 2**62)))
    yield Node("Range", wide, oracle=lambda *_: [i64([LEAST, -(2**62), 0, 2**62])])
    half = numpy_helper.from_array(np.float16([1.5]))
    yield Node("ConstantOfShape", [i64([2, 3])], {"value": half})
    for mode in ("DCR", "CRD"):
        blocks = {"blocksize": 3, "mode": mode}
        yield Node("DepthToSpace", [reals(2, 18, 2, 4)], blocks)
        yield Node("SpaceToDepth", [reals(2, 2, 6, 9)], blocks, 28, oracle=specification)


FAMILIES = (convolutions, products, normalizations, reductions, elementwise, shapes)
NODES = [node for family in FAMILIES for node in family()]

IMAGE, WEIGHTS = reals(1, 2, 4, 4), reals(2, 2, 3, 3)
BAD_NODES = {
    "expected a stride between 1": Node("Conv", [IMAGE, WEIGHTS], {"strides": [1, 0]}),
    "the attribute group is 0": Node("Conv", [IMAGE, WEIGHTS], {"group": 0}),
    "pads has 2 values, not 4": Node("Conv", [IMAGE, WEIGHTS], {"strides": [1, 1], "pads": [1, 1]}),
    "output size 99": Node("ConvTranspose", [IMAGE, WEIGHTS], {"output_shape": [99, 6]}),
    "divided by zero": Node("Div", [i64([1]), i64([0])]),
    "an integer is divided by zero": Node("Mod", [i64([1]), i64([0])], {"fmod": 1}),
    "expected integers for the operands": Node("BitwiseAnd", [IMAGE, IMAGE]),
    "FP32 and INT64 differ in width": Node("BitCast", [IMAGE], {"to": TensorProto.INT64}, 26),
    "the step is 0": Node("Range", [i64(0), i64(1), i64(0)]),
    "the step on axis 0 is 0": Node("Slice", [IMAGE, i64([0]), i64([1]), None, i64([0])]),
    "index 2 is outside axis 1": Node("Gather", [IMAGE, i64([2])], {"axis": 1}),
    "the negative size -1": Node("Expand", [IMAGE, i64([-1, 1, 1, 1])]),
    "the shape has the negative size": Node("ConstantOfShape", [i64([2, -1])]),
    "cannot squeeze axis 1": Node("Squeeze", [IMAGE, i64([1])]),
    "cannot be reshaped": Node("DepthToSpace", [IMAGE], {"blocksize": 2}),
    "expected 4 pads": Node("Pad", [IMAGE, i64([1, 1]), None, i64([0, 1])]),
    "num_outputs is 3": Node("Split", [IMAGE], {"num_outputs": 3}, outputs=2),
    "it lacks the attribute axis": Node("Concat", [IMAGE, IMAGE]),
    "it lacks its input 1": Node("Sum", [IMAGE, None, IMAGE]),
    "it takes at most 1 inputs": Node("Relu", [IMAGE, IMAGE]),
    "it gives at most 1 outputs": Node("Relu", [IMAGE], outputs=2),
    "alpha must be a float": Node("LeakyRelu", [IMAGE], {"alpha": "steep"}),
}

REFUSED_NODES = {
    "auto_pad 'MIDDLE'": Node("Conv", [IMAGE, WEIGHTS], {"auto_pad": "MIDDLE"}),
    "a window of 4 axes": Node("Conv", [reals(*[1] * 6), reals(*[1] * 6)]),
    "the attribute broadcast": Node("Add", [IMAGE, IMAGE], {"broadcast": 1}, 6),
    "an opset before 6": Node("Selu", [IMAGE], opset=5),
    "an opset after 29": Node("Relu", [IMAGE], opset=1000),
    "more than 64 attributes": Node("Relu", [IMAGE], {f"a{i}": i for i in range(65)}),
    "a partial result of more than 8 axes": Node(
        "Einsum",
        [reals(*[1] * 8)] * 6,
        {"equation": "abcdefgz,hijklmnz,opqrstuv,abcdefgh,ijklmnop,qrstuvAB->"},
    ),
    "training": Node("BatchNormalization", [IMAGE, *[reals(2)] * 4], {"training_mode": 1}),
}
