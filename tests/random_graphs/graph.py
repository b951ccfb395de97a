"""A graph under construction, and what is known of each value without running it."""

import math
import random
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from onnx import helper, numpy_helper

FLOAT, INT32, INT64, BOOL = map(np.dtype, ("float32", "int32", "int64", "bool"))
SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17, 24, 33)


@dataclass(frozen=True)
class Value:
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]
    scale: float  # about its largest magnitude
    exact: bool  # every runtime has the same bits, so that it may be compared or rounded

    @property
    def rank(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)

    def info(self, shape=None):
        return helper.make_tensor_value_info(self.name, onnx_type(self.dtype), shape)


@dataclass(frozen=True)
class Step:
    """Adds a few nodes that read a value, and returns their result or a list of results."""

    build: Callable
    accepts: Callable[[Value], bool]
    weight: float


@dataclass
class Scope:
    nodes: list = field(default_factory=list)
    initializers: list = field(default_factory=list)
    computed: list[Value] = field(default_factory=list)
    pool: list[Value] = field(default_factory=list)  # what later steps may read


def onnx_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def replaced(shape, axis, *sizes):
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def is_any(_):
    return True


def is_filled(x):
    return x.size > 0


def has_axes(x):
    return x.size > 0 and x.rank > 0


def is_float(x):
    return x.dtype == FLOAT


def is_float_rows(x):
    return is_float(x) and has_axes(x)


