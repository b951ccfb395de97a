"""Where a model reads one token of a result, only that token is computed."""

import numpy as np
import onnx
import pytest

from tests.onnx.sweeps.node import reals
from tests.onnx.texts import parse, save
from tests.support.agreement import assert_agrees
from tests.support.onnx_oracle import OnnxOracle
from tests.support.protocol import json_request

BATCH, TOKENS, WIDTH = 2, 5, 8
ONE_TOKEN = BATCH * WIDTH * WIDTH
INPUTS = {"x": reals(BATCH, TOKENS, WIDTH), "shift": reals(BATCH, 1, WIDTH)}

# What makes y of `out`, and the tokens that the product must then cover.
ENDINGS = {
    "first": ("y = Gather<axis = 1>(out, zero)", 1),
    "last": ("y = Gather<axis = -2>(out, minus_one)", 1),
    "first_slice": ("y = Slice(out, zeros, ones, ones)", 1),
    "last_slice": ("y = Slice(out, minus_ones, far, ones)", 1),
    "second": ("y = Gather<axis = 1>(out, ones)", TOKENS),
    "all_but_last": ("y = Slice(out, zeros, minus_ones, ones)", TOKENS),
    "first_column": ("y = Gather<axis = 2>(out, zero)", TOKENS),
    "both_ends": (
        "a = Gather<axis = 1>(out, zero) b = Gather<axis = 1>(out, minus_one) y = Sub(a, b)",
        TOKENS,
    ),
    "mixed_tokens": ("a = Softmax<axis = 1>(out) y = Gather<axis = 1>(a, zero)", TOKENS),
    "normed_together": (
        "a = LayerNormalization<axis = 1>(out, places) y = Gather<axis = 1>(a, zero)",
        TOKENS,
    ),
}


def encoder(ending, outputs="float[] y"):
    model = parse(
        f"""g (float[B, T, {WIDTH}] x, float[B, 1, {WIDTH}] shift) => ({outputs})
        <int64 zero = {{0}}, int64 minus_one = {{-1}}, int64[1] zeros = {{0}},
         int64[1] ones = {{1}}, int64[1] minus_ones = {{-1}}, int64[1] far = {{2147483647}}> {{
            placed = Add(x, places)
            normed = LayerNormalization(placed, scale)
            product = MatMul(normed, w)
            shifted = Add(product, shift)
            bent = Tanh(shifted)
            out = Add(bent, x)
            {ending}
        }}""",
        18,
    )
    for name, shape in {"places": (TOKENS, WIDTH), "scale": (WIDTH,), "w": (WIDTH, WIDTH)}.items():
        weights = np.random.default_rng(len(name)).standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return model


@pytest.mark.parametrize(("ending", "tokens"), ENDINGS.values(), ids=ENDINGS)
def test_only_the_tokens_that_are_read_are_computed(serve, tmp_path, ending, tokens):
    daemon = serve(f"m={save(encoder(ending), tmp_path)}")
    oracle = OnnxOracle(encoder(ending, "float[] y, float[] product").SerializeToString())
    expected = oracle.run(INPUTS)

    assert_agrees(daemon.infer("m", INPUTS)["y"], expected["y"])
    assert_agrees(daemon.infer("m", INPUTS, ["y", "product"]), expected)
    shapes = f"shape=x:{BATCH}x{TOKENS}x{WIDTH}&shape=shift:{BATCH}x1x{WIDTH}"
    kernels = daemon.post(f"/v2/models/m/profile?runs=1&{shapes}").expect(200).json()["kernels"]
    assert sum(kernel["macs"] for kernel in kernels) == tokens * ONE_TOKEN


@pytest.mark.parametrize("ending", ["first", "last_slice"])
def test_tokens_that_do_not_fit_are_refused_though_they_are_not_read(serve, tmp_path, ending):
    daemon = serve(f"m={save(encoder(ENDINGS[ending][0]), tmp_path)}")
    body = json_request(INPUTS | {"x": reals(BATCH, TOKENS + 2, WIDTH)})
    error = daemon.post("/v2/models/m/infer", body).expect(400).json()["error"]
    assert f"[{BATCH}, {TOKENS + 2}, {WIDTH}]" in error
    assert f"[{TOKENS}, {WIDTH}]" in error


# `first` comes from one token, with control flow or a new segment around or within its work.
SURROUNDINGS = {
    "branch": """first = If(yes) <
        then_branch = t () => (float[] a) { b = MatMul(out, w) a = Gather<axis = 1>(b, zero) },
        else_branch = e () => (float[] c) { c = Gather<axis = 1>(out, minus_one) }>""",
    "loop": """first = Loop(twice, yes, start) <
        body = b (int64 i, bool go, float[] sum) => (bool on, float[] next) {
            on = Identity(go)
            flat = Reshape(sum, one_token)
            a = Add(out, flat)
            c = MatMul(a, w)
            next = Slice(c, minus_ones, far, ones)
        }>""",
    "segment": """found = NonZero(shift)
        count = Size(found)
        weight = Cast<to = 1>(count)
        a = Mul(out, weight)
        first = Gather<axis = -2>(a, zero)""",
}


@pytest.mark.parametrize("middle", SURROUNDINGS.values(), ids=SURROUNDINGS)
def test_a_token_amid_control_flow(serve, tmp_path, middle):
    model = encoder(f"""top = ReduceMax<keepdims = 0>(x)
        low = ReduceMin<keepdims = 0>(x)
        yes = Greater(top, low)
        twice = Constant<value_int = 2>()
        one_token = Constant<value_ints = [{BATCH}, 1, {WIDTH}]>()
        start = Neg(shift)
        {middle}
        y = Neg(first)""")
    daemon = serve(f"m={save(model, tmp_path)}")
    expected = OnnxOracle(model.SerializeToString()).run(INPUTS)
    assert_agrees(daemon.infer("m", INPUTS), expected)
    summary = daemon.post("/v2/models/m/summary", json_request(INPUTS)).expect(200).json()
    (stats,) = summary["layers"][-1]["output_stats"]
    assert stats["max"] == pytest.approx(expected["y"].max(), 1e-4)
