"""A TFLite model with a variable, written slot by slot so that no test here needs TensorFlow."""

from itertools import pairwise

import flatbuffers
import numpy as np

FIRST = 7
FATAL = 100

FLOAT32, INT32, RESOURCE = 0, 2, 13
CODES = {
    "CONCATENATION": 2,
    "SUB": 41,
    "DIV": 42,
    "BATCH_MATMUL": 126,
    "CALL_ONCE": 129,
    "VAR_HANDLE": 142,
    "READ_VARIABLE": 143,
    "ASSIGN_VARIABLE": 144,
}
HANDLE = ("VAR_HANDLE", [], ["handle"], 111, {1: "history"})
READ_BEFORE = [
    ("CALL_ONCE", [], [], 103, {0: 1}),
    HANDLE,
    ("READ_VARIABLE", ["handle"], ["before"]),
]


def write(builder, value):
    """A table is a dict by slot. A field is an int, a bytes of one byte, or a reference."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [write(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    references = {s: write(builder, v) for s, v in value.items() if not isinstance(v, int | bytes)}
    builder.StartObject(max(value, default=0) + 1)
    for slot, field in value.items():
        if slot in references:
            builder.PrependUOffsetTRelativeSlot(slot, references[slot], 0)
        elif isinstance(field, bytes):
            builder.PrependUint8Slot(slot, field[0], 0)
        else:
            builder.PrependInt32Slot(slot, field, 0)
    return builder.EndObject()


def subgraph(tensors, inputs, outputs, operators):
    """`tensors` has (type, shape, buffer) by name; an operator may end with (tag, options)."""
    places = {name: place for place, name in enumerate(tensors)}

    def indices(names):
        return np.array([places[name] for name in names], np.int32)

    def tensor(name, dtype, shape, buffer=0):
        signature = np.array(shape, np.int32)
        return {0: abs(signature), 1: bytes([dtype]), 2: buffer, 3: name, 7: signature}

    def operator(name, reads, writes, tag=0, options=None):
        fields = {0: list(CODES).index(name), 1: indices(reads), 2: indices(writes)}
        return fields | ({3: bytes([tag]), 4: options} if tag else {})

    return {
        0: [tensor(name, *described) for name, described in tensors.items()],
        1: indices(inputs),
        2: indices(outputs),
        3: [operator(*described) for described in operators],
    }


def history(products=0):
    """`all` is FIRST and then every `x` so far. After the variable has been assigned, the number
    FATAL fails the run; and with `products`, a long input `load` makes it endless."""
    numbers = (INT32, [-1])
    tensors = {"handle": (RESOURCE, []), "fatal": (INT32, [1], 2)}
    tensors |= dict.fromkeys(["x", "before", "all", "gap", "quotient"], numbers)
    operators = [
        *READ_BEFORE,
        ("CONCATENATION", ["before", "x"], ["all"], 10, {}),
        ("ASSIGN_VARIABLE", ["handle", "all"], []),
        ("SUB", ["all", "fatal"], ["gap"], 28, {}),
        ("DIV", ["all", "gap"], ["quotient"], 29, {}),
    ]
    inputs, outputs = ["x"], ["all", "quotient"]
    if products:
        names = ["load", *(f"product{i}" for i in range(products))]
        tensors |= dict.fromkeys(names, (FLOAT32, [-1, -1]))
        operators += [
            ("BATCH_MATMUL", [factor, factor], [product], 101, {1: b"\1"})
            for factor, product in pairwise(names)
        ]
        inputs.append(names[0])
        outputs.append(names[-1])

    return model_of(subgraph(tensors, inputs, outputs, operators), [FIRST], [FATAL])


def difference(length):
    """`x` is declared with any length, but is subtracted from a variable of this one."""
    tensors = {"handle": (RESOURCE, []), "before": (INT32, [-1])}
    tensors |= dict.fromkeys(["x", "gap"], (INT32, [-1, -1]))
    operators = [*READ_BEFORE, ("SUB", ["before", "x"], ["gap"], 28, {})]
    return model_of(subgraph(tensors, ["x"], ["gap"], operators), [FIRST] * length)


def model_of(main, initial, *weights):
    """The variable's initial numbers are buffer 1, and the weights follow."""
    initializer = subgraph(
        {"handle": (RESOURCE, []), "first": (INT32, [len(initial)], 1)},
        [],
        [],
        [HANDLE, ("ASSIGN_VARIABLE", ["handle", "first"], [])],
    )
    return file_of([main, initializer], [np.array(n, np.int32) for n in (initial, *weights)])


def file_of(subgraphs, stored):
    """The stored arrays are the buffers from 1 on."""
    model = {
        0: 3,
        1: [{0: bytes([min(code, 127)]), 3: code} for code in CODES.values()],
        2: subgraphs,
        4: [{}, *({0: elements.view(np.uint8)} for elements in stored)],
    }
    builder = flatbuffers.Builder()
    builder.Finish(write(builder, model), b"TFL3")
    return bytes(builder.Output())
