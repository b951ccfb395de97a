"""Tensors that are shared, carried between subgraphs or kept between calls."""

import numpy as np
import pytest
from tensorflow.lite.python import schema_py_generated as schema

from tests.support.tflite_writer import pack
from tests.tflite.requantize.checks import (
    TYPES,
    Conversion,
    inputs_of,
    noise_for,
    operator_name,
    operator_names,
    outputs_of,
    run_float,
    run_tensorflow,
    step_of,
)
from tests.tflite.requantize.graphs import Graph, spanning

ROWS = (8, 8)
USUAL, POSITIVE, WIDE = spanning(-3, 2), spanning(0, 3), spanning(-20, 25)
WEIGHTS = (0.004, 0)


def dense(graph, x, weights, scaled=WIDE, bias=-1):
    return graph.apply("FULLY_CONNECTED", [x, weights, bias], ROWS, scaled)


def add(graph, a, b, scaled=WIDE):
    return graph.apply("ADD", [a, b], ROWS, scaled)


def joined(graph, a, b, scaled):
    return graph.apply("CONCATENATION", [a, b], (16, 8), scaled)


def sparse_diagonal(size):
    rows, columns = schema.DimensionMetadataT(), schema.DimensionMetadataT()
    rows.denseSize, columns.format = size, schema.DimensionType.SPARSE_CSR
    columns.arraySegmentsType = columns.arrayIndicesType = schema.SparseIndexVector.Int32Vector
    columns.arraySegments, columns.arrayIndices = schema.Int32VectorT(), schema.Int32VectorT()
    columns.arraySegments.values, columns.arrayIndices.values = range(size + 1), range(size)
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.dimMetadata = [0, 1], [rows, columns]
    return sparsity


def test_a_constant_is_weights_here_and_an_activation_there(tmp_path):
    graph = Graph()
    x, shared = graph.input(ROWS, USUAL), graph.noise(ROWS, WEIGHTS)
    first = add(graph, x, shared, spanning(-4, 3))
    Conversion(tmp_path, graph.finish(add(graph, dense(graph, first, shared), shared))).check()


def test_one_buffer_means_something_else_to_each_tensor(tmp_path):
    graph = Graph()
    x, weights = graph.input(ROWS, USUAL), graph.noise(ROWS, WEIGHTS)
    buffer = graph.subgraph.tensors[weights].buffer
    one, other = (graph.tensor(ROWS, scaled, buffer=buffer) for scaled in (USUAL, POSITIVE))
    outputs = dense(graph, x, weights), add(graph, x, one), add(graph, x, other)
    Conversion(tmp_path, graph.finish(*outputs)).check()


def test_a_shared_constant_does_not_tie_its_users_scales(tmp_path):
    graph = Graph()
    small, large = graph.input(ROWS, USUAL), graph.input(ROWS, WIDE)
    shared = graph.noise(ROWS, USUAL)
    outputs = joined(graph, small, shared, USUAL), joined(graph, large, shared, WIDE)
    conversion = Conversion(tmp_path, graph.finish(*outputs))
    conversion.check()
    fine, coarse = map(step_of, outputs_of(conversion.model))
    assert coarse > 5 * fine


def test_a_bias_is_shared_by_products_of_different_input_scales(tmp_path):
    graph = Graph()
    inputs = graph.input(ROWS, USUAL), graph.input(ROWS, POSITIVE)
    weights, bias = graph.noise(ROWS, WEIGHTS), graph.noise([8], (6e-5, 0), "int32", 60000)
    model = graph.finish(*(dense(graph, x, weights, WIDE, bias) for x in inputs))
    conversion = Conversion(tmp_path, model)
    calls = noise_for(model, 2)
    actual = conversion.run_tensorflow(calls)
    np.testing.assert_allclose(actual, run_tensorflow(pack(model), calls), atol=0.52 * WIDE[0])
    conversion.assert_nnservd_matches(calls, actual)


def test_a_long_sum_without_a_bias_does_not_overflow(tmp_path):
    graph = Graph()
    weights = graph.constant(np.full((8, 2000), 127), WEIGHTS, "int8")
    output = dense(graph, graph.input((8, 2000), POSITIVE), weights, spanning(-2000, 2000))
    Conversion(tmp_path, graph.finish(output)).check()


