"""Models of many independent quantized operators, each with seeded scales, options and inputs."""

import itertools
import zlib

import numpy as np

from tests.support.tflite_writer import Model

I8, U8, I16 = "int8", "uint8", "int16"
FUSED = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
BROADCASTS = [
    ([2, 5, 7, 19], [2, 5, 7, 19]),
    ([2, 5, 7, 19], [19]),
    ([1, 1, 1, 24], [1, 6, 5, 24]),
    ([3, 40, 1], [1, 33]),
    ([700], []),
]
SWEEPS = {}


class Sweep:
    def __init__(self, name, dtype, seed=0):
        self.random = np.random.default_rng([zlib.crc32(f"{name} {dtype}".encode()), seed])
        self.dtype = dtype
        self.model = Model()
        self.graph = self.model.main
        self.inputs = {}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def coding(self, reach=4.0, dtype=None, **fixed):
        """The type and quantization of numbers up to about `reach` in size."""
        dtype = dtype or self.dtype
        limits = np.iinfo(dtype)
        scale = 2 * reach * self.random.uniform(0.7, 1.4) / (limits.max - limits.min)
        zero = 0 if limits.bits > 8 else (limits.min + 128 + self.random.integers(-40, 40))
        return {"dtype": dtype, "scale": scale, "zero": zero, **fixed}

    def integers(self, shape, dtype=None, least=None):
        limits = np.iinfo(dtype or self.dtype)
        least = limits.min if least is None else least
        return np.asarray(self.random.integers(least, limits.max + 1, shape), limits.dtype)

    def every_value(self, least=None):
        """For 16 bits, a stride that meets every place between two knots."""
        limits = np.iinfo(self.dtype)
        values = np.arange(limits.min if least is None else least, limits.max + 1)
        return np.append(values[:: 1 if limits.bits == 8 else 29], limits.max).astype(self.dtype)

    def input(self, values, coding):
        """`values` may be a shape, to be filled at random."""
        if isinstance(values, list):
            values = self.integers(values, coding["dtype"])
        name = f"x{len(self.inputs)}"
        self.inputs[name] = values
        return self.graph.input(name, values.shape, **coding)

    def constant(self, values, coding):
        return self.graph.constant(values, scale=coding["scale"], zero=coding["zero"])

    def op(self, operator, inputs, coding, shape=(), **options):
        name = f"{operator} {len(self.graph.table.outputs)} {options}"
        output = self.graph.tensor(name, shape, **coding)
        self.graph.op(operator, inputs, [output], **options)
        self.graph.output(output)


def sweep(*dtypes):
    def register(build):
        for dtype in dtypes:
            SWEEPS[f"{build.__name__}-{dtype}"] = (build, dtype)
        return build

    return register


def build_sweep(name, seed=0):
    build, dtype = SWEEPS[name]
    built = Sweep(name, dtype, seed)
    build(built)
    return built


def product_operands(s, x_shape, shape, axis=0, biases=(np.int64, np.int32, None)):
    """x, weights and bias; the output's coding; and the option that names a 16-bit model's bias."""
    x, channels = s.coding(), shape[axis]
    if s.dtype == U8:
        w = s.coding(1.0)
    else:
        count = s.pick(1, channels)
        w = {"dtype": I8, "scale": s.random.uniform(0.005, 0.01, count), "zero": 0}
    values = s.integers(shape, w["dtype"], least=None if s.dtype == U8 else -127)
    weights = s.graph.constant(values, scale=w["scale"], zero=w["zero"], axis=axis)
    bias_type = s.pick(*biases) if s.dtype == I16 else np.int32
    bias, options = None, {}
    if bias_type:
        scale = np.float32(x["scale"]) * np.float32(w["scale"])
        values = (s.random.uniform(-2, 2, channels) / scale).astype(bias_type)
        bias = s.graph.constant(values, scale=scale)
    if s.dtype == I16 and bias_type is np.int32:
        options["quantized_bias_type"] = "INT32"
    reach = 3 * np.sqrt(np.prod(shape) / channels)
    return [s.input(x_shape, x), weights, bias], s.coding(reach), options


def window(s):
    return {
        "padding": s.pick("SAME", "VALID"),
        "stride_w": s.pick(1, 2, 3),
        "stride_h": s.pick(1, 2),
        "fused_activation_function": s.pick("NONE", *FUSED),
    }


