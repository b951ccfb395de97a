"""What the loader makes of a whole program: its interface, its names and its layer table."""

import numpy as np
import pytest

from tests.paddle.case import ints, real, whole
from tests.paddle.samples import INPUTS, one_op
from tests.support.agreement import assert_agrees
from tests.support.cli import run_json
from tests.support.paddle_oracle import PaddleOracle
from tests.support.paddle_writer import AttributeType, Program, Typed

FILTER = {"Filter": real(2, 2, 1, 1)}
STATISTICS = {slot: real(2, low=1) for slot in ("Scale", "Bias", "Mean", "Variance")}


@pytest.fixture
def summarize(tmp_path):
    return lambda program: run_json("summary", program.save(tmp_path), "--json")


@pytest.fixture(params=[[], ["--no-optimize"]], ids=["optimized", "reference"])
def infer(request, tmp_path, serve):
    def run(program, inputs):
        return serve(f"m={program.save(tmp_path)}", *request.param).infer("m", inputs)

    return run


def test_a_name_may_be_written_again(infer, tmp_path):
    program = Program()
    x = program.input("x", [-1, 3])
    # These are the names that a careless renaming would make up.
    others = [program.op("scale", {"X": x}, {"Out": f"t#{i}"}, scale=i + 2.0) for i in range(8)]
    program.op("exp", {"X": x}, {"Out": "t"})
    program.op("scale", {"X": "t"}, {"Out": "early"}, bias=1.0)
    program.op("elementwise_mul", {"X": "t", "Y": x}, {"Out": "t"})
    program.op("tanh", {"X": "t"}, {"Out": "t"})
    program.op("relu", {"X": x}, {"Out": x})
    program.output("early", "t", program.op("sum", {"X": [x, *others]}))
    assert_agrees(infer(program, INPUTS), PaddleOracle(tmp_path).run(INPUTS))


def test_an_input_or_a_parameter_may_be_an_output(infer):
    program = Program()
    program.output(program.input("x", [-1, 3]), program.parameter("w", real(4)))
    assert_agrees(infer(program, INPUTS), {"x": INPUTS["x"], "w": real(4)})


def test_older_files_join_scalars_that_they_declare_as_vectors(infer):
    program = Program()
    dims = program.op("shape", {"Input": program.input("x", [-1, 3])})
    rows = program.declare("rows", [1], np.int32)
    program.op(
        "slice", {"Input": dims}, {"Out": rows}, axes=[0], starts=[0], ends=[1], decrease_axis=[0]
    )
    program.output(program.op("concat", {"X": [rows, program.parameter("seven", ints(7))]}))
    assert_agrees(*infer(program, INPUTS).values(), ints(2, 7))


def test_inputs_and_outputs_follow_their_columns(summarize):
    program = Program()
    names = [program.input(name, [1, 2]) for name in "cab"]
    program.output(*(program.op("relu", {"X": name}, {"Out": name.upper()}) for name in names))
    summary = summarize(program)
    assert [tensor["name"] for tensor in summary["inputs"]] == ["c", "a", "b"]
    assert [tensor["name"] for tensor in summary["outputs"]] == ["C", "A", "B"]
    assert [layer["name"] for layer in summary["layers"]] == ["relu_0", "relu_1", "relu_2"]


@pytest.mark.parametrize("omitted", [{}, {"Bias": []}, {"Bias": "@EMPTY@"}])
def test_a_layer_shows_its_signature_and_no_noise(summarize, omitted):
    noise = {"op_callstack": ["File x"], "use_mkldnn": False, "fuse_relu": False, "Scale_in": 1.0}
    program = one_op("conv2d", FILTER | omitted, {"Output": "y"}, strides=[2, 1], **noise)
    (layer,) = summarize(program)["layers"]
    assert layer["inputs"] == ["x", "filter", None]
    assert layer["input_shapes"] == [[1, 2, 4, 4], [2, 2, 1, 1], None]
    assert layer["attributes"] == {"strides": [2, 1]}


def test_outputs_for_training_are_left_out(summarize):
    outputs = {"Y": "y", "MeanOut": "mean", "VarianceOut": "variance", "SavedMean": "saved"}
    (layer,) = summarize(one_op("batch_norm", dict(sorted(STATISTICS.items())), outputs))["layers"]
    assert layer["inputs"] == ["x", "scale", "bias", "mean", "variance"]
    assert (layer["outputs"], layer["parameters"]) == (["y"], 8)


def test_integers_are_parameters_unless_they_give_a_shape(summarize):
    program = Program()
    ids = program.input("ids", [6], np.int64)
    shifted = program.op("elementwise_add", {"X": ids, "Y": program.parameter("shift", whole(6))})
    shape = program.parameter("shape", ints(2, 3))
    program.output(program.op("reshape2", {"X": shifted, "Shape": shape}))
    assert [layer["parameters"] for layer in summarize(program)["layers"]] == [6, 0]


def test_an_unknown_operator_is_a_layer_of_the_summary(summarize):
    block = Typed(AttributeType.BLOCK, 1)
    outputs = {"Out": "y", "Reserve": "unread"}
    program = one_op("pylayer", {"Input": "never_written"}, outputs, sub_block=block, op_role=0)
    summary = summarize(program)
    assert [(lack["type"], lack["count"]) for lack in summary["unsupported"]] == [("pylayer", 1)]
    (layer,) = summary["layers"]
    assert (layer["outputs"], layer["attributes"]) == (["y"], {"sub_block": 1})


def reading_mask():
    program = one_op("dropout", {}, {"Out": "y", "Mask": "mask"})
    program.output("mask")
    return program


LACKS = {
    "fuse_relu": one_op("conv2d", FILTER, "Output", fuse_relu=True),
    "fuse_activation": one_op("conv2d", FILTER, "Output", fuse_activation="relu"),
    "fused_reshape_Out": one_op("matmul", {"Y": "x"}, fused_reshape_Out=[0, -1]),
    "its input ResidualData": one_op("conv2d", FILTER | {"ResidualData": "x"}, "Output"),
    "its output Mask": reading_mask(),
    "pooling_type 'lp'": one_op("pool2d", pooling_type="lp", ksize=[2, 2]),
    "ksize given at run time": one_op("pool2d", ksize=Typed(AttributeType.VARIABLE, "x")),
    "axis given at run time": one_op("concat", {"AxisTensor": "x"}),
    "interp_method 'bicubic'": one_op("bilinear_interp_v2", interp_method="bicubic"),
    "out_dtype 23": one_op("cast", out_dtype=23),
    "statistics of each batch": one_op("batch_norm", STATISTICS, "Y", trainable_statistics=True),
}


def test_what_changes_the_answer_is_refused_not_ignored(tmp_path, serve):
    one_op("relu").save(tmp_path / "good")
    for number, program in enumerate(LACKS.values()):
        program.save(tmp_path / f"m{number}")
    daemon = serve("--models", tmp_path)
    for number, words in enumerate(LACKS):
        assert words in daemon.post(f"/v2/models/m{number}/infer", {"inputs": []}).expect(400).text
        assert daemon.get(f"/v2/models/m{number}/summary").expect(200).json()["unsupported"]
