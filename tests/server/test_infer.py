"""The infer route, in JSON and with binary tensors."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.http as triton
from numpy.testing import assert_array_equal

from tests.server.models import INFER, PRODUCT, REQUEST, WEIGHTS, X, Y
from tests.server.wire import error
from tests.support.protocol import JSON_LENGTH_HEADER, binary_request, json_request

PAIR = "/v2/models/pair/infer"
PAIR_INPUTS = {"real": np.array([0.5, -3], np.float32), "whole": np.array([7, -(2**40)])}


def with_input(**changes):
    """REQUEST with members of its input changed; None removes one."""
    members = REQUEST["inputs"][0] | changes
    return {"inputs": [{key: value for key, value in members.items() if value is not None}]}


def framed(request, raw, padding=0):
    head = json.dumps(request).encode() + b" " * padding
    return head + raw, {JSON_LENGTH_HEADER: str(len(head))}


def binary_input(size=X.nbytes, **changes):
    return with_input(data=None, parameters={"binary_data_size": size}, **changes)


def test_json_answer(daemon):
    response = daemon.post(INFER, {"id": 'né"7', **REQUEST}).expect(200)
    assert response.headers["Content-Type"] == "application/json"
    assert response.json() == {
        "model_name": "dense",
        "model_version": "1",
        "id": 'né"7',
        "outputs": [{"name": "y", "datatype": "FP32", "shape": [2, 2], "data": [0, 24, 16.5, 15]}],
    }


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(with_input(data=X.tolist())),
        json.dumps(REQUEST, sort_keys=True, indent="\t").replace("\n", "\r\n"),
        json.dumps(REQUEST).encode("utf-8-sig"),
        json.dumps({"id": None, "outputs": [], "parameters": {"data": [1]}, **REQUEST}),
        json.dumps({"id": '"inputs": [{"data": [', **REQUEST}),
        json.dumps(with_input(parameters={"data": [9]})),
        json.dumps(with_input(shape=[2.0, 3.0])),
    ],
    ids=["nested", "data first", "byte order mark", "empty members", "decoy", "inner decoy", "2.0"],
)
def test_spellings_of_one_request(daemon, body):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert_array_equal(daemon.post(INFER, body, form).outputs()["y"], Y)


def test_floats_cross_json_exactly(daemon):
    bits = np.random.default_rng(0).integers(0x01000000, 0x7E000000, 50_000, np.uint32)
    real = np.append(bits.view(np.float32), np.float32([np.nan, np.inf, -np.inf]))
    outputs = daemon.infer("pair", PAIR_INPUTS | {"real": real}, binary=False)
    assert_array_equal(outputs["twice_real"], 2 * real)


@pytest.mark.parametrize("binary", [False, True])
def test_outputs_are_chosen_and_ordered(daemon, binary):
    outputs = daemon.infer("dense", {"x": X}, ["y", "product"], binary=binary)
    assert list(outputs) == ["y", "product"]
    assert_array_equal(outputs["product"], PRODUCT)
    assert list(daemon.infer("pair", PAIR_INPUTS, ["twice_whole"], binary=binary)) == [
        "twice_whole"
    ]


@pytest.mark.parametrize("padding", range(4))
def test_binary_input_at_any_alignment(daemon, padding):
    response = daemon.post(INFER, *framed(binary_input(), X.tobytes(), padding))
    assert JSON_LENGTH_HEADER not in response.headers
    assert_array_equal(response.outputs()["y"], Y)


def test_json_and_binary_tensors_mix(daemon):
    request = json_request(PAIR_INPUTS, ["twice_whole", "twice_real"])
    del request["inputs"][0]["data"]
    request["inputs"][0]["parameters"] = {"binary_data_size": 8}
    request["parameters"] = {"binary_data_output": True}
    request["outputs"][0]["parameters"] = {"binary_data": False}
    response = daemon.post(PAIR, *framed(request, PAIR_INPUTS["real"].tobytes()))

    assert response.headers["Content-Type"] == "application/octet-stream"
    assert (
        response.body[int(response.headers[JSON_LENGTH_HEADER]) :] == np.float32([1, -6]).tobytes()
    )
    assert response.outputs()["twice_whole"].tolist() == [14, -(2**41)]


def test_a_body_of_raw_data_alone(daemon):
    no_json = {JSON_LENGTH_HEADER: "0"}
    assert_array_equal(daemon.post(INFER, X.tobytes(), no_json).outputs()["y"], Y)
    assert "expected 12 bytes for FP32 [1, 3], got 20" in error(
        daemon.post(INFER, bytes(20), no_json)
    )
    assert "gives one input; expected 2" in error(daemon.post(PAIR, bytes(8), no_json))


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_of_megabytes(daemon, chunked):
    x = np.random.default_rng(0).integers(0, 9, (300_000, 3)).astype(np.float32)
    body, headers = binary_request({"x": x})
    response = daemon.post(INFER, iter([body[:999], body[999:]]) if chunked else body, headers)
    assert_array_equal(response.outputs()["y"], np.maximum(x @ WEIGHTS, 0))


def test_concurrent_clients_get_their_own_answers(daemon):
    def check(factor):
        assert_array_equal(
            daemon.infer("dense", {"x": factor * X}, binary=factor % 2)["y"], factor * Y
        )

    with ThreadPoolExecutor(16) as clients:
        list(clients.map(check, range(400)))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", ["empty body"]),
        (b"[]", ["expected a JSON object"]),
        (json.dumps(REQUEST).encode("utf-16"), ["UTF-8"]),
        (b'{"inputs": [{"data": [1,\n2,\n3], oops}]}', ["invalid JSON at line 3, column 8"]),
        (b'{"inputs": [{"data": [1, 2}]}', ["inputs[0]", "end with ]"]),
        (b'{"inputs": [], "inputs": []}', ["duplicate"]),
        ({}, ['"inputs" to be an array, got nothing']),
        ({"inputs": [5]}, ["inputs[0]: expected an object, got a whole number"]),
        ({"inputs": []}, ["x"]),
        ({"inputs": 2 * REQUEST["inputs"]}, ["x"]),
        ({"id": 5, **REQUEST}, ['"id" to be a string']),
        ({"outputs": ["y"], **REQUEST}, ["outputs[0]: expected an object, got a string"]),
        ({"outputs": [{"name": "absent"}], **REQUEST}, ["absent"]),
        ({"outputs": [{"name": "w"}], **REQUEST}, ["w"]),
        (with_input(name="z"), ["z", "x"]),
        (with_input(name=None), ['"name" to be a string']),
        (with_input(datatype="FP64"), ["FP64", "FP32"]),
        (with_input(datatype="BYTES"), ["BYTES", "FP16/32/64"]),
        (with_input(shape=[6]), ["[6]", "2"]),
        (with_input(shape=[3, 2]), ["[3, 2]"]),
        (with_input(shape=[3, 3]), ["input 'x': expected 9 elements for shape [3, 3], got 6"]),
        (with_input(shape=[-1, 3]), ["-1"]),
        (with_input(shape=[2**40, 2**40]), [str(2**40)]),
        (with_input(shape=[2, "3"]), ["shape[1] to be a whole number, got a string"]),
        (with_input(shape=[2.5, 3]), ["shape[0] to be a whole number"]),
        (with_input(shape=9 * [1]), ["at most 8 dimensions, got 9"]),
        (with_input(data=None), ['"data" to be an array, got nothing']),
        (with_input(data=[1, 2, 3, 4, "5", 6]), ["data[4]: expected a number"]),
        (with_input(parameters={"binary_data_size": 24}), ["got both"]),
    ],
)
def test_a_bad_body_is_refused_with_the_cause(daemon, body, words):
    message = error(daemon.post(INFER, body))
    assert message.startswith("model 'dense': ")
    assert all(word in message.removeprefix("model 'dense': ") for word in words), message


@pytest.mark.parametrize(
    ("request_", "raw", "words"),
    [
        (binary_input(23), bytes(23), "expected 24 bytes for FP32 [2, 3], got 23"),
        (binary_input(-24), bytes(24), "got -24"),
        (binary_input(), bytes(23), "expected 24 bytes after the JSON, got 23"),
        (binary_input(), bytes(25), "1 bytes after the JSON belong to no input"),
        (binary_input(6, datatype="BOOL"), b"\0\1\2\0\0\0", "data[2]: expected byte 0 or 1"),
    ],
)
def test_bad_binary_data(daemon, request_, raw, words):
    assert words in error(daemon.post(INFER, *framed(request_, raw)))


@pytest.mark.parametrize("length", ["-1", "x", "3", "9" * 30])
def test_bad_json_length(daemon, length):
    message = error(daemon.post(INFER, b"{}", {JSON_LENGTH_HEADER: length}))
    assert f'from 0 to the body\'s 2 bytes, got "{length}"' in message


def test_an_unknown_content_encoding_is_refused(daemon):
    assert "zstd" in error(daemon.post(INFER, b"x", {"Content-Encoding": "zstd"}), 415)


@pytest.mark.parametrize("binary", [False, True])
def test_tritonclient(daemon, binary):
    with triton.InferenceServerClient(daemon.address) as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready("dense", "1")
        assert not client.is_model_ready("corrupt")
        assert client.get_model_metadata("dense")["inputs"][0]["name"] == "x"

        x = triton.InferInput("x", X.shape, "FP32").set_data_from_numpy(X, binary)
        result = client.infer("dense", [x], "", [triton.InferRequestedOutput("y", binary)], "7")
        assert_array_equal(result.as_numpy("y"), Y)
        assert result.get_response()["id"] == "7"
        assert_array_equal(client.infer("dense", [x]).as_numpy("y"), Y)
        with pytest.raises(triton.InferenceServerException, match="there is no model 'absent'"):
            client.infer("absent", [x])
