"""Float operators between a dequantize and a quantize: their answers, and the kernels they get."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.onnx.sweeps.node import f32, i64
from tests.support.agreement import assert_agrees
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paths import KERNEL_SETS, ExecutionPath

X_SCALE = f32(0.0213791)
IMAGES, ROWS = (2, 8, 9, 10), (3, 12, 40)


class Graph:
    """Calling an operator's type adds a node, and names its result. Arrays become weights."""

    def __init__(self):
        self.nodes, self.weights, self.inputs = [], [], {}
        self.random = np.random.default_rng(0)

    def __getattr__(self, type):
        def add(*operands, outputs=1, **attributes):
            names = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
            self.nodes.append(helper.make_node(type, map(self.name, operands), names, **attributes))
            return names[0] if outputs == 1 else names

        return add

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        self.weights.append(numpy_helper.from_array(np.asarray(operand), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def feed(self, array):
        self.inputs[f"x{len(self.inputs)}"] = array
        return next(reversed(self.inputs))

    def reals(self, *shape):
        return f32(self.random.standard_normal(shape))

    def x(self, shape, scale=X_SCALE, dtype=np.uint8):
        limits = np.iinfo(dtype)
        integers = self.feed(self.random.integers(limits.min, limits.max, shape, dtype, True))
        return self.DequantizeLinear(
            integers, f32(scale), dtype((limits.min + limits.max + 1) // 2)
        )

    def w(self, shape, axis):
        """Dequantized weights, and their scales."""
        scales = f32(self.random.uniform(0.001, 0.002, shape[axis]))
        integers = self.random.integers(-128, 128, shape, np.int8)
        return self.DequantizeLinear(integers, scales, axis=axis), scales

    def bias(self, scales):
        integers = self.random.integers(-9000, 9000, scales.shape, np.int32)
        return self.DequantizeLinear(integers, scales, axis=0)

    def y(self, x, scale=0.0431973, zero=np.uint8(101)):  # noqa: B008
        return self.QuantizeLinear(x, f32(scale), zero)

    def conv(self, bias=lambda g, steps: g.bias(steps), dtype=np.uint8, scale=X_SCALE):
        weights, scales = self.w((20, 8, 3, 3), 0)
        x = self.x(IMAGES, scale, dtype)
        return self.Conv(x, weights, bias(self, scale * scales), pads=[1, 0, 1, 2])

    def model(self, outputs):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", inputs, results, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def gemm(g, **attributes):
    transposed = attributes.get("transB", 0)
    weights, scales = g.w((40, 24)[:: 1 - 2 * transposed], 1 - transposed)
    x = g.x((30, 40)[:: 1 - 2 * attributes.get("transA", 0)])
    return g.Gemm(x, weights, g.bias(X_SCALE * scales), **attributes)


def trained_linear(g):
    """As PyTorch exports a layer that was trained with quantization."""
    scales, zeros = f32(g.random.uniform(0.002, 0.004, 24)), np.zeros(24, np.int8)
    integers = g.QuantizeLinear(g.reals(24, 40) / 8, scales, zeros, axis=0)
    weights = g.Transpose(g.DequantizeLinear(integers, scales, zeros, axis=0), perm=[1, 0])
    return g.y(g.Relu(g.Add(g.bias(X_SCALE * scales), g.MatMul(g.x(ROWS), weights))))


def scales_along_the_sum(g):
    return g.y(g.MatMul(g.x(ROWS), g.w((40, 40), 0)[0]))


def bias_at_the_limit(g, steps):
    return g.DequantizeLinear(np.full(steps.shape, 2**31 - 1000, np.int32), steps, axis=0)


def shuffle(g):
    joined = g.Concat(g.x(IMAGES, 0.0431973), g.x(IMAGES, 0.031), axis=1)
    pairs = g.Transpose(g.Reshape(joined, i64([2, 2, 8, 9, 10])), perm=[0, 2, 1, 3, 4])
    return g.y(g.Reshape(pairs, i64([2, 16, 9, 10])), zero=np.uint8(128))


def shuffle_after_conv(g):
    groups = g.Transpose(g.Reshape(g.conv(), i64([2, 4, 5, 9, 10])), perm=[0, 2, 1, 3, 4])
    return g.y(g.Reshape(groups, i64([2, 20, 9, 10])))


def split_and_add(g):
    return g.y(g.Add(*g.Split(g.x(IMAGES), axis=1, num_outputs=2, outputs=2)))


def dynamic(g):
    x, scale, zero = g.DynamicQuantizeLinear(g.feed(g.reals(*ROWS)), outputs=3)
    sums = g.MatMulInteger(x, g.random.integers(0, 256, (40, 24), np.uint8), zero, np.uint8(120))
    scaled = g.Mul(g.Cast(sums, to=onnx.TensorProto.FLOAT), g.Mul(scale, f32(0.01)))
    return g.Tanh(g.Add(g.reals(24), scaled))


def dynamic_pair(g):
    x = g.DequantizeLinear(*g.DynamicQuantizeLinear(g.feed(g.reals(*IMAGES)), outputs=3))
    return g.Conv(x, g.w((20, 8, 1, 1), 0)[0], g.reals(20))


def unchanged(g, x):
    return g.y(x, X_SCALE, np.uint8(128))


CONV, MATMUL = ["integer_conv"], ["integer_matmul"]
WINDOW = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}

# A graph's result, and the kernels that compute it.
GRAPHS = {
    "conv": (lambda g: g.y(g.conv()), CONV),
    "conv_signed": (lambda g: g.y(g.conv(dtype=np.int8), zero=np.int8(-3)), CONV),
    "conv_wide": (lambda g: g.y(g.conv(dtype=np.int16, scale=f32(1e-4))), CONV),
    "conv_wide_unsigned": (
        lambda g: g.conv(dtype=np.uint16, scale=f32(1e-4)),
        ["dequantize", "conv"],
    ),
    "conv_relu": (lambda g: g.y(g.Relu(g.conv())), CONV),
    "conv_clips": (lambda g: g.y(g.Relu(g.Clip(g.conv(), f32(-1), f32(1.3)))), CONV),
    "conv_to_float": (lambda g: g.Sigmoid(g.conv()), CONV),
    "conv_pool": (lambda g: g.y(g.MaxPool(g.Relu(g.conv()), **WINDOW)), [*CONV, "pool"]),
    "bias_of_whole_steps": (lambda g: g.y(g.conv(lambda g, steps: g.bias(4 * steps))), CONV),
    "bias_of_other_scale": (
        lambda g: g.y(g.conv(lambda g, steps: g.bias(1.37 * steps))),
        [*CONV, "quantize"],
    ),
    "bias_of_floats": (lambda g: g.Relu(g.conv(lambda g, _: g.reals(20))), CONV),
    "bias_that_is_fed": (lambda g: g.conv(lambda g, _: g.feed(g.reals(20))), CONV),
    "bias_at_the_limit": (lambda g: g.conv(bias_at_the_limit), CONV),
    "gemm": (lambda g: g.y(gemm(g)), MATMUL),
    "gemm_transposed": (lambda g: g.y(gemm(g, transA=1, transB=1)), MATMUL),
    "gemm_scaled": (lambda g: gemm(g, alpha=0.3, beta=1.7), MATMUL),
    "trained_linear": (trained_linear, MATMUL),
    "scales_along_the_sum": (scales_along_the_sum, ["dequantize", "matmul", "quantize"]),
    "add": (lambda g: g.y(g.Relu(g.Add(g.x(IMAGES), g.x(IMAGES, 0.0331517)))), ["integer_add"]),
    "subtract": (lambda g: g.y(g.Sub(g.x(IMAGES), g.x((8, 1, 1), 0.0331517))), ["integer_add"]),
    "multiply": (lambda g: g.y(g.Mul(g.x(IMAGES), g.x((2, 8, 1, 1)))), ["integer_multiply"]),
    "same_scale": (lambda g: unchanged(g, g.Flatten(g.x(IMAGES))), []),
    "other_scale": (lambda g: g.y(g.x(IMAGES)), ["requantize"]),
    "pool": (lambda g: unchanged(g, g.MaxPool(g.x(IMAGES), **WINDOW)), ["pool"]),
    "pad": (lambda g: unchanged(g, g.Pad(g.x(ROWS), i64([0, 1, 0, 0, 2, 0]))), []),
    "shuffle": (shuffle, ["requantize"]),
    "shuffle_after_conv": (shuffle_after_conv, CONV),
    "split": (split_and_add, ["integer_add"]),
    "dynamic": (dynamic, ["dynamic_range", "quantize", "elementwise", *MATMUL]),
    "dynamic_pair": (dynamic_pair, ["dynamic_range", "quantize", *CONV]),
}
COPIES = {"reorder", "reshape", "concat", "pad"}


def assert_rounds_alike(actual, expected):
    """Float sums err a little, so a few of them round to the other side of a half."""
    if expected.dtype.kind == "f":
        assert_agrees(actual, expected)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    steps = abs(actual.astype(np.int64) - expected)
    assert steps.max() <= 1
    assert steps.mean() < 0.002


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    """The folder of the models; and by name, each one's inputs and all that depends on them."""
    folder, cases = tmp_path_factory.mktemp("graphs"), {}
    for name, (build, _) in GRAPHS.items():
        g = Graph()
        onnx.save(g.model([build(g)]), folder / f"{name}.onnx")
        known = list(g.inputs)
        for node in g.nodes:
            known += node.output if set(node.input) & set(known) else []
        oracle = OnnxOracle(g.model(known[len(g.inputs) :]).SerializeToString())
        cases[name] = g.inputs, oracle.run(g.inputs)
    return folder, cases


@pytest.mark.parametrize("kernels", KERNEL_SETS)
def test_results_and_inner_tensors_are_those_of_the_floats(serve, graphs, kernels):
    folder, cases = graphs
    daemon = serve("--models", folder, *ExecutionPath(kernels, threads=2).flags)
    for name, (inputs, expected) in cases.items():
        print(name)
        for outputs in [(), *([inner] for inner in expected)]:
            for output, tensor in daemon.infer(name, inputs, outputs).items():
                assert_rounds_alike(tensor, expected[output])


def test_the_work_is_done_in_integers(serve, graphs):
    daemon = serve("--models", graphs[0])

    def kernels_of(name):
        profile = daemon.post(f"/v2/models/{name}/profile?runs=1").expect(200).json()
        return [row["name"] for row in profile["kernels"] if row["name"] not in COPIES]

    assert {name: kernels_of(name) for name in GRAPHS} == {n: g[1] for n, g in GRAPHS.items()}
