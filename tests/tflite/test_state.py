"""Variables: in the published streaming models, and within branches and loops."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.agreement import assert_agrees, disagreement
from tests.support.cli import run
from tests.support.paths import PATHS
from tests.support.tensors import DTYPES
from tests.support.tflite_oracle import Oracle
from tests.support.tflite_writer import Model
from tests.tflite.streams import Stream, noise

SIZE = [3]


@pytest.mark.parametrize(
    ("name", "calls", "layers"),
    [
        ("okay_nabu_v2", 200, ("DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "QUANTIZE")),
        ("keyword_scrambled", 40, ("SVDF", "FULLY_CONNECTED")),
        ("mnist_lstm_int8", 5, ("UNIDIRECTIONAL_SEQUENCE_LSTM", "FULLY_CONNECTED")),
        ("mnist_lstm_float", 5, ("UNIDIRECTIONAL_SEQUENCE_LSTM", "SOFTMAX")),
    ],
)
def test_eight_sequences_equal_eight_interpreters(serve, models_dir, name, calls, layers):
    path = models_dir / "tflite" / f"{name}.tflite"
    daemon = serve(path, "--threads=2")
    summary = daemon.get(f"/v2/models/{name}/summary").expect(200).json()
    (x,) = summary["inputs"]
    wanted = [layer["outputs"][0] for layer in summary["layers"] if layer["type"] in layers]
    random = np.random.default_rng(0)
    streams = [Stream(daemon, name, number + 1) for number in range(8)]
    oracles = [Oracle(path) for _ in streams]
    with ThreadPoolExecutor(len(streams)) as pool:
        for call in range(calls):
            inputs = [
                {x["name"]: noise(random, x["shape"], DTYPES[x["datatype"]])} for _ in streams
            ]
            if call % 50 == 3:
                streams[call % 8].post("profile", inputs[0])
                streams[call % 8].post("summary", inputs[0])
            answers = pool.map(Stream.run, streams, inputs, [wanted] * len(streams))
            for oracle, given, answer in zip(oracles, inputs, answers, strict=True):
                assert_agrees(answer, oracle.run(given, wanted))
    expected, afresh = oracles[0].run(inputs[0], wanted), Oracle(path).run(inputs[0], wanted)
    assert any(disagreement(afresh[tensor], expected[tensor]) for tensor in wanted)


def handle(graph, name, container=""):
    tensor = graph.tensor(None, [], "RESOURCE")
    graph.op("VAR_HANDLE", [], [tensor], container=container, shared_name=name)
    return tensor


def apply(graph, operator, *inputs, shape=SIZE, dtype=np.float32, name=None):
    result = graph.tensor(name, shape, dtype)
    graph.op(operator, inputs, [result])
    return result


def accumulate(graph, variable, term):
    total = apply(graph, "ADD", apply(graph, "READ_VARIABLE", variable), term)
    graph.op("ASSIGN_VARIABLE", [variable, total], [])


def initialized(calls=1):
    """With the variables a, and a in another container, whose initial value is computed."""
    model = Model()
    setup = model.subgraph()
    first = handle(setup, "a")
    setup.op("ASSIGN_VARIABLE", [first, setup.constant([1.0, 2.0, 3.0])], [])
    square = apply(setup, "MUL", *[apply(setup, "READ_VARIABLE", first)] * 2)
    setup.op("ASSIGN_VARIABLE", [handle(setup, "a", "other"), square], [])
    for _ in range(calls):
        model.main.op("CALL_ONCE", [], [], init_subgraph_index=setup.index)
    return model, model.main.input("x", SIZE), model.main.input("n", [], np.int32)


def finished(model):
    main = model.main
    for container in ("", "other"):
        main.output(
            apply(main, "READ_VARIABLE", handle(main, "a", container), name=f"y{container}")
        )
    return model


def swapping():
    model, x, _ = initialized(calls=2)
    main = model.main
    first, second = handle(main, "a"), handle(main, "a", "other")
    old = apply(main, "READ_VARIABLE", first)
    main.op("ASSIGN_VARIABLE", [first, apply(main, "READ_VARIABLE", second)], [])
    main.op("ASSIGN_VARIABLE", [second, apply(main, "ADD", old, x)], [])
    return finished(model)


def branching():
    """One side is handed its variable, and the other names its own."""
    model, x, n = initialized()
    main, sides = model.main, [model.subgraph(), model.subgraph()]
    for side in sides:
        given, term = side.input(None, [], "RESOURCE"), side.input(None, SIZE)
        accumulate(side, given if side is sides[0] else handle(side, "a", "other"), term)
        side.output(apply(side, "NEG", term))
    condition = apply(main, "LESS", n, main.constant(2), shape=[], dtype=bool)
    indices = {"then_subgraph_index": sides[0].index, "else_subgraph_index": sides[1].index}
    main.op("IF", [condition, handle(main, "a"), x], [main.tensor(None, SIZE)], **indices)
    return finished(model)


def looping(swaps_handles=False):
    model, x, n = initialized()
    main, test, body = model.main, model.subgraph(), model.subgraph()
    forms = [([], np.int32), ([], "RESOURCE"), (SIZE, np.float32)]
    left, _, _ = (test.input(None, *form) for form in forms)
    test.output(apply(test, "LESS", test.constant(0), left, shape=[], dtype=bool))
    left, given, term = (body.input(None, *form) for form in forms)
    other = handle(body, "a", "other")
    accumulate(body, given, term)
    accumulate(body, other, apply(body, "READ_VARIABLE", given))
    left = apply(body, "SUB", left, body.constant(1), shape=[], dtype=np.int32)
    body.output(left, other if swaps_handles else given, term)
    results = [main.tensor(None, *form) for form in forms]
    indices = {"cond_subgraph_index": test.index, "body_subgraph_index": body.index}
    main.op("WHILE", [n, handle(main, "a"), x], results, **indices)
    accumulate(main, results[1], x)
    return finished(model)


@pytest.mark.parametrize("write", [swapping, branching, looping])
@pytest.mark.parametrize("path", PATHS[::2], ids=str)
def test_variables_in_subgraphs(serve, tmp_path, write, path):
    model = write()
    daemon = serve(model.save(tmp_path / "m.tflite"), *path.flags)
    stream, oracle, random = Stream(daemon, "m"), Oracle(model, "BUILTIN"), np.random.default_rng(0)
    for n in (1, 3, 0, 2, 1, 3):
        inputs = {"x": noise(random, SIZE, np.float32), "n": np.array(n, np.int32)}
        stream.post("summary", inputs)
        assert_agrees(stream.run(inputs), oracle.run(inputs))


def test_a_variable_without_an_initializer_starts_at_real_zero(serve, tmp_path):
    model = Model()
    main, scaling = model.main, {"scale": 0.5, "zero": -7}
    variable, y = handle(main, "a"), main.tensor("y", SIZE, np.int8, **scaling)
    main.op("READ_VARIABLE", [variable], [y])
    main.op("ASSIGN_VARIABLE", [variable, main.input("x", SIZE, np.int8, **scaling)], [])
    main.output(y)
    stream = Stream(serve(model.save(tmp_path / "m.tflite")), "m")
    answers = [stream.run({"x": np.full(SIZE, n, np.int8)})["y"].tolist() for n in (4, 5, 6)]
    assert answers == [[-7] * 3, [4] * 3, [5] * 3]


def late_initializer():
    model, x, _ = initialized()
    model.main.op("ASSIGN_VARIABLE", [handle(model.main, "a"), x], [])
    operators = model.main.table.operators
    operators.append(operators.pop(0))
    return finished(model)


def two_types():
    model, _, n = initialized()
    model.main.op("ASSIGN_VARIABLE", [handle(model.main, "a"), n], [])
    return finished(model)


def handle_from_outside():
    model, _, n = initialized()
    apply(model.main, "READ_VARIABLE", n)
    return finished(model)


def huge_variable():
    model, x, _ = initialized()
    apply(model.main, "ADD", x, model.main.tensor("vast", [2**30, 3], is_variable=True))
    return finished(model)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (late_initializer, "CALL_ONCE (setting a variable that the model has already used)"),
        (two_types, "its variable is INT32 here, but FP32"),
        (handle_from_outside, "READ_VARIABLE (a handle that is only known when the model runs)"),
        (lambda: looping(swaps_handles=True), "WHILE (a body that changes a handle)"),
        (huge_variable, "tensor 'vast' makes the weights far larger than the file"),
    ],
)
def test_refusals(tmp_path, write, words):
    assert words in run("check", write().save(tmp_path / "m.tflite"), status=1).stderr
