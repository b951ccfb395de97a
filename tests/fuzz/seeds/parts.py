"""The form of a model target's input, as in tests/fuzz/targets/model.h."""

import zlib

BORDER = b"\n--part--\n"
LARGE_TRIAL = 255


def model_input(program, parameters=b"", *, is_large=False):
    """Seeds differ in their trial, so that every path and report is there from the start."""
    choice = zlib.crc32(program)
    path, report = (0, LARGE_TRIAL) if is_large else (choice % 3, choice // 3 % 8)
    return BORDER.join([program, parameters, bytes([path, report, 1, 0, 0, 0, 0, 0, 0, 0])])
