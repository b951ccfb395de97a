"""Every way in which a request can give an image."""

import base64
import gzip
import json
import subprocess

import numpy as np
import pytest
import tritonclient.http as triton

from tests.images import networks
from tests.server import image_models
from tests.server.image_models import COLORS, PIXELS, PNG
from tests.server.wire import error, metrics
from tests.support.cli import PATIENCE_SECONDS, run_json
from tests.support.daemon import Daemon
from tests.support.image_files import noise, saved
from tests.support.protocol import JSON_LENGTH_HEADER, form_request, image_request

MODEL = "/v2/models/pixels"
INFER = f"{MODEL}/infer"
PREDICT = "/v1/models/pixels:predict"
MIXED = "/v2/models/mixed/infer"
B64 = base64.b64encode(PNG).decode()
# In base64 it is more than the rest of a body may be, and many of the decoder's blocks.
LARGE = noise(300, 301)
LARGE_PNG = saved(LARGE, "PNG", compress_level=0)
LARGE_B64 = base64.b64encode(LARGE_PNG).decode()
FILE = ('name="any"; filename="a;name=b.png"', PNG)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for write in (image_models.pixels, image_models.colors, image_models.mixed):
        write(folder)
    (folder / "image.png").write_bytes(PNG)
    return folder


@pytest.fixture(scope="module")
def server(root):
    with Daemon("--models", root, "--threads=1", "--max-batch=500") as shared:
        yield shared


def assert_pixels(response, expected=PIXELS):
    np.testing.assert_array_equal(response.outputs()["x1"], expected)


def test_clients_see_bytes(server):
    assert server.get(MODEL).json()["inputs"] == [{"name": "x0", "datatype": "BYTES", "shape": [1]}]
    config = server.get(f"{MODEL}/config").json()
    assert (config["input"][0]["data_type"], config["input"][0]["dims"]) == ("TYPE_STRING", [1])
    assert config["max_batch_size"] == 0
    assert "one image at a time" in server.wait_for_log("'pixels': batching is refused.*")[0]


@pytest.mark.parametrize(
    "kind", [None, "image/png", "application/x-www-form-urlencoded", "multipart/form-data"]
)
def test_the_body_is_the_image_or_json_whatever_its_type(server, kind):
    headers = {"Content-Type": kind} if kind else {}
    assert_pixels(server.post(INFER, PNG, headers))
    assert_pixels(server.post(INFER, f"\ufeff\r\n {json.dumps(networks.json_body(PNG))}".encode()))
    assert_pixels(server.post(INFER, image_request("x0", B64), headers))


def test_an_image_is_one_item_and_may_be_compressed(server):
    server.post("/v2/models/colors/infer", gzip.compress(PNG), {"Content-Encoding": "gzip"})
    samples = metrics(server)
    total, count = (
        samples[f'nnservd_batch_size_{name}{{model="colors",version="1"}}']
        for name in ("sum", "count")
    )
    assert total == count > 0


@pytest.mark.parametrize("flags", [("--data-binary", "@image.png"), ("-F", "file=@image.png")])
def test_curl_gets_labels(server, root, flags):
    command = [
        "curl",
        "-sS",
        "--noproxy",
        "*",
        *flags,
        f"{server.url}/v2/models/colors/infer?top=3",
    ]
    answer = subprocess.run(command, cwd=root, capture_output=True, timeout=PATIENCE_SECONDS).stdout
    means = PIXELS.mean((0, 1)) / 255
    assert json.loads(answer)["top"] == [
        [
            {"index": i, "label": COLORS[i], "score": pytest.approx(means[i], 1e-5)}
            for i in np.argsort(-means)
        ]
    ]


def test_the_command_takes_an_image(server, root):
    printed = run_json("infer", root / "colors", "--request", root / "image.png", "--top=2")
    assert printed == server.post("/v2/models/colors/infer?top=2", PNG).json()


