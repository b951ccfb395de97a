"""Control flow, the ways to store weights, and the oddities that TFLite accepts."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support import cli
from tests.support.protocol import json_request
from tests.support.tflite_oracle import Oracle
from tests.support.tflite_writer import Model
from tests.tflite import samples
from tests.tflite.agreement import assert_near
from tests.tflite.cases import CASES, noise, w
from tests.tflite.samples import DENSE_INPUTS, WEIGHTS, apply, dense


@pytest.fixture
def check(daemons):
    def compare(model, *requests, outputs=()):
        for daemon in daemons(model=model):
            for inputs in requests:
                expected = Oracle(model).run(inputs, outputs)
                assert_near(daemon.infer("model", inputs, outputs), expected)

    return compare


def summarize(model, tmp_path):
    return cli.run_json("summary", model.save(tmp_path / "model.tflite"), "--format", "json")


def test_a_branch_takes_either_side(check):
    check(samples.branching(), *({"c": np.array([c]), "x": w(3)} for c in (True, False)))


def test_a_loop_may_grow_a_value_or_not_run(check):
    check(samples.looping(), *({"n": np.array(n, np.int32), "x": w(2)} for n in (4, 0, 1)))


def test_a_composite_runs_as_its_decomposition(check):
    model = Model()
    graph, inner = model.main, model.subgraph()
    a, b = inner.input("a", [3]), inner.input("b", [3])
    inner.output(apply(inner, "SUB", [a, b], [3]), apply(inner, "MUL", [a, b], [3]))
    outputs = [graph.tensor(name, [3]) for name in ("difference", "product")]
    op = graph.op("STABLEHLO_COMPOSITE", [graph.input("x", [3]), graph.constant(w(3) + 1)], outputs)
    op.builtinOptions2Type = samples.schema.BuiltinOptions2.StableHLOCompositeOptions
    options = op.builtinOptions2 = samples.schema.StableHLOCompositeOptionsT()
    options.name, options.compositeAttributes = "test.both", [0]
    options.decompositionSubgraphIndex = inner.index
    graph.output(*outputs)
    check(model, {"x": w(3)})


@pytest.mark.parametrize("outputs", [(), ("inner", "y")])
def test_elementwise_work_after_convolutions(check, outputs):
    check(samples.residual_blocks(), {"x": w(1, 5, 5, 3)}, {"x": w(5, 5, 5, 3)}, outputs=outputs)


def test_that_work_fuses_into_them(tmp_path):
    path = samples.residual_blocks().save(tmp_path / "model.tflite")
    kernels = cli.run_json("profile", path, "--format", "json")["kernels"]
    assert ["CONV_2D_1", "SUB_0", "PRELU_0"] in [kernel["layers"] for kernel in kernels]


def test_recurrent_keras_layers_become_loops_that_run(check):
    keras.utils.set_random_seed(0)
    network = keras.Sequential(
        [
            keras.Input([7, 3], batch_size=2),
            keras.layers.GRU(5, return_sequences=True),
            keras.layers.LSTM(4, go_backwards=True),
        ]
    )
    model = tf.lite.TFLiteConverter.from_keras_model(network).convert()
    check(model, {name: w(2, 7, 3) for name in Oracle(model).inputs})


def test_sparse_weights(check):
    check(dense(samples.sparse), DENSE_INPUTS)


def test_half_precision_weights(check):
    def widened(graph):
        return apply(graph, "DEQUANTIZE", [graph.constant(WEIGHTS.astype(np.float16))], [4, 6])

    check(dense(widened), DENSE_INPUTS)


def test_the_weights_of_a_dynamic_range_model_are_widened_exactly(daemons):
    integers, scales = noise([4, 6], "int8"), np.float32([0.01, 0.02, 0.03, 0.04])
    nibbles = integers >> 4
    packed = (nibbles[:, ::2] & 15 | nibbles[:, 1::2] << 4).tobytes()
    stored = {
        "whole": lambda graph: graph.constant(integers, scale=0.01),
        "old": lambda graph: graph.constant(integers.view(np.uint8), scale=0.01),
        "rows": lambda graph: graph.constant(integers, scale=scales),
        "nibbles": lambda graph: graph.tensor(
            "w", [4, 6], "INT4", scale=scales, buffer=graph.model.buffer(packed)
        ),
    }
    reals = [integers * scales[0]] * 2 + [rows * scales[:, None] for rows in (integers, nibbles)]
    for daemon in daemons(**{name: dense(weights) for name, weights in stored.items()}):
        for name, weights in zip(stored, reals, strict=True):
            twin = dense(lambda graph, weights=weights: graph.constant(weights))
            assert_near(daemon.infer(name, DENSE_INPUTS), Oracle(twin).run(DENSE_INPUTS))


def test_harmless_oddities_load(daemons):
    odd = {name: dense() for name in ("old_codes", "unused", "float_scale", "twice", "roomy")}
    odd["old_codes"].table.operatorCodes[0].builtinCode = 0
    odd["unused"].main.tensor("text", [2], "STRING")
    odd["unused"].main.tensor("idle", [2], np.int8, scale=0)
    odd["unused"].code("Mystery")
    odd["float_scale"] = dense(lambda graph: graph.constant(WEIGHTS, scale=0))
    odd["twice"].main.output(1)
    odd["roomy"].table.buffers[-1].data = np.frombuffer(WEIGHTS.tobytes() + bytes(8), np.uint8)
    odd["appended"] = bytes(dense()) + b"PK\3\4 labels"
    expected = Oracle(dense()).run(DENSE_INPUTS)
    for daemon in daemons(**odd):
        for name in odd:
            assert_near(daemon.infer(name, DENSE_INPUTS), expected)


def test_entries_that_lead_nowhere_are_passed_over(check):
    model, schema = dense(), samples.schema
    note, signature, end = schema.MetadataT(), schema.SignatureDefT(), schema.TensorMapT()
    note.name, note.buffer = "note", 99
    end.name, end.tensorIndex = "end", 99
    signature.signatureKey, signature.inputs, signature.outputs = "serve", [end], [end]
    model.table.metadata, model.table.signatureDefs = [note], [signature]
    check(model, DENSE_INPUTS)


def test_an_output_may_be_an_input_or_a_constant(check):
    model = dense()
    model.main.output(0, 2)
    check(model, DENSE_INPUTS)


def test_missing_and_repeated_names_are_made_unique(tmp_path):
    model = dense()
    for tensor, name in zip(model.main.table.tensors, [None, "same", "same", ""], strict=True):
        tensor.name = name
    (layer,) = summarize(model, tmp_path)["layers"]
    assert layer["inputs"] + layer["outputs"] == ["tensor_0", "tensor_3", "same_2", "same"]


def test_only_resizable_dimensions_may_change(check, daemons):
    check(dense(), {"x": w(1, 6)}, {"x": w(9, 6)})
    fixed = dense()
    fixed.main.table.tensors[0].shapeSignature = None
    answer = daemons(fixed=fixed)[0].post("/v2/models/fixed/infer", json_request(DENSE_INPUTS))
    assert "[1, 6]" in answer.expect(400).text


def test_a_summary_counts_weights_and_products_but_no_shapes(tmp_path):
    model = Model()
    graph = model.main
    x = graph.input("x", [1, 8, 8, 3])
    options = {"padding": "VALID", "stride_h": 1, "stride_w": 2}
    x = apply(graph, "CONV_2D", [x, graph.constant(w(5, 3, 2, 3)), graph.constant(w(5))], **options)
    x = apply(graph, "RESHAPE", [x, graph.constant([4, -1])])
    graph.output(apply(graph, "FULLY_CONNECTED", [x, graph.constant(w(7, 30)), None]))
    layers = summarize(model, tmp_path)["layers"]
    assert [(layer["type"], layer["parameters"], layer["macs"]) for layer in layers] == [
        ("CONV_2D", 95, 6 * 4 * 90),
        ("RESHAPE", 0, 0),
        ("FULLY_CONNECTED", 210, 4 * 210),
    ]


def test_the_manual_lists_the_operators_that_have_rules(tmp_path, serve):
    """An operator with no operands is unknown to the engine, or else breaks its rule."""
    manual = (cli.ROOT / "docs/formats.md").read_text()
    table = manual.partition("### TFLite's operators")[2].partition("\n###")[0]
    rows = "".join(line for line in table.splitlines() if line.startswith("|"))
    listed = set(rows.split("`")[1::2])
    assert {case.operator for case in CASES.values()} <= listed
    names = set(filter(str.isupper, vars(samples.schema.BuiltinOperator)))
    for name in names:
        model = dense()
        model.main.op(name, [], [None])
        model.save(tmp_path / f"{name}.tflite")
    unknown = re.findall(r"lacks these operators: (\w+)$", serve("--models", tmp_path).log, re.M)
    assert names - set(unknown) == listed
