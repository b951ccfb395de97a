"""How near to TFLite's reference kernels an answer must be."""

import numpy as np

FLOAT_TOLERANCE = 1e-5  # of the tensor's largest magnitude


def is_near(actual, expected, steps=0):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if expected.dtype.kind == "f":
        steps = FLOAT_TOLERANCE * float(np.abs(expected).max(initial=0))
    return bool((np.abs(actual.astype(np.float64) - expected) <= steps).all())


def assert_near(actual, expected, steps=None):
    """Of tensors by name. Integers must be equal, but for the `steps` that a name is allowed."""
    assert actual.keys() == expected.keys()
    for name, tensor in expected.items():
        near = is_near(actual[name], tensor, (steps or {}).get(name, 0))
        assert near, f"{name}: got {actual[name]!r}, expected {tensor!r}"