def test_a_huge_bias_saturates_and_does_not_wrap(tmp_path):
    graph = Graph()
    signs = np.array([1, -1] * 4)
    bias = graph.constant(signs * (2**31 - 1), (USUAL[0] * WEIGHTS[0], 0))
    output = dense(graph, graph.input(ROWS, USUAL), graph.noise(ROWS, WEIGHTS), (0.011, 0), bias)
    model = graph.finish(output)
    Conversion(tmp_path, model).check(
        lambda calls: [np.broadcast_to(signs * 128 * 0.011, (len(calls), *ROWS))]
    )


def test_scales_that_become_powers_of_two(tmp_path):
    graph = Graph()
    x, y = graph.input(ROWS, (32767 / 2**21, 0)), graph.input(ROWS, (32767 / 2**20, 0))
    Conversion(tmp_path, graph.finish(add(graph, x, y, (32767 / 2**19, 0)))).check()


def test_a_fixed_scale_meets_a_wider_one(tmp_path):
    graph = Graph()
    x = graph.input(ROWS, USUAL)
    squashed = graph.apply("TANH", [x], ROWS, (1 / 128, 0))
    conversion = Conversion(tmp_path, graph.finish(joined(graph, x, squashed, USUAL)))
    conversion.check(steps=1)
    assert operator_names(conversion.model) == ["TANH", "QUANTIZE", "CONCATENATION"]


@pytest.mark.parametrize(
    ("name", "top", "operators"),
    [
        ("MUL", 9.5, ["MUL"]),
        ("MUL", 6, ["MUL"]),
        ("BATCH_MATMUL", 50, ["BATCH_MATMUL", "RELU"]),
    ],
)
def test_a_relu_that_only_the_range_applied(name, top, operators, tmp_path):
    graph = Graph()
    inputs = graph.input(ROWS, USUAL), graph.input(ROWS, USUAL)
    model = graph.finish(graph.apply(name, inputs, ROWS, spanning(0, top)))
    conversion = Conversion(tmp_path, model)
    (actual,), _ = conversion.check(lambda calls: np.clip(run_float(model, calls), 0, top))
    assert actual.min() == 0
    assert actual.max() < top * 1.001
    assert operator_names(conversion.model) == operators


@pytest.mark.parametrize(("end", "converted"), [("uint8", "int16"), ("float32", "float32")])
def test_ends(end, converted, tmp_path):
    graph = Graph()
    scaled = {"uint8": (USUAL[0], USUAL[1] + 128), "float32": None}[end]
    x = graph.apply("QUANTIZE", [graph.input(ROWS, scaled, end)], ROWS, USUAL)
    y = dense(graph, x, graph.noise(ROWS, WEIGHTS), (0.1, 0))
    last = "QUANTIZE" if scaled else "DEQUANTIZE"
    model = graph.finish(graph.apply(last, [y], ROWS, scaled and (0.1, 128), dtype=end))
    conversion = Conversion(tmp_path, model)
    ends = inputs_of(conversion.model) + outputs_of(conversion.model)
    assert [TYPES[tensor.type] for tensor in ends] == [converted, converted]
    calls = noise_for(model, 2)
    actual = conversion.run_tensorflow(calls)
    np.testing.assert_allclose(actual, run_float(model, calls), atol=0.1 / 100)
    conversion.assert_nnservd_matches(calls, actual)


def test_branches(tmp_path):
    graph = Graph()
    inputs = [graph.input([1], dtype="bool"), graph.input(ROWS, USUAL), graph.noise(ROWS, USUAL)]
    then, otherwise = graph.nested(), graph.nested()
    then.finish(add(then, then.input(ROWS, USUAL), then.input(ROWS, USUAL)))
    unused = [otherwise.input(ROWS, USUAL) for _ in range(2)]
    otherwise.finish(add(otherwise, unused[0], otherwise.noise(ROWS, POSITIVE)))
    output = graph.apply("IF", inputs, ROWS, WIDE, then_subgraph_index=1, else_subgraph_index=2)
    Conversion(tmp_path, graph.finish(output)).check()


def test_a_loop(tmp_path):
    graph = Graph()
    condition, body = graph.nested(), graph.nested()
    counter, _ = condition.input([1], dtype="int32"), condition.input(ROWS, WIDE)
    condition.finish(condition.apply("LESS", [counter, condition.constant([3])], [1], dtype="bool"))
    counter, carried = body.input([1], dtype="int32"), body.input(ROWS, WIDE)
    body.finish(
        body.apply("ADD", [counter, body.constant([1])], [1], None, "int32"),
        body.apply("MUL", [carried, body.noise(ROWS, (1 / 128, 0))], ROWS, WIDE),
    )
    outputs = graph.tensor([1], dtype="int32"), graph.tensor(ROWS, WIDE)
    inputs = graph.constant([0]), graph.input(ROWS, WIDE)
    graph.operator("WHILE", inputs, outputs, cond_subgraph_index=1, body_subgraph_index=2)
    Conversion(tmp_path, graph.finish(outputs[1])).check()


