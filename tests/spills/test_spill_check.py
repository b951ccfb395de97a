"""The spill check, on loops that fit the registers and on loops that cannot."""

import platform
import subprocess
import sys

import pytest

from tests.support.cli import ROOT

TILE = """
typedef float vec __attribute__((vector_size(16)));
void tile(const vec *a, const vec *b, vec *out, long rows, long depth) {
    for (long row = 0; row < rows; row++) {
        vec sums[SUMS];
        _Pragma("GCC unroll 64") for (int i = 0; i < SUMS; i++) sums[i] = out[row * SUMS + i];
        for (long k = 0; k < depth; k++)
            _Pragma("GCC unroll 64") for (int i = 0; i < SUMS; i++)
                sums[i] OPERATION a[k] * b[k * SUMS + i];
        _Pragma("GCC unroll 64") for (int i = 0; i < SUMS; i++) out[row * SUMS + i] = sums[i];
    }
}
"""


@pytest.mark.parametrize(
    ("sums", "operation", "status", "verdict"),
    [(8, "+=", 0, "0 of 1"), (40, "+=", 1, "1 of 1"), (8, "/=", 1, "0 of 0")],
)
def test_only_a_multiplying_loop_that_fits_passes(tmp_path, sums, operation, status, verdict):
    tile = tmp_path / "tile.o"
    flags = ["-O2", "-mfma"] if platform.machine() == "x86_64" else ["-O2"]
    source = TILE.replace("SUMS", str(sums)).replace("OPERATION", operation)
    subprocess.run(["gcc", *flags, "-c", "-o", tile, "-xc", "-"], input=source.encode(), check=True)

    check = [sys.executable, ROOT / "make/check_spills.py", "objdump", tile]
    result = subprocess.run(check, capture_output=True, text=True)

    assert result.returncode == status
    assert f"spills: {verdict} multiplying loops" in result.stdout
