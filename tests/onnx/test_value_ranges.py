"""What a summary of a run says of NaNs, infinities and clipping."""

import numpy as np
import onnx
import pytest

from tests.onnx.texts import parse
from tests.support.layer_counts import every_layer
from tests.support.planted import assert_traced, plant_nan
from tests.support.protocol import binary_request

SUMMARY = "/v2/models/m/summary"


@pytest.fixture
def serve_model(serve, tmp_path):
    def start(model):
        onnx.save(model, tmp_path / "m.onnx")
        return serve(tmp_path / "m.onnx")

    return start


@pytest.fixture
def explain(serve_model):
    """The JSON and the text for one run of a model in ONNX's syntax."""

    def run(text, **inputs):
        daemon, request = serve_model(parse(text)), binary_request(inputs)
        answers = [daemon.post(SUMMARY + query, *request) for query in ("", "?format=wide")]
        return answers[0].expect(200).json(), answers[1].expect(200).text

    return run


def residual_network():
    model = parse("""m (float[1, 4, 8, 8] x) => (float[1, 4, 8, 8] y) {
        [stem] a = Conv<pads = [1, 1, 1, 1]>(x, first)  b = Relu(a)
        [conv] c = Conv<pads = [1, 1, 1, 1]>(b, second)
        [norm] d = BatchNormalization(c, scale, shift, mean, variance)
        e = Add(d, b)  y = Relu(e) }""")
    random = np.random.default_rng(0)
    shapes = dict.fromkeys(["first", "second"], (4, 4, 3, 3))
    shapes |= dict.fromkeys(["scale", "shift", "mean", "variance"], 4)
    for name, shape in shapes.items():
        values = random.random(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model


@pytest.mark.parametrize(
    ("weight", "layer"), [("first", "stem"), ("second", "conv"), ("variance", "norm")]
)
def test_a_nan_in_a_weight_is_traced_past_folding(serve_model, weight, layer):
    model, inputs = residual_network(), {"x": np.ones((1, 4, 8, 8), np.float32)}
    plant_nan(model, weight)
    daemon = serve_model(model)

    assert_traced(daemon, inputs, layer, weight)

    text = daemon.post(f"{SUMMARY}?format=text", *binary_request(inputs)).text
    assert [line.split()[0] for line in text.splitlines() if "FIRST NAN" in line] == [layer]


LOG = "m (float[3] x) => (float[3] y) { [log] a = Log(x)  [gap] y = Sub(a, a) }"


@pytest.mark.parametrize(
    ("x", "first", "words"),
    [
        ([1, 2, -1], "log", "its own arithmetic"),
        ([1, 2, 0], "gap", "reads an infinity in 'a'. The first layer to give one is 'log'"),
        ([1, np.nan, 2], "log", "Input 'x' holds NaN already, in 1 of its 3 elements"),
    ],
)
def test_a_nan_has_its_cause(explain, x, first, words):
    summary, text = explain(LOG, x=np.float32(x))
    assert summary["first_nan"] == first
    assert [finding["kind"] for finding in summary["findings"]] == ["nan"]
    assert words in summary["findings"][0]["text"]
    assert words in text
    assert summary["outputs"][0]["stats"]["non_finite"] == 1


def test_an_infinity_is_a_fault_only_if_it_reaches_an_output(explain):
    masked = "m (float[3] x) => (float[3] y) { [log] a = Log(x)  y = %s(a) }"
    summary, text = explain(masked % "Softmax", x=np.float32([1, 0, 1]))
    assert (summary["first_nan"], summary["findings"]) == (None, [])
    assert summary["layers"][0]["output_stats"][0]["infinite"] == 1
    assert "No NaN" in text

    summary, _ = explain(masked % "Neg", x=np.float32([1, 0, 1]))
    assert [(x["kind"], x["layers"]) for x in summary["findings"]] == [("infinity", ["log"])]


def test_a_loops_layers_have_ranges_over_all_iterations(explain):
    """8, 3, log2(3) and so on: the logarithm of a negative number comes in the sixth."""
    looped = """m (float[1, 1] x, int64 trips) => (float[1, 1] y) <float[1, 1] w = {1.442695}> {
        y = Loop (trips, "", x) <body = step (int64 i, bool going, float[1, 1] h)
            => (bool still, float[1, 1] next) {
            still = Identity(going)  [early] a = Identity(h)  [log] b = Log(a)
            next = MatMul(b, w) }> }"""

    summary, _ = explain(looped, x=np.float32([[8]]), trips=np.array(2))
    (early,) = (layer for layer in every_layer(summary) if layer["name"] == "early")
    assert early["output_stats"] == [
        pytest.approx({"min": 3, "max": 8, "mean": 5.5, "non_finite": 0})
    ]
    assert (summary["totals"]["macs"], summary["totals"]["parameters"]) == (2, 1)

    summary, _ = explain(looped, x=np.float32([[8]]), trips=np.array(9))
    assert summary["first_nan"] == "log"


QUANTIZED = """m (float[100] x) => (float[100] y) <float scale = {%s}, uint8 zero = {%d}> {
    [quantize] q = QuantizeLinear(x, scale, zero)  y = DequantizeLinear(q, scale, zero) }"""


def test_a_quantized_layer_that_clips_is_named(explain):
    summary, text = explain(QUANTIZED % (0.5, 128), x=np.arange(-20, 80, dtype=np.float32))
    stats = summary["layers"][0]["output_stats"][0]
    assert (stats["real_min"], stats["real_max"]) == (-20, 63.5)
    assert (stats["clipped"], stats["clipped_share"]) == (16, 0.16)
    assert [(x["kind"], x["layers"]) for x in summary["findings"]] == [("clipping", ["quantize"])]
    assert "16.0% CLIPPED, -20 to 63.5" in text


@pytest.mark.parametrize(
    ("scale", "zero", "x", "clipped"),
    [
        pytest.param(0.5, 0, np.arange(-50, 50), 0, id="a ReLU"),
        pytest.param(6 / 255, 0, np.arange(-50, 50), 0, id="a ReLU6"),
        pytest.param(0.5, 128, np.full(100, 63.5), 100, id="values that just fit"),
    ],
)
def test_what_only_looks_like_clipping_is_no_finding(explain, scale, zero, x, clipped):
    summary, _ = explain(QUANTIZED % (scale, zero), x=np.float32(x))
    assert summary["layers"][0]["output_stats"][0]["clipped"] == clipped
    assert summary["findings"] == []