def dilations(s):
    return {"dilation_w_factor": s.pick(1, 2), "dilation_h_factor": s.pick(1, 1, 3)}


@sweep(I8, U8, I16)
def convolutions(s):
    for _ in range(12):
        depth, groups = s.pick(1, 3, 16), s.pick(1, 1, 2)
        shape = [groups * s.pick(1, 8, 11), s.pick(1, 3), s.pick(1, 2, 3), depth]
        x_shape = [2, 9, 8, groups * depth]
        operands, out, options = product_operands(s, x_shape, shape, biases=(np.int64, np.int32))
        s.op("CONV_2D", operands, out, **window(s), **dilations(s), **options)
    for _ in range(8):
        depth, multiplier = s.pick(1, 5, 24), s.pick(1, 1, 3)
        shape = [1, s.pick(1, 3), s.pick(2, 3), depth * multiplier]
        operands, out, _ = product_operands(s, [2, 9, 8, depth], shape, 3, (np.int64,))
        options = {**window(s), **dilations(s), "depth_multiplier": multiplier}
        s.op("DEPTHWISE_CONV_2D", operands, out, **options)


@sweep(I8, U8, I16)
def transposed_convolutions(s):
    for _ in range(24):
        shape = [s.pick(1, 5, 8), s.pick(1, 2, 3, 4), s.pick(2, 3, 5), s.pick(1, 6)]
        (x, weights, bias), out, options = product_operands(s, [2, 4, 5, shape[3]], shape)
        options |= window(s)
        sizes = [
            (size - 1) * stride
            + (1 if options["padding"] == "SAME" else taps)
            + int(s.random.integers(stride))
            for size, taps, stride in zip(
                [4, 5], shape[1:3], [options["stride_h"], options["stride_w"]], strict=True
            )
        ]
        operands = [s.graph.constant([2, *sizes, shape[0]]), weights, x]
        s.op("TRANSPOSE_CONV", operands + ([] if bias is None else [bias]), out, **options)


@sweep(I8, U8, I16)
def dense(s):
    for _ in range(16):
        depth = s.pick(1, 7, 64, 300)
        operands, out, options = product_operands(s, [3, 9, depth], [s.pick(1, 10, 40), depth])
        options |= {"keep_num_dims": s.pick(False, True)}
        s.op("FULLY_CONNECTED", operands, out, fused_activation_function=s.pick(*FUSED), **options)


@sweep(I8, U8, I16)
def dense_after_a_large_image(s):
    for depth, units in [(2**17, 3), (140_001, 19)]:
        operands, out, options = product_operands(s, [2, depth], [units, depth], biases=[np.int64])
        s.op("FULLY_CONNECTED", operands, out, **options)


@sweep(I8, I16)
def batch_products(s):
    for adj_x, adj_y, batch in itertools.product(
        [False, True], [False, True], [[], [1, 3], [2, 1]]
    ):
        if adj_x and batch == [2, 1]:
            continue  # TFLite joins x's batches to its rows here, as if it were not transposed
        a = s.input([2, 3, *([21, 6] if adj_x else [6, 21])], s.coding())
        values = s.integers([*batch, *([10, 21] if adj_y else [21, 10])])
        b = s.pick(s.input, s.constant)(values, s.coding(1.0))
        s.op("BATCH_MATMUL", [a, b], s.coding(16), adj_x=adj_x, adj_y=adj_y)


@sweep(I8, U8, I16)
def pools(s):
    for operator, depth in itertools.product(
        ["AVERAGE_POOL_2D", "MAX_POOL_2D"], [1, 8, 13, 43] * 2
    ):
        coding = s.coding()
        sizes = {"filter_width": s.pick(1, 2, 3, 8), "filter_height": s.pick(2, 3, 9)}
        s.op(operator, [s.input([2, 9, 8, depth], coding)], coding, **window(s), **sizes)


@sweep(I8, U8, I16)
def arithmetic(s):
    for operator, shapes in itertools.product(["ADD", "SUB", "MUL"], BROADCASTS):
        operands = [s.input(shape, s.coding(s.pick(0.5, 4))) for shape in shapes]
        s.op(operator, operands, s.coding(6), fused_activation_function=s.pick(*FUSED))
    for operator, shapes in itertools.product(["MINIMUM", "MAXIMUM"], BROADCASTS):
        coding = s.coding()
        s.op(operator, [s.input(shape, coding) for shape in shapes], coding)


