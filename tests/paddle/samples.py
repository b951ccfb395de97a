"""Small models that the tests of files share."""

import numpy as np

from tests.paddle.case import real
from tests.support.paddle_writer import Program

INPUTS = {"x": real(2, 3)}


def dense_layer():
    """Bytewise, "w10" comes before "w2", which is not the order of their declaration."""
    program = Program()
    x = program.input("x", [-1, 3])
    product = program.op("mul", {"X": x, "Y": program.parameter("w2", real(3, 2))})
    bias = program.parameter("w10", real(2))
    program.output(program.op("elementwise_add", {"X": product, "Y": bias}, {"Out": "y"}, axis=1))
    return program


def dense_answer():
    return {"y": INPUTS["x"] @ real(3, 2) + real(2)}


def one_op(op_type, more_inputs=None, outputs="Out", /, **attributes):
    """An operator on the input "x" and on the parameters in `more_inputs`."""
    program = Program()
    first_slot = "Input" if op_type.startswith("conv") else "X"
    inputs = {first_slot: program.input("x", [1, 2, 4, 4])}
    for slot, operand in (more_inputs or {}).items():
        is_stored = isinstance(operand, np.ndarray)
        inputs[slot] = program.parameter(slot.lower(), operand) if is_stored else operand
    program.output(program.op(op_type, inputs, outputs, **attributes))
    return program
