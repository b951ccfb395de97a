"""Single ONNX nodes: some of each type in the sweeps, and one for each type that they lack."""

from collections import defaultdict

import numpy as np
from onnx import TensorProto, helper

from tests.onnx import test_sweeps
from tests.onnx.sweeps import quantized
from tests.onnx.sweeps.node import Node, f32, i64, integers, reals

NODES_OF_A_TYPE = 8

OF_ONE_REAL = """Acosh Asin Atanh Cosh Dropout Expm1 Floor HardSwish IsInf IsNaN Log1p
    MeanVarianceNormalization Mish ReduceLogSum ReduceSumSquare Size Swish"""
X, BYTES = reals(2, 3, 2, 2), integers(0, 9, 2, 3, dtype=np.uint8)
TOKENS = reals(1, 3, 4)
PACKED = helper.make_tensor("x0", TensorProto.INT4, [5], [1, -2, 3, 7, -8])

STANDARD = [
    *((name, [X]) for name in OF_ONE_REAL.split()),
    *((name, [X, X]) for name in ("GreaterOrEqual", "SwiGLU", "GeGLU")),
    *((f"Bitwise{name}", [BYTES, BYTES]) for name in ("And", "Or", "Xor")),
    ("BitwiseNot", [BYTES]),
    ("Xor", [X > 0, X < 1]),
    ("BitShift", [BYTES, BYTES], {"direction": "LEFT"}),
    ("BitCast", [X], {"to": TensorProto.INT32}),
    ("CausalConvWithState", [TOKENS, reals(3, 1, 3), reals(3), reals(1, 3, 2)]),
    (
        "LinearAttention",
        [TOKENS, TOKENS, TOKENS, reals(1, 2, 2, 2), TOKENS, reals(1, 3, 2)],
        {"q_num_heads": 2, "kv_num_heads": 2},
    ),
    ("MatMul", [X.astype(np.float64), X.astype(np.float64)]),
]
MICROSOFT = [
    ("DequantizeLinear", [BYTES, f32(0.5), np.uint8(3)]),
    ("GridSample", [X, reals(2, 2, 2, 2)]),
    ("Trilu", [X, i64(1)]),
]


def swept():
    by_type = defaultdict(list)
    for family in (*test_sweeps.FAMILIES, quantized):
        for node in family.NODES:
            by_type[node.type].append(node)
    for nodes in by_type.values():
        nodes.sort(key=lambda node: sum(x.nbytes for x in node.feeds().values()))
        yield from nodes[:: -(-len(nodes) // NODES_OF_A_TYPE)]


def nodes():
    yield from swept()
    for row in STANDARD:
        has_state = row[0] in ("CausalConvWithState", "LinearAttention")
        yield Node(*row, opset=29, outputs=1 + has_state)
    for row in MICROSOFT:
        yield Node(*row, domain="com.microsoft")


def models():
    for place, node in enumerate(nodes()):
        yield node.model(stored=True)
        if place % 4 == 0:
            yield node.model()
    unpacking = Node("DequantizeLinear", [BYTES, f32(0.5)]).model(stored=True)
    del unpacking.graph.input[0]
    unpacking.graph.initializer.append(PACKED)
    yield unpacking
