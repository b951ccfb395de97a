"""Python functions for Paddle to export, with the inputs to try them on."""

import numpy as np

from tests.paddle.case import real, whole
from tests.support.legacy_paddle import paddle

X = real(2, 3)


def branch(x):
    if x[0, 0] > 0:
        y, z = x * 2, x
    else:
        y = paddle.concat([x, x - 1])
        z = y * y
    return y, z


def nested_branches(x):
    if x[0, 0] > 0:
        if x[1, 1] > 0:
            x = x + 3
        x = x * 2
    return x


def loop(x, n):
    i = paddle.zeros([1], "int64")
    while i < n:
        x = x * 0.5 + i.astype("float32")
        i += 1
    return x, i


def growing_loop(x, n):
    i = paddle.zeros([1], "int64")
    while i < n:
        j = paddle.zeros([1], "int64")
        while j < i:
            x = paddle.concat([x, x[-1:] * 2])
            j += 1
        i += 1
    return x


def decoder(x, n):
    """Feeds each step its last choice and stops early, as the table recognizers do."""
    i = paddle.zeros([], "int64")
    scores = paddle.zeros([2, 8, 3])
    while i < n[0]:
        chosen = paddle.nn.functional.one_hot(paddle.topk(x, 1)[1][:, 0], 3)
        x = x - chosen * 0.75
        scores = paddle.static.setitem(scores, (slice(None), i), x)
        if x[0, 0] < -1.5:
            break
        i += 1
    return scores, i


def listed_steps(x, n):
    i = paddle.zeros([1], "int64")
    steps = []
    while i < n:
        x = x * 0.5 + 1
        steps.append(x)
        i += 1
    return paddle.stack(steps, axis=1), paddle.concat(steps, axis=1)


def rewritten_list(x, n):
    i = paddle.zeros([1], "int64")
    rows = paddle.tensor.create_array("float32")
    paddle.tensor.array_write(x + 1, i, rows)
    while i < n:
        last = paddle.tensor.array_read(rows, i)
        paddle.tensor.array_write(last * 0.5, i, rows)
        i += 1
        paddle.tensor.array_write(last + x, i, rows)
    return paddle.concat(rows), paddle.tensor.array_length(rows)


def changes_in_place(x):
    y = x * 1
    if x[0, 0] > 0:
        paddle.assign(x * 3, y)
    return y + 1


def positions(x):
    steps = paddle.arange(paddle.shape(x)[1]).astype("float32")
    future = paddle.triu(paddle.full([3, 3], -np.inf), 1)
    return paddle.tril(x + steps, 1), future + steps


def embeddings(ids):
    """How ERNIE makes its position ids and its attention mask."""
    ones = paddle.ones_like(ids)
    mask = (ids == 0).astype("float32").unsqueeze([1, 2]) * -1e4
    return paddle.cumsum(ones, axis=1) - ones, mask


SIGNS = [{"x": X * np.array([[a], [b]], np.float32)} for a in (1, -1) for b in (1, -1)]
COUNTS = [{"x": X, "n": np.array([count])} for count in (3, 0, 1, 7)]

FUNCTIONS = {
    branch: SIGNS,
    nested_branches: SIGNS,
    loop: COUNTS,
    growing_loop: COUNTS,
    decoder: COUNTS,
    listed_steps: [inputs for inputs in COUNTS if inputs["n"] > 0],
    rewritten_list: COUNTS,
    changes_in_place: SIGNS,
    positions: [{"x": X}, {"x": real(4, 3)}],
    embeddings: [{"ids": whole(2, 5, low=0, high=3)}],
}
