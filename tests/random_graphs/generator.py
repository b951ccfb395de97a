"""Grows a random valid graph from a seed, a step at a time. Branches and loops hold more steps."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from tests.random_graphs import elementwise, images, layers, movement, spelled_out
from tests.random_graphs.graph import BOOL, FLOAT, INT32, INT64, Graph, Steps, is_float_rows
from tests.support.tensors import Tensors

MAX_ELEMENTS = 12_000  # a larger value is an output, and is not read again
MAX_RANK = 5
MAX_DEPTH = 2
MAX_FLOAT, MAX_INTEGER = 8, 1000

control = Steps()


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    requests: list[Tensors]  # the second runs on the plan and the memory that the first left


def tame(g, x):
    """Brings a value back to where rounding is small beside the next function's features."""
    if x.dtype == FLOAT and x.scale > MAX_FLOAT:
        return g.commute("Mul", x, g.constant(2 / x.scale))
    if x.dtype.kind == "i" and x.scale > MAX_INTEGER:
        return g.node("Div", x, g.constant(min(x.scale // 20, 2**30), x.dtype), scale=20)
    return x


def grow(g, x, count):
    """Takes `count` steps, mostly each from the last one's result. Returns that of the last."""
    while count:
        source = x if g.chance(0.8) else g.choice(g.scope.pool)
        steps = [step for step in STEPS if step.accepts(source)]
        [step] = g.choices(steps, [step.weight for step in steps])
        results = step.build(g, source)
        if results is None:
            continue
        count -= 1
        for y in results if isinstance(results, list) else [results]:
            if y.dtype != source.dtype or y.size <= 1:  # y tells little of what came before
                g.kept.add(source.name)
            if y.size <= MAX_ELEMENTS and y.rank <= MAX_RANK:
                x = tame(g, y)
                g.scope.pool.append(x)
    return x


def grow_like(g, x):
    """Steps from x that end in a new value of its type and shape."""
    y = grow(g, x, g.randint(0, 3))
    y = y if y.size else x
    if y.dtype != FLOAT:
        y = tame(g, g.cast(y, FLOAT))
    if y.shape != x.shape:
        places = g.constant(np.arange(x.size).reshape(x.shape) % y.size, INT64)
        y = g.move("Gather", g.reshape(y, [y.size]), places, shape=x.shape)
    return y if y in g.scope.computed else g.move("Identity", y, shape=y.shape)


@control.add(is_float_rows, 1.5)
def branch(g, x):
    if g.depth == MAX_DEPTH:
        return None
    bodies, scale = {}, 0
    for name in ("then_branch", "else_branch"):
        with g.nested():
            y = grow_like(g, x)
            bodies[name], scale = g.finish([], [y.info()]), max(scale, y.scale)
    return g.node(
        "If", g.tensor((), BOOL, fed=0.8), dtype=FLOAT, shape=x.shape, scale=scale, **bodies
    )


@control.add(is_float_rows, 1.5)
def loop(g, x):
    if g.depth == MAX_DEPTH or g.opset < 11:
        return None
    trips, stops_early = g.randint(0, 3), g.chance(0.3)
    stacks = trips > 0 and g.chance(0.5)
    with g.nested():
        index, going = g.value(INT64, (), trips), g.value(BOOL, ())
        carried = g.value(FLOAT, x.shape, max(x.scale, 1), exact=False)
        g.scope.pool += [index, carried]
        y = grow_like(g, carried)
        if stops_early:
            goes_on = g.combine("Less", index, g.constant(1, INT64), dtype=BOOL)
        else:
            goes_on = g.node("Identity", going)
        outputs = [goes_on, g.node("Tanh", y)] + [y] * stacks
        inputs = [index.info(()), going.info(()), carried.info()]
        body = g.finish(inputs, [output.info() for output in outputs])
    results = [g.value(FLOAT, x.shape, carried.scale, exact=False)]
    if stacks:
        length = min(trips, 2) if stops_early else trips
        results.append(g.value(FLOAT, (length, *x.shape), y.scale, exact=False))
    operands = [g.constant(trips, INT64, fed=0.5), g.constant(True, BOOL, fed=0.3), x]
    return g.emit("Loop", operands, results, body=body)


STEPS = [
    *elementwise.steps,
    *movement.steps,
    *images.steps,
    *layers.steps,
    *spelled_out.steps,
    *control,
]


def first_input(g):
    rank = g.choice([0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5])
    shape = g.shape(rank)
    if rank > 2 and g.chance(0.7):
        shape = (g.choice([1, 1, 2, 3]), g.choice(images.CHANNELS), *g.shape(rank - 2, 150))
    if rank and g.chance(0.03):
        shape = (0, *shape[1:])
    dtype = g.choice([FLOAT] * 17 + [INT32, INT64, BOOL])
    return g.tensor(shape, dtype, *(-2, 2) if dtype == FLOAT else (-9, 9), fed=1)


def declare(g, x, open_share):
    """Leaves few sizes open, since the daemon warms up with a large size for each."""
    # ONNX Runtime takes a list of sizes or scales of open length for an empty one.
    axes = () if x.rank == 1 else (0, x.rank - 1)
    is_open = [g.chance(open_share) and i in axes for i in range(x.rank)]
    return x.info([f"{x.name}_{i}" if is_open[i] else n for i, n in enumerate(x.shape)])


def generate(seed: int) -> Case:
    g = Graph(seed)
    x = first_input(g)
    g.scope.pool.append(x)
    grow(g, x, g.randint(1, 10))
    inner = g.read - g.kept
    outputs = [y for y in g.scope.computed if y.name not in inner or g.chance(0.05)]
    open_share = g.choice([0, 0, 0.3, 1])
    graph = g.finish([declare(g, x, open_share) for x in g.inputs], [y.info() for y in outputs])
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", g.opset)], ir_version=10
    )
    return Case(model, [{x.name: draw() for x, draw in g.inputs.items()} for _ in range(2)])
