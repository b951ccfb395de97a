"""Convolutions, pools and resizes in one to three dimensions."""

import math

import numpy as np

from tests.random_graphs.graph import INT64, Steps, is_float

steps = Steps()
CHANNELS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 32, 35)


def is_image(x):
    return is_float(x) and 3 <= x.rank <= 5 and all(x.shape[1:])


def is_filled_image(x):
    return is_image(x) and x.size > 0


def slide(g, sizes, *, dilates, pools=False, ceil=False):
    """The attributes of a window that fits `sizes`, and the sizes that it gives."""
    padding = g.choice(["NOTSET"] * 5 + ["VALID", "SAME_UPPER", "SAME_LOWER"])
    same = padding.startswith("SAME")
    usual = g.choice([None, None, (1, 1), (3, 1), (3, 1), (3, 2), (2, 2), (5, 1)])
    axes = []
    for size in sizes:
        kernel, stride = usual or (g.randint(1, 4), g.choice([1, 1, 2, 3]))
        # ONNX Runtime leaves dilation out of SAME's padding, and lets that padding be negative.
        dilation = g.choice([1, 1, 1, 2, 3]) if dilates and not same and not usual else 1
        stride = min(stride, kernel) if same else stride
        before = after = 0
        if padding == "NOTSET":
            most = kernel - 1 if pools else kernel
            before, after = [kernel // 2] * 2 if usual else [g.randint(0, most) for _ in range(2)]
        # A pool's window must hold a cell of the image.
        if pools and dilation > size:
            dilation = 1
        room = size + before + after - dilation * (kernel - 1) - 1
        if room < 0 and not same:
            kernel, before, after, room = 1, 0, 0, size - 1
        count = -(-size // stride) if same else room // stride + 1
        if ceil and padding == "NOTSET" and room % stride:
            if count * stride < size + before and dilation == 1:
                count += 1
            else:  # Before opset 22 the formula keeps a window that starts in the padding.
                stride, count = 1, room + 1
        axes.append((kernel, stride, dilation, before, after, count))
    kernels, strides, dilations, befores, afters, counts = map(list, zip(*axes, strict=True))
    attributes = {"kernel_shape": kernels, "strides": strides}
    attributes |= {"dilations": dilations} if dilates else {}
    if padding != "NOTSET":
        return attributes | {"auto_pad": padding}, counts
    return attributes | {"pads": befores + afters} | ({"ceil_mode": 1} if ceil else {}), counts


def grouping(g, channels):
    """A number of groups, and of output channels in each."""
    divisors = [d for d in range(1, channels + 1) if channels % d == 0]
    groups = g.choice([1, 1, 1, channels, channels, g.choice(divisors)])
    return groups, g.choice(
        CHANNELS if groups == 1 else (1, 1, 1, 2, 3, 8) if groups < 9 else (1, 1, 2)
    )


def bias(g, channels):
    return g.tensor((channels,), low=-1, high=1, fed=0.1) if g.chance(0.6) else None


@steps.add(is_image, 14)
def convolve(g, x):
    batch, channels, *sizes = x.shape
    groups, width = grouping(g, channels)
    window, counts = slide(g, sizes, dilates=True)
    shape = (groups * width, channels // groups, *window["kernel_shape"])
    if g.chance(0.3):
        del window["kernel_shape"]
    operands = g.weights(shape, math.prod(shape[1:])), bias(g, shape[0])
    result = (batch, shape[0], *counts)
    return g.node("Conv", x, *operands, shape=result, scale=x.scale + 1, group=groups, **window)


@steps.add(is_filled_image, 3)
def convolve_transposed(g, x):
    batch, channels, *sizes = x.shape
    groups, width = grouping(g, channels)
    same = g.opset >= 11 and g.chance(0.2)
    axes = []
    for size in sizes:
        kernel, stride = g.choice([(2, 2), (g.randint(1, 4), g.randint(1, 3))])
        stride = min(stride, kernel) if same else stride
        dilation, extra = g.choice([1, 1, 2]), 0 if same else g.randrange(stride)
        count = stride * (size - 1) + dilation * (kernel - 1) + 1 + extra
        before, after = [g.choice([0, 0, 1, 2]) if count > 4 else 0 for _ in range(2)]
        count = size * stride if same else count - before - after
        axes.append((kernel, stride, dilation, extra, before, after, count))
    kernels, strides, dilations, extras, befores, afters, counts = zip(*axes, strict=True)
    window = {"strides": strides, "dilations": dilations, "group": groups}
    if same:
        window["auto_pad"] = g.choice(["SAME_UPPER", "SAME_LOWER"])
    else:
        window |= {"pads": befores + afters, "output_padding": extras}
    weights = g.weights((channels, width, *kernels), channels // groups * math.prod(kernels))
    result = (batch, groups * width, *counts)
    operands = weights, bias(g, groups * width)
    return g.node("ConvTranspose", x, *operands, shape=result, scale=x.scale + 1, **window)


@steps.add(is_filled_image, 3)
def pool_maximum(g, x):
    recent = g.opset >= 10
    window, counts = slide(
        g, x.shape[2:], dilates=recent, pools=True, ceil=recent and g.chance(0.4)
    )
    shape = (*x.shape[:2], *counts)
    outputs = [g.value(x.dtype, shape, x.scale, x.exact)]
    if x.exact and g.opset >= 8 and g.chance(0.3):
        outputs.append(g.value(INT64, shape, x.size))
    return g.emit("MaxPool", [x], outputs, **window)


@steps.add(is_filled_image, 3)
def pool_average(g, x):
    ceil = g.opset >= 10 and g.chance(0.4)
    window, counts = slide(g, x.shape[2:], dilates=g.opset >= 19, pools=True, ceil=ceil)
    window |= g.some(count_include_pad=g.randint(0, 1))
    return g.node("AveragePool", x, shape=(*x.shape[:2], *counts), **window)


@steps.add(is_filled_image, 1.5)
def pool_globally(g, x):
    shape = (*x.shape[:2], *[1] * (x.rank - 2))
    pooled = g.node(g.choice(["GlobalAveragePool", "GlobalMaxPool"]), x, shape=shape)
    return g.commute("Mul", x, g.node("Sigmoid", pooled, scale=1)) if g.chance(0.5) else pooled


@steps.add(is_filled_image, 4)
def resize(g, x):
    mode = g.choice(["nearest", "linear"] + ["cubic"] * (g.opset >= 11 and x.rank == 4))
    # Powers of two place a cell exactly, as the nearest neighbour needs.
    factors = [1, 2, 2, 4] + [1.5, 3] * (mode != "nearest")
    factors += [0.5] * (g.opset >= 10 and min(x.shape[2:]) > 3)
    scales = [1, 1, *(g.choice(factors) for _ in x.shape[2:])]
    shape = np.multiply(x.shape, scales).astype(int).tolist()
    options = {"shape": shape, "mode": mode, "exact": x.exact and mode == "nearest"}
    if g.opset < 9:
        return g.node("Upsample", x, scales=list(map(float, scales)), **options)
    if g.opset < 11:
        return g.node("Upsample" if g.opset == 9 else "Resize", x, g.constant(scales), **options)
    whole = shape == np.multiply(x.shape, scales).tolist()
    mappings = ["half_pixel", "pytorch_half_pixel", "asymmetric"]
    # With a fractional length, the specification's text and its examples align different corners.
    mappings += ["align_corners"] * (mode != "nearest" and whole)
    options |= g.some(coordinate_transformation_mode=g.choice(mappings))
    if mode == "nearest":
        options |= g.some(nearest_mode=g.choice(["round_prefer_ceil", "floor", "ceil"]))
    if mode == "cubic":
        options |= g.some(cubic_coeff_a=-0.5, exclude_outside=1)
    nothing = g.constant([]) if g.opset < 13 else None
    if (whole or mode != "nearest") and g.chance(0.5):
        return g.node("Resize", x, nothing, nothing, g.integers(shape), **options)
    return g.node("Resize", x, nothing, g.constant(scales, fed=0.1), **options)
