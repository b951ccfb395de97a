"""Models of one operator each, for every operator that moves data or computes without scales."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from tests.support.tflite_writer import Model

RANDOM = np.random.default_rng(0)
INT8 = {"scale": 0.05, "zero": -7}


@dataclass
class Operand:
    values: np.ndarray
    is_input: bool
    scaling: dict = field(default_factory=dict)


def given(values, dtype=None, **scaling):
    """An input of the model."""
    return Operand(
        np.asarray(values, dtype or (np.int32 if isinstance(values, list | int) else None)),
        True,
        scaling,
    )


def noise(shape, dtype="float32", low=-3, high=3):
    if dtype == "bool":
        return RANDOM.random(shape) < 0.5
    return (RANDOM.uniform(low, high, shape) * (1 if "float" in dtype else 40)).astype(dtype)


def x(*shape, dtype="float32", low=-3, **scaling):
    return given(np.asarray(noise(shape, dtype, low)), **scaling)


def w(*shape):
    return noise(shape, low=-1, high=1)


def q(*shape):
    return x(*shape, dtype="int8", **INT8)


@dataclass
class Case:
    operator: str
    operands: tuple
    outputs: tuple
    options: dict

    @property
    def inputs(self):
        return {
            f"x{place}": operand.values
            for place, operand in enumerate(self.operands)
            if isinstance(operand, Operand) and operand.is_input
        }

    def write(self):
        model = Model()
        graph = model.main

        def add(place, operand):
            if not isinstance(operand, Operand):
                return None if operand is None else graph.constant(operand)
            values = operand.values
            if operand.is_input:
                return graph.input(f"x{place}", values.shape, values.dtype, **operand.scaling)
            return graph.constant(values, **operand.scaling)

        inputs = [add(place, operand) for place, operand in enumerate(self.operands)]
        first = next(operand for operand in self.operands if isinstance(operand, Operand))
        for place, kind in enumerate(self.outputs):
            like_first = (first.values.dtype, first.scaling)
            dtype, scaling = (kind, {}) if isinstance(kind, str) else kind or like_first
            graph.output(graph.tensor(f"y{place}", [], dtype, **scaling))
        graph.op(self.operator, inputs, graph.table.outputs, **self.options)
        return model


def case(operator, *operands, gives=(None,), **options):
    """An output is a type, a type with a scaling, or None for that of the model's first input."""
    return Case(operator, operands, (gives,) if isinstance(gives, str) else gives, options)


def window(padding, stride_h, stride_w, activation="NONE"):
    names = ["padding", "stride_h", "stride_w", "fused_activation_function"]
    return dict(zip(names, [padding, stride_h, stride_w, activation], strict=True))


def products():
    dilated = {"dilation_h_factor": 2, "dilation_w_factor": 3}
    for options in (
        window("SAME", 1, 1, "RELU"),
        window("SAME", 2, 3),
        window("VALID", 3, 2, "RELU6"),
    ):
        yield case("CONV_2D", x(2, 8, 11, 3), w(5, 3, 2, 3), w(5), **options)
        yield case("CONV_2D", x(1, 8, 11, 6), w(4, 2, 3, 3), w(4), **options, **dilated)
        yield case("DEPTHWISE_CONV_2D", x(2, 8, 11, 9), w(1, 3, 2, 9), w(9), **options, **dilated)
        yield case("DEPTHWISE_CONV_2D", x(1, 8, 7, 3), w(1, 3, 3, 6), w(6), **options)
        yield case("CONV_3D", x(1, 4, 5, 6, 2), w(2, 3, 2, 2, 3), w(3), stride_d=2, **options)
        for pool in "AVERAGE", "MAX", "L2":
            yield case(f"{pool}_POOL_2D", x(2, 7, 8, 3), filter_height=3, filter_width=2, **options)
    yield case("DEPTHWISE_CONV_2D", x(1, 4, 4, 2), w(1, 2, 2, 18), w(18), **window("SAME", 1, 1))
    yield case("CONV_2D", x(1, 4, 4, 2), x(3, 2, 2, 2), x(3), **window("SAME", 1, 1))
    for padding, stride, taps, size in [
        ("SAME", 2, 3, 8),
        ("SAME", 2, 3, 7),
        ("SAME", 2, 4, 8),
        ("SAME", 3, 2, 12),
        ("SAME", 3, 5, 10),
        ("SAME", 1, 3, 4),
        ("VALID", 2, 3, 9),
        ("VALID", 2, 3, 10),
        ("VALID", 3, 2, 12),
    ]:
        operands = w(5, taps, taps, 3), x(2, 4, 4, 3), w(5)
        options = window(padding, stride, stride, "RELU")
        yield case("TRANSPOSE_CONV", [2, size, size, 5], *operands, **options)
    for padding, taps, size in ("SAME", 2, 9), ("SAME", 4, 9), ("VALID", 2, 9), ("VALID", 4, 10):
        operands = given([1, size, size, 2]), w(2, taps, taps, 3), x(1, 3, 3, 3)
        yield case("TRANSPOSE_CONV", *operands, gives="float32", **window(padding, 3, 3))
    operands = [1, 4, 6, 4, 3], w(2, 3, 3, 3, 2), x(1, 2, 3, 4, 2), w(3)
    yield case("CONV_3D_TRANSPOSE", *operands, stride_d=2, **window("SAME", 2, 1))
    yield case("FULLY_CONNECTED", x(2, 3, 4), w(5, 6), w(5), fused_activation_function="RELU")
    yield case("FULLY_CONNECTED", x(2, 3, 4), w(5, 4), None, keep_num_dims=True)
    yield case("FULLY_CONNECTED", x(4), x(5, 4), fused_activation_function="RELU_N1_TO_1")
    for adj_x, adj_y in product([False, True], repeat=2):
        yield case("BATCH_MATMUL", x(2, 1, 4, 4), x(3, 4, 4), adj_x=adj_x, adj_y=adj_y)


