"""The one definition of a right answer."""

import numpy as np

from tests.support.tensors import Tensor, Tensors

RELATIVE_TOLERANCE = 5e-4  # of the output's largest magnitude
ABSOLUTE_TOLERANCE = 1e-6


def disagreement(actual: Tensor, expected: Tensor) -> str | None:
    """How `actual` differs from the oracle's `expected`, or None if it agrees."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"got {actual.dtype}{actual.shape}, expected {expected.dtype}{expected.shape}"
    if expected.dtype.kind == "f":
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        tolerance = RELATIVE_TOLERANCE * largest + ABSOLUTE_TOLERANCE
        wrong = ~np.isclose(actual, expected, rtol=0, atol=tolerance, equal_nan=True)
    else:
        tolerance = 0
        wrong = actual != expected
    if not wrong.any():
        return None
    first = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"{wrong.sum()} of {wrong.size} elements are off by more than {tolerance:.3g}; "
        f"at {first} got {actual[first]}, expected {expected[first]}"
    )


def assert_agrees(
    actual: Tensor | Tensors, expected: Tensor | Tensors, *, unlike: Tensor | Tensors | None = None
) -> None:
    """Compares one tensor, or tensors by name, with the oracle's.

    `unlike` is the oracle's answer to another input. If that agreed too, agreeing would prove
    nothing, so it must not.
    """
    actual, expected = _by_name(actual), _by_name(expected)
    assert actual.keys() == expected.keys(), f"got {list(actual)}, expected {list(expected)}"
    for name, tensor in expected.items():
        problem = disagreement(actual[name], tensor)
        assert not problem, f"{name}: {problem}"
        if unlike is not None:
            other = _by_name(unlike)[name]
            assert disagreement(other, tensor), f"{name}: another input's answer agrees too"


def assert_same_bits(actual: Tensors, expected: Tensors) -> None:
    assert actual.keys() == expected.keys(), f"got {list(actual)}, expected {list(expected)}"
    for name, tensor in expected.items():
        same = actual[name].shape == tensor.shape and actual[name].tobytes() == tensor.tobytes()
        assert same, f"{name} differs"


def _by_name(tensors: Tensor | Tensors) -> Tensors:
    return {"output": tensors} if isinstance(tensors, np.ndarray) else tensors
