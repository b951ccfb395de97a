"""A small network for each type of step, with inputs and what other code makes of them."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from tests.networks.writing import op, random
from tests.onnx.texts import parse
from tests.support.onnx_oracle import OnnxOracle
from tests.support.tensors import Tensors


class Case(NamedTuple):
    steps: list[Any]
    inputs: Tensors
    expected: Tensors


X = random(2, 5, 7)
OTHER = random(2, 5, 7, seed=1)
MASK = np.int64([[1, 1, 0, 1, 0], [0, 0, 0, 0, 0]])
PIXELS = np.uint8([[0, 100, 255], [7, 8, 9]])
CORNERS = np.random.default_rng(2).random((2, 40, 2), np.float32)
BOXES = np.concatenate([CORNERS, CORNERS + 0.4], -1)
SCORES = np.random.default_rng(3).random((2, 3, 40), np.float32)


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def unit(x, axis=-1):
    return x / np.maximum(np.linalg.norm(x, axis=axis, keepdims=True), np.float32(1e-12))


def of_x(step, y, x=X):
    return Case([step], {"x": x}, {"y": y})


def top_k(k, axis, largest):
    order = np.argsort(-X if largest else X, axis).take(range(k), axis)
    expected = {"v": np.take_along_axis(X, order, axis), "i": order}
    return Case([op("top_k", "x", "v i", k=k, axis=axis, largest=largest)], {"x": X}, expected)


def suppressed(boxes, scores, most=1000, overlap=0.5, least=-1.0, centered=0):
    text = f"""g (float[B, N, 4] b, float[B, C, N] s) => (int64[K, 3] y)
        <int64[1] m = {{{most}}}, float[1] o = {{{overlap}}}, float[1] t = {{{least}}}> {{
        y = NonMaxSuppression<center_point_box = {centered}>(b, s, m, o, t)
    }}"""
    return OnnxOracle(parse(text).SerializeToString()).run({"b": boxes, "s": scores})["y"]


def nms(attributes, **oracle):
    rows = suppressed(BOXES, SCORES, **oracle)
    image, kind, box = rows.T
    expected = {"rows": rows, "kept": BOXES[image, box], "best": SCORES[image, kind, box]}
    return Case(
        [op("nms", "b s", "rows kept best", **attributes)], {"b": BOXES, "s": SCORES}, expected
    )


def nms_of_one_list():
    steps = [op("reshape", "s", "flat", shape=[-1]), op("nms", "b flat", "y", iou_threshold=0.3)]
    indices = suppressed(BOXES[:1], SCORES[:1, :1], overlap=0.3)[:, 2]
    return Case(steps, {"b": BOXES[0], "s": SCORES[0, 0]}, {"y": indices})


def ctc(blank, paths):
    """The best class at each time is that of the path."""
    paths = np.array(paths)
    x = softmax(random(*paths.shape, 4) / 4 + 3 * np.eye(4, dtype=np.float32)[paths])
    starts = [[next(run)[0] for _, run in groupby(enumerate(p), lambda t: t[1])] for p in paths]
    times = [[t for t in line if p[t] != blank % 4] for line, p in zip(starts, paths, strict=True)]
    tokens = np.full((len(paths), max(map(len, times))), -1)
    for row, line in enumerate(times):
        tokens[row, : len(line)] = paths[row, line]
    means = [x[row, line].max(-1).mean() if line else 0 for row, line in enumerate(times)]
    expected = {"y": tokens, "n": np.int64([len(line) for line in times]), "p": np.float32(means)}
    return Case([op("ctc_greedy", "x", "y n p", blank=blank)], {"x": x}, expected)


def mean_pool():
    weights = MASK[..., None].astype(np.float32)
    mean = (X * weights).sum(1) / np.maximum(weights.sum(1), np.float32(1e-9))
    return Case([op("mean_pool", "x mask", "y")], {"x": X, "mask": MASK}, {"y": mean})


def in_half_floats():
    """The squares are beyond that type."""
    x = np.float16([[300, 400], [0, 0]])
    steps = [op("cast", "x", "h", to="float16", **{"from": "FP16"}), op("l2_normalize", "h", "y")]
    return Case(steps, {"x": x}, {"y": np.float16([[0.6, 0.8], [0, 0]])})


def of_pixels(steps, y):
    return Case(
        [op("cast", "x", "i", to="INT32", **{"from": "uint8"}), *steps], {"x": PIXELS}, {"y": y}
    )


def of_two(kind, y, other=OTHER, **attributes):
    return Case([op(kind, "a b", "y", **attributes)], {"a": X, "b": other}, {"y": y})


CASES = {
    "softmax": of_x(op("softmax", "x", "y"), softmax(X)),
    "softmax_axis": of_x(op("softmax", "x", "y", axis=1), softmax(X, 1)),
    "l2_normalize": of_x(op("l2_normalize", "x", "y"), unit(X)),
    "l2_normalize_axis": of_x(op("l2_normalize", "x", "y", dim=0), unit(X, 0)),
    "l2_normalize_halves": in_half_floats(),
    "mean_pool": mean_pool(),
    "mean_pool_broadcast": Case(
        [op("mean_pool", "x mask", "y")], {"x": X, "mask": np.int64([[1], [1]])}, {"y": X.mean(1)}
    ),
    "mean_pool_unmasked": of_x(op("mean_pool", "x", "y"), X.mean(1)),
    "top_k": top_k(3, -1, True),
    "top_k_smallest": top_k(2, 1, False),
    "top_k_indices": of_x(op("top_k", "x", [None, "y"], k=1.0), X.argmax(-1)[..., None]),
    "nms": nms({}),
    "nms_limits": nms(
        {"iou_threshold": 0.2, "score_threshold": 0.6, "max_boxes": 4},
        overlap=0.2,
        least=0.6,
        most=4,
    ),
    "nms_centered": nms({"center_point_box": True}, centered=1),
    "nms_nothing": nms({"score_threshold": 2}, least=2.0),
    "nms_one_list": nms_of_one_list(),
    "ctc": ctc(0, [[1, 1, 0, 1, 2, 2, 0], [0, 0, 0, 0, 0, 0, 0], [3, 0, 0, 3, 3, 1, 2]]),
    "ctc_last_blank": ctc(-1, [[0, 0, 3, 0, 1]]),
    "ctc_empty": ctc(0, [[0, 0]]),
    "cast": of_x(op("cast", "x", "y", datatype="INT32"), (10 * X).astype(np.int32), 10 * X),
    "dequantize_floats": of_x(op("dequantize", "x", "y"), X),
    "reshape": of_x(op("reshape", "x", "y", shape=[0, -1]), X.reshape(2, -1)),
    "transpose": of_x(op("transpose", "x", "y", perm=[-1, 0, 1]), X.transpose(2, 0, 1)),
    "concat": of_two("concat", np.concatenate([X, OTHER[:1]]), OTHER[:1]),
    "concat_axis": of_two("concat", np.concatenate([X, OTHER], -1), axis=-1),
    "add": of_two("add", X + OTHER[0, 0], OTHER[0, 0]),
    "sub": of_two("sub", X - OTHER),
    "mul": of_two("mul", X * OTHER),
    "div": of_two("div", X / OTHER),
    "div_by_number": of_x(op("div", "x", "y", value=255), X / 255),
    "sub_from_number": of_x(op("sub", [1, "x"], "y"), 1 - X),
    "mul_by_list": of_x(op("mul", "x", "y", value=[*range(7)]), X * np.arange(7, dtype="f4")),
    "integers": of_pixels([op("sub", ["i", 128], "y")], PIXELS.astype(np.int32) - 128),
}
