"""Operators that rank elements, or find, read and write them by other tensors."""

import numpy as np

from tests.paddle.case import FP32, each, floats, ints, longs, op, real, whole

X = real(3, 4, 5)
MASK, OTHER_MASK = X > 0, real(3, 4, 5, seed=1) > 0
IDS = whole(2, 3, low=0, high=4)


def set_value(axes, starts, ends, steps, inputs, dropped=(), **attributes):
    bounds = {"axes": axes, "starts": starts, "ends": ends, "steps": steps}
    lists = {name: longs(*values) for name, values in (bounds | {"decrease_axes": dropped}).items()}
    return op("set_value", {"Input": X, **inputs}, dtype=FP32, **lists, **attributes)


def index_put(value, **attributes):
    inputs = {"x": X, "indices": [np.array([[2], [0]]), np.array([1, -1, 0])], "value": value}
    return op("index_put", inputs, "out", **attributes)


CASES = {
    "top_k": op("top_k", X, "Out Indices", k=2),
    "top_k_v2": op("top_k_v2", X, "Out Indices", k=3, axis=1, largest=False),
    "top_k_tensor": op("top_k_v2", {"X": X, "K": ints(4)}, "Out Indices"),
    "argsort": op("argsort", X, "Out Indices", axis=1),
    "argsort_descending": op("argsort", X, "Out Indices", descending=True),
    "cumsum": op("cumsum", IDS, axis=1),
    "cumsum_flat": op("cumsum", X, flatten=True),
    "cumsum_backward": op("cumsum", X, axis=0, exclusive=True, reverse=True),
    "where_index": op("where_index", {"Condition": MASK}),
    "masked_select": op("masked_select", {"X": X, "Mask": MASK}, "Y"),
    "gather_nd": op("gather_nd", {"X": X, "Index": whole(2, 3, 2, low=0, high=3)}),
    "take_along_axis": op(
        "take_along_axis", {"Input": X, "Index": whole(3, 2, 5, low=0, high=4)}, "Result", Axis=1
    ),
    "index_put": index_put(real(5), accumulate=False),
    "index_put_adds": index_put(real(2, 3, 5), accumulate=True),
    "one_hot": op("one_hot_v2", IDS, depth=5),
    "one_hot_tensor": op("one_hot_v2", {"X": IDS, "depth_tensor": ints(4)}),
    "tril": op("tril_triu", X, diagonal=-1, lower=True),
    "triu": op("tril_triu", X, diagonal=2, lower=False),
    "set_value": set_value([0, 2], [1, 0], [3, 5], [1, 2], {}, shape=longs(1), fp32_values=[7.0]),
    "set_value_column": set_value([1], [2], [3], [1], {"ValueTensor": real(3, 5)}, dropped=[1]),
    "set_value_backward": set_value([2], [4], [0], [-2], {"ValueTensor": real(4, 2)}),
    "set_value_by_tensors": set_value(
        [1],
        [-1],
        [-1],
        [1],
        {"ValueTensor": real(5), "StartsTensorList": each(1), "EndsTensorList": each(2)},
        dropped=[1],
    ),
    "bitwise_and": op("bitwise_and", {"X": MASK, "Y": OTHER_MASK}),
    "bitwise_or": op("bitwise_or", {"X": MASK, "Y": OTHER_MASK}),
    "bitwise_not": op("bitwise_not", MASK),
    "increment": op("increment", np.array([4]), step=2.0),
    "range": op("range", {"Start": floats(1), "End": floats(-2), "Step": floats(-0.75)}),
    "size": op("size", {"Input": X}),
    "meshgrid": op("meshgrid", {"X": [real(2), real(3), real(4)]}, "Out", 3),
}