INITIAL = np.arange(-128, 128, 4).reshape(ROWS)
INITIALISERS = {
    "empty": (lambda graph: graph.tensor(ROWS, USUAL), USUAL[1]),
    "zero": (lambda graph: graph.constant(np.full(ROWS, USUAL[1]), USUAL, "int8"), USUAL[1]),
    "uniform": (lambda graph: graph.constant(np.full(ROWS, -128), USUAL, "int8"), -128),
    "varied": (lambda graph: graph.constant(INITIAL, USUAL, "int8"), INITIAL),
    "without a scale": (lambda graph: graph.constant(INITIAL, None, "int8"), INITIAL),
}


@pytest.mark.parametrize("kind", INITIALISERS)
def test_a_variable_has_one_scale(kind, tmp_path, serve):
    make_initialiser, initial = INITIALISERS[kind]
    graph = Graph()
    setup = graph.nested()
    setup.operator("ASSIGN_VARIABLE", [setup.handle("last"), make_initialiser(setup)], [])
    graph.operator("CALL_ONCE", [], [], init_subgraph_index=1)
    x, handle = graph.input(ROWS, USUAL), graph.handle("last")
    last = graph.apply("READ_VARIABLE", [handle], ROWS, USUAL)
    # Its neighbour asks for a coarser scale than the variable's own tensors would.
    output = joined(graph, last, graph.input(ROWS, WIDE), WIDE)
    graph.operator("ASSIGN_VARIABLE", [handle, x], [])
    conversion = Conversion(tmp_path, graph.finish(output))

    def expected_of(calls):
        first = np.broadcast_to((initial - USUAL[1]) * USUAL[0], ROWS)
        lasts = [first, *(call[0] for call in calls)]
        return [np.array([np.vstack([lasts[i], call[1]]) for i, call in enumerate(calls)])]

    conversion.check(expected_of, daemon=serve(conversion.path))
    model, steps = conversion.model, set()
    for subgraph in model.subgraphs:
        for operator in subgraph.operators:
            if operator_name(model, operator).endswith("_VARIABLE"):
                handle, value = (subgraph.tensors[i] for i in [*operator.inputs, *operator.outputs])
                assert (TYPES[handle.type], handle.quantization) == ("resource", None)
                steps.add(step_of(value))
    assert steps == {step_of(outputs_of(model)[0])}


def test_an_lstm_without_an_input_gate_runs_in_float(tmp_path, serve):
    graph = Graph()
    hidden, x = (1 / 128, 0), graph.input((1, 3, 8), USUAL)
    inputs = [x, *[-1] * 23]
    for gate in (2, 3, 4):
        inputs[gate], inputs[gate + 4] = graph.noise(ROWS, WEIGHTS), graph.noise(ROWS, WEIGHTS)
        inputs[gate + 11] = graph.noise([8], (USUAL[0] * WEIGHTS[0], 0), "int32", 9000)
    inputs[18] = graph.tensor((1, 8), hidden, is_variable=True)
    inputs[19] = graph.tensor((1, 8), (2**-11, 0), "int16", is_variable=True)
    output = graph.apply(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        (1, 3, 8),
        hidden,
        fused_activation_function=schema.ActivationFunctionType.TANH,
    )
    conversion = Conversion(tmp_path, graph.finish(output))
    conversion.check(steps=1, daemon=serve(conversion.path))


def test_svdf_runs_in_float(tmp_path, serve):
    graph = Graph()
    state, time = 3e-4, 3e-5
    inputs = [
        graph.input((2, 8), USUAL),
        graph.noise(ROWS, WEIGHTS),
        graph.noise((8, 3), (time, 0), "int16", 30000),
        graph.noise([4], (state * time, 0), "int32", 10**8),
        graph.tensor((2, 24), (state, 0), "int16", is_variable=True),
    ]
    relu = schema.ActivationFunctionType.RELU
    model = graph.finish(
        graph.apply("SVDF", inputs, (2, 4), WIDE, rank=2, fused_activation_function=relu)
    )
    conversion = Conversion(tmp_path, model)
    calls = noise_for(model, 6)
    actual = conversion.run_tensorflow(calls)
    np.testing.assert_allclose(actual, run_tensorflow(pack(model), calls), atol=0.52 * WIDE[0])
    conversion.assert_nnservd_matches(calls, actual, 1, serve(conversion.path))


