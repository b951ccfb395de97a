"""Functions of each element. One with a jump or a pole only gets operands that are safe for it."""

from tests.random_graphs.graph import BOOL, FLOAT, INT32, INT64, Steps, is_float

steps = Steps()

# Each with the opset that has it first, and attributes to try.
ACTIVATIONS = {
    "Sigmoid": (7, {}),
    "Tanh": (7, {}),
    "Softplus": (7, {}),
    "Softsign": (7, {}),
    "Sin": (7, {}),
    "Cos": (7, {}),
    "Atan": (7, {}),
    "LeakyRelu": (7, {"alpha": 0.3}),
    "Elu": (7, {"alpha": 0.7}),
    "Selu": (7, {"alpha": 1.2, "gamma": 0.8}),
    "HardSigmoid": (7, {"alpha": 0.4, "beta": 0.3}),
    "Erf": (9, {}),
    "Asinh": (9, {}),
    "Celu": (12, {"alpha": 1.5}),
    "HardSwish": (14, {}),
    "Mish": (18, {}),
    "Gelu": (20, {"approximate": "tanh"}),
}


def is_integer(x):
    return x.dtype in (INT32, INT64)


def is_exact_number(x):
    return x.exact and x.dtype != BOOL


def positive(g, x):
    magnitude = g.node("Abs", x)
    return g.commute("Add", magnitude, g.constant(g.uniform(0.5, 1)))


@steps.add(is_float, 5)
def activate(g, x):
    op = g.choice([op for op, (opset, _) in ACTIVATIONS.items() if opset <= g.opset])
    return g.node(op, x, scale=max(x.scale, 1), **g.some(**ACTIVATIONS[op][1]))


@steps.add(is_float, 4)
def bend(g, x):
    if g.chance(0.3):
        return g.clip(x, *g.choice([(0, 6), (-0.5, 1), (None, 0.7), (-1, None)]))
    return g.move(g.choice(["Relu", "Relu", "Neg", "Abs", "Identity"]), x, shape=x.shape)


@steps.add(is_float)
def within_domain(g, x):
    if g.chance(0.5):
        return g.node(g.choice(["Sqrt", "Log", "Reciprocal"]), positive(g, x))
    ops = ["Exp", "Tan", "Asin", "Acos"] + ["Sinh", "Cosh", "Atanh"] * (g.opset >= 9)
    return g.node(g.choice(ops), g.clip(x, -0.8, 0.8), scale=2)


@steps.add(is_float, 9)
def arithmetic(g, x):
    return g.commute(g.choice(["Add", "Add", "Sub", "Mul"]), x, g.partner(x))


@steps.add(is_float, 2)
def divide(g, x):
    if g.chance(0.5):
        return g.combine(
            "Div", x, g.tensor(g.broadcast_shape(x.shape), FLOAT, 0.7, 2), scale=x.scale
        )
    return g.combine("Div", g.partner(x), positive(g, x))


@steps.add(is_float)
def power(g, x):
    if g.chance(0.5):
        exponent = g.choice([1, 2, 3])
        return g.combine("Pow", x, g.constant(exponent), scale=x.scale**exponent)
    exponent = g.constant(g.choice([0.5, -0.5, -1, 0, 1.3])) if g.chance(0.6) else None
    return g.combine("Pow", positive(g, x), exponent or g.tensor(x.shape, FLOAT, -1, 1))


@steps.add(is_float, 2)
def variadic(g, x):
    if g.opset < 8:
        return None
    op = g.choice(["Min", "Max", "Sum", "Mean"])
    # ONNX Runtime's Mean cannot broadcast.
    others = [g.tensor(x.shape) if op == "Mean" else g.partner(x)]
    others += [g.tensor(x.shape)] * g.randint(0, 2)
    return g.commute(op, x, *others, exact=op[1] in "ia" and all(y.exact for y in [x, *others]))


@steps.add(is_float)
def leak(g, x):
    return g.node("PRelu", x, g.tensor(g.broadcast_shape(x.shape), FLOAT, -1, 1))


@steps.add(lambda x: is_float(x) and x.exact)
def jump(g, x):
    ops = {"Floor": 7, "Ceil": 7, "Sign": 9, "Shrink": 9, "ThresholdedRelu": 10, "Round": 11}
    return g.node(g.choice([op for op, opset in ops.items() if opset <= g.opset]), x, exact=True)


@steps.add(is_exact_number, 2)
def compare(g, x):
    if g.opset < 11 and not is_float(x):
        return None
    ops = {"Less": 7, "Greater": 7, "Equal": 11, "LessOrEqual": 12, "GreaterOrEqual": 12}
    op = g.choice([op for op, opset in ops.items() if opset <= g.opset])
    return g.commute(op, x, g.partner(x, exact=True), dtype=BOOL, scale=1)


@steps.add(lambda x: x.dtype != BOOL, 2)
def select(g, x):
    return choose(g, g.partner(x, BOOL), x, g.tensor(g.broadcast_shape(x.shape), x.dtype))


@steps.add(lambda x: x.dtype == BOOL, 8)
def mask(g, x):
    return choose(g, x, g.partner(x, FLOAT), g.tensor(g.broadcast_shape(x.shape)))


def choose(g, condition, a, b):
    if g.opset < 9:
        return None
    options = {"dtype": a.dtype, "scale": max(a.scale, b.scale), "exact": a.exact and b.exact}
    return g.combine("Where", condition, *g.sample([a, b], 2), **options)


@steps.add(lambda x: x.dtype == BOOL, 8)
def logic(g, x):
    if g.chance(0.25):
        return g.node("Not", x)
    return g.commute(g.choice(["And", "Or", "Xor"]), x, g.partner(x), scale=1)


@steps.add(is_integer, 12)
def integer_arithmetic(g, x):
    ops = {"Add": 7, "Sub": 7, "Mul": 7, "Min": 12, "Max": 12}
    ops |= dict.fromkeys(["BitwiseAnd", "BitwiseOr", "BitwiseXor"], 18)
    op = g.choice([op for op, opset in ops.items() if opset <= g.opset])
    return g.commute(op, x, g.partner(x))


@steps.add(is_integer, 5)
def integer_division(g, x):
    divisor = g.tensor(g.broadcast_shape(x.shape), x.dtype, *g.choice([(1, 4), (-4, -1)]))
    if g.opset >= 10 and g.chance(0.5):
        return g.node("Mod", x, divisor, **g.some(fmod=1))
    return g.node("Div", x, divisor)


@steps.add(is_integer, 3)
def integer_function(g, x):
    if g.opset >= 12 and g.chance(0.4):
        return g.clip(x, -1, 3)
    return g.node(g.choice(["Neg", "Abs"] + ["Sign"] * (g.opset >= 9)), x)


@steps.add(lambda x: x.exact, 1.5)
def cast(g, x):
    if g.chance(0.4):
        narrow = ["int8", "int16", "uint8", "uint16"] if is_integer(x) else ["float16", "float64"]
        wide = g.cast(g.cast(x, g.choice(narrow)), x.dtype)
        return g.node("Identity", wide, scale=2**16) if is_integer(x) else wide
    return g.cast(x, g.choice([FLOAT, INT32, INT64, BOOL]))


@steps.add(lambda x: not is_float(x), 5)
def to_float(g, x):
    return g.cast(x, FLOAT)
