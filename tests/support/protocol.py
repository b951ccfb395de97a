"""Bodies of the Open Inference Protocol, to and from numpy."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from tests.support.tensors import DATATYPES, DTYPES, Tensor, Tensors

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"


def _describe(name: str, tensor: Tensor) -> dict[str, Any]:
    return {"name": name, "datatype": DATATYPES[tensor.dtype], "shape": list(tensor.shape)}


def _select(outputs: Sequence[str]) -> dict[str, Any]:
    return {"outputs": [{"name": name} for name in outputs]} if outputs else {}


def json_request(inputs: Tensors, outputs: Sequence[str] = ()) -> dict[str, Any]:
    entries = [
        _describe(name, tensor) | {"data": tensor.ravel().tolist()}
        for name, tensor in inputs.items()
    ]
    return {"inputs": entries, **_select(outputs)}


def binary_request(inputs: Tensors, outputs: Sequence[str] = ()) -> tuple[bytes, dict[str, str]]:
    """The body and headers of a request with binary tensors in both directions."""
    entries = [
        _describe(name, tensor) | {"parameters": {"binary_data_size": tensor.nbytes}}
        for name, tensor in inputs.items()
    ]
    request = {"inputs": entries, "parameters": {"binary_data_output": True}, **_select(outputs)}
    head = json.dumps(request).encode()
    body = b"".join([head, *(tensor.tobytes() for tensor in inputs.values())])
    return body, {JSON_LENGTH_HEADER: str(len(head)), "Content-Type": "application/octet-stream"}


def decode_outputs(answer: dict[str, Any], binary: bytes = b"") -> dict[str, Tensor]:
    """The tensors of an answer, in its order. `binary` is what followed its JSON."""
    outputs = {}
    offset = 0
    for entry in answer["outputs"]:
        dtype = DTYPES[entry["datatype"]]
        if "data" in entry:
            elements = np.array(entry["data"], dtype)
        else:
            size = entry["parameters"]["binary_data_size"]
            elements = np.frombuffer(binary[offset : offset + size], dtype)
            offset += size
        outputs[entry["name"]] = elements.reshape(entry["shape"])
    assert offset == len(binary), f"{len(binary) - offset} bytes follow the last tensor"
    return outputs


def image_request(name: str, element: Any) -> dict[str, Any]:
    """`element` is base64 in any of its forms."""
    return {"inputs": [{"name": name, "datatype": "BYTES", "shape": [1], "data": [element]}]}


def form_request(*fields: tuple[str, bytes]) -> tuple[bytes, dict[str, str]]:
    """The body and headers of a form. A field is its parameters, as in `name=x`, and a value."""
    parts = [
        f"--edge\r\nContent-Disposition: form-data; {parameters}\r\n\r\n".encode() + value + b"\r\n"
        for parameters, value in fields
    ]
    return b"".join(parts) + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}
