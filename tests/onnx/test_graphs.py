"""Graphs of several nodes: order, scopes, functions, branches, loops and half precision."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
import onnx
import pytest

from tests.onnx.sweeps.node import i64, reals
from tests.onnx.texts import DENSE, DENSE_INPUTS, FUNCTION, parse, save
from tests.support import cli
from tests.support.agreement import assert_agrees
from tests.support.daemon import Daemon
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paths import KERNEL_SETS, ExecutionPath


@dataclass
class Graph:
    text: str
    requests: list[dict]
    opset: int = 18


X = {"x": reals(2, 3)}
BOTH_WAYS = [X | {"c": np.array(c)} for c in (True, False)]
TRIPS = [X | {"n": i64(n)} for n in (1, 2, 9)]

GRAPHS = {
    "out_of_order": Graph(
        """g (float[2, 3] x, bool c) => (float[2, 3] y) {
            y = If(c) <then_branch = t () => (float[2, 3] r) { r = Add(late, middle) },
                       else_branch = e () => (float[2, 3] r) { r = Neg(middle) }>
            late = Exp(middle)
            middle = Tanh(x)
        }""",
        BOTH_WAYS,
    ),
    "constants_and_an_initializer_among_the_inputs": Graph(
        """g (float[2, 3] x, float[3] w) => (float[3, 2] y, int64 k, float[3] w)
            <float[3] w = {1, 2, 3}> {
            gain = Constant<value_float = 1.5>()
            offsets = Constant<value_floats = [1.0, 0.0, -1.0]>()
            shape = Constant<value_ints = [3, 2]>()
            k = Constant<value_int = 7>()
            total = Sum(x, w, gain, offsets)
            y = Reshape(total, shape)
        }""",
        [X],
    ),
    "an_input_is_an_output": Graph(
        "g (float[2, 3] x) => (float[2, 3] y, float[2, 3] x) { y = Abs(x) }", [X]
    ),
    "types_and_ranks_are_not_declared": Graph(
        """g (float[2, 3] x) => (double[3, 2] y) {
            wide = Cast<to = 11>(x)
            cut = ThresholdedRelu<alpha = 0.1>(x)
            like = CastLike(cut, wide)
            turned = Transpose(like)
            y = Softmax<axis = 0>(turned)
        }""",
        [X],
    ),
    "functions": Graph(
        f"""g (float[2, 3] x) => (float[2, 3] y, float[2, 3] z) {{
            t, z = local.Twice<slope = 0.5>(x)
            y = local.Leak(t)
        }}
        {FUNCTION} Twice <slope> (x) => (y, t) {{
            t = local.Leak<a: float = @slope>(x)
            y = local.Leak<a: float = @slope>(t)
        }}
        {FUNCTION} Leak <a: float = 0.25> (x) => (y) {{
            t = Neg(x)
            y = LeakyRelu<alpha: float = @a>(t)
        }}""",
        [X],
    ),
    "a_branch_in_a_function": Graph(
        f"""g (float[2, 3] x, bool c) => (float[2, 3] y) {{
            t = local.Either(x, c)
            y = local.Either(t, c)
        }}
        {FUNCTION} Either (v, c) => (r) {{
            r = If(c) <then_branch = t () => (float[2, 3] a) {{ a = Exp(v) }},
                       else_branch = e () => (float[2, 3] a) {{ a = Sin(v) }}>
        }}""",
        BOTH_WAYS,
    ),
    "branches_with_their_own_weights_and_shapes": Graph(
        """g (float[2, 3] x, bool c) => (float[2, M] y) {
            y = If(c) <
                then_branch = t () => (float[2, 1] r) <float[3, 1] w = {1, 2, 3}> {
                    r = MatMul(x, w)
                },
                else_branch = e () => (float[2, 3] r) <float[3] w = {4, 5, 6}> { r = Mul(x, w) }>
        }""",
        BOTH_WAYS,
    ),
    "a_loop_that_grows_and_stops_itself": Graph(
        """g (float[2, 3] x, int64 n) => (float[M, 3] all, int64[K] steps)
            <bool go = {1}, int64 last = {3}> {
            all, steps = Loop(n, go, x) <body = b (int64 i, bool c, float[M, 3] so_far)
                => (bool more, float[L, 3] longer, int64 step) {
                more = Less(i, last)
                longer = Concat<axis = 0>(so_far, x)
                step = Identity(i)
            }>
        }""",
        TRIPS,
    ),
    "a_loop_whose_counters_are_vectors": Graph(
        """g (float[2, 3] x, int64 n) => (int64[K, 1] steps) {
            steps = Loop(n, "") <body = b (int64[1] i, bool[1] c) => (bool[1] more, int64[1] step) {
                more = Identity(c)
                step = Add(i, n)
            }>
        }""",
        TRIPS,
    ),
    "a_branch_in_a_loop": Graph(
        """g (float[2, 3] x, int64 n) => (float[2, 3] y) <int64 one = {1}> {
            y = Loop(n, "", x) <body = b (int64 i, bool c, float[2, 3] v)
                => (bool more, float[2, 3] next) {
                more = Identity(c)
                second = Equal(i, one)
                next = If(second) <then_branch = t () => (float[2, 3] r) { r = Mul(v, x) },
                                   else_branch = e () => (float[2, 3] r) { r = Add(v, x) }>
            }>
        }""",
        TRIPS,
    ),
    "a_scan_along_other_axes": Graph(
        """g (float[2, 3] x, float[4, 2, 3] a, float[2, 3, 4] b)
            => (float[2, 3] end, float[2, 4, 3] y, float[2, 3, 4] z) {
            end, y, z = Scan(x, a, b) <num_scan_inputs = 2,
                scan_input_axes = [0, -1], scan_input_directions = [1, 0],
                scan_output_axes = [-2, 2], scan_output_directions = [0, 1],
                body = s (float[2, 3] v, float[2, 3] p, float[2, 3] q)
                    => (float[2, 3] next, float[2, 3] product, float[2, 3] gap) {
                    product = Mul(v, p)
                    next = Add(product, q)
                    gap = Sub(p, q)
                }>
        }""",
        [X | {"a": reals(4, 2, 3), "b": reals(2, 3, 4)}],
    ),
    "a_scan_of_a_batch": Graph(
        """g (float[2, 3] x, float[2, 4, 3] a) => (float[2, 3] end, float[2, 4, 3] y) {
            end, y = Scan("", x, a) <num_scan_inputs = 1, directions = [1],
                body = s (float[3] v, float[3] p) => (float[3] next, float[3] product) {
                    next = Add(v, p)
                    product = Mul(v, p)
                }>
        }""",
        [X | {"a": reals(2, 4, 3)}],
        opset=8,
    ),
    "a_scan_of_sequences_of_their_own_lengths": Graph(
        """g (int64[2] n, float[2, 3] x, float[2, 4, 3] a) => (float[2, 3] end, float[2, 4, 3] y) {
            end, y = Scan(n, x, a, a) <num_scan_inputs = 2, directions = [1, 0],
                body = s (float[3] v, float[3] p, float[3] q) => (float[3] next, float[3] product) {
                    next = Add(v, p)
                    product = Mul(v, q)
                }>
        }""",
        [X | {"a": reals(2, 4, 3), "n": i64(lengths)} for lengths in ([4, 2], [1, 3])],
        opset=8,
    ),
    "half_precision_through_a_loop": Graph(
        """g (float16[3] x, int64 n) => (float16[3] y, float16[K, 3] all, float16[3] after) {
            doubled = Add(x, x)
            y, all = Loop(n, "", doubled) <body = b (int64 i, bool c, float16[3] v)
                => (bool more, float16[3] next, float16[3] step) {
                more = Identity(c)
                next = Add(v, x)
                step = Mul(v, doubled)
            }>
            after = Sub(y, x)
        }""",
        [{"x": np.float16([1, -2, 0.5]), "n": i64(3)}],
    ),
}


@pytest.fixture(scope="module", params=KERNEL_SETS)
def daemon(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    for name, graph in GRAPHS.items():
        save(parse(graph.text, graph.opset), folder / name)
    with Daemon("--models", folder, *ExecutionPath(request.param, threads=2).flags) as started:
        yield started


@pytest.mark.parametrize("name", GRAPHS)
def test_agrees(daemon, name):
    graph = GRAPHS[name]
    oracle = OnnxOracle(parse(graph.text, graph.opset).SerializeToString())
    for inputs in graph.requests:
        assert_agrees(daemon.infer(name, inputs), oracle.run(inputs))


def summary_of(daemon, name):
    return daemon.get(f"/v2/models/{name}/summary").expect(200).json()


def test_constants_are_weights_and_not_layers_or_inputs(daemon):
    summary = summary_of(daemon, "constants_and_an_initializer_among_the_inputs")
    assert [entry["name"] for entry in summary["inputs"]] == ["x"]
    assert [layer["name"] for layer in summary["layers"]] == ["Sum_0", "Reshape_0"]
    assert summary["totals"]["parameters"] == 3 + 1 + 3


def test_a_body_s_layers_are_nested_in_the_summary(daemon):
    (loop,) = summary_of(daemon, "a_branch_in_a_loop")["layers"]
    assert [layer["type"] for layer in loop["layers"]] == ["Identity", "Equal", "If"]
    assert [layer["type"] for layer in loop["layers"][2]["layers"]] == ["Mul", "Add"]


def test_layers_keep_their_names_and_a_repeated_one_is_numbered(tmp_path):
    model = parse("g (float[2] x) => (float[2] y) { a = Abs(x) b = Abs(a) c = Abs(b) y = Abs(c) }")
    for node, name in zip(model.graph.node, ["Abs_0", "same", "same", ""], strict=True):
        node.name = name
    layers = cli.run_json("summary", save(model, tmp_path), "--json")["layers"]
    assert [layer["name"] for layer in layers] == ["Abs_0", "same", "same_0", "Abs_1"]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_runs_on_the_fast_kernels_and_keeps_its_types(serve, tmp_path, dtype):
    model = parse(DENSE)
    # Every number in this model is exact in either type.
    expected = OnnxOracle(model.SerializeToString()).run(DENSE_INPUTS)["y"].astype(dtype)
    for weight in model.graph.initializer:
        narrow = onnx.numpy_helper.to_array(weight).astype(dtype)
        weight.CopyFrom(onnx.numpy_helper.from_array(narrow, weight.name))
    for end in (*model.graph.input, *model.graph.output):
        end.type.tensor_type.elem_type = model.graph.initializer[0].data_type
    daemon = serve(f"m={save(model, tmp_path)}")
    inputs = {"x": DENSE_INPUTS["x"].astype(dtype)}

    assert_agrees(daemon.infer("m", inputs)["y"], expected)
    assert_agrees(np.maximum(daemon.infer("m", inputs, ["sums"])["sums"], dtype(0)), expected)
    assert summary_of(daemon, "m")["totals"]["parameter_bytes"] == 2 * 9
    kernels = daemon.post("/v2/models/m/profile?runs=1").expect(200).json()["kernels"]
    (product,) = (kernel for kernel in kernels if kernel["macs"])
    assert product["layers"] == ["Gemm_0", "Relu_0"]
    assert product["implementation"].startswith("f32")


def test_a_cast_to_half_precision_rounds(serve, tmp_path):
    text = "g (float[2] x) => (float[2] y) { half = Cast<to = 10>(x) y = Cast<to = 1>(half) }"
    daemon = serve(f"m={save(parse(text), tmp_path)}")
    assert daemon.infer("m", {"x": np.float32([2049, 1e6])})["y"].tolist() == [2048, np.inf]
