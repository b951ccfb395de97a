"""The routes of TensorFlow Serving and KServe v1."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.server import models, stateful
from tests.server.models import X, Y
from tests.server.triton_models import SCORER, SCORER_CONFIG, SCORER_INPUTS, SCORER_TOTAL, write
from tests.server.wire import error, metrics
from tests.support.daemon import Daemon

DENSE = "/v1/models/dense"
BLOCK = "block (float[A, B, C, D] x) => (float[A, B, C, D] y) { y = Identity(x) }"
SCALAR = "scalar (bool x) => (bool y, bool same) { y = Not(x) same = Identity(x) }"
TOTAL = (
    "total (float[N] x) => (float[N] y, float sum) { y = Neg(x) sum = ReduceSum<keepdims = 0>(x) }"
)
BATCH = 4


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("predict")
    for make in (models.dense, models.pair, models.unsupported):
        make(root / make.__name__)
    models.dense(root / "batched")
    write(root, "block", model=BLOCK, versions=(1, 2))
    write(root, "a:scalar", model=SCALAR)
    write(root, "total", model=TOTAL)
    write(root, "scorer", SCORER_CONFIG, SCORER)
    (root / "history.tflite").write_bytes(stateful.history())
    ini = tmp_path_factory.mktemp("settings") / "settings.ini"
    ini.write_text(f"[model batched]\nmax-batch = {BATCH}\nbatch-delay-us = 60000000")
    with Daemon("--models", root, "--config", ini, "--threads=1") as shared:
        yield shared


def predict(server, model, body):
    return server.post(f"/v1/models/{model}:predict", body).expect(200).json()


@pytest.mark.parametrize("model", ["dense", "dense/versions/1"])
def test_rows_and_columns(server, model):
    rows = X.tolist()
    for instances in (rows, [{"x": row} for row in rows]):
        body = {"signature_name": "serving_default", "instances": instances, "inputs": None}
        assert predict(server, model, body) == {"predictions": Y.tolist()}
    for inputs in (rows, {"x": rows}):
        assert predict(server, model, {"inputs": inputs, "id": [1]}) == {"outputs": Y.tolist()}


def test_several_inputs_and_outputs(server):
    instances = '[{"real": NaN, "wh\\u006fle": 4611686018427387903}, {"whole": -2, "real": 0.25}]'
    first, second = predict(server, "pair", f'{{"instances": {instances}}}')["predictions"]
    assert np.isnan(first["twice_real"]) and second == {"twice_real": 0.5, "twice_whole": -4}
    outputs = predict(server, "pair", {"inputs": {"whole": [1, 2], "real": []}})["outputs"]
    assert outputs == {"twice_real": [], "twice_whole": [2, 4]}


def test_scalars(server):
    assert predict(server, "a:scalar", {"inputs": True}) == {"outputs": {"y": False, "same": True}}


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 1, 3, 1), (3, 4, 5, 40), (2, 3, 2, 0)])
@pytest.mark.parametrize("indent", [None, 1])
def test_nesting_gives_the_shape(server, shape, indent):
    x = np.random.default_rng(0).standard_normal(shape).astype(np.float32)
    for instances in (x.tolist(), [{"x": row} for row in x.tolist()]):
        answer = predict(server, "block", json.dumps({"instances": instances}, indent=indent))
        np.testing.assert_array_equal(np.float32(answer["predictions"]), x, strict=True)


def test_a_configs_shapes_hold(server):
    inputs = {name: tensor.tolist() for name, tensor in SCORER_INPUTS.items()}
    assert predict(server, "scorer", {"inputs": inputs}) == {"outputs": SCORER_TOTAL}


def test_a_sequence(server):
    for number in (5, 6):
        parameters = {"sequence_id": 1, "sequence_start": number == 5}
        answer = server.post(
            "/v1/models/history:predict?output=all", {"inputs": [number], "parameters": parameters}
        )
    assert answer.json() == {"outputs": [stateful.FIRST, 5, 6]}


def test_it_is_batched_and_counted_with_infer(server):
    with ThreadPoolExecutor(2) as threads:
        predicted = threads.submit(predict, server, "batched", {"instances": (2 * X).tolist()})
        inferred = threads.submit(server.infer, "batched", {"x": X})
    assert predicted.result() == {"predictions": (2 * Y).tolist()}
    np.testing.assert_array_equal(inferred.result()["y"], Y)
    samples, labels = metrics(server), 'model="batched",version="1"'
    assert samples[f'nnservd_requests_total{{{labels},code="200"}}'] == 2
    assert samples[f"nnservd_batch_size_count{{{labels}}}"] == 1


@pytest.mark.parametrize(
    ("model", "body", "cause"),
    [
        ("dense", "{}", "got neither"),
        ("dense", '{"inputs": [1], "instances": [1]}', "got both"),
        ("dense", '{"inputs": 1,\n "a" 1}', "line 2, column 6"),
        ("dense", '{"inputs": [1], "inputs": [1]}', "duplicate"),
        ("dense", '{"instances": 1}', "to be a list"),
        ("dense", '{"instances": [{"x": [1]}', "brackets and braces closed"),
        ("dense", '{"instances": [{:[[[]}]}', "brackets and braces closed"),
        ("dense", '{"instances": [[1, 2, 3], [4, 5]]}', "2 elements does not fit shape [2, 3]"),
        ("dense", '{"instances": [[1, 2], [3], [4], []]}', "does not fit"),
        ("block", '{"instances": [[[[], []], []], []]}', "each list to fit shape [2, 2, 2, 0]"),
        ("dense", '{"instances": [[1, 2, 3], 4, 5, 6]}', "nested as deeply as the first"),
        ("dense", '{"instances": [[1], [[2]]]}', "nested as deeply as the first"),
        ("dense", '{"instances": [[1, "2", 3]]}', "data[1]: expected a number"),
        ("dense", '{"instances": [[[[[[[[[1]]]]]]]]]}', "more than 8 deep"),
        ("dense", '{"instances": [1, 2, 3]}', "lacks the batch dimension"),
        ("dense", '{"instances": [{"x": [1, 2, 3], [4, 5, 6]}]}', "one value in each instance"),
        ("dense", '{"instances": [{"x": [1]}, [2]]}', "instances[1]: expected an object"),
        ("dense", '{"instances": [{"x": [1]} {"x": [1]}]}', "a comma or ]"),
        ("dense", '{"inputs": {"x": 1, "x": 1}}', "given twice"),
        ("dense", '{"inputs": {"\\x": 1}}', "a valid string"),
        ("dense", '{"inputs": {"x": }}', "expected a value"),
        ("pair", '{"instances": [[1]]}', "names the inputs: 'real', 'whole'"),
        ("pair", '{"instances": [{"real": 1}]}', "instances[0]: input 'whole' is missing"),
        ("pair", '{"inputs": {"real": [1], "hole": [1]}}', "did you mean 'whole'?"),
        ("pair", '{"inputs": {"real": [1], "whole": [0.5]}}', "expected a whole number"),
        ("total", '{"instances": [1]}', 'send "inputs" instead'),
        ("unsupported", '{"instances": [1]}', "is not ready"),
    ],
)
def test_a_mistake_is_named(server, model, body, cause):
    assert cause in error(server.post(f"/v1/models/{model}:predict", body))


def test_status(server):
    def available(version):
        status = {"error_code": "OK", "error_message": ""}
        return {"version": version, "state": "AVAILABLE", "status": status}

    assert server.get("/v1/models/block").json() == {
        "model_version_status": [available("1"), available("2")],
        "name": "block",
        "ready": True,
    }
    assert server.get("/v1/models/block/versions/1").json()["model_version_status"] == [
        available("1")
    ]
    failed = server.get("/v1/models/unsupported").json()
    (version,) = failed["model_version_status"]
    assert (failed["ready"], version["state"]) == (False, "END")
    assert "teleport" in version["status"]["error_message"]
    names = ["a:scalar", "batched", "block", "dense", "history", "pair", "scorer", "total"]
    assert server.get("/v1/models").json() == {"models": names}


def test_metadata(server):
    signatures = server.get(f"{DENSE}/metadata").json()["metadata"]["signature_def"]
    x = signatures["signature_def"]["serving_default"]["inputs"]["x"]
    assert x["dtype"] == "DT_FLOAT"
    assert [dim["size"] for dim in x["tensor_shape"]["dim"]] == ["-1", "3"]


def test_other_verbs_and_methods(server):
    assert "there is no route" in error(server.post(f"{DENSE}:classify"), 404)
    assert "has no version '2'" in error(server.post(f"{DENSE}/versions/2:predict"), 404)
    assert "there is no model" in error(server.post(f"{DENSE}{'e' * 999}:predict"), 404)
    assert server.get(f"{DENSE}:predict").expect(405).headers["Allow"] == "POST"
