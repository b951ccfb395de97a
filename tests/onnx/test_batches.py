"""A large batch runs in parts, but only where its items cannot touch each other."""

import numpy as np
import pytest

from tests.onnx.texts import parse, save
from tests.support import cli
from tests.support.agreement import assert_agrees
from tests.support.onnx_oracle import OnnxOracle

ITEMS = 4

# `wide` takes 2 MiB for each item, and `v` is [items, 4].
MODEL = """
g (float[N, 4, 32] x) => (float[M, K] y)
    <int64[1] zero = {{0}}, int64[1] one = {{1}},
     int64[1] two = {{2}}, int64[1] back = {{-1}}, int64[1] start = {{-99}},
     int64[2] inner = {{2, 3}}, int64[4] repeats = {{1, 1, 4096, 1}},
     int64[4] shift = {{1, 0, -1, 0}}> {{
    rows = Unsqueeze(x, two)
    spread = Expand(rows, repeats)
    wide = Softmax(spread)
    v = ReduceMax<keepdims = 0>(wide, inner)
    {}
}}"""

APART = {
    "softmax within an item": "y = Softmax<axis = 1>(v)",
    "concat within an item": "y = Concat<axis = 1>(v, v)",
    "reshape by the batch's size": """
        n = Shape<end = 1>(x)
        shape = Concat<axis = 0>(n, back)
        y = Reshape(v, shape)""",
}

TOGETHER = {
    "softmax over the items": "y = Softmax<axis = 0>(v)",
    "norm over the items": "m = ReduceMean(v, zero)\n y = Sub(v, m)",
    "concat of batches": "n = Neg(v)\n y = Concat<axis = 0>(v, n)",
    "reversal": "y = Slice(v, back, start, zero, back)",
    "shift": "y = Pad(v, shift)",
    "running sum": "axis = Squeeze(zero)\n y = CumSum(v, axis)",
    "items along the columns": "s = ReduceSum<keepdims = 0>(v, one)\n y = Mul(v, s)",
    "product of the items": "t = Transpose(v)\n y = MatMul(v, t)",
    "scaling by the batch's size": """
        n = Shape<end = 1>(x)
        f = Cast<to = 1>(n)
        y = Mul(v, f)""",
    "a table stretched over the items": """
        table = Constant<value = float[2, 2] {1, 2, 3, 5}>()
        width = Constant<value_ints = [8192]>()
        n = Shape<end = 1>(x)
        sizes = Concat<axis = 0>(n, width)
        places = Resize<mode = "linear">(table, , , sizes)
        y = Concat<axis = 1>(v, places)""",
}


@pytest.mark.parametrize("case", [*APART, *TOGETHER])
def test_a_large_batch(serve, tmp_path, case):
    model = parse(MODEL.format({**APART, **TOGETHER}[case]))
    folder = save(model, tmp_path)
    inputs = {"x": 3 * np.random.default_rng(0).standard_normal((ITEMS, 4, 32), np.float32)}
    expected = OnnxOracle(model.SerializeToString()).run(inputs)
    assert_agrees(serve(f"m={folder}").infer("m", inputs), expected)

    profile = cli.run_json("profile", folder, f"--shape=x:{ITEMS}x4x32", "--runs=1", "--json")
    assert {kernel["calls"] for kernel in profile["kernels"]} == {ITEMS if case in APART else 1}


@pytest.mark.parametrize(("passes", "calls"), [(1, 1), (5, ITEMS)])
def test_results_as_large_as_the_work_are_joined_only_after_many_passes(
    serve, tmp_path, passes, calls
):
    shape = (ITEMS, 4096, 128)
    steps = "\n".join(f"t{i + 1} = LogSoftmax(t{i})" for i in range(passes))
    model = parse(f"g (float[N, 4096, 128] t0) => (float[N, 4096, 128] t{passes}) {{ {steps} }}")
    folder = save(model, tmp_path)
    inputs = {"t0": 3 * np.random.default_rng(0).standard_normal(shape, np.float32)}
    expected = OnnxOracle(model.SerializeToString()).run(inputs)
    assert_agrees(serve(f"m={folder}").infer("m", inputs), expected)

    profile = cli.run_json("profile", folder, f"--shape=t0:{ITEMS}x4096x128", "--runs=1", "--json")
    assert {kernel["calls"] for kernel in profile["kernels"]} == {calls}
