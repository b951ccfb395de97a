"""Quantized operators. Their integers span the whole of their types."""

from itertools import product

import numpy as np

from tests.onnx.sweeps.node import Node, combinations, f32, specification
from tests.onnx.sweeps.transformers import microsoft
from tests.support.onnx_oracle import OnnxOracle

RANDOM = np.random.default_rng(4)
BYTES = (np.uint8, np.int8)
U8, I8 = BYTES


def reals(*shape):
    return f32(RANDOM.standard_normal(shape))


def levels(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.asarray(RANDOM.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def scales(size, *shape):
    return f32(size * RANDOM.uniform(0.7, 1.3, shape))


def zeros(dtype, *shape):
    """Near the middle, so that few results saturate."""
    return np.asarray(
        np.iinfo(dtype).max // 2 * (dtype == U8) + RANDOM.integers(9, size=shape), dtype
    )


def triple(dtype, *shape, channels=()):
    return [levels(dtype, *shape), scales(0.02, *channels), zeros(dtype, *channels)]


def with_stored_weights(node):
    """ONNX Runtime can avoid its saturating kernels only for weights that it knows."""
    oracle = OnnxOracle(node.model(stored=True).SerializeToString(), integer_kernels=True)
    node.oracle = lambda _, feeds: oracle.run({"x0": feeds["x0"]}).values()
    return node


def conversions():
    granularities = [
        ((), {}),
        ((1,), {}),
        ((5,), {}),
        ((3,), {"axis": 0}),
        ((37,), {"axis": -1}),
        ((3, 3, 37), {"block_size": 2}),
        ((3, 5, 3), {"axis": 2, "block_size": 16}),
    ]
    for dtype, (shape, how) in product((*BYTES, np.uint16, np.int16), granularities):
        scale, zero = scales(4 / np.iinfo(dtype).max, *shape), levels(dtype, *shape)
        yield Node("QuantizeLinear", [reals(3, 5, 37), scale, zero], how)
        yield Node("DequantizeLinear", [levels(dtype, 3, 5, 37), scale, zero], how)
    halves = f32(np.arange(-300, 300) / 4)
    for opset in (10, 13, 19, 21, 23):
        yield Node("QuantizeLinear", [halves, f32(0.5)], opset=opset)
        yield Node("DequantizeLinear", [levels(I8, 40), f32(0.5)], opset=opset)
    yield Node("QuantizeLinear", [halves, f32(0.5)], {"output_dtype": 3}, oracle=specification)
    yield Node("QuantizeLinear", [halves.astype(np.float16), np.float16(0.5), I8(1)])
    yield Node("DequantizeLinear", [levels(U8, 40), np.float16(0.5), U8(9)])
    yield Node("DequantizeLinear", [levels(np.int32, 7), scales(1e-9, 7)], {"axis": 0})
    yield microsoft("QuantizeLinear", [reals(4, 9), scales(1e-4), np.int16(3)])
    yield microsoft("DequantizeLinear", triple(I8, 4, 9, channels=[9]), {"axis": 1})
    for x in (reals(3, 4100), abs(reals(9)), -abs(reals(9)), f32([0, 0]), f32(3)):
        yield Node("DynamicQuantizeLinear", [x], outputs=3)


def convolutions():
    windows = [
        ((2, 6, 9, 8), (20, 6, 3, 3), {"pads": [1, 0, 2, 1], "strides": [2, 1]}),
        ((1, 35, 7, 7), (17, 35, 1, 1), {}),
        ((1, 19, 8, 9), (19, 1, 3, 3), {"group": 19, "pads": [1] * 4}),
        ((1, 6, 9, 9), (4, 3, 2, 3), {"group": 2, "dilations": [2, 2]}),
        ((2, 5, 21), (7, 5, 4), {"auto_pad": "SAME_UPPER", "strides": [3]}),
        ((1, 2, 4, 5, 4), (3, 2, 2, 2, 2), {"pads": [1] * 6}),
    ]
    for (x, w, how), (x_type, w_type) in product(windows, [(U8, U8), (U8, I8), (I8, I8)]):
        how = {"kernel_shape": w[2:], **how}
        operands = [levels(x_type, *x), levels(w_type, *w), zeros(x_type), zeros(w_type)]
        yield Node("ConvInteger", operands, how, oracle=specification)
        weights = [levels(w_type, *w), scales(0.02, w[0]), np.full(w[0], zeros(w_type))]
        bias = levels(np.int16, w[0]).astype(np.int32)
        operands = [*triple(x_type, *x), *weights, scales(0.3), zeros(x_type), bias]
        node = Node("QLinearConv", operands, how)
        yield with_stored_weights(node) if w_type != x_type else node
    operands = [*triple(U8, 1, 6, 7, 4), *triple(U8, 5, 4, 3, 3), scales(0.3), zeros(U8)]
    yield microsoft("QLinearConv", operands, {"channels_last": 1, "kernel_shape": [3, 3]})


def products():
    shapes = [((7, 33), (33, 21)), ((2, 3, 5, 16), (16, 9)), ((2, 5, 8), (2, 8, 3)), ((8,), (8, 3))]
    for (a, b), a_type, b_type in product(shapes, BYTES, BYTES):
        operands = [levels(a_type, *a), levels(b_type, *b), zeros(a_type), zeros(b_type, b[-1])]
        yield Node("MatMulInteger", operands, oracle=specification)
        operands = [*triple(a_type, *a), *triple(b_type, *b), scales(0.2), zeros(a_type)]
        yield Node("QLinearMatMul", operands, oracle=specification)
    yield Node("MatMulInteger", [levels(U8, 3, 70), levels(I8, 70, 4)], oracle=specification)
    weights = triple(U8, 30, 11, channels=[11])
    yield Node("QLinearMatMul", [*triple(U8, 4, 30), *weights, scales(0.2), zeros(U8)])
    for c in combinations(transA=(0, 1), transB=(0, 1), bias=(None, (11,), (4, 1), (4, 11))):
        shape = c.pop("bias")
        a, b = triple(U8, *(4, 30)[:: 1 - 2 * c["transA"]]), list(weights)
        b[0] = b[0].T.copy() if c["transB"] else b[0]
        bias = shape and levels(np.int16, *shape).astype(np.int32)
        yield microsoft("QGemm", [*a, *b, bias, scales(0.2), zeros(U8)], c)
        yield microsoft("QGemm", [*a, *b, bias], {**c, "alpha": 0.5})
    for dtype, channels, bias in product(BYTES, ((), (11,)), (None, reals(11))):
        a, a_scale, a_zero = triple(U8, 2, 4, 30)
        b, b_scale, b_zero = triple(dtype, 30, 11, channels=channels)
        operands = [a, b, a_scale, b_scale, a_zero, b_zero, bias]
        yield with_stored_weights(microsoft("MatMulIntegerToFloat", operands))
        operands = [reals(2, 4, 30), b, b_scale, b_zero, bias]
        yield with_stored_weights(microsoft("DynamicQuantizeMatMul", operands))


def few_bits():
    for bits, depth, zero in product((2, 4, 8), (64, 80), (None, U8, np.float32)):
        blocks = -(-depth // 32)
        points = {
            None: None,
            U8: levels(U8, 6, -(-blocks * bits // 8)),
            np.float32: scales(2, 6, blocks),
        }
        if zero is np.float32 and bits != 4:
            continue
        operands = [levels(U8, 6, blocks, 4 * bits), reals(6, blocks), points[zero], None, reals(6)]
        how = {"K": depth, "N": 6, "bits": bits, "block_size": 32}
        yield microsoft("MatMulNBits", [reals(2, 3, depth), *operands], how)


def attentions():
    for channels, unidirectional in product(((), (48,)), (0, 1)):
        x, x_scale, x_zero = triple(U8, 2, 5, 16)
        w, w_scale, w_zero = triple(U8, 16, 48, channels=channels)
        operands = [x, w, reals(48), x_scale, w_scale / 8, np.int32([5, 3]), x_zero, w_zero]
        yield microsoft("QAttention", operands, {"num_heads": 2, "unidirectional": unidirectional})


def lstm(direction, each):
    """Its weights are dequantized, so the answer is that of an LSTM of floats."""
    count = 1 + (direction == "bidirectional")
    w, r = (triple(I8, count, size, 16, channels=[count, *each]) for size in (6, 4))
    x, bias, how = reals(5, 2, 6), reals(count, 32), {"hidden_size": 4, "direction": direction}

    def as_reals(integers, scale, zero):
        steps = f32(integers) - zero.reshape(count, 1, -1)
        return (steps * scale.reshape(count, 1, -1)).transpose(0, 2, 1).copy()

    floats = Node("LSTM", [x, as_reals(*w), as_reals(*r), bias], how, outputs=3)
    return microsoft(
        "DynamicQuantizeLSTM",
        [x, w[0], r[0], bias, *[None] * 4, *w[1:], *r[1:]],
        how,
        outputs=3,
        oracle=lambda *_: (
            OnnxOracle(floats.model().SerializeToString()).run(floats.feeds()).values()
        ),
    )


def elements():
    for dtype in BYTES:
        x, y = triple(dtype, 2, 19, 6, 7), [scales(0.03), zeros(dtype)]
        for type, shape in product(("QLinearAdd", "QLinearMul"), [(2, 19, 6, 7), (19, 1, 1), ()]):
            yield microsoft(type, [*x, *triple(dtype, *shape), *y])
        yield microsoft("QLinearLeakyRelu", [*x, *y], {"alpha": 0.2})
        probability = [f32(1 / 256), dtype(np.iinfo(dtype).min)]
        yield microsoft("QLinearSigmoid", [*x, *probability])
        for opset, axis in product((12, 13), ({}, {"axis": 2})):
            yield microsoft("QLinearSoftmax", [*x, *probability], {"opset": opset, **axis})
        condition = reals(6, 7) > 0
        yield microsoft("QLinearWhere", [condition, *x, *triple(dtype, 7), *y])
        parts = [*x, levels(dtype, 2, 3, 6, 7), *y]
        yield microsoft("QLinearConcat", [*y, *parts], {"axis": 1})
        window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 1, 1, 0]}
        for last in ({}, {"channels_last": 1}):
            yield microsoft("QLinearGlobalAveragePool", [*x, scales(0.004), y[1]], last)
            for counts in (0, 1):
                how = {**window, **last, "count_include_pad": counts}
                yield microsoft("QLinearAveragePool", [*x, *y], how)
        yield microsoft("NhwcMaxPool", x[:1], window)


NODES = [
    *conversions(),
    *convolutions(),
    *products(),
    *few_bits(),
    *attentions(),
    *(lstm(*c) for c in product(("forward", "bidirectional"), ((), (16,)))),
    *elements(),
]

_X, _W, _Y = triple(U8, 1, 2, 4, 4), triple(U8, 3, 2, 1, 1), [f32(1), U8(0)]
_WINDOW = {"kernel_shape": [1, 1]}

# By words of the message. These are found when the operands are fed.
BAD_NODES = {
    "expected scales of shape [2]": Node("DequantizeLinear", [_X[0], scales(1, 3)]),
    "do not fit zero points": Node("QuantizeLinear", [reals(1, 2), scales(1, 2), zeros(U8, 3)]),
    "expected 1 or 3 scales": Node("QLinearConv", [*_X, _W[0], scales(1, 2), _W[2], *_Y], _WINDOW),
    "expected 1 or 3 biases": Node("QLinearConv", [*_X, *_W, *_Y, np.int32([1, 2])], _WINDOW),
    "zero points of the weights": Node("MatMulInteger", [_X[0], _X[0], None, zeros(U8, 3)]),
    "expected FP32": Node("DynamicQuantizeLinear", [_X[0]], outputs=3),
}

# And these when they are stored.
BAD_WEIGHTS = {
    "'x0' has a scale of 0": Node("DequantizeLinear", [_X[0], f32(0)]),
    "'y0' has a scale of -1": Node("QuantizeLinear", [reals(1, 2), f32([1, -1])]),
    "'x3' has a scale of inf": Node("QLinearConv", [*_X, _W[0], f32(np.inf), _W[2], *_Y]),
    "'y0' has a scale of nan": microsoft("QLinearAdd", [*_X, *_X, f32(np.nan)]),
    "'x3' has 2 scales for 3 channels": Node("QLinearConv", [*_X, _W[0], scales(1, 2), _W[2], *_Y]),
    "'x0' is UINT8, but its zero point is INT8": Node("DequantizeLinear", [*_X[:2], I8(0)]),
    "must have a scale and a zero point": microsoft(
        "QLinearConcat", [*_Y, *_X, _X[0]], {"axis": 0}
    ),
    "it lacks its input 3": microsoft("QLinearAdd", [*_X, None, *_Y, *_Y]),
}
