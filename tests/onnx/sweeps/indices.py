import numpy as np

from tests.onnx.sweeps.node import Node, combinations, f32, i64, integers, reals, specification

HUGE = i64([2**62 + 1, -(2**63), 2**62, 2**62 + 2, 2**62 + 1])


def scatters():
    for x in (reals(3, 4, 5), integers(-9, 9, 3, 4, 5, dtype=np.int32)):
        places, tuples = integers(-3, 3, 2, 3, 4), integers(-3, 3, 3, 6, 2)
        for axis in (0, 1, -1):
            yield Node("GatherElements", [x, places.astype(np.int32)], {"axis": axis})
        for shared in (0, 1):
            yield Node("GatherND", [x, tuples], {"batch_dims": shared})
        yield Node("GatherND", [x, tuples[:0]])
        yield Node("ScatterND", [x, tuples[0, :0], x[0, :0]])
        yield Node("Scatter", [x, i64([[[1], [-1]]]), x[:1, 2:, :1]], {"axis": 1}, opset=9)
        for reduction in ("add", "mul", "min", "max", "mean"):
            rule = {"opset": 29, "oracle": specification} if reduction == "mean" else {}
            reduces = {"reduction": reduction}
            yield Node(
                "ScatterElements", [x, places, x[1:, 1:, 1:]], reduces | {"axis": -1}, **rule
            )
            yield Node("ScatterND", [x, tuples[:, :4], x[::-1]], reduces, **rule)
    yield Node("GatherElements", [reals(3, 600), integers(-3, 3, 2, 590)])
    means = {"reduction": "mean"}
    yield Node(
        "ScatterElements", [HUGE, i64([0, 0, 1, 1, 0]), HUGE], means, 29, oracle=specification
    )
    for mode, starts in (("linear", [0, 3]), ("circular", [4, 11])):
        inputs = [reals(2, 3, 5, 4), reals(2, 3, 2, 4), i64(starts)]
        yield Node("TensorScatter", inputs, {"mode": mode}, opset=24)


def masks():
    for axis in (0, 1, -1, -3):
        yield Node("OneHot", [integers(-7, 7, 3, 4), i64(5), f32([-1, 3])], {"axis": axis})
        for opset in (11, 13):
            yield Node("Hardmax", [f32(integers(0, 4, 3, 4, 5))], {"axis": axis}, opset)
    yield Node("OneHot", [i64([2]), i64([4]), i64([0, 1])])
    for chosen in combinations(upper=[0, 1], k=[-9, -1, 2, 2**62]):
        yield Node("Trilu", [reals(2, 4, 5), i64(chosen.pop("k"))], chosen)
    yield Node("Trilu", [integers(0, 2, 3, 3, dtype=bool)])
    yield Node("Trilu", [reals(2, 0, 5)])
    yield Node("EyeLike", [reals(3, 5)], {"k": -1, "dtype": 7})
    for time in (0, 1):
        axes = {"time_axis": time, "batch_axis": 1 - time}
        yield Node("ReverseSequence", [reals(4, 4, 2, 3), i64([4, 1, 3, 2])], axes)


def searches():
    ties = integers(-3, 4, 4, 30, 3)
    for x in (ties, f32(ties), ties.astype(np.float16)):
        for chosen in combinations(largest=[0, 1], k=[0, 7, 30]):
            yield Node("TopK", [x, i64([chosen.pop("k")])], chosen | {"axis": 1}, outputs=2)
    yield Node("TopK", [reals(3, 500)], {"k": 40}, opset=9, outputs=2)
    yield Node("TopK", [HUGE, i64([4])], outputs=2)
    for x in (ties, ties > 9, f32([0, -0.0, np.nan, 2]), reals(2, 0, 3), f32(1)):
        yield Node("NonZero", [x])
    for axis in ({}, {"axis": 0}, {"axis": -1}):
        yield Node("Compress", [ties, np.array([True, False, True])], axis)
        yield Node("Compress", [ties, np.array([False, False])], axis)
        for x in (f32(integers(-1, 1, 9, 1, 3)), integers(0, 2, 2, 1, 40), HUGE):
            for order in combinations(sorted=[0, 1]):
                yield Node("Unique", [x], axis | order, outputs=4)
    yield Node("Unique", [reals(0)], outputs=4)
    boxes, scores = abs(reals(2, 300, 4)), f32(integers(0, 50, 2, 3, 300) / 50)
    for centered in combinations(center_point_box=[0, 1]):
        for limits in ([i64([2**63 - 1]), f32([0.3]), f32([0.5])], [i64([5])], []):
            yield Node("NonMaxSuppression", [boxes, scores, *limits], centered)
    yield Node("NonMaxSuppression", [boxes[:, :0], scores[..., :0], i64([5])])


NODES = [*scatters(), *masks(), *searches()]

X = reals(2, 3)
BAD_NODES = {
    "index 3 is outside axis 1": Node("GatherElements", [X, i64([[3]])], {"axis": 1}),
    "[1, 4] cannot address": Node("GatherElements", [X, i64([[0, 0, 0, 0]])]),
    "index -4 is outside axis 1": Node("GatherND", [X, i64([0, -4])]),
    "[3] cannot address": Node("GatherND", [X, i64([0, 0, 0])]),
    "index 2 is outside axis 0": Node("ScatterND", [X, i64([[2]]), X[:1]]),
    "expected updates of shape": Node("ScatterElements", [X, i64([[0]]), X]),
    "the length 9 is above 2": Node("ReverseSequence", [X, i64([1, 9, 1])]),
    "the depth -2 is below 1": Node("OneHot", [i64([0]), i64(-2), f32([0, 1])]),
    "cannot take 4 elements": Node("TopK", [X, i64([4])], outputs=2),
    "overlap threshold between": Node(
        "NonMaxSuppression", [reals(1, 2, 4), reals(1, 1, 2), i64([1]), f32([2])]
    ),
    "expected boxes [batch, n, 4]": Node("NonMaxSuppression", [reals(1, 2, 4), reals(1, 1, 3)]),
}
