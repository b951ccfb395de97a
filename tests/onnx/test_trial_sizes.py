"""Without a shape, summaries and profiles find sizes that the model takes."""

import pytest

from tests.onnx.texts import parse, save
from tests.support import cli

MODELS = {
    "any_size": ("g (float[N, L] x) => (float[N, L] y) { y = Abs(x) }", [[1, 16]]),
    "a_wide_window": (
        "g (float[N, 1, L] x) => (float[N, 1, M] y) { y = MaxPool<kernel_shape = [400]>(x) }",
        [[1, 1, 1024]],
    ),
    "a_state_whose_batch_is_not_first": (
        """g (float[N, 4] x, float[2, N, 4] state) => (float[3, N, 4] y) <int64[1] zero = {0}> {
            row = Unsqueeze(x, zero)
            y = Concat<axis = 0>(state, row)
        }""",
        [[1, 4], [2, 1, 4]],
    ),
    "a_mask_over_the_cache_and_the_new_tokens": (
        """g (float[N, 1, P, 1] past, float[N, L] x, float[N, T] mask) => (float[N, T] y) {
            old = Flatten(past)
            all = Concat<axis = 1>(old, x)
            y = Mul(all, mask)
        }""",
        [[1, 1, 0, 1], [1, 16], [1, 16]],
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_trial_fits(tmp_path, name):
    text, shapes = MODELS[name]
    folder = save(parse(text), tmp_path)

    summary = cli.run_json("summary", folder, "--json")

    assert [entry["shape"] for entry in summary["inputs"]] == shapes
    assert summary["totals"]["macs"] == 0
    assert cli.run_json("profile", folder, "--format", "json")["kernels"]
