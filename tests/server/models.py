"""Tiny models whose answers are known without an oracle, and requests for them."""

import numpy as np

from tests.support.paddle_writer import Layout, Program
from tests.support.protocol import json_request

WEIGHTS = np.array([[1, -2], [3, 4], [-5, 6]], np.float32)
X = np.array([[1, 2, 3], [4, 5, 0.5]], np.float32)
PRODUCT = X @ WEIGHTS
Y = np.maximum(PRODUCT, 0)
REQUEST = json_request({"x": X})
INFER = "/v2/models/dense/infer"

# What a terminal, a spreadsheet or a metric label must not take for anything but text.
HOSTILE_NAME = '=a"b\\c\x1b[2J\n层'


def matmul(program, left, right, outputs="Out", trans_y=False):
    operands = {"X": left, "Y": right}
    return program.op("matmul_v2", operands, outputs, trans_x=False, trans_y=trans_y)


def scale(program, operand, factor, name):
    attributes = {"scale": float(factor), "bias": 0.0, "bias_after_scale": True}
    return program.op("scale", {"X": operand}, {"Out": name}, **attributes)


def dense(folder, factor=1, layout=Layout.PDMODEL, product="product"):
    """y = relu(x @ (factor * WEIGHTS))"""
    program = Program()
    x = program.input("x", [-1, 3])
    weights = program.parameter("w", factor * WEIGHTS)
    program.declare("y", [-1, 2])
    product = matmul(program, x, weights, {"Out": product})
    program.output(program.op("relu", {"X": product}, {"Out": "y"}))
    return program.save(folder, layout)


def scaled(folder, factor=1):
    """y = 2 * (x @ (factor * WEIGHTS)). Folding the 2 into the weights erases `product`."""
    program = Program()
    x = program.input("x", [-1, 3])
    product = matmul(program, x, program.parameter("w", factor * WEIGHTS), {"Out": "product"})
    program.output(scale(program, product, 2, "y"))
    return program.save(folder)


def picky(folder):
    """x @ WEIGHTS, for an x that is declared with any width. Made-up input is too wide."""
    program = Program()
    weights = program.parameter("w", WEIGHTS)
    program.output(matmul(program, program.input("x", [-1, -1]), weights, {"Out": "y"}))
    return program.save(folder)


def pair(folder):
    """Two inputs of different types, each given back doubled."""
    program = Program()
    for name, dtype in (("real", np.float32), ("whole", np.int64)):
        program.declare(f"twice_{name}", [-1], dtype)
        program.output(scale(program, program.input(name, [-1], dtype), 2, f"twice_{name}"))
    return program.save(folder)


def square(folder, products=0, rows=-1):
    """x @ x.T for a column x, then that many more matrix products: a small request costs much."""
    program = Program()
    x = program.input("x", [rows, 1])
    matrix = matmul(program, x, x, trans_y=True)
    for _ in range(products):
        matrix = matmul(program, matrix, matrix)
    program.output(matrix)
    return program.save(folder)


def column(rows):
    return json_request({"x": np.zeros((rows, 1), np.float32)})


def slow(folder, rows=-1):
    return square(folder, products=4000, rows=rows)


# For `slow`: 8 TFLOP, which no deadline in these tests lets finish.
ENDLESS_ROWS = 1024
ENDLESS_REQUEST = column(ENDLESS_ROWS)


def unsupported(folder):
    program = Program()
    value = program.op("relu", {"X": program.input("x", [-1, 3])})
    for op_type in ("teleport", "teleport", "levitate"):
        value = program.op(op_type, {"X": value})
    program.output(value)
    return program.save(folder)


def corrupt(folder):
    parameters = dense(folder) / "model.pdiparams"
    parameters.write_bytes(parameters.read_bytes()[:-4])
    return folder