@sweep(I16)
def sums_at_powers_of_two(s):
    for operator, shifts, allowed in itertools.product(
        ["ADD", "SUB"], [(0, 0), (0, 1), (3, 0), (0, 6)], [False, True]
    ):
        operands = [s.input([900], s.coding(scale=2.0 ** (-12 - shift))) for shift in shifts]
        s.op(operator, operands, s.coding(scale=2.0**-12), pot_scale_int16=allowed)


@sweep(I8, I16)
def squared_differences(s):
    for shapes in BROADCASTS:
        operands = [s.input(shape, s.coding()) for shape in shapes]
        s.op("SQUARED_DIFFERENCE", operands, s.coding(40), np.broadcast_shapes(*shapes))


@sweep(U8)
def divisions(s):
    for fused in FUSED:
        a, b = s.coding(), s.coding()
        divisors = s.every_value()[s.every_value() != b["zero"]]
        # A small dividend makes TFLite shift by 32 bits or more, which is undefined.
        dividends = s.every_value()[abs(s.every_value().astype(int) - a["zero"]) > 32]
        operands = [s.input(dividends[:, None], a), s.input(divisors[::3].copy(), b)]
        s.op("DIV", operands, s.coding(s.pick(3, 30)), fused_activation_function=fused)


@sweep(I8, U8, I16)
def comparisons(s):
    only_for_bytes = [] if s.dtype == I16 else ["NOT_EQUAL", "LESS_EQUAL", "GREATER"]
    for operator in ["EQUAL", "LESS", "GREATER_EQUAL", *only_for_bytes]:
        values = s.every_value()[:: 9 if s.dtype == I16 else 1]
        operands = [s.input(values[:, None], s.coding()), s.input(values[::9].copy(), s.coding(1))]
        s.op(operator, operands, {"dtype": bool})


@sweep(I8, U8)
def prelu(s):
    for slopes in [[19], [1, 1, 19], [5, 7, 19], [5, 7, 1], [1]]:
        alpha = s.constant(s.integers(slopes), s.coding(1.0))
        s.op("PRELU", [s.input([2, 5, 7, 19], s.coding()), alpha], s.coding(3))


@sweep(I8, U8, I16)
def conversions(s):
    targets = [I8, I16, "int32"] if s.dtype == I16 else [I8, U8]
    for dtype, reach in itertools.product(targets, [1, 4, 9]):
        out = s.coding(reach * 2**12 if dtype == "int32" else reach, dtype)
        s.op("QUANTIZE", [s.input(s.every_value(), s.coding())], out)
    floats = {"dtype": np.float32}
    s.op("DEQUANTIZE", [s.input(s.every_value(), s.coding())], floats)
    halves = (np.arange(-600, 600, dtype=np.float32) / 128).reshape(-1, 4)
    for out in [s.coding(), s.coding(scale=1 / 64), s.coding(scale=[1, 0.1, 0.5, 0.02], axis=1)]:
        s.op("QUANTIZE", [s.input(halves, floats)], out, halves.shape)


def functions(s, operator, reaches, least=None, output=None, **options):
    """`reaches` are the input's and the output's, and `least` says that x is not below its zero."""
    for x_reach, out_reach in reaches:
        x = s.coding(x_reach)
        values = s.every_value(x["zero"] if least == 0 else None)
        s.op(operator, [s.input(values, x)], s.coding(out_reach, **(output or {})), **options)


REACHES = [(0.5, 1), (4, 3), (9, 9), (60, 50)]


@sweep(I8, U8, I16)
def rectifiers(s):
    for operator in ["RELU", "RELU6"] + ["RELU_N1_TO_1", "RELU_0_TO_1"] * (s.dtype != I16):
        functions(s, operator, REACHES)
    for alpha in [0.01, 0.3, 1.5, -0.2]:
        functions(s, "LEAKY_RELU", REACHES[1:3], alpha=alpha)
    if s.dtype != U8:
        functions(s, "ABS", REACHES)


@sweep(I8, U8, I16)
def sigmoids(s):
    least = np.iinfo(s.dtype).min
    fine = {"scale": 2**-15, "zero": 0}
    for operator, coarse in [("LOGISTIC", (2**-8, least)), ("TANH", (2**-7, least + 128))]:
        output = fine if s.dtype == I16 else {"scale": coarse[0], "zero": coarse[1]}
        functions(s, operator, REACHES, output=output)
        for exponent in range(-13, -9) if s.dtype == I16 else []:
            x = s.input(s.every_value(), s.coding(scale=2.0**exponent))
            s.op(operator, [x], s.coding(**output))