def test_packed_weights_are_unpacked(tmp_path):
    graph = Graph()
    values = graph.random.integers(-7, 8, ROWS)
    packed = (values.ravel()[::2] & 15 | (values.ravel()[1::2] & 15) << 4).astype(np.uint8)
    weights = graph.tensor(ROWS, (0.1, 0), "int4", buffer=graph.buffer(packed.tobytes()))
    model = graph.finish(dense(graph, graph.input(ROWS, USUAL), weights))
    Conversion(tmp_path, model).check(lambda calls: [np.array(calls)[:, 0] @ values.T * 0.1])


def test_packed_weights_that_were_emptied_are_zeros(tmp_path):
    graph = Graph()
    weights = graph.tensor(ROWS, (0.1, 0), "int4")
    graph.operator("ASSIGN_VARIABLE", [graph.handle("kept"), weights], [])
    model = graph.finish(dense(graph, graph.input(ROWS, USUAL), weights))
    conversion = Conversion(tmp_path, model)
    (answers,) = conversion.run_nnservd(noise_for(conversion.original, 1))
    assert not answers.any()


def test_a_softmax_of_masked_logits_does_not_overflow(tmp_path):
    graph = Graph()
    logits = graph.input(ROWS, spanning(-1e9, 0))
    odds = graph.apply("SOFTMAX", [logits], ROWS, (1 / 256, -128), beta=1.0)
    Conversion(tmp_path, graph.finish(odds)).check(steps=1)


def test_weights_of_float_operators_stay(tmp_path):
    graph = Graph()
    x, weights = graph.input(ROWS, USUAL), graph.noise(ROWS, WEIGHTS)
    real = graph.apply("DEQUANTIZE", [dense(graph, x, weights)], ROWS, dtype="float32")
    offsets = graph.apply("DEQUANTIZE", [weights], ROWS, dtype="float32")
    total = graph.apply("ADD", [real, offsets], ROWS, None, "float32")
    conversion = Conversion(tmp_path, graph.finish(graph.apply("QUANTIZE", [total], ROWS, WIDE)))
    conversion.check()
    kept = conversion.model.subgraphs[0].tensors[weights]
    assert (TYPES[kept.type], kept.buffer) == ("int8", graph.subgraph.tensors[weights].buffer)


@pytest.mark.parametrize("densified", [False, True])
def test_sparse_weights_become_dense(densified, tmp_path):
    graph = Graph()
    diagonal = graph.random.integers(40, 127, 8).astype(np.int8)
    weights = graph.tensor(ROWS, (0.05, 0), buffer=graph.buffer(diagonal.tobytes()))
    graph.subgraph.tensors[weights].sparsity = sparse_diagonal(8)
    if densified:
        weights = graph.apply("DENSIFY", [weights], ROWS, (0.05, 0))
    conversion = Conversion(tmp_path, graph.finish(dense(graph, graph.input(ROWS, USUAL), weights)))
    conversion.check(lambda calls: [np.array(calls)[:, 0] * diagonal * 0.05])
    assert operator_names(conversion.model) == ["FULLY_CONNECTED"]


@pytest.mark.parametrize("dtype", ["int16", "uint16"])
def test_a_wide_sparse_constant_keeps_its_type(dtype, tmp_path):
    graph = Graph()
    diagonal = np.arange(1, 9, dtype=dtype)
    sparse = graph.tensor(ROWS, (0.25, 0), dtype, buffer=graph.buffer(diagonal.tobytes()))
    graph.subgraph.tensors[sparse].sparsity = sparse_diagonal(8)
    wide = graph.apply("DENSIFY", [sparse], ROWS, (0.25, 0), dtype)
    narrow = graph.apply("QUANTIZE", [wide], ROWS, USUAL)
    model = Conversion(tmp_path, graph.finish(add(graph, graph.input(ROWS, USUAL), narrow))).model
    written = model.subgraphs[0].tensors[wide]
    assert TYPES[written.type] == dtype
    assert bytes(model.buffers[written.buffer].data) == np.diag(diagonal).tobytes()
