"""Describes a small program, with its inputs, in one expression."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

import numpy as np

from tests.support.paddle_writer import AttributeType, Program, Typed
from tests.support.protobuf import encode_field
from tests.support.tensors import Tensor

INT32, INT64, FP32, FP64, BOOL = 2, 3, 5, 6, 0  # Paddle's codes

# Paddle wants these slots filled, although only training reads them.
TRAINING_OUTPUTS = {
    "batch_norm": ["MeanOut", "VarianceOut", "SavedMean", "SavedVariance"],
    "multiclass_nms3": ["NmsRoisNum"],
    "rnn": ["Reserve", "DropoutState"],
    "instance_norm": ["SavedMean", "SavedVariance"],
    **{name: ["Mean", "Variance"] for name in ("layer_norm", "group_norm")},
    **{name: ["Mask"] for name in ("dropout", "max_pool2d_with_index", "max_pool3d_with_index")},
    **{f"{name}2": ["XShape"] for name in ("reshape", "flatten", "squeeze", "unsqueeze")},
    **{name: ["XShape"] for name in ("transpose2", "flatten_contiguous_range")},
}


@dataclass(frozen=True)
class Stored:
    """An operand that is a parameter. A bare array is an input."""

    tensor: Tensor


@dataclass(frozen=True)
class Op:
    """An operand or attribute may be an array, Stored, another Op, or a list of those.

    `slot` names the output slots, parted by spaces. The last holds `count` variables.
    """

    type: str
    inputs: dict[str, Any]
    slot: str = "Out"
    count: int = 1
    attributes: dict[str, Any] = field(default_factory=dict)
    oracle: "Op | None" = None

    def meaning(self, oracle: "Op") -> "Op":
        """For what Paddle 3 has dropped or ignores: the same thing, in operators that it runs."""
        return replace(self, oracle=oracle)

    def types(self) -> set[str]:
        operands = [item for value in self.inputs.values() for item in _as_list(value)]
        return {self.type}.union(*(item.types() for item in operands if isinstance(item, Op)))


def op(op_type, inputs, slot="Out", count=1, /, **attributes):
    """`inputs` maps slots to operands, or is the one operand of the slot X."""
    return Op(
        op_type, inputs if isinstance(inputs, dict) else {"X": inputs}, slot, count, attributes
    )


def real(*shape, low=-2.0, high=2.0, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype(np.float32)


def weight(*shape, **options):
    return Stored(real(*shape, **options))


def whole(*shape, low=-9, high=10, seed=0, dtype=np.int64):
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int32)


def each(*values):
    """One tensor for each value, as the slots named ...List take them."""
    return [ints(value) for value in values]


def floats(*values):
    return np.array(values, np.float32)


def longs(*values):
    return Typed(AttributeType.LONGS, list(values))


def long(value):
    return Typed(AttributeType.LONG, value)


class _ScalarType(Enum):
    SCALARS = (17, 21)


def scalars(*values):
    """Paddle's list of tagged numbers, here all doubles."""
    tagged = [encode_field(1, 3) + encode_field(4, value, double=True) for value in values]
    return Typed(_ScalarType.SCALARS, tagged)


def constant(value):
    """One integer, made as Paddle's exporter makes it."""
    return op("fill_constant", {}, shape=longs(1), dtype=INT32, value=float(value))


def _as_list(value):
    return value if isinstance(value, list) else [value]


def _is_operand(value):
    return isinstance(value, np.ndarray | Stored | Op)


class Model:
    """The program that computes an Op, and the inputs to run it on."""

    def __init__(self, root: Op):
        self.program = Program()
        self.inputs = {}
        self._names = 0
        self.program.output(*self._add_op(root))

    def _new_name(self):
        self._names += 1
        return f"v{self._names}"

    def _add_operand(self, operand):
        if isinstance(operand, Op):
            return self._add_op(operand)[0]
        name = self._new_name()
        if isinstance(operand, Stored):
            return self.program.parameter(name, operand.tensor)
        self.inputs[name] = operand
        return self.program.input(name, operand.shape, operand.dtype)

    def _add_attribute(self, value):
        if _is_operand(value):
            return Typed(AttributeType.VARIABLE, self._add_operand(value))
        if isinstance(value, list) and value and _is_operand(value[0]):
            return Typed(AttributeType.VARIABLES, [self._add_operand(item) for item in value])
        return value

    def _add_op(self, added):
        inputs = {
            slot: [self._add_operand(item) for item in _as_list(value)]
            for slot, value in added.inputs.items()
        }
        attributes = {name: self._add_attribute(value) for name, value in added.attributes.items()}
        *singles, last = added.slot.split()
        results = {slot: [self._new_name()] for slot in singles}
        results[last] = [self._new_name() for _ in range(added.count)]
        outputs = {slot: self._new_name() for slot in TRAINING_OUTPUTS.get(added.type, [])}
        if added.type == "batch_norm":
            outputs |= {"MeanOut": inputs["Mean"], "VarianceOut": inputs["Variance"]}
        self.program.op(added.type, inputs, outputs | results, **attributes)
        return [name for names in results.values() for name in names]
