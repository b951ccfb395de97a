"""Each quantized operator equals TFLite's reference kernel, to the bit, on every path."""

from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from tensorflow.lite.python import schema_py_generated as schema

from tests.support import cli
from tests.support.agreement import disagreement
from tests.support.daemon import Daemon
from tests.support.paths import PATHS
from tests.support.tflite_oracle import Micro, Oracle
from tests.support.tflite_writer import pack, unpack
from tests.tflite.integer_sweeps import I8, I16, SWEEPS, U8, Sweep, build_sweep


class Unsigned(Oracle):
    """Runs a model of INT8 as its twin of UINT8, whose integers are all 128 more."""

    def __init__(self, model):
        table = unpack(bytes(model))
        for tensor in table.subgraphs[0].tensors:
            if tensor.type == schema.TensorType.INT8:
                tensor.type = schema.TensorType.UINT8
                tensor.quantization.zeroPoint = tensor.quantization.zeroPoint + 128
        super().__init__(pack(table))

    def run(self, inputs):
        outputs = super().run({name: x.view(U8) ^ 128 for name, x in inputs.items()})
        return {name: np.asarray(y ^ 128, U8).view(I8) for name, y in outputs.items()}


OTHER_ORACLES = {
    "sums-int8": Unsigned,  # the reference kernel reads these as unsigned, and lacks the other two
    "elu-int8": partial(Oracle, resolver="BUILTIN_WITHOUT_DEFAULT_DELEGATES"),
    "squared_differences-int16": Micro,
}


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        seeds = metafunc.config.getoption("seeds") or range(8 if metafunc.config.option.full else 1)
        metafunc.parametrize("seed", seeds, scope="module")


@pytest.fixture(scope="module")
def sweeps(seed):
    return {name: build_sweep(name, seed) for name in SWEEPS}


@pytest.fixture(scope="module")
def daemons(sweeps, tmp_path_factory):
    folder = tmp_path_factory.mktemp("integers")
    for name, sweep in sweeps.items():
        sweep.model.save(folder / f"{name}.tflite")
    with ExitStack() as stack:
        yield {path: stack.enter_context(Daemon("--models", folder, *path.flags)) for path in PATHS}


@pytest.mark.parametrize("name", SWEEPS)
def test_operators_equal_the_reference_kernels(sweeps, daemons, name):
    sweep = sweeps[name]
    expected = OTHER_ORACLES.get(name, Oracle)(sweep.model).run(sweep.inputs)
    for path, daemon in daemons.items():
        actual = daemon.infer(name, sweep.inputs)
        problems = {key: disagreement(actual[key], tensor) for key, tensor in expected.items()}
        lines = [f"{key}: {problem}" for key, problem in problems.items() if problem]
        assert not lines, "\n".join([str(path), *lines])