def functions():
    for name in "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "ELU", "LOGISTIC":
        yield case(name, x(3, 17, low=-8))
    for name in "TANH", "EXP", "SIN", "COS", "FLOOR", "CEIL", "GELU", "LOG_SOFTMAX":
        yield case(name, x(3, 17))
    for name in "LOG", "SQRT", "RSQRT":
        yield case(name, x(3, 17, low=0.1))
    for name, dtype in product(["NEG", "ABS", "SIGN", "ZEROS_LIKE"], ["float32", "int32"]):
        yield case(name, x(3, 5, dtype=dtype))
    yield case("SQUARE", x(3, 5))
    yield case("ROUND", given(np.float32([-2.5, -1.5, -0.4, 0.5, 1.5, 2.6])))
    yield case("GELU", x(3, 17), approximate=True)
    yield case("LEAKY_RELU", x(3, 17), alpha=0.3)
    yield case("SOFTMAX", x(2, 3, 17), beta=0.7)
    yield case("PRELU", x(1, 3, 4, 5), w(1, 1, 5))
    for name, dtype in product(
        ["ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "MINIMUM", "MAXIMUM"],
        ["float32", "int32"],
    ):
        yield case(name, x(2, 3, 4, dtype=dtype), np.array([[7], [-3], [2]], dtype))
    yield case("SQUARED_DIFFERENCE", x(2, 3, 4), x(4))
    yield case("ADD", x(5, dtype="int64"), np.int64(2**40))
    yield case("SUB", x(3, 4), x(3, 4), fused_activation_function="RELU_N1_TO_1")
    yield case("MUL", x(3, 4, dtype="int32"), 2, fused_activation_function="RELU6")
    yield case("POW", x(3, 4, low=0.1), x(4))
    yield case("POW", x(3, 4, dtype="int32"), 3)
    yield case("ADD_N", x(3, 4), x(3, 4), w(3, 4))
    yield case(
        "ATAN2",
        given(np.float32([0, 0, 0, 1, -1, 2, -2, 3])),
        np.float32([0, 1, -1, 0, 0, -1, -3, 2]),
    )
    yield case("BITWISE_XOR", x(3, 4, dtype="int32"), 21)
    yield case("RIGHT_SHIFT", x(3, 4, dtype="int32"), [0, 1, 2, 5])
    for name in "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL":
        yield case(name, given([[1], [2], [3]]), [3, 2, 0], gives="bool")
    yield case("LOGICAL_NOT", x(9, dtype="bool"))
    for name in "LOGICAL_AND", "LOGICAL_OR":
        yield case(name, x(3, 9, dtype="bool"), x(9, dtype="bool"))
    for source, target in (
        ("float32", "int32"),
        ("int64", "float32"),
        ("int32", "bool"),
        ("bool", "float32"),
    ):
        yield case("CAST", x(9, dtype=source), gives=target)
    yield case("BITCAST", x(9), gives="int32")
    yield case("DEQUANTIZE", x(9, dtype="float16"), gives="float32")
    yield case("DEQUANTIZE", q(9), gives="float32")
    yield case("DEQUANTIZE", x(9, dtype="uint8", low=0, scale=0.1, zero=0), gives="float32")


def reductions():
    for name in "MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN":
        yield case(name, x(2, 3, 4, 5), [1, 2], keep_dims=True)
        yield case(name, x(2, 3, 2, dtype="int32"), -1)
    for axes in [1, -2, 1], [], given([0, 2]):
        yield case("SUM", x(2, 3, 4), axes)
    yield case("MEAN", x(2, 3, 4, 5), [2, 1])
    yield case("REDUCE_MAX", q(2, 3, 4), [1])
    for name in "REDUCE_ANY", "REDUCE_ALL":
        yield case(name, x(9, 2, dtype="bool"), [1])
    for name in "ARG_MAX", "ARG_MIN":
        yield case(name, x(2, 5, 3), 1, gives="int64", output_type="INT64")
        yield case(name, q(4, 90), [-1], gives="int32", output_type="INT32")
    for exclusive, reverse in product([False, True], repeat=2):
        yield case("CUMSUM", x(2, 5, 3), 1, exclusive=exclusive, reverse=reverse)
    yield case("L2_NORMALIZATION", given(np.float32([[3, 4], [0, 0], [1e-8, 0]])))
    yield case(
        "LOCAL_RESPONSE_NORMALIZATION", x(1, 2, 3, 7), radius=2, bias=1.5, alpha=0.3, beta=0.7
    )
    yield case(
        "BUCKETIZE", given(np.float32([-2, 0, 0.5, 1, 7])), gives="int32", boundaries=[0, 1, 2]
    )
    yield case("TOPK_V2", x(2, 9), 3, gives=(None, "int32"))
    yield case("TOPK_V2", q(2, 90), given(20), gives=(None, "int32"))
    yield case("UNIQUE", given([4, 1, 4, 9, 1]), gives=(None, "int32"), idx_out_type="INT32")
    yield case("WHERE", x(3, 4, dtype="bool"), gives="int64")
    corners = noise([30, 2], low=0)
    boxes = given(np.hstack([corners, corners + 2])), x(30), 20, 0.3, -1.0
    yield case("NON_MAX_SUPPRESSION_V4", *boxes, gives=("int32", "int32"))
    yield case("NON_MAX_SUPPRESSION_V5", *boxes, 0.0, gives=("int32", None, "int32"))


def shapes():
    yield case("RESHAPE", q(2, 3, 4), [4, -1])
    yield case("RESHAPE", x(2, 3, 4), given([-1, 2]))
    yield case("RESHAPE", x(2, 3, 4), new_shape=[6, 4])
    yield case("RESHAPE", x(1, 1), [])
    yield case("RESHAPE", x(1), new_shape=[0])
    yield case("SQUEEZE", x(1, 3, 1))
    yield case("SQUEEZE", q(1, 3, 1), squeeze_dims=[-1])
    yield case("EXPAND_DIMS", q(2, 3), -1)
    yield case("TRANSPOSE", q(2, 3, 4), [2, 0, 1])
    yield case("TILE", x(2, 3), [2, 3])
    yield case("BROADCAST_TO", x(3, 1), [2, 3, 4], version=2)
    yield case("BROADCAST_ARGS", given([3, 1]), [2, 1, 4])
    yield case("SHAPE", q(2, 3), gives="int64", out_type="INT64")
    yield case("RANK", x(2, 3), gives="int32")
    yield case("FILL", given([2, 3]), 1.5, gives="float32")
    yield case("RANGE", given(9), 2, -3)
    yield case("RANGE", given(np.float32(0.5)), 2.0, 0.4)
    yield case("CONCATENATION", q(2, 3), q(2, 1), axis=-1)
    parts = [
        given(np.arange(256, dtype=np.uint8), scale=s, zero=z)
        for s, z in [(0.1, 9), (0.17, 130), (0.05, 0)]
    ]
    yield case("CONCATENATION", *parts)
    for axis in 0, -1:
        yield case("PACK", x(2, 3), x(2, 3), values_count=2, axis=axis)
        yield case("UNPACK", q(2, 3, 2), gives=(None, None), num=2, axis=axis)
    yield case("PACK", given(4), 5, values_count=2)


def slices():
    yield case("SLICE", q(4, 5, 6), [1, 0, 2], [2, -1, 3])
    yield case("SLICE", x(4, 5), given([1, 2]), given([-1, 2]))
    for bounds, masks in [
        (([1, -1, 0], [3, 0, 9], [1, -2, 2]), {}),
        (([1, 2, 3], [2, 3, 1], [1, -1, -1]), {"begin_mask": 3, "end_mask": 6}),
        (([-1, 2], [0, 3], [1, 1]), {"shrink_axis_mask": 3}),
        (([0, 2], [0, 3], [1, 1]), {"ellipsis_mask": 1, "shrink_axis_mask": 2}),
        (([1, 0, 0, 1], [3, 0, 0, 4], [1] * 4), {"ellipsis_mask": 2, "new_axis_mask": 4}),
        (([0, 1, 0], [0, 2, 0], [1] * 3), {"new_axis_mask": 5, "shrink_axis_mask": 2}),
        (([1, 1, 2], [2, 3, 1], [1] * 3), {"offset": True}),
        (([3, 0, 0], [1, 5, 6], [1] * 3), {}),
        ((given([2, 1]), given([3, -1]), [1, 2]), {"shrink_axis_mask": 1}),
    ]:
        yield case("STRIDED_SLICE", x(4, 5, 6), *bounds, **masks)
    yield case("REVERSE_V2", x(2, 3, 4), [1, 2])
    yield case("SPLIT", -1, q(2, 6), gives=(None,) * 3, num_splits=3)
    yield case("SPLIT_V", q(2, 6), [1, -1, 2], 1, gives=(None,) * 3, num_splits=3)
    edges = [[0, 0], [1, 2], [2, 0], [0, 1]]
    for operand in x(1, 3, 4, 2), q(1, 3, 4, 2):
        yield case("PAD", operand, edges)
        yield case("MIRROR_PAD", operand, edges, mode="REFLECT")
        yield case("MIRROR_PAD", operand, edges, mode="SYMMETRIC")
    yield case("PADV2", x(1, 3, 4, 2), given(edges), -2.5)
    yield case("PADV2", q(1, 3, 4, 2), edges, Operand(np.int8([9]), False, INT8))


def images():
    modes = {}, {"align_corners": True}, {"half_pixel_centers": True}
    for mode, size in product(modes, [[12, 14], [4, 3], [1, 23], [33, 49]]):
        yield case("RESIZE_BILINEAR", x(2, 6, 14, 3), size, **mode)
        yield case("RESIZE_NEAREST_NEIGHBOR", x(2, 6, 14, 3), size, **mode)
        yield case("RESIZE_NEAREST_NEIGHBOR", q(2, 6, 14, 3), size, **mode)
    yield case("SPACE_TO_DEPTH", q(2, 4, 6, 3), block_size=2)
    yield case("DEPTH_TO_SPACE", x(2, 2, 3, 18), block_size=3)
    yield case("SPACE_TO_BATCH_ND", q(2, 3, 4, 3), [2, 3], [[1, 0], [2, 3]])
    yield case("SPACE_TO_BATCH_ND", x(2, 5, 3), [2], given([[2, 1]]))
    yield case("BATCH_TO_SPACE_ND", q(12, 2, 3, 2), [2, 3], [[1, 0], [2, 3]])
    yield case("BATCH_TO_SPACE_ND", x(4, 3, 2), [2], [[0, 1]])


def gathers():
    yield case("GATHER", q(3, 4, 2), given([[3, 0], [1, 1]]), axis=1)
    yield case("GATHER", x(3, 4), 2, axis=-1)
    for axis, shared in (1, 1), (2, 1), (-1, -1):
        yield case("GATHER", x(2, 4, 5, 4), [[3, 0, 1], [1, 1, 2]], axis=axis, batch_dims=shared)
    yield case("GATHER_ND", x(3, 4, 2), given([[2, 3], [0, 1]]))
    rows = noise([5, 4], "int8")
    tables = w(5, 4), *(Operand(rows, False, {"scale": s}) for s in (0.1, [0.1, 0.2, 0.3, 0.4, 2]))
    for table in tables:
        yield case("EMBEDDING_LOOKUP", given([4, 0, 4]), table, gives="float32")
    yield case("SCATTER_ND", [[2], [0], [2]], x(3, 2), [4, 2])
    yield case("SPARSE_TO_DENSE", [[0, 1], [2, 2]], [3, 4], x(2), 7.0)
    yield case("SPARSE_TO_DENSE", given([1, 3]), [5], [2, 8], -1)
    yield case("SEGMENT_SUM", x(4, 2), given([0, 0, 1, 2]))
    for name, dtype in product(["SUM", "PROD", "MIN", "MAX"], ["float32", "int32"]):
        yield case(f"UNSORTED_SEGMENT_{name}", x(5, 2, dtype=dtype), [3, -1, 0, 3, 1], 4)
    for starts in [1, 2, 0], given([9, -1, 1]):
        yield case("DYNAMIC_UPDATE_SLICE", x(4, 5, 3), x(2, 3, 2), starts)
    for axis in 0, 1, -1:
        yield case("ONE_HOT", given([[0, 2], [-1, 5]]), 3, 2.0, -1.0, gives="float32", axis=axis)
    yield case("SELECT", x(3, dtype="bool"), x(3, 3), x(3, 3), gives="float32")
    yield case("SELECT_V2", x(3, dtype="bool"), q(4, 3), q(4, 1), gives=(("int8", INT8),))
    yield case("REVERSE_SEQUENCE", x(2, 3, 5), [4, 2], seq_dim=2, batch_dim=0)
    yield case("MATRIX_DIAG", x(2, 3))
    yield case("MATRIX_SET_DIAG", x(2, 4, 3), x(2, 3))


FAMILIES = products, functions, reductions, shapes, slices, images, gathers
CASES = {
    f"{case.operator}-{number}": case
    for number, case in enumerate(case for family in FAMILIES for case in family())
}
