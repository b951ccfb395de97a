"""Both sides of the limit on operators, which needs more memory than the other limits' cap."""

import numpy as np
import pytest

from tests.faults.limits import Limit, check_both_sides, write_both_sides
from tests.onnx.texts import parse, save
from tests.support.daemon import Daemon

X = np.float32([-1, 2])


def operators(folder, count):
    chain = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(count - 1))
    save(parse(f"g (float[2] v0) => (y) {{ {chain} y = Abs(v{count - 1}) }}"), folder)
    return {"v0": X}, abs(X)


@pytest.mark.full
def test_operators(tmp_path):
    name, limit = "operators", Limit(1 << 20, operators, "more than 1048576 operators")
    written = write_both_sides(tmp_path, {name: limit})
    with Daemon("--models", tmp_path) as daemon:
        check_both_sides(daemon, written, name, limit)
