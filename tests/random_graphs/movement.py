"""Steps that move elements. The engine makes views of most, so they try every kernel's strides."""

import math

import numpy as np

from tests.random_graphs.graph import (
    BOOL,
    INT32,
    INT64,
    Steps,
    has_axes,
    is_any,
    is_filled,
    is_float,
    is_float_rows,
    replaced,
)

steps = Steps()
FAR = 2**63 - 1


def factors(g, count, rank):
    shape = []
    for _ in range(rank - 1):
        shape.append(g.choice([d for d in range(1, min(count, 40) + 1) if count % d == 0]))
        count //= shape[-1]
    return g.sample([*shape, count], rank)


def shape_of(g, x):
    return g.node("Shape", x, dtype=INT64, shape=[x.rank], scale=max(x.shape, default=1))


@steps.add(lambda x: x.rank > 1, 5)
def transpose(g, x):
    if g.chance(0.1):
        return g.move("Transpose", x, shape=x.shape[::-1])
    return g.transpose(x, g.sample(range(x.rank), x.rank))


@steps.add(is_filled, 3)
def reshape(g, x):
    shape = factors(g, x.size, g.randint(1, 5))
    spelled = [
        0 if x.shape[i : i + 1] == (n,) and g.chance(0.5) else n for i, n in enumerate(shape)
    ]
    if g.chance(0.5):
        spelled[g.randrange(len(shape))] = -1
    return g.move("Reshape", x, g.integers(spelled), shape=shape)


@steps.add(has_axes, 2)
def reshape_by_computed_shape(g, x):
    kept = g.sample(range(x.rank), g.randint(1, min(x.rank, 4)))
    sizes = [x.shape[axis] for axis in kept]
    picked = g.node("Gather", shape_of(g, x), g.integers(kept), shape=[len(kept)])
    target = g.node("Concat", picked, g.integers([-1]), shape=[len(kept) + 1], axis=0)
    return g.move("Reshape", x, target, shape=[*sizes, x.size // math.prod(sizes)])


@steps.add(lambda x: x.rank > 0, 0.4)
def measure(g, x):
    if g.opset >= 9 and g.chance(0.5):
        return g.node("ConstantOfShape", shape_of(g, x), dtype=np.float32, shape=x.shape, scale=1)
    return shape_of(g, x)


@steps.add(has_axes)
def flatten(g, x):
    if g.opset < 9 and not is_float(x):
        return None
    axis = g.randint(0, x.rank)
    shape = [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])]
    return g.move("Flatten", x, shape=shape, axis=axis)


@steps.add(is_any, 2)
def change_rank(g, x):
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    if ones and g.chance(0.6):
        axes = g.sample(ones, g.randint(1, len(ones)))
        if g.opset < 11:  # ONNX Runtime infers a wrong rank there from axes that are out of order.
            axes.sort()
        inputs, attributes = g.operands(13, axes=[g.spell(axis, x.rank) for axis in axes])
        shape = [size for axis, size in enumerate(x.shape) if axis not in axes]
        return g.move("Squeeze", x, *inputs, shape=shape, **attributes)
    if x.rank > 4:
        return None
    axis = g.randint(0, x.rank)
    inputs, attributes = g.operands(13, axes=[g.spell(axis, x.rank + 1)])
    return g.move(
        "Unsqueeze",
        x,
        *inputs,
        shape=np.insert(x.shape, axis, 1).astype(int).tolist(),
        **attributes,
    )


@steps.add(lambda x: x.rank > 0, 4)
def cut(g, x):
    shape, axes, starts, ends, strides = list(x.shape), g.axes(x.rank)[:2], [], [], []
    for axis in axes:
        size = shape[axis]
        stride = g.choice([1, 1, 1, 2, 3, -1, -2]) if g.opset >= 10 and size else 1
        start = g.randrange(max(size, 1))
        end = (
            g.randint(start + 1, size + 2)
            if stride > 0
            else g.randint(-1, start - 1)
            if start
            else -1
        )
        if g.chance(0.03):
            end = start
        shape[axis] = len(range(start, min(end, size), stride))
        starts.append(start - size * g.chance(0.3))
        ends.append(-FAR if end < 0 else g.choice([end, FAR if end >= size else end - size]))
        strides.append(stride)
    spelled = [g.spell(axis, x.rank) for axis in axes]
    inputs, attributes = g.operands(10, starts=starts, ends=ends, axes=spelled)
    if set(strides) != {1}:
        inputs.append(g.integers(strides))
    return g.move("Slice", x, *inputs, shape=shape, **attributes)


@steps.add(lambda x: x.rank > 0, 4)
def concatenate(g, x):
    axis = g.choice([g.randrange(x.rank), min(1, x.rank - 1)])
    fitting = [
        y
        for y in g.scope.pool
        if (y.dtype, y.rank) == (x.dtype, x.rank)
        and replaced(y.shape, axis) == replaced(x.shape, axis)
    ]
    parts = [x]
    for _ in range(g.randint(0, 3)):
        shape = replaced(x.shape, axis, g.choice([0, 1, 2, 3, 8]))
        parts.append(g.choice(fitting) if fitting and g.chance(0.7) else g.tensor(shape, x.dtype))
    g.shuffle(parts)
    return g.node(
        "Concat",
        *parts,
        shape=replaced(x.shape, axis, sum(y.shape[axis] for y in parts)),
        scale=max(y.scale for y in parts),
        exact=all(y.exact for y in parts),
        axis=g.spell(axis, x.rank),
    )


