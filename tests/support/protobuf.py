"""Protobuf's wire format, for writing model files with no schema."""

import struct
from typing import Any

VARINT, FIXED64, LENGTH_DELIMITED, FIXED32 = 0, 1, 2, 5


def encode_varint(number: int) -> bytes:
    number &= 2**64 - 1
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def encode_field(field: int, value: Any, *, double: bool = False) -> bytes:
    """The Python type chooses the encoding: bytes are a message, and a list repeats the field."""
    if isinstance(value, list | tuple):
        return b"".join(encode_field(field, element, double=double) for element in value)
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes):
        wire_type, payload = LENGTH_DELIMITED, encode_varint(len(value)) + value
    elif double:
        wire_type, payload = FIXED64, struct.pack("<d", value)
    elif isinstance(value, float):
        wire_type, payload = FIXED32, struct.pack("<f", value)
    else:
        wire_type, payload = VARINT, encode_varint(int(value))
    return encode_varint(field << 3 | wire_type) + payload
