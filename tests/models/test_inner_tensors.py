"""A request's `outputs` may name any layer's result, even one that fusion would have erased."""

from collections import Counter

import pytest

from tests.support.agreement import assert_agrees, disagreement
from tests.support.paddle_layers import measure_layers
from tests.support.paths import KERNEL_SETS, ExecutionPath

pytestmark = pytest.mark.measured

# A prime, so that the sample meets every position in a repeating block of layers.
SAMPLE_STRIDE = 7


@pytest.fixture(scope="session")
def inner_tensors(subject):
    """An input, and the oracle's values for it and another input wherever the two differ."""
    inputs, other_inputs = subject.inputs_and_others(subject.shapes[0])
    layers = measure_layers(subject.folder, inputs)
    writes = Counter(name for layer in layers for name in layer.outputs)
    names = [name for name, count in writes.items() if count == 1]
    expected = subject.oracle.run(inputs, names)
    other = subject.oracle.run(other_inputs, names)
    telling = {name: expected[name] for name in names if disagreement(other[name], expected[name])}
    assert len(telling) > len(layers) / 2
    return inputs, telling, other


@pytest.mark.parametrize("kernels", KERNEL_SETS)
def test_inner_tensors_agree(serve, subject, inner_tensors, kernels):
    inputs, expected, other = inner_tensors
    daemon = serve(f"model={subject.folder}", *ExecutionPath(kernels, threads=2).flags)

    # Asking for all of them leaves nothing to fuse; a sample cuts through fused groups.
    for names in (list(expected), list(expected)[::SAMPLE_STRIDE]):
        answer = daemon.infer("model", inputs, names)
        assert_agrees(answer, {name: expected[name] for name in names}, unlike=other)
