"""Broken and hostile files get a clear error, and harm no other model."""

import json
import random
import re

import numpy as np
import pytest

from tests.support import cli
from tests.support.protocol import binary_request
from tests.support.tflite_oracle import Oracle
from tests.support.tflite_writer import Model, pack, unpack
from tests.tflite import samples
from tests.tflite.agreement import assert_near
from tests.tflite.cases import CASES, w
from tests.tflite.samples import DENSE_INPUTS, apply, dense

EDGES = [0, 1, -1, 2, -2, 7, 9, 255, 2**16, 2**31 - 1, -(2**31)]


@pytest.fixture
def serve_all(tmp_path, serve):
    """Serves files' contents, beside a good model that must then answer."""

    def start(models):
        for name, model in {**models, "good": dense()}.items():
            (tmp_path / f"{name}.tflite").write_bytes(bytes(model))
        daemon = serve("--models", tmp_path, "--max-memory-bytes", "256M")
        assert_near(daemon.infer("good", DENSE_INPUTS), Oracle(dense()).run(DENSE_INPUTS))
        return daemon

    return start


def refusals(daemon):
    return dict(re.findall(r"model '(\w+)' version \S+ is not ready: \S+: (.*)", daemon.log))


def changed(model, path, **fields):
    """The model with some fields set, of the table that a path such as 'tensors.3' leads to."""
    table = model.table if hasattr(model.table, path.split(".")[0]) else model.main.table
    for step in filter(None, path.split(".")):
        table = table[int(step)] if step.isdigit() else getattr(table, step)
    assert fields.keys() <= vars(table).keys()
    vars(table).update(fields)
    return model


def scaled(scale, **fields):
    return dense(lambda graph: graph.constant(np.ones((4, 6), np.int8), "w", scale=scale, **fields))


def nested(depth, calls):
    """Each subgraph branches to the next, on both sides, `calls` times."""
    model = Model()
    graphs = [model.main, *(model.subgraph() for _ in range(depth))]
    for graph in graphs:
        c = graph.input(None, [], bool)
        callee = dict.fromkeys(["then_subgraph_index", "else_subgraph_index"], graph.index + 1)
        for _ in range(calls if graph.index < depth else 0):
            c = apply(graph, "IF", [c, c], dtype=bool, **callee)
        graph.output(c)
    return model


def sharing(count):
    model = Model()
    graph, buffer = model.main, model.buffer(bytes(1 << 20))
    parts = [graph.tensor(None, [1 << 18], buffer=buffer) for _ in range(count)]
    graph.output(apply(graph, "ADD_N", parts))
    return model


def test_a_bad_file_is_refused_with_its_cause(serve_all):
    options = "operators.0.builtinOptions"
    layout = "tensors.3.sparsity.dimMetadata.1"
    cases = [
        (bytes(dense())[:8], "cut short"),
        (bytes(dense())[:-40], "cut short"),
        (changed(dense(), "", outputs=[]), "no output"),
        (changed(dense(), "", inputs=[4]), "no tensor 4"),
        (changed(dense(), "", inputs=[]), "(FULLY_CONNECTED): tensor 'x' is no input"),
        (changed(dense(), "operators.0", opcodeIndex=1), "no operator code 1"),
        (changed(dense(), "operators.0", inputs=[0, -2]), "no tensor -2"),
        (changed(dense(), "operators.0", inputs=[0, -1]), "lacks its input 1"),
        (changed(dense(), "operators.0", inputs=[0, 3, 2, 2]), "at most 3 inputs"),
        (changed(dense(), "operators.0", outputs=[]), "expected 1 outputs"),
        (changed(dense(), options, fusedActivationFunction=9), "unknown value 9"),
        (changed(dense(), "tensors.3", buffer=3), "tensor 'w': there is no buffer 3"),
        (changed(dense(), "tensors.3", shape=[5, 6]), "tensor 'w': its shape [5, 6] takes 120"),
        (changed(dense(), "tensors.3", shape=[-4, 6]), "tensor 'w': it has a dimension of -4"),
        (changed(dense(), "tensors.3", shape=[2**31 - 1] * 3), "tensor 'w'"),
        (changed(dense(), "tensors.3", type=99), "tensor 'w': its type, 99"),
        (changed(dense(), "buffers.2", data=None, offset=2**63, size=96), "lies outside"),
        *((scaled(scale), "tensor 'w': its scale is") for scale in (0, -1, np.nan, np.inf)),
        (scaled([1, 1, 1]), "tensor 'w': it has 3 scales for 4 channels"),
        (scaled([1, 1], axis=2), "tensor 'w': its 2 scales lie along axis 2"),
        (scaled(1, zero=128), "tensor 'w': its zero point, 128"),
        (changed(dense(samples.sparse), f"{layout}.arrayIndices", values=[3] * 6), "sparse layout"),
        (changed(CASES["CONV_2D-0"].write(), options, strideW=0), "stride_w is 0"),
        (changed(samples.branching(), options, elseSubgraphIndex=3), "else_subgraph_index is 3"),
        (changed(samples.branching(), "subgraphs.1.tensors.0", type=2), "type of tensor 'x_1_0'"),
        (changed(samples.looping(), options, bodySubgraphIndex=0), "subgraph 0 calls itself"),
        (changed(samples.looping(), options, bodySubgraphIndex=1), "2 outputs of subgraph 1"),
        (nested(40, 1), "nest more than"),
        (nested(12, 4), "too large"),
        (sharing(200), "far larger than the file"),
    ]
    found = refusals(serve_all({f"m{i}": model for i, (model, _) in enumerate(cases)}))
    for i, (_, words) in enumerate(cases):
        assert words in found.get(f"m{i}", "it loaded"), f"case {i}"