LINES = base64.encodebytes(LARGE_PNG).decode()
SPELLINGS = {
    "plain": json.dumps(LARGE_B64),
    "wrapped": json.dumps({"b64": LARGE_B64}, indent=1),
    "nested": json.dumps([LARGE_B64]),
    "url": json.dumps(f"data:image/png;base64,{LARGE_B64}").replace("/", "\\/"),
    "escaped lines": json.dumps(LINES.replace("\n", "\r\n")),
    "bare lines": f'"{LINES}"',
    "escaped signs": json.dumps(LARGE_B64).replace("+", "\\u002B").replace("=", "\\u003d"),
    "url-safe": json.dumps(base64.urlsafe_b64encode(LARGE_PNG).decode().rstrip("=")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_base64(server, spelling):
    entry = f'"data": [{SPELLINGS[spelling]}], "name": "x0", "datatype": "BYTES", "shape": [1]'
    body = f'{{"inputs": [{{{entry}}}], "parameters": {{"binary_data_output": true}}}}'
    assert_pixels(server.post(INFER, body), np.asarray(LARGE))


@pytest.mark.parametrize("extra", range(3))
def test_each_length_of_padding(server, extra):
    text = base64.b64encode(PNG + bytes(extra)).decode()
    for element in (text, text.rstrip("=")):
        assert_pixels(server.post(INFER, image_request("x0", element)))


@pytest.mark.parametrize("binary", [True, False])
def test_tritons_client(server, binary):
    given = triton.InferInput("x0", [1], "BYTES")
    given.set_data_from_numpy(np.array([PNG if binary else B64], object), binary_data=binary)
    wanted = triton.InferRequestedOutput("x3", class_count=1)
    with triton.InferenceServerClient(server.address) as client:
        np.testing.assert_array_equal(client.infer("pixels", [given]).as_numpy("x1"), PIXELS)
        (best,) = client.infer("colors", [given], outputs=[wanted]).as_numpy("x3")
    assert best.decode().endswith(COLORS[PIXELS.mean((0, 1)).argmax()])


@pytest.mark.parametrize(
    "body",
    [
        {"instances": [{"b64": B64}]},
        {"instances": [B64]},
        {"instances": [{"x0": {"b64": B64}}]},
        {"inputs": {"b64": B64}},
        {"inputs": {"x0": [{"b64": B64}]}},
        PNG,
    ],
    ids=range(6),
)
def test_predict(server, body):
    (answer,) = server.post(PREDICT, body).expect(200).json().values()
    assert answer == PIXELS.tolist()


def test_a_form_with_one_input_may_have_other_fields(server):
    assert_pixels(server.post(INFER, *form_request(('name="token"', b"1"), FILE, ("name=go", b""))))
    assert_pixels(server.post(INFER, *form_request(('name="text"', PNG))))


def test_a_form_names_several_inputs(server):
    other = noise(1, 2, seed=1)
    fields = ('name="right"', saved(other, "PNG")), ("name=x", b" [[1, 2]]\n"), ('name="left"', PNG)
    outputs = server.post(MIXED, *form_request(*fields)).outputs()
    np.testing.assert_array_equal(outputs["left_pixels"], PIXELS)
    np.testing.assert_array_equal(outputs["right_pixels"], np.asarray(other))
    assert outputs["y"].tolist() == [[2, 4]]


@pytest.mark.parametrize("sent", [(PNG,), form_request(FILE)], ids=["raw", "form"])
def test_reports_take_an_image(server, sent):
    (layer,) = server.post(f"{MODEL}/summary", *sent).expect(200).json()["layers"]
    assert layer["output_stats"][0]["max"] == PIXELS.max()
    kernels = server.post(f"{MODEL}/profile?runs=1", *sent).expect(200).json()["kernels"]
    assert kernels[-1]["output_shapes"] == [list(PIXELS.shape)]


def binary_bytes(size, data):
    entry = {"name": "x0", "datatype": "BYTES", "shape": [1]}
    head = json.dumps({"inputs": [entry | {"parameters": {"binary_data_size": size}}]}).encode()
    return head + data, {JSON_LENGTH_HEADER: str(len(head))}


def changed(**members):
    return {"inputs": [image_request("x0", B64)["inputs"][0] | members]}


FORM, FORM_TYPE = form_request(FILE)
MISTAKES = [
    (INFER, [b"GIF89a" + bytes(20)], "but got a GIF image"),
    (INFER, [b""], "0 bytes of no known format"),
    (INFER, [B64], "a PNG image in base64"),
    (INFER, ['{"inputs": '], "invalid JSON"),
    (INFER, ["{}".encode("utf-16")], "UTF-16"),
    (INFER, [changed(data=["iVBO*"])], "got '*' at character 5"),
    (INFER, [changed(data=["QQ==QQ=="])], "after its padding"),
    (INFER, [changed(data=["iVBOR"])], "ends within a byte"),
    (INFER, [changed(data=["data:image/png,x"])], ";base64,"),
    (INFER, [changed(data=[""])], "0 bytes"),
    (INFER, [changed(data=[B64, B64])], "one image in each request"),
    (INFER, [changed(data=[{"base64": B64}])], "got other JSON"),
    (INFER, [changed(shape=[2])], "expected shape [1]"),
    (INFER, [changed(name="X0")], "did you mean 'x0'?"),
    (INFER, [changed(datatype="FP32", data=[1])], "a JPEG or PNG file, but got FP32 [1]"),
    (INFER, binary_bytes(5, b"\2\0\0\0x"), "a length of 4 bytes"),
    (INFER, binary_bytes(-1, b""), "a length of 4 bytes"),
    (INFER, binary_bytes(9, b"\5\0\0\0x"), "expected 9 bytes after the JSON, got 5"),
    (INFER, form_request(FILE, FILE), "one file, got 2"),
    (INFER, form_request(), "one file, got 0"),
    (INFER, form_request(*[("name=a", b"")] * 256, FILE), "at most 256 fields"),
    (INFER, form_request((f"name={'a' * 4096}", PNG)), "at most 4096 bytes of headers"),
    (INFER, [FORM[:-12], FORM_TYPE], "cut short"),
    (INFER, [FORM, {"Content-Type": "multipart/form-data"}], "to have a boundary"),
    (INFER, [FORM, {"Content-Type": 'multipart/form-data; boundary="b"'}], "to start with"),
    (PREDICT, [{"instances": [{"b64": B64}] * 2}], "got more"),
    (MIXED, [PNG], "a form with the inputs 'left', 'right', 'x'"),
    (MIXED, form_request(("name=lefft", PNG)), "did you mean 'left'?"),
    (MIXED, form_request(("name=left", PNG)), "input 'right' is missing"),
    (MIXED, form_request(*[("name=left", PNG)] * 4), "given twice"),
    (MIXED, form_request(("name=x", b"")), "input 'x': expected 1 elements"),
    ("/v2/models/means/infer", [PNG], "got an image; to take images, put the model in a net.json"),
    ("/v2/models/means/infer", [FORM, FORM_TYPE], "got a form; to take images"),
]


@pytest.mark.parametrize(("path", "sent", "cause"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_named(server, path, sent, cause):
    assert cause in error(server.post(path, *sent))