@steps.add(has_axes, 2)
def split(g, x):
    axis, count = g.randrange(x.rank), g.randint(2, 3)
    size = x.shape[axis]
    if size % count == 0 and g.chance(0.6):
        sizes, inputs, attributes = [size // count] * count, [], g.since(18, num_outputs=count)
    elif size >= count:
        sizes = np.diff([0, *sorted(g.sample(range(1, size), count - 1)), size]).tolist()
        inputs, attributes = g.operands(13, split=sizes)
    else:
        return None
    parts = [g.value(x.dtype, replaced(x.shape, axis, n), x.scale, x.exact) for n in sizes]
    return g.emit("Split", [x, *inputs], parts, axis=g.spell(axis, x.rank), **attributes)


@steps.add(is_filled, 1.5)
def repeat(g, x):
    if g.opset >= 8 and g.chance(0.6):
        target = [g.randint(1, 5) if size == 1 else g.choice([1, size]) for size in x.shape]
        target = [g.randint(1, 3)] * (x.rank < 5 and g.chance(0.4)) + target
        return g.move("Expand", x, g.integers(target), shape=np.broadcast_shapes(x.shape, target))
    if not x.rank:
        return None
    times = [g.choice([1, 1, 2, 3]) for _ in x.shape]
    return g.move("Tile", x, g.integers(times), shape=np.multiply(x.shape, times).tolist())


@steps.add(is_float_rows, 3)
def pad(g, x):
    mode = g.choice(["constant", "constant", "edge", "reflect"] + ["wrap"] * (g.opset >= 19))
    axes = g.choice([g.axes(x.rank)[:3], range(x.rank)[-2:]])
    pads, shape = [0] * (2 * x.rank), list(x.shape)
    for axis in axes:
        least = -1 if mode == "constant" and shape[axis] > 2 else 0
        most = min(2, shape[axis] - 1) if mode in ("reflect", "wrap") else 2
        for place in (axis, x.rank + axis):
            pads[place] = g.randint(least, most)
            shape[axis] += pads[place]
    inputs, attributes = g.operands(11, pads=pads)
    if mode == "constant" and g.chance(0.4):
        if inputs:
            inputs.append(g.constant(0.75, fed=0.2))
        else:
            attributes["value"] = 0.75
    return g.move("Pad", x, *inputs, shape=shape, scale=max(x.scale, 1), mode=mode, **attributes)


def indices(g, shape, size):
    return g.tensor(shape, g.choice([INT32, INT64]), -size if g.opset >= 11 else 0, size - 1)


@steps.add(has_axes, 2)
def gather(g, x):
    axis = g.randrange(x.rank)
    if g.opset >= 11 and g.chance(0.3):
        op, shape = "GatherElements", replaced(x.shape, axis, g.randint(1, 4))
        places = indices(g, shape, x.shape[axis])
    else:
        op, places = "Gather", indices(g, g.shape(g.randint(0, 1 + (x.rank < 5)), 8), x.shape[axis])
        shape = replaced(x.shape, axis, *places.shape)
    return g.move(op, x, places, shape=shape, axis=g.spell(axis, x.rank))


@steps.add(is_float_rows, 0.7)
def scatter(g, x):
    if g.opset < 11:
        return None
    rows = g.sample(range(x.shape[0]), g.randint(1, min(x.shape[0], 3)))
    updates = g.tensor((len(rows), *x.shape[1:]))
    places = g.integers([[row] for row in rows])
    attributes = g.some(**g.since(16, reduction="add"))
    return g.node("ScatterND", x, places, updates, scale=x.scale + 2, **attributes)


@steps.add(lambda x: is_float_rows(x) and x.rank > 1, 0.5)
def triangle(g, x):
    if g.opset < 14:
        return None
    return g.move("Trilu", x, g.integers(g.randint(-2, 2)), shape=x.shape, **g.some(upper=0))


@steps.add(lambda x: is_float_rows(x) and x.rank == 4)
def shuffle_pixels(g, x):
    n, c, h, w = x.shape
    if c % 4 == 0:
        mode = g.some(**g.since(11, mode="CRD"))
        return g.move("DepthToSpace", x, shape=(n, c // 4, 2 * h, 2 * w), blocksize=2, **mode)
    if h % 2 == w % 2 == 0:
        return g.move("SpaceToDepth", x, shape=(n, 4 * c, h // 2, w // 2), blocksize=2)
    return None


@steps.add(is_float_rows, 0.7)
def through_unknown_size(g, x):
    """Keeps the rows that a request chooses, and sums them so that the shape is known again."""
    if g.opset < 11:
        return None
    axis = g.randrange(x.rank)
    wanted = g.tensor((x.shape[axis],), BOOL, fed=0.9)
    if g.chance(0.5):
        rows = g.move("Compress", x, wanted, shape=x.shape, axis=axis)
    else:
        found = g.node("NonZero", wanted, dtype=INT64)
        rows = g.move(
            "Gather", x, g.node("Gather", found, g.constant(0, INT64)), shape=x.shape, axis=axis
        )
    total = g.reduce("ReduceSum", g.node("Sigmoid", rows, scale=1), [axis])
    return g.shrink(total, x.shape[axis])
