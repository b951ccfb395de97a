"""Writes Paddle inference models op by op, without Paddle.

program = Program()
x = program.input("x", [-1, 4])
weights = program.parameter("w", np.ones((4, 2), np.float32))
program.output(program.op("matmul_v2", {"X": x, "Y": weights}, trans_x=False, trans_y=False))
model = program.save(folder)
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tests.support.protobuf import encode_field
from tests.support.tensors import Tensor

DTYPE_CODES = {
    "bool": 0,
    "int16": 1,
    "int32": 2,
    "int64": 3,
    "float16": 4,
    "float32": 5,
    "float64": 6,
    "uint8": 20,
    "int8": 21,
}
DENSE_TENSOR, FEED_LIST, FETCH_LIST = 7, 9, 10

Slots = Mapping[str, str | Sequence[str]]


class Layout(Enum):
    """The name of the program's file, and that of the parameters' if they share one."""

    PDMODEL = ("model.pdmodel", "model.pdiparams")
    COMBINED = ("__model__", "__params__")
    COMBINED_PLAIN = ("model", "params")
    SEPARATE = ("__model__", None)


class AttributeType(Enum):
    """The code of the type, and the field that holds the value."""

    INT = (0, 3)
    FLOAT = (1, 4)
    STRING = (2, 5)
    INTS = (3, 6)
    FLOATS = (4, 7)
    STRINGS = (5, 8)
    BOOL = (6, 10)
    BOOLS = (7, 11)
    BLOCK = (8, 12)
    LONG = (9, 13)
    LONGS = (11, 15)
    DOUBLES = (12, 16)
    VARIABLE = (13, 17)
    VARIABLES = (14, 18)
    DOUBLE = (15, 19)


@dataclass(frozen=True)
class Typed:
    """An attribute whose type its Python value does not tell: Typed(AttributeType.LONGS, [2])."""

    type: AttributeType
    value: Any


_SCALAR_AND_LIST_TYPES = {
    bool: (AttributeType.BOOL, AttributeType.BOOLS),
    int: (AttributeType.INT, AttributeType.INTS),
    float: (AttributeType.FLOAT, AttributeType.FLOATS),
    str: (AttributeType.STRING, AttributeType.STRINGS),
}


def _with_type(value: Any) -> Typed:
    if isinstance(value, Typed):
        return value
    if isinstance(value, list | tuple):
        return Typed(_SCALAR_AND_LIST_TYPES[type(value[0]) if value else int][1], value)
    return Typed(_SCALAR_AND_LIST_TYPES[type(value)][0], value)


def _encode_attribute(name: str, attribute: Typed) -> bytes:
    code, field = attribute.type.value
    is_double = attribute.type in (AttributeType.DOUBLE, AttributeType.DOUBLES)
    value = encode_field(field, attribute.value, double=is_double)
    return encode_field(1, name) + encode_field(2, code) + value


def _encode_op(op_type: str, inputs: Slots, outputs: Slots, attributes: Mapping[str, Any]) -> bytes:
    def slots(named: Slots) -> list[bytes]:
        return [encode_field(1, slot) + encode_field(2, names) for slot, names in named.items()]

    encoded = [_encode_attribute(name, _with_type(value)) for name, value in attributes.items()]
    return (
        encode_field(1, slots(inputs))
        + encode_field(2, slots(outputs))
        + encode_field(3, op_type)
        + encode_field(4, encoded)
    )


def _encode_tensor_desc(dtype: DTypeLike, shape: Sequence[int]) -> bytes:
    return encode_field(1, DTYPE_CODES[np.dtype(dtype).name]) + encode_field(2, list(shape))


def _encode_variable(name: str, variable_type: bytes, persistable: bool) -> bytes:
    return encode_field(1, name) + encode_field(2, variable_type) + encode_field(3, persistable)


def encode_tensor(tensor: Tensor) -> bytes:
    """One record of a parameter file."""
    description = _encode_tensor_desc(tensor.dtype, tensor.shape)
    # Two version numbers, with the count of LoD levels between them.
    return struct.pack("<IQIi", 0, 0, 0, len(description)) + description + tensor.tobytes()


class Program:
    def __init__(self) -> None:
        self.parameters: dict[str, Tensor] = {}
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self._ops: list[bytes] = []
        self._variables = {
            name: _encode_variable(name, encode_field(1, kind), persistable=True)
            for name, kind in (("feed", FEED_LIST), ("fetch", FETCH_LIST))
        }

    def declare(
        self,
        name: str,
        shape: Sequence[int] = (),
        dtype: DTypeLike = np.float32,
        persistable: bool = False,
        lod_level: int = 0,
    ) -> str:
        """Declares a variable, in place of any earlier declaration."""
        dense = encode_field(1, _encode_tensor_desc(dtype, shape)) + encode_field(2, lod_level)
        variable_type = encode_field(1, DENSE_TENSOR) + encode_field(3, dense)
        self._variables[name] = _encode_variable(name, variable_type, persistable)
        return name

    def input(
        self, name: str, shape: Sequence[int], dtype: DTypeLike = np.float32, lod_level: int = 0
    ) -> str:
        self.inputs.append(name)
        return self.declare(name, shape, dtype, lod_level=lod_level)

    def parameter(self, name: str, tensor: Tensor) -> str:
        self.parameters[name] = tensor
        return self.declare(name, tensor.shape, tensor.dtype, persistable=True)

    def op(
        self, op_type: str, inputs: Slots, outputs: str | Slots = "Out", /, **attributes: Any
    ) -> str:
        """Appends an operator and returns the name of its first output.

        `outputs` is one slot, whose variable gets a new name, or maps slots to names. Outputs that
        are not declared yet are declared as float32 of unknown shape.
        """
        if isinstance(outputs, str):
            outputs = {outputs: f"{op_type}_{len(self._ops)}.out"}
        written = [
            name
            for names in outputs.values()
            for name in ([names] if isinstance(names, str) else names)
        ]
        for name in written:
            if name not in self._variables:
                self.declare(name)
        self._ops.append(_encode_op(op_type, inputs, outputs, attributes))
        return written[0]

    def output(self, *names: str) -> None:
        self.outputs += names

    def encode(self) -> bytes:
        feeds = [
            _encode_op("feed", {"X": "feed"}, {"Out": name}, {"col": column})
            for column, name in enumerate(self.inputs)
        ]
        fetches = [
            _encode_op("fetch", {"X": name}, {"Out": "fetch"}, {"col": column})
            for column, name in enumerate(self.outputs)
        ]
        block = (
            encode_field(1, 0)
            + encode_field(2, -1)
            + encode_field(3, list(self._variables.values()))
            # Paddle's exporter also lists the feeds last to first.
            + encode_field(4, [*reversed(feeds), *self._ops, *fetches])
        )
        return encode_field(1, block) + encode_field(4, encode_field(1, 0))

    def save(self, folder: Path, layout: Layout = Layout.PDMODEL) -> Path:
        """Writes the model's files into `folder`, and returns it."""
        program_file, parameter_file = layout.value
        folder.mkdir(parents=True, exist_ok=True)
        (folder / program_file).write_bytes(self.encode())
        records = {name: encode_tensor(self.parameters[name]) for name in sorted(self.parameters)}
        if parameter_file is None:
            for name, record in records.items():
                (folder / name).write_bytes(record)
        elif records:
            (folder / parameter_file).write_bytes(b"".join(records.values()))
        return folder