def test_what_the_engine_lacks_has_a_summary_and_is_refused_by_name(tmp_path):
    model = dense()
    graph = model.main
    x = apply(graph, "Mystery", [1], [1, 4])
    x = apply(graph, "ADD", [x, x], [1, 4], fused_activation_function="SIGN_BIT")
    apply(graph, "GATHER", [graph.tensor("words", [2], "STRING"), graph.constant(0)], [], "STRING")
    graph.output(apply(graph, "RELU", [x], [1, 4]))
    model.table.operatorCodes[-1].builtinCode = 999
    path = model.save(tmp_path / "model.tflite")
    layers = cli.run_json("summary", path, "--format", "json")["layers"]
    types = ["FULLY_CONNECTED", "Mystery", "ADD", "GATHER", "BUILTIN_999"]
    assert [layer["type"] for layer in layers] == types
    message = cli.run("profile", path, status=1).stderr
    assert all(words in message for words in [*types[1:], "SIGN_BIT", "STRING"]), message


def with_other_bytes(contents, dice):
    mutant = bytearray(contents)
    for _ in range(dice.randint(1, 3)):
        place = dice.randrange(8, len(mutant) - 4)
        if dice.random() < 0.5:
            mutant[place] = dice.randrange(256)
        else:
            place -= place % 4
            mutant[place : place + 4] = dice.choice(EDGES).to_bytes(4, "little", signed=True)
    return bytes(mutant)


def with_other_fields(contents, dice):
    """Such a file still parses, and so reaches the rules."""
    model = unpack(contents)
    graph = dice.choice(model.subgraphs)
    op, tensor = dice.choice(graph.operators), dice.choice(graph.tensors)
    options = vars(op.builtinOptions) if op.builtinOptions else {}
    numbers = [name for name, value in options.items() if type(value) is int]
    data = model.buffers[tensor.buffer].data
    kind = dice.randrange(6)
    if kind == 0 and numbers:
        name = dice.choice(numbers)
        is_wide = not re.search("padding|Function|Type|Format|mode", name)
        options[name] = dice.choice(EDGES if is_wide else range(4))
    elif kind <= 1 and data is not None and len(data) >= 4:
        place = dice.randrange(len(data) // 4) * 4
        data[place : place + 4] = np.int32([dice.choice(EDGES)]).view(np.uint8)
    elif kind <= 2:
        tensor.shape = [dice.choice([0, 1, 1, 2, 3]) for _ in range(dice.randrange(6))]
    elif kind == 3:
        tensor.type = dice.randrange(19)
    elif kind == 4:
        op.inputs = [dice.randrange(-1, len(graph.tensors)) for _ in op.inputs]
    else:
        code = model.operatorCodes[op.opcodeIndex]
        code.builtinCode, code.deprecatedBuiltinCode = dice.randrange(162), 0
    return pack(model)


def test_mutated_files_load_and_run_or_are_refused(serve_all, full, request):
    """The daemon's clean end, with no sanitizer's report, is a part of this test."""
    originals = [(bytes(case.write()), case.inputs) for case in CASES.values()]
    originals += 10 * [
        (bytes(dense(samples.sparse)), DENSE_INPUTS),
        (bytes(scaled([1, 2, 3, 4])), DENSE_INPUTS),
        (bytes(samples.branching()), {"c": np.array([True]), "x": w(3)}),
        (bytes(samples.residual_blocks()), {"x": w(1, 5, 5, 3)}),
    ]
    mutants, inputs = {}, {}
    for seed in request.config.getoption("seeds") or range(6000 if full else 600):
        dice = random.Random(seed)
        contents, inputs[f"m{seed}"] = dice.choice(originals)
        mutants[f"m{seed}"] = (with_other_fields if seed % 3 else with_other_bytes)(contents, dice)
    daemon = serve_all(mutants)
    statuses = set()
    for name, tensors in inputs.items():
        daemon.get(f"/v2/models/{name}/summary")
        answer = daemon.post(f"/v2/models/{name}/infer", *binary_request(tensors))
        assert answer.status == 200 or json.loads(answer.body)["error"], name
        assert answer.status != 500, f"{name}: {answer.text}"
        statuses.add(answer.status)
    assert len(mutants) < 100 or (statuses >= {200, 400} and refusals(daemon))
