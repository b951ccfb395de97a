"""Quantized nodes, one at a time."""

from itertools import product

import ml_dtypes
import numpy as np
import onnx
import pytest

from tests.onnx.sweeps.node import Node, f32, specification
from tests.onnx.sweeps.quantized import BAD_NODES, BAD_WEIGHTS, NODES, levels, reals, triple
from tests.onnx.test_sweeps import expected_of, save
from tests.onnx.texts import parse
from tests.support import cli
from tests.support.agreement import assert_agrees, disagreement
from tests.support.paths import KERNEL_SETS, ExecutionPath
from tests.support.protocol import binary_request

NODES_PER_DAEMON = 200  # each is two models, and each model holds two descriptors


@pytest.mark.parametrize("first", range(0, len(NODES), NODES_PER_DAEMON))
def test_nodes_agree_with_operands_fed_and_stored(serve, tmp_path, first):
    nodes = NODES[first : first + NODES_PER_DAEMON]
    models = list(product(enumerate(nodes), [False, True]))
    for (i, node), stored in models:
        save(node.model(stored=stored), tmp_path / f"{i}_{stored}.onnx")
    expected = [expected_of(node) for node in nodes]
    problems = []
    for kernels in KERNEL_SETS:
        daemon = serve("--models", tmp_path, *ExecutionPath(kernels, threads=2).flags)
        for (i, node), stored in models:
            outputs = daemon.infer(f"{i}_{stored}", node.feeds(stored=stored))
            found = filter(
                None, (disagreement(outputs[name], y) for name, y in expected[i].items())
            )
            problems += [
                f"{i} {node.type} {node.attributes} {stored} {kernels}: {x}" for x in found
            ]
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("flags", [[], ["--no-optimize"]], ids=["optimized", "reference"])
def test_bad_operands_are_named(serve, tmp_path, flags):
    for i, node in enumerate(BAD_NODES.values()):
        save(node.model(), tmp_path / f"{i}.onnx")
    daemon = serve("--models", tmp_path, *flags)
    for i, (words, node) in enumerate(BAD_NODES.items()):
        answer = daemon.post(f"/v2/models/{i}/infer", *binary_request(node.feeds()))
        assert f"layer 'subject' ({node.type})" in answer.expect(400).json()["error"]
        assert words in answer.json()["error"]


def test_bad_weights_fail_the_load(refusals):
    files = [node.model(stored=True).SerializeToString() for node in BAD_WEIGHTS.values()]
    messages = refusals({f"bad{i}": file for i, file in enumerate(files)})
    for i, words in enumerate(BAD_WEIGHTS):
        assert words in messages[f"bad{i}"]


@pytest.mark.parametrize("name", ["int4", "uint4", "int2", "uint2"])
@pytest.mark.parametrize("is_raw", [True, False])
def test_integers_of_a_few_bits_are_widened(serve, tmp_path, name, is_raw):
    dtype = getattr(ml_dtypes, name)
    limits, code = ml_dtypes.iinfo(dtype), onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model = parse(
        """few (float[3, 7] x) => (float[3, 7] weights, float[3, 7] rounded) <float step = {0.25}> {
            weights = DequantizeLinear<axis = 1, block_size = 4>(w, scales, zeros)
            levels = QuantizeLinear(x, step, zero)
            rounded = DequantizeLinear(levels, step, zero)
        }""",
        opset=25,
    )
    for tensor, shape in {"w": (3, 7), "zeros": (3, 2), "zero": ()}.items():
        values = np.asarray(levels(np.uint8, *shape) % 2**limits.bits + np.int64(limits.min))
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(values.astype(dtype), tensor)
            if is_raw
            else onnx.helper.make_tensor(tensor, code, shape, values.ravel())
        )
    # Quantizers of such weights write scales of either sign.
    model.graph.initializer.append(onnx.numpy_helper.from_array(reals(3, 2), "scales"))
    inputs = {"x": 3 * reals(3, 7)}

    answer = serve(f"m={save(model, tmp_path / 'm.onnx')}").infer("m", inputs)

    assert_agrees(answer, dict(zip(answer, specification(model, inputs), strict=True)))


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        (Node("QuantizeLinear", [reals(2), f32(1)], {"output_dtype": 17}), "type float8e4m3fn"),
        (Node("CastLike", [reals(2), np.array(1, ml_dtypes.int4)]), "integers of 4 bits"),
        (
            Node(
                "QLinearMatMul", [*triple(np.uint8, 2, 2, channels=[2])] * 2 + [f32(1), np.uint8(0)]
            ),
            "several scales in its input 1",
        ),
    ],
)
def test_what_is_missing_is_named(tmp_path, node, reason):
    file = save(node.model(stored=True), tmp_path / "m.onnx")
    assert reason in cli.run("profile", file, status=1).stderr


def test_stored_scales_describe_their_tensors(serve, tmp_path):
    operands = [levels(np.uint8, 2, 3), f32(0.5), np.uint8(7), levels(np.int8, 3, 2)]
    operands += [f32([0.25, 2]), np.int8([0, -1]), f32(4), np.uint8(9)]
    file = save(Node("QLinearMatMul", operands).model(stored=True), tmp_path / "m.onnx")

    metadata = serve(file).get("/v2/models/m").expect(200).json()
    summary = cli.run_json("summary", file, "--json")

    x, y = {"scale": 0.5, "zero_point": 7}, {"scale": 4, "zero_point": 9}
    weights = {"scale": [0.25, 2], "zero_point": [0, -1], "axis": 1}
    for described in (metadata, summary):
        assert [described[role][0]["quantization"] for role in ("inputs", "outputs")] == [x, y]
    assert summary["layers"][0]["input_quantization"][3] == weights
