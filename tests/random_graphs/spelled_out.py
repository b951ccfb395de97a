"""Layers as exporters spell them in primitives, and near misses that must not be taken for them."""

import math

from tests.random_graphs.graph import BOOL, SIZES, Steps, is_float, is_float_rows
from tests.random_graphs.layers import epsilon, matrix

steps = Steps()
MISS = 0.08  # the chance that any one detail is off


def number(g, k):
    """The scalar k; or else another number, or one with an axis."""
    k *= g.choice([0.9, 1.2]) if g.chance(MISS) else 1
    return g.constant([k] if g.chance(MISS) else k, fed=MISS / 2)


def same(g, x):
    """x; or else a value that only looks like it."""
    return g.node("Softsign", x) if g.chance(MISS) else x


def along(g, axis, rank):
    return [g.randrange(rank) if g.chance(MISS) else axis]


def times(g, x, k):
    if g.chance(0.3):
        return g.combine("Div", x, number(g, 1 / k), scale=x.scale * k)
    return g.commute("Mul", x, number(g, k))


def plus(g, x, k):
    return g.commute("Add", x, number(g, k))


def gated(g, x, gate, k):
    """k x gate, multiplied in any order."""
    x = same(g, x)
    return g.choice(
        [
            lambda: times(g, g.commute("Mul", x, gate), k),
            lambda: g.commute("Mul", times(g, x, k), gate),
            lambda: g.commute("Mul", x, times(g, gate, k)),
        ]
    )()


@steps.add(is_float, 2)
def gelu(g, x):
    if g.opset >= 9 and g.chance(0.5):
        curve = g.node("Erf", times(g, x, math.sqrt(0.5)), scale=1)
    else:
        if g.chance(0.5):
            cube = g.combine("Pow", x, g.constant(2 if g.chance(MISS) else 3))
        else:
            cube = g.commute("Mul", g.commute("Mul", x, x), same(g, x))
        inner = g.commute("Add", x, times(g, cube, 0.044715))
        curve = g.node("Tanh", times(g, inner, math.sqrt(2 / math.pi)), scale=1)
    return gated(g, x, plus(g, curve, 1), 0.5)


@steps.add(is_float, 2)
def swish(g, x):
    if g.chance(0.4):
        return gated(g, x, g.clip(plus(g, x, 3), -1 if g.chance(MISS) else 0, 6), 1 / 6)
    inner = times(g, x, 1.702) if g.chance(0.3) else x
    return g.commute(
        "Mul", same(g, x), g.node(g.choice(["Sigmoid", "HardSigmoid"]), inner, scale=1)
    )


@steps.add(is_float_rows, 2)
def layer_norm(g, x):
    axis = g.randrange(x.rank) if g.chance(MISS) else x.rank - 1
    centred = g.combine("Sub", x, g.reduce("ReduceMean", same(g, x), along(g, axis, x.rank)))
    if g.chance(0.5):
        squares = g.combine("Pow", centred, g.constant(2))
    else:
        squares = g.combine("Mul", centred, centred)
    variance = g.reduce("ReduceMean", squares, along(g, axis, x.rank))
    deviation = g.node("Sqrt", plus(g, variance, epsilon(g)))
    if g.chance(0.7):
        y = g.combine("Div", same(g, centred), deviation, scale=3)
    else:
        y = g.commute("Mul", centred, g.node("Reciprocal", deviation), scale=3)
    for op in ["Mul", "Add"][: g.randint(0, 2)]:
        y = g.commute(op, y, g.tensor(x.shape[-1:], low=-1, high=1, fed=0.1))
    return y


@steps.add(is_float_rows, 1.5)
def softmax(g, x):
    axis = g.randrange(x.rank)
    peak = g.reduce("ReduceMax", x, along(g, axis, x.rank))
    powers = g.node("Exp", g.combine("Sub", x, peak), scale=1)
    total = g.reduce("ReduceSum", same(g, powers), along(g, axis, x.rank))
    return g.combine("Div", powers, total, scale=2)


@steps.add(lambda x: is_float_rows(x) and x.rank > 1, 3)
def attention(g, x):
    *batch, length, depth = x.shape
    count, width = g.choice(SIZES), g.choice(SIZES)

    def leading():
        return g.broadcast_shape(tuple(batch)) if g.chance(0.3) else batch

    keys = matrix(g, (*leading(), depth, count), depth, fed=0.9)
    queries = times(g, x, 0.7) if g.chance(0.3) else x
    scores = g.node("MatMul", queries, keys, shape=(*batch, length, count))
    if g.chance(0.6):
        scores = times(g, scores, 0.6)
    for _ in range(g.choice([0, 1, 1, 2])):
        shape = g.broadcast_shape(scores.shape)
        if g.opset >= 9 and g.chance(0.4):
            filler = g.constant(g.choice([-3.4e38, -1e4, -1]))
            sides = g.sample([scores, filler], 2)
            scores = g.combine("Where", g.tensor(shape, BOOL, fed=0.7), *sides, dtype=x.dtype)
            g.scope.computed.remove(scores)  # beside the filler, any score would agree
            break
        scores = g.commute("Add", scores, g.tensor(shape, fed=0.7))
    weights = g.node(
        "Softmax", scores, scale=1, axis=g.spell(*along(g, x.rank - 1, x.rank), x.rank)
    )
    values = g.tensor((*leading(), count, width), fed=0.9)
    return g.node("MatMul", weights, values, shape=(*batch, length, width), scale=2)
