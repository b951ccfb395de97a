"""How a limit on models is described and checked, in any format."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.support.protocol import binary_request


@dataclass(frozen=True)
class Limit:
    """`write(folder, size)` saves a model, and gives its inputs and its first output."""

    most: int
    write: Callable
    cause: str


def write_both_sides(folder, limits):
    return {
        (name, size): limit.write(folder / f"{name}-{size}", size)
        for name, limit in limits.items()
        for size in (limit.most, limit.most + 1)
    }


def check_both_sides(daemon, written, name, limit):
    """The refusal comes first, so that the answer also shows that the server goes on."""
    inputs, _ = written[name, limit.most + 1]
    refusal = daemon.post(f"/v2/models/{name}-{limit.most + 1}/infer", *binary_request(inputs))
    assert limit.cause in refusal.expect(400).json()["error"], refusal.text
    inputs, expected = written[name, limit.most]
    first, *_ = daemon.infer(f"{name}-{limit.most}", inputs).values()
    np.testing.assert_allclose(first, expected, rtol=1e-3, strict=True)
