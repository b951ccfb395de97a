"""Requests of every type: JSON, binary, raw, :predict, images and forms. See targets/requests.c."""

import base64
import gzip
import json
import zlib

import numpy as np

from tests.fuzz.seeds.parts import BORDER
from tests.support.cli import DEMO
from tests.support.protocol import (
    JSON_LENGTH_HEADER,
    binary_request,
    form_request,
    image_request,
    json_request,
)
from tests.support.tensors import DTYPES

SOURCES = ["server/codec/*.c", "engine/ir/tensor.c"]
TELLS_JSON_SIZE, IS_ALIGNED, HAS_STATE, IS_PACKED, TYPE_SHIFT = 1, 2, 4, 8, 4
IS_PREDICT, IS_FORM, TAKES_FILE, TAKES_TWO, ASKS_FOR_TOP = (256 << bit for bit in range(5))
NUMBERS = "0, -0.0, 1E+2, 2.5e-3, 0.30000000000000004, 16777217, 4.9e-324, NaN, -Infinity"


def request_input(choices, text, binary=b""):
    return choices.to_bytes(2, "little") + text + (BORDER + binary if binary else b"")


def tensor_of(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([[limits.min, 0, limits.max], [1, 23, 101]], dtype)
    return (np.random.default_rng(0).standard_normal((2, 3)) * [1e-3, 1, 1e3]).astype(dtype)


def of_each_type():
    for place, dtype in enumerate(DTYPES.values()):
        x = tensor_of(np.dtype(dtype))
        request = json_request({"x": x}, ["y"])
        yield request_input(0, json.dumps(request, separators=(",", ":")).encode())
        request["inputs"][0]["data"] = x.tolist()
        yield request_input(0, json.dumps(request, indent=1).encode())
        body, headers = binary_request({"flag": np.array(True), "x": x})
        size = int(headers[JSON_LENGTH_HEADER])
        yield request_input(TELLS_JSON_SIZE | IS_ALIGNED, body[:size], body[size:])
        yield request_input(TELLS_JSON_SIZE | place << TYPE_SHIFT, b"", x.tobytes())
        yield request_input(ASKS_FOR_TOP, json.dumps(json_request({"x": x})).encode())
        rows = [{"y": 0.5, "x": row} for row in x.tolist()]
        for choices, predict in [
            (0, {"instances": x.tolist()}),
            (0, {"signature_name": "s", "inputs": [[x.tolist()] * 2]}),
            (TAKES_TWO, {"instances": rows}),
            (TAKES_TWO, {"inputs": {"x": x.tolist(), "y": [[], []]}}),
        ]:
            choices |= IS_PREDICT | place << TYPE_SHIFT
            yield request_input(choices, json.dumps(predict).encode())


def with_images():
    file = b"\x89PNG" + bytes(range(200, 256))
    lines = base64.encodebytes(file).decode()
    yield request_input(TAKES_FILE, file)
    for element in (lines, {"b64": lines}, f"data:image/png;base64,{lines}"):
        text = json.dumps(image_request("x", element)).replace("=", "\\u003d")
        yield request_input(TAKES_FILE, text.encode())
        yield request_input(TAKES_FILE | IS_PREDICT, json.dumps({"instances": [element]}).encode())
    entry = {"name": "x", "datatype": "BYTES", "shape": [1], "parameters": {"binary_data_size": 64}}
    head = json.dumps({"inputs": [entry]}).encode()
    yield request_input(TAKES_FILE | TELLS_JSON_SIZE, head, len(file).to_bytes(4, "little") + file)
    form, _ = form_request(('name="x"; filename="a.png"', file), ("name=y", b"[1.5, 2]"))
    for choices in (0, TAKES_TWO):
        yield request_input(TAKES_FILE | IS_FORM | choices, form)


def seeds():
    yield from of_each_type()
    yield from with_images()
    for binary in (False, True):
        request = json_request({"x": tensor_of(np.dtype(np.float32))})
        request["outputs"] = [
            {"name": "y", "parameters": {"binary_data": binary, "classification": 2}}
        ]
        yield request_input(0, json.dumps(request).encode())
    seven = (DEMO / "seven.json").read_bytes()
    yield request_input(0, seven)
    members = [gzip.compress(half, mtime=0) for half in (seven[:99], seven[99:])]
    yield request_input(IS_PACKED, b"".join(members))
    for spaces in (0, 30_000, 50_000):
        yield request_input(IS_PACKED | 1 << TYPE_SHIFT, zlib.compress(seven + b" " * spaces))
    for datatype in ("FP16", "BF16", "FP32", "FP64"):
        entry = f'"name": "x", "datatype": "{datatype}", "shape": [9], "data": [{NUMBERS}]'
        yield request_input(0, f'\ufeff{{"id": "\\u00e9\\"", "inputs": [{{{entry}}}]}}'.encode())
    for sequence in (7, 2**64 - 1, "a name"):
        request = json_request({"x": np.zeros((0, 3), np.float32)})
        request["parameters"] = {"sequence_id": sequence, "sequence_start": True}
        request["outputs"] = [
            {"name": "y", "parameters": {"binary_data": True, "dequantize": True}}
        ]
        yield request_input(HAS_STATE, json.dumps(request).encode())