@sweep(I8, U8)
def hard_swish(s):
    functions(s, "HARD_SWISH", [*REACHES, (0.01, 0.01), (2, 1), (6, 3), (300, 200)])


@sweep(I8, U8)
def gelu(s):
    for approximate in [False, True]:
        functions(s, "GELU", REACHES, approximate=approximate)


@sweep(I8)
def elu(s):
    functions(s, "ELU", REACHES)


@sweep(I8, I16)
def powers(s):
    functions(s, "EXP", [(0.5, 2), (3, 20), (6, 100)])
    functions(s, "LOG", [(0.5, 8), (4, 3), (900, 9)])
    functions(s, "RSQRT", [(0.01, 100), (0.5, 20), (4, 3), (900, 0.5)], least=0)


ROWS = [[40, 1], [300, 2], [3, 20, 12], [30, 21], [4, 400], [2, 1001]]


@sweep(I8, U8, I16)
def softmax(s):
    for shape, dtype in itertools.product(ROWS, dict.fromkeys([s.dtype, I16])):
        limits = np.iinfo(dtype)
        least = 0 if s.dtype == I16 else limits.min
        out = s.coding(dtype=dtype, scale=1 / (limits.max + 1 - least), zero=least)
        for reach in [4, 12, 60]:
            s.op("SOFTMAX", [s.input(shape, s.coding(reach))], out, beta=s.pick(1.0, 1.0, 0.6))


@sweep(I8, U8)
def log_softmax(s):
    out = s.coding(scale=1 / 16, zero=np.iinfo(s.dtype).max)
    for shape, scale in itertools.product(ROWS, [0.011, 1 / 32, 0.0626, 0.3]):
        s.op("LOG_SOFTMAX", [s.input(shape, s.coding(scale=scale))], out)


@sweep(I8, U8)
def unit_rows(s):
    out = s.coding(scale=1 / 128, zero=np.iinfo(s.dtype).min + 128)
    for shape in ROWS:
        s.op("L2_NORMALIZATION", [s.input(shape, s.coding())], out)


AXES = [[1, 2], [-1], [1], [0, 2], [2, 1, 2], [0, 1, 2, 3], []]


def reduce(s, operators):
    for operator, axes in itertools.product(operators, AXES):
        for depth in [3, 43]:
            x = s.coding()
            out = x if "_" in operator else s.pick(x, s.coding(30 if operator == "SUM" else 2))
            values = s.integers([2, 7, 6, depth])
            if (operator, s.dtype) == ("SUM", I16):  # TFLite neither rescales nor saturates these
                values, out = values // 100, x
            operands = [s.input(values, x), s.graph.constant(axes)]
            s.op(operator, operands, out, keep_dims=s.pick(False, True))


@sweep(I8, U8, I16)
def reductions(s):
    reduce(s, ["MEAN", "REDUCE_MAX", "REDUCE_MIN"])


@sweep(I8, U8, I16)
def sums(s):
    reduce(s, ["SUM"])


@sweep(I8, I16)
def products_along_axes(s):
    for axes in [[0], [1], [0, 2]]:
        operands = [s.input([2, 3, 2, 50], s.coding(1.5)), s.graph.constant(axes)]
        s.op("REDUCE_PROD", operands, s.coding(3))


@sweep(I8, U8)
def places_of_extremes(s):
    for operator, axis in itertools.product(["ARG_MAX", "ARG_MIN"], [0, 1, -1]):
        dtype = s.pick("int32", "int64")
        operands = [s.input([3, 30, 200], s.coding()), s.graph.constant([axis])]
        s.op(operator, operands, {"dtype": dtype}, output_type=dtype.upper())


@sweep(I8, U8, I16)
def resizes(s):
    for operator, option, sizes in itertools.product(
        ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"],
        [{}, {"align_corners": True}, {"half_pixel_centers": True}],
        [[10, 12], [13, 7], [1, 4], [3, 17]],
    ):
        coding = s.coding()
        x = s.input([2, 5, 6, s.pick(3, 8, 13)], coding)
        s.op(operator, [x, s.graph.constant(sizes)], coding, **option)
