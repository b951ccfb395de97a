"""Products, norms and reductions."""

import math

import numpy as np

from tests.random_graphs.graph import (
    FLOAT,
    INT64,
    SIZES,
    Steps,
    has_axes,
    is_float,
    is_float_rows,
    replaced,
)

steps = Steps()


def epsilon(g):
    """Large, since a norm magnifies the rounding of a flat row by its inverse root."""
    return g.uniform(0.1, 0.5)


def matrix(g, shape, fan_in, *, fed):
    """Weights, at times stored with their last two axes swapped."""
    if len(shape) < 2 or g.chance(0.7):
        return g.weights(shape, fan_in, fed=fed)
    order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
    return g.transpose(g.weights([shape[i] for i in order], fan_in, fed=fed), order)


@steps.add(lambda x: is_float(x) and x.rank > 0, 7)
def multiply(g, x):
    depth, width = x.shape[-1], g.choice(SIZES)
    if g.chance(0.1) and x.size:
        return g.node("MatMul", x, g.weights((depth,), depth, fed=0.4), shape=x.shape[:-1])
    batch = g.broadcast_shape(x.shape[:-2], may_grow=x.rank < 5) if x.size and g.chance(0.4) else ()
    leading = np.broadcast_shapes(x.shape[:-2], batch)
    if x.rank > 1 and g.chance(0.2):
        left = matrix(g, (*batch, width, x.shape[-2]), x.shape[-2], fed=0.4)
        return g.node("MatMul", left, x, shape=(*leading, width, depth), scale=x.scale + 1)
    right = matrix(g, (*batch, depth, width), depth, fed=0.3)
    return g.node("MatMul", x, right, shape=(*leading, *x.shape[-2:-1], width), scale=x.scale + 1)


@steps.add(lambda x: is_float_rows(x) and x.rank == 2, 10)
def gemm(g, x):
    flip_a, flip_b, width = g.randint(0, 1), g.randint(0, 1), g.choice(SIZES)
    height, depth = x.shape[::-1] if flip_a else x.shape
    weights = g.weights((width, depth) if flip_b else (depth, width), depth, fed=0.2)
    term = g.tensor(g.broadcast_shape((height, width))) if g.opset < 11 or g.chance(0.7) else None
    attributes = g.some(alpha=g.choice([1.0, -0.5]), beta=g.choice([1.0, 0.0, 0.6]))
    attributes |= {"transA": flip_a, "transB": flip_b}
    return g.node("Gemm", x, weights, term, shape=(height, width), scale=x.scale + 2, **attributes)


@steps.add(lambda x: is_float_rows(x) and x.rank < 6)
def einsum(g, x):
    if g.opset < 12:
        return None
    sizes = dict(zip("abcde", x.shape, strict=False))
    summed, *shared = g.sample(list(sizes), g.randint(1, min(x.rank, 2)))
    left, right = "".join(sizes), g.sample([summed, *shared, "z"], len(shared) + 2)
    sizes["z"] = g.choice(SIZES)
    result = g.sample([letter for letter in sizes if letter != summed], x.rank)
    weights = g.weights([sizes[letter] for letter in right], sizes[summed], fed=0.5)
    equation = f"{left},{''.join(right)}->{''.join(result)}"
    return g.node("Einsum", x, weights, shape=[sizes[i] for i in result], equation=equation)


@steps.add(lambda x: is_float_rows(x) and x.rank > 1, 4)
def normalize_channels(g, x):
    def channels(low, high):
        return g.tensor(x.shape[1:2], FLOAT, low, high, fed=0.05)

    operands, options = [channels(-1, 1), channels(-1, 1)], {"epsilon": epsilon(g)}
    if x.rank > 2 and g.chance(0.25):
        return g.node("InstanceNormalization", x, *operands, scale=4, **options)
    operands += [channels(-1, 1), channels(0.5, 2)]
    return g.node("BatchNormalization", x, *operands, scale=x.scale + 1, **options)


@steps.add(is_float_rows, 2)
def normalize_rows(g, x):
    if g.opset < 17:
        return None
    axis = g.choice([x.rank - 1, g.randrange(x.rank)])
    op = "RMSNormalization" if g.opset >= 23 and g.chance(0.5) else "LayerNormalization"
    count = 2 if op == "LayerNormalization" and g.chance(0.7) else 1
    operands = [g.tensor(x.shape[axis:], FLOAT, -1, 1, fed=0.1) for _ in range(count)]
    return g.node(op, x, *operands, scale=4, axis=g.spell(axis, x.rank), epsilon=epsilon(g))


@steps.add(is_float_rows, 3)
def softmax(g, x):
    axis = g.spell(g.choice([x.rank - 1, g.randrange(x.rank)]), x.rank)
    if g.chance(0.3):
        return g.node("LogSoftmax", x, scale=2 * x.scale + math.log(x.size), axis=axis)
    return g.node("Softmax", x, scale=1, axis=axis)


@steps.add(is_float_rows, 4)
def reduce(g, x):
    axes, keep = g.axes(x.rank), g.chance(0.6)
    terms = math.prod(x.shape[axis] for axis in axes)
    op = "Reduce" + g.choice(["Sum", "Mean", "Mean", "Max", "Min", "L1", "L2", "LogSumExp", "Prod"])
    if op in ("ReduceSum", "ReduceL1"):
        return g.shrink(g.reduce(op, x, axes, keep), terms)
    if op == "ReduceProd":
        return g.reduce(op, g.clip(x, -1, 1), axes, keep)
    scale = {"ReduceL2": x.scale * math.sqrt(terms), "ReduceLogSumExp": x.scale + math.log(terms)}
    exact = x.exact and op in ("ReduceMax", "ReduceMin")
    return g.reduce(op, x, axes, keep, scale=scale.get(op), exact=exact)


@steps.add(lambda x: x.dtype.kind == "i" and has_axes(x), 4)
def reduce_integers(g, x):
    op = g.choice(["ReduceSum", "ReduceMax", "ReduceMin"])
    return g.reduce(op, x, g.axes(x.rank), g.chance(0.5), scale=x.scale * x.size)


@steps.add(is_float_rows, 0.7)
def cumulate(g, x):
    if g.opset < 11:
        return None
    axis = g.randrange(x.rank)
    attributes = g.some(exclusive=g.randint(0, 1), reverse=g.randint(0, 1))
    sums = g.node("CumSum", x, g.integers(g.spell(axis, x.rank)), **attributes)
    return g.shrink(sums, x.shape[axis])


@steps.add(lambda x: is_float_rows(x) and x.exact, 1.5)
def rank_elements(g, x):
    axis = g.randrange(x.rank)
    size, spelled = x.shape[axis], g.spell(axis, x.rank)
    if g.opset >= 11 and g.chance(0.4):
        count = g.randint(1, size)
        shape = replaced(x.shape, axis, count)
        outputs = [g.value(FLOAT, shape, x.scale), g.value(INT64, shape, size)]
        return g.emit("TopK", [x, g.integers([count])], outputs, axis=spelled, **g.some(largest=0))
    keep = g.randint(0, 1)
    options = {"axis": spelled, "keepdims": keep} | g.some(**g.since(12, select_last_index=1))
    shape = replaced(x.shape, axis, *[1] * keep)
    return g.node(
        g.choice(["ArgMax", "ArgMin"]), x, dtype=INT64, shape=shape, scale=size, **options
    )