class Graph(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.opset = self.choice((7, 9, 10, 11, 12, 13, 13, 14, 16, 17, 18, 18, 19, 20, 21, 22, 23))
        self.numbers = np.random.default_rng(seed)
        self.scope = Scope()
        self.depth = 0
        self.inputs = {}  # each with a function that draws its elements
        self.read = set()
        self.kept = set()  # outputs, although they are read
        self._names = 0

    def chance(self, probability):
        return self.random() < probability

    def some(self, **attributes):
        """Leaves out attributes at random, so that their defaults are tried."""
        return {name: value for name, value in attributes.items() if self.chance(0.7)}

    def since(self, opset, **attributes):
        return attributes if self.opset >= opset else {}

    def spell(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def axes(self, rank):
        return self.sample(range(rank), self.randint(1, rank))

    def shape(self, rank, limit=1500):
        while math.prod(shape := tuple(self.choices(SIZES, k=rank))) > limit:
            pass
        return shape

    def value(self, dtype, shape, scale=1.0, exact=True):
        self._names += 1
        exact = exact or np.dtype(dtype).kind != "f"
        return Value(f"v{self._names}", np.dtype(dtype), tuple(shape), scale, exact)

    def leaf(self, draw, scale, *, fed):
        """An input, an initializer or a Constant node."""
        array = draw()
        value = self.value(array.dtype, array.shape, scale)
        if fed:
            self.inputs[value] = draw
        elif self.opset >= 9 and self.chance(0.2):
            tensor = numpy_helper.from_array(array)
            self.scope.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        else:
            self.scope.initializers.append(numpy_helper.from_array(array, value.name))
        return value

    def constant(self, elements, dtype=FLOAT, *, fed=0.0):
        """With probability `fed`, the engine only learns the elements from the request."""
        array = np.array(elements, dtype)
        scale = float(np.abs(array.astype(float)).max(initial=0))
        return self.leaf(lambda: array, scale, fed=self.chance(fed))

    def integers(self, elements):
        return self.constant(elements, INT64, fed=0.08)

    def tensor(self, shape, dtype=FLOAT, low=-2, high=2, *, fed=0.3):
        ties = self.chance(0.15) and low <= -1

        def draw():
            if dtype == BOOL:
                return np.asarray(self.numbers.random(shape) < 0.5)
            if dtype.kind != "f":
                return np.asarray(self.numbers.integers(low, high + 1, shape), dtype)
            elements = self.numbers.uniform(low, high, shape)
            return np.asarray(np.round(2 * elements) / 2 if ties else elements, dtype)

        return self.leaf(draw, max(-low, high), fed=self.chance(fed))

    def weights(self, shape, fan_in, *, fed=0.1):
        bound = 1.5 / math.sqrt(max(fan_in, 1))
        return self.tensor(shape, FLOAT, -bound, bound, fed=fed)

    def broadcast_shape(self, shape, *, may_grow=False):
        """A shape that broadcasts to `shape`, or with `may_grow` against it."""
        if self.chance(0.3):
            return shape
        if len(shape) > 2 and self.chance(0.3):
            return (shape[1], *[1] * (len(shape) - 2))
        sizes = [self.choice((size, size, 1)) for size in shape[self.randint(0, len(shape)) :]]
        if may_grow and self.chance(0.2):
            sizes = [self.randint(1, 3) if size == 1 else size for size in shape]
            sizes = [self.randint(1, 2)] * (len(shape) < 5 and self.chance(0.5)) + sizes
        return tuple(sizes)

    def partner(self, x, dtype=None, *, exact=False):
        """A second operand for x: an earlier value if one fits, or a new one."""
        dtype = dtype or x.dtype
        fitting = [
            y
            for y in self.scope.pool
            if y.dtype == dtype
            and (y.exact or not exact)
            and y.rank <= x.rank
            and all(b in (1, a) for a, b in zip(x.shape[::-1], y.shape[::-1], strict=False))
        ]
        if fitting and self.chance(0.4):
            return self.choice(fitting)
        return self.tensor(self.broadcast_shape(x.shape, may_grow=True), dtype)

    def emit(self, op, inputs, outputs, **attributes):
        names = [x.name if x else "" for x in inputs]
        while names and not names[-1]:
            names.pop()
        self.read.update(names)
        self.scope.nodes.append(
            helper.make_node(op, names, [y.name for y in outputs], **attributes)
        )
        self.scope.computed += outputs
        return outputs

    def node(self, op, *inputs, shape=None, dtype=None, scale=None, exact=False, **attributes):
        """A node with one output, which is like the first input unless told otherwise."""
        x = inputs[0]
        shape = x.shape if shape is None else shape
        y = self.value(dtype or x.dtype, shape, scale or x.scale, exact)
        return self.emit(op, inputs, [y], **attributes)[0]

    def move(self, op, x, *operands, shape, **attributes):
        """A node that only rearranges x."""
        return self.node(op, x, *operands, shape=shape, exact=x.exact, **attributes)

    def combine(self, op, *inputs, **options):
        """An elementwise node whose inputs broadcast."""
        scales = [x.scale for x in inputs]
        options.setdefault("scale", math.prod(scales) if op == "Mul" else sum(scales))
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        return self.node(op, *inputs, shape=shape, **options)

    def commute(self, op, *inputs, **options):
        return self.combine(op, *self.sample(inputs, len(inputs)), **options)

    def operands(self, opset, **lists):
        """Integer lists that were attributes before `opset`, as inputs and attributes."""
        if self.opset < opset:
            return [], lists
        return [self.integers(elements) for elements in lists.values()], {}

    def cast(self, x, dtype):
        return self.node("Cast", x, dtype=np.dtype(dtype), exact=x.exact, to=onnx_type(dtype))

    def reshape(self, x, shape):
        return self.move("Reshape", x, self.integers(shape), shape=shape)

    def transpose(self, x, order):
        return self.move("Transpose", x, shape=[x.shape[i] for i in order], perm=order)

    def clip(self, x, low, high):
        if self.opset < 11:
            limits = {"min": low, "max": high}
            limits = {name: float(k) for name, k in limits.items() if k is not None}
            return self.move("Clip", x, shape=x.shape, **limits)
        limits = [None if k is None else self.constant(k, x.dtype, fed=0.1) for k in (low, high)]
        return self.move("Clip", x, *limits, shape=x.shape)

    def reduce(self, op, x, axes, keep=True, **options):
        spelled = [self.spell(axis, x.rank) for axis in axes]
        inputs, attributes = self.operands(13 if op == "ReduceSum" else 18, axes=spelled)
        if len(axes) == x.rank and self.chance(0.5):
            inputs, attributes = [], {}
        shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keep or i not in axes]
        return self.node(op, x, *inputs, shape=shape, keepdims=int(keep), **attributes, **options)

    def shrink(self, total, terms):
        """Divides a long sum by its length. It is no output itself: its terms may cancel."""
        self.scope.computed.remove(total)
        return self.commute("Mul", total, self.constant(1 / max(terms, 1)), scale=total.scale)

    @contextmanager
    def nested(self):
        outer = self.scope
        self.scope = Scope(pool=list(outer.pool))
        self.depth += 1
        yield
        self.depth -= 1
        self.scope = outer

    def finish(self, input_infos, output_infos):
        scope = self.scope
        return helper.make_graph(scope.nodes, "g", input_infos, output_infos, scope.initializers)


class Steps(list):
    """A family of steps. `@steps.add(...)` enters a function, which may decline with None."""

    def add(self, accepts, weight=1.0):
        def enter(build):
            self.append(Step(build, accepts, weight))
            return build

        return enter
