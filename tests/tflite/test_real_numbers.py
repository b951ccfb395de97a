"""What a client sees of scales, and how it can do without them."""

import csv
import json

import numpy as np
import pytest

from tests.server.wire import error
from tests.support.agreement import assert_same_bits
from tests.support.daemon import Daemon
from tests.support.protocol import json_request
from tests.support.tflite_oracle import Oracle
from tests.support.tflite_writer import Model

TYPES = {"int8": -3, "uint8": 130, "int16": 0}  # with a zero point
SCALE = 0.25
REALS = np.array([0, 0.125, -0.125, 0.375, -0.625, 0.3, 31.9, -33, 1e5, -1e5], np.float32)
CHANNELS = {"scale": [0.1, 0.5], "zero_point": [1, -2], "axis": 1}


def moving(dtype, shape=REALS.shape, **scaling):
    """Its tensors x, inner and y are the same integers."""
    model = Model()
    main = model.main
    tensor = main.input("x", shape, dtype, **scaling)
    for name in ("inner", "y"):
        previous, tensor = tensor, main.tensor(name, shape, dtype, **scaling)
        main.op("RESHAPE", [previous, main.constant(list(shape))], [tensor])
    main.output(tensor)
    return model


def converting(dtype):
    model = Model()
    main = model.main
    integers = main.tensor("y", REALS.shape, dtype, scale=SCALE, zero=TYPES[dtype])
    reals = main.tensor("inner", REALS.shape)
    main.op("QUANTIZE", [main.input("x", REALS.shape)], [integers])
    main.op("DEQUANTIZE", [integers], [reals])
    main.output(integers, reals)
    return model


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scales")
    for dtype, zero in TYPES.items():
        moving(dtype, scale=SCALE, zero=zero).save(folder / f"{dtype}.tflite")
    moving("int8", [1, 2], scale=[0.1, 0.5], zero=[1, -2], axis=1).save(folder / "channels.tflite")
    moving("int8").save(folder / "unscaled.tflite")
    moving("float32").save(folder / "float.tflite")
    with Daemon("--models", folder) as shared:
        yield shared


def post(daemon, model, x, **dequantize):
    outputs = [{"name": name, "parameters": {"dequantize": on}} for name, on in dequantize.items()]
    return daemon.post(f"/v2/models/{model}/infer", json_request({"x": x}) | {"outputs": outputs})


@pytest.mark.parametrize("dtype", TYPES)
def test_conversions_are_those_of_tflite(daemon, dtype):
    expected = Oracle(converting(dtype)).run({"x": REALS})
    assert_same_bits(post(daemon, dtype, REALS, y=False, inner=True).outputs(), expected)
    assert_same_bits(daemon.infer(dtype, {"x": REALS}, binary=True), {"y": expected["y"]})
    for route in ("summary", "profile"):
        daemon.post(f"/v2/models/{dtype}/{route}", json_request({"x": REALS})).expect(200)


def test_scales_by_channel(daemon):
    answer = post(daemon, "channels", np.float32([[1, 1.2]]), y=False, inner=True).outputs()
    assert (answer["y"].tolist(), answer["inner"].tolist()) == ([[11, 0]], [[1, 1]])


def test_tensors_without_a_scale(daemon):
    assert "expected type INT8, but got FP32" in error(post(daemon, "unscaled", REALS))
    assert "expected type INT8 or FP32" in error(post(daemon, "int8", REALS.astype(np.float64)))
    integers = np.zeros(REALS.shape, np.int8)
    assert "'y': it is INT8 with no scale" in error(post(daemon, "unscaled", integers, y=True))
    assert "to be a boolean" in error(post(daemon, "int8", integers, y=1))
    assert_same_bits(post(daemon, "float", REALS, y=True).outputs(), {"y": REALS})
    assert "quantization" not in daemon.get("/v2/models/unscaled/summary").expect(200).text


@pytest.mark.parametrize(
    ("model", "expected", "text"),
    [
        ("uint8", {"scale": SCALE, "zero_point": 130}, "0.25@130"),
        ("channels", CHANNELS, "0.1..0.5@-2..1"),
    ],
)
def test_descriptions(daemon, model, expected, text):
    def get(route):
        return daemon.get(f"/v2/models/{model}{route}").expect(200)

    for described in (get("").json(), get("/summary").json()):
        tensors = described["inputs"] + described["outputs"]
        assert [tensor["quantization"] for tensor in tensors] == [expected] * 2
    layer = get("/summary").json()["layers"][0]
    row = next(csv.DictReader(get("/summary?format=csv").text.splitlines()))
    for field, listed in (("input", [expected, None]), ("output", [expected])):
        assert layer[f"{field}_quantization"] == json.loads(row[f"{field}_quantization"]) == listed
    table = get("/summary?format=text").text
    assert f"scale@zero {text}\n" in table
    assert f"{text} - -> {text}" in table
