"""Broken PIR files, bodies and recurrent layers are refused with their cause."""

import json

import numpy as np
import pytest

from tests.paddle.case import real
from tests.support.cli import run, run_json
from tests.support.paddle_writer import AttributeType, Program, Typed

TENSOR = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, [1], "NCHW", [], 0]}


def op(tag, operands=(), results=(), bodies=(), **attributes):
    described = {
        "#": tag,
        "I": [{"%": number} for number in operands],
        "O": [{"%": number, "TT": TENSOR} for number in results],
        "A": [{"N": name, "AT": {"#": "0.a_any", "D": data}} for name, data in attributes.items()],
    }
    return described | ({"regions": list(bodies)} if bodies else {})


def region(*ops, arguments=()):
    return {"blocks": [{"args": [{"#": n, "TT": TENSOR} for n in arguments], "ops": list(ops)}]}


def pir(*ops, version=1):
    """A program from the input 1 to the output 2."""
    main = region(op("1.data", [], [1], name="x"), *ops, op("1.fetch", [2], [3], name="y", col=0))
    header = {"magic": "pir", "version": version}
    return json.dumps({"base_code": header, "program": {"regions": [main]}})


def nested_branches(depth):
    inner = op("1.relu", [1], [10])
    for level in range(depth):
        bodies = [region(inner, op("2.yield", [10 + level])), region(op("2.yield", [1]))]
        inner = op("1.if", [1], [11 + level], bodies)
    return pir(inner, op("1.relu", [10 + depth], [2]))


def doubling_lists():
    return pir(
        op("0.combine", [1], [10]), *(op("0.combine", [n, n], [n + 1]) for n in range(10, 70))
    )


YIELD = region(op("2.yield", [1]))
BAD_PIR = {
    "bad JSON at byte": pir()[:-20],
    "maximum parsing depth": '{"a":' * 100_000,
    "version 9": pir(version=9),
    "name is longer": pir(op("1.data", [], [2], name="n" * 2000)),
    "reads %7": pir(op("1.relu", [7], [2])),
    "%1 is written twice": pir(op("1.relu", [1], [1])),
    "slot Y cannot hold 0": pir(op("1.add", [1, 0], [2])),
    "'axis' is of no known type": pir(op("1.softmax", [1], [2], axis=None)),
    "has no member 1": pir(op("0.split", [1], [4, 2])),
    "more operands than bytes": doubling_lists(),
    "nest more than": nested_branches(100),
    "no block of its own": pir(op("1.if", [1], [2], [YIELD])),
    "take 1 values and give 2": pir(op("1.while", [1, 1], [2], [YIELD])),
    "cannot see": pir(
        op(
            "1.if",
            [1],
            [2],
            [region(op("1.relu", [1], [5]), op("2.yield", [5])), region(op("2.yield", [5]))],
        )
    ),
}


@pytest.mark.parametrize("words", BAD_PIR)
def test_a_broken_json_program_is_refused(tmp_path, words):
    (tmp_path / "m.json").write_text(BAD_PIR[words])
    assert words in run("summary", tmp_path / "m.json", status=1).stderr


def test_the_json_tree_counts_against_the_memory_budget(tmp_path):
    (tmp_path / "m.json").write_text('{"a":[' + "{}," * 200_000 + "{}]}")
    refusal = run("summary", tmp_path / "m.json", "--max-memory-bytes", "16M", status=1).stderr
    assert "memory" in refusal


def test_a_summary_of_pir_keeps_the_files_words(tmp_path):
    ops = op("1.leaky_relu_", [1], [4], negative_slope=0.5), op("1.novel", [4, 0], [2], depth=3)
    (tmp_path / "m.json").write_text(pir(*ops))
    summary = run_json("summary", tmp_path / "m.json", "--json")
    shown = [(x["type"], x["inputs"], x["outputs"], x["attributes"]) for x in summary["layers"]]
    assert shown == [
        ("leaky_relu_", ["x"], ["x"], {"negative_slope": 0.5}),
        ("novel", ["x", None], ["%2"], {"depth": 3}),
    ]
    assert [output["name"] for output in summary["outputs"]] == ["y"]
    assert [lack["type"] for lack in summary["unsupported"]] == ["novel"]


def test_an_endless_loop_is_an_error_that_names_it(tmp_path):
    body = region(op("2.yield", [1, -1]), arguments=[-1])
    (tmp_path / "m.json").write_text(pir(op("1.while", [1, 1], [2], [body])))
    request = json.dumps({"inputs": [{"name": "x", "datatype": "FP32", "shape": [1], "data": [1]}]})
    refusal = run("infer", tmp_path / "m.json", "--request", "-", stdin=request, status=1).stderr
    assert "while_0" in refusal


@pytest.mark.parametrize("block", [0, 1, -1])
def test_a_body_cannot_be_the_main_block_or_a_missing_one(tmp_path, block):
    program = Program()
    x = program.input("x", [1], np.bool_)
    body = Typed(AttributeType.BLOCK, block)
    program.output(program.op("while", {"Condition": x}, {"Out": x}, sub_block=body))
    assert "no block of its own" in run("summary", program.save(tmp_path), status=1).stderr


def test_an_attribute_of_a_loop_cannot_name_an_unwritten_variable(tmp_path):
    program = Program()
    x = program.input("x", [1], np.bool_)
    body = Typed(AttributeType.VARIABLE, "ghost")
    program.output(program.op("while", {"Condition": x}, {"Out": x}, sub_block=body))
    assert "it reads 'ghost'" in run("summary", program.save(tmp_path), status=1).stderr


def test_a_recurrent_layer_needs_all_its_weights(tmp_path):
    program = Program()
    x, weights = program.input("x", [2, 1, 3]), program.parameter("w", real(3, 3))
    inputs = {"Input": x, "PreState": x, "WeightList": [weights] * 4}
    program.output(program.op("rnn", inputs, mode="GRU", num_layers=2**30))
    assert "cannot have 4 weights" in run("summary", program.save(tmp_path), status=1).stderr


def test_a_model_that_needs_sequence_offsets_is_refused_by_name(tmp_path):
    program = Program()
    words = program.input("words", [-1, 4], lod_level=1)
    program.output(program.op("sequence_pool", {"X": words}, pooltype="MAX"))
    refusal = run(
        "infer", program.save(tmp_path), "--request", "-", stdin='{"inputs": []}', status=1
    )
    assert "sequence_pool" in refusal.stderr
    assert "LoD sequence input 'words'" in refusal.stderr
