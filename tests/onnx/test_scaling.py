"""Memory grows no faster than the number of layers."""

import numpy as np
import pytest

from tests.onnx.texts import parse, save
from tests.support import cli

# For each layer, at the peak of loading, planning and running. A quadratic table cannot fit.
BUDGET_BYTES = 16 << 10
LAYERS = 5000

STEPS = {
    "chain": "x{next} = MatMul(x{this}, w)",
    "tied weights": "b{next} = Neg(b)\n x{next} = Gemm(x{this}, w, b{next})",
    "side by side": "x{next} = MatMul(x0, w)",
}


@pytest.mark.parametrize("form", STEPS)
def test_many_layers_fit_a_linear_budget(serve, tmp_path, form):
    steps = "\n".join(STEPS[form].format(this=i, next=i + 1) for i in range(LAYERS))
    everything = ", ".join(f"x{i + 1}" for i in range(LAYERS))
    model = parse(
        f"""g (float[1, 2] x0) => (float[N, 2] y)
            <float[2, 2] w = {{1, 0, 0, 1}}, float[2] b = {{0, 0}}> {{
            {steps}
            y = Concat<axis = 0>({everything})
        }}"""
    )
    daemon = serve(f"m={save(model, tmp_path)}", "--max-memory-bytes", LAYERS * BUDGET_BYTES)
    x = np.float32([[3, -4]])
    np.testing.assert_array_equal(daemon.infer("m", {"x0": x})["y"], x.repeat(LAYERS, 0))


def across_segments(count):
    """Each NonZero ends a segment, and what it finds is read only after the last."""
    steps = "\n".join(f"a{i} = Mul(x, x) found{i} = NonZero(a{i})" for i in range(count))
    everything = ", ".join(f"found{i}" for i in range(count))
    return parse(
        f"g (float[N] x) => (int64[1, M] y) {{ {steps} y = Concat<axis = 1>({everything}) }}"
    )


def test_values_that_outlive_many_segments_fit_a_linear_budget(serve, tmp_path):
    count = 2500
    model = save(across_segments(count), tmp_path)
    daemon = serve(f"m={model}", "--max-memory-bytes", 3 * count * BUDGET_BYTES)
    for x in (np.float32([3, 0, 4]), np.float32([0, 5, 0])):
        np.testing.assert_array_equal(daemon.infer("m", {"x": x})["y"], np.tile(x.nonzero(), count))


def test_a_profile_counts_the_values_that_wait_for_a_later_segment(tmp_path):
    def peak_bytes(count):
        model = save(across_segments(count), tmp_path)
        return cli.run_json("profile", model, "--shape=x:1000", "--runs=1", "--json")["peak_bytes"]

    # One more result, and its place in the whole. Few of the made-up values are zero.
    assert 2 * 8 * 990 <= peak_bytes(9) - peak_bytes(8) <= 2 * 8 * 1000


@pytest.mark.skipif(cli.is_sanitized(), reason="a sanitizer holds on to what is freed")
def test_a_summary_in_json_needs_little_more_memory_than_its_text(serve, tmp_path):
    steps = "\n".join(f"x{i + 1} = Softmax(x{i})" for i in range(LAYERS))
    model = parse(f"g (float[1, 2] x0) => (float[1, 2] x{LAYERS}) {{ {steps} }}")
    daemon = serve(f"m={save(model, tmp_path)}", "--threads", 1)

    def peak_after(form):
        daemon.get(f"/v2/models/m/summary?format={form}").expect(200)
        return daemon.resident_bytes(at_peak=True)

    # A layer's text is about 350 bytes, and a tree of its values about 4,000.
    before = peak_after("csv")
    assert peak_after("json") - before < LAYERS * 2000