@pytest.mark.parametrize("dtype", [I8, I16])
def test_functions_that_tflite_has_only_for_floats_are_rounded(serve, tmp_path, dtype):
    formulas = {
        "SQRT": lambda x: np.sqrt(np.maximum(x, 0)),
        "SIN": np.sin,
        "COS": np.cos,
        "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    }
    if dtype == I16:
        formulas["HARD_SWISH"] = lambda x: x * np.clip(x + 3, 0, 6) / 6
    sweep = Sweep("rounded", dtype)
    values, given, wanted = sweep.every_value(), sweep.coding(3), sweep.coding(9)
    for operator in formulas:
        sweep.op(operator, [sweep.input(values, given)], wanted)
    sweep.model.save(tmp_path / "rounded.tflite")
    answers = serve("--models", tmp_path).infer("rounded", sweep.inputs)
    x = (values.astype(float) - given["zero"]) * given["scale"]
    for formula, answer in zip(formulas.values(), answers.values(), strict=True):
        assert np.abs(formula(x) / wanted["scale"] + wanted["zero"] - answer).max() < 0.51


@pytest.mark.parametrize("operator", ["GREATER", "LESS_EQUAL", "NOT_EQUAL"])
def test_int16_comparisons_that_tflite_lacks_are_of_real_numbers(serve, tmp_path, operator):
    sweep = Sweep("compared", I16)
    a, b = np.arange(-40, 40, dtype=I16)[:, None] + 30000, np.arange(-9, 9, dtype=I16) + 7500
    operands = [sweep.input(x, sweep.coding(scale=s)) for x, s in [(a, 2**-14), (b, 2**-12)]]
    sweep.op(operator, operands, {"dtype": bool})
    sweep.model.save(tmp_path / "compared.tflite")
    (answer,) = serve("--models", tmp_path).infer("compared", sweep.inputs).values()
    assert np.array_equal(answer, getattr(np, operator.lower())(a, 4 * b))


@pytest.mark.parametrize("dtype", [I8, I16])
def test_very_long_rows_have_a_vector_kernel(tmp_path, dtype):
    path = build_sweep(f"dense_after_a_large_image-{dtype}").model.save(tmp_path / "long.tflite")
    kernels = cli.run_json("profile", path, "--format", "json")["kernels"]
    assert sum("gemm" in kernel["implementation"] for kernel in kernels) == 2


@pytest.mark.parametrize("dtype", [I8, I16])
def test_a_product_of_no_terms_is_real_zero(serve, tmp_path, dtype):
    sweep = Sweep("empty", dtype)
    operands = [sweep.input(shape, sweep.coding()) for shape in ([2, 3, 0], [2, 0, 5])]
    out = sweep.coding()
    sweep.op("BATCH_MATMUL", operands, out)
    sweep.model.save(tmp_path / "empty.tflite")
    (answer,) = serve("--models", tmp_path).infer("empty", sweep.inputs).values()
    assert np.array_equal(answer, np.full([2, 3, 5], out["zero"]))


def dense_with(s, **weights):
    w = s.graph.constant(s.integers([3, 4]), "culprit", **weights)
    s.op("FULLY_CONNECTED", [s.input([1, 4], s.coding()), w], s.coding())


def function_of(s, operator, **x):
    culprit = s.graph.input("culprit", [1, 4], **s.coding(**x))
    s.op(operator, [culprit], s.coding())


def transposed(s, size, stride):
    w = s.constant(s.integers([1, 2, 2, 1]), s.coding(zero=0))
    operands = [s.graph.constant([1, size, size, 1]), w, s.input([1, 2, 2, 1], s.coding())]
    s.op("TRANSPOSE_CONV", operands, s.coding(), stride_w=stride, stride_h=stride)


def transposed_by_unsized_filters(s):
    w = s.graph.input("culprit", [1, 2, 2, 1], **s.coding(zero=0))
    s.graph.table.tensors[w].shape = [-1, 2, 2, 1]
    operands = [s.graph.constant([1, 4, 4, 1]), w, s.input([1, 2, 2, 1], s.coding())]
    s.op("TRANSPOSE_CONV", operands, s.coding(), stride_w=2, stride_h=2)


def mixed_sum(s):
    s.op("ADD", [s.input([4], s.coding()), s.input([4], s.coding(dtype=I16))], s.coding())


REFUSALS = {
    "'culprit' has no scale": dense_with,
    "'culprit' has its scales along axis 1": partial(dense_with, scale=[1, 2, 3, 4], axis=1),
    "'culprit' must be integers with one scale, but is INT8 with 0": partial(
        function_of, operator="RELU", scale=None
    ),
    "'culprit' must be integers with one scale, but is INT8 with 4": partial(
        function_of, operator="TANH", scale=[1, 2, 3, 4], axis=1
    ),
    "must have scale 0.00390625 and zero point -128": partial(function_of, operator="SOFTMAX"),
    "must have one type, but have INT8 and INT16": mixed_sum,
    "'culprit' must be filters with 4 axes": transposed_by_unsized_filters,
    "far larger than the file": partial(transposed, size=4, stride=30000),
    "[1, 40, 40, 1]": partial(transposed, size=40, stride=2),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_operators_that_make_no_sense_are_refused(tmp_path, words):
    sweep = Sweep("refused", I8)
    REFUSALS[words](sweep)
    assert words in cli.run("profile", sweep.model.save(tmp_path / "bad.tflite"), status=1).stderr
