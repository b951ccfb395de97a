"""Content-Encoding and Accept-Encoding."""

import gzip
import json
import zlib

import numpy as np
import pytest
import tritonclient.http as triton
from numpy.testing import assert_array_equal

from tests.server.models import INFER, REQUEST, WEIGHTS, Y
from tests.server.wire import error
from tests.support.protocol import binary_request

pytestmark = pytest.mark.usefixtures("memory_cap")

BODY = json.dumps(REQUEST).encode()
GZIP = {"Content-Encoding": "gzip"}
COMPRESS = {"gzip": gzip.compress, "deflate": zlib.compress}


@pytest.mark.parametrize("coding", COMPRESS)
@pytest.mark.parametrize("binary", [False, True])
def test_tritonclient_compresses_both_ways(daemon, coding, binary):
    x = np.random.default_rng(0).integers(-9, 9, (20_000, 3)).astype(np.float32)
    given = triton.InferInput("x", x.shape, "FP32").set_data_from_numpy(x, binary)
    with triton.InferenceServerClient(daemon.address) as client:
        result = client.infer(
            "dense",
            [given],
            outputs=[triton.InferRequestedOutput("y", binary)],
            request_compression_algorithm=coding,
            response_compression_algorithm=coding,
        )
    assert_array_equal(result.as_numpy("y"), np.maximum(x @ WEIGHTS, 0))


@pytest.mark.parametrize(
    ("headers", "coding"),
    [
        ({"Accept-Encoding": "gzip"}, "gzip"),
        ({"Accept-Encoding": "deflate"}, "deflate"),
        ({"Accept-Encoding": "gzip, deflate"}, None),
        ({"Accept-Encoding": "gzip;q=0"}, None),
        ({"Accept-Encoding": "br"}, None),
        ({"Accept-Encoding": "gzip", "User-Agent": "Go-http-client/1.1"}, None),
    ],
    ids=str,
)
def test_only_a_client_that_chooses_a_coding_gets_it(daemon, headers, coding):
    answer = daemon.post(INFER, REQUEST, headers).expect(200)
    assert answer.headers["Content-Encoding"] == coding
    inflate = {"gzip": gzip.decompress, "deflate": zlib.decompress, None: bytes}[coding]
    assert inflate(answer.body) == daemon.post(INFER, REQUEST).body
    assert "Content-Encoding" not in daemon.post(INFER, "{", headers).expect(400).headers


def test_every_route_that_reads_a_body_inflates_it(daemon):
    members = gzip.compress(BODY[:9]) + gzip.compress(b"") + gzip.compress(BODY[9:])
    assert_array_equal(daemon.post(INFER, iter([members]), GZIP).outputs()["y"], Y)
    assert "output_stats" in daemon.post("/v2/models/dense/summary", members, GZIP).text
    daemon.post("/v2/models/dense/profile?runs=1", members, GZIP).expect(200)
    index = "/v2/repository/index"
    assert len(daemon.post(index, gzip.compress(b'{"ready": true}'), GZIP).json()) == 3
    assert "262144 bytes" in error(daemon.post(index, gzip.compress(bytes(262145)), GZIP), 413)
    daemon.post(index, gzip.compress(bytes(262144)), GZIP).expect(400)


def test_the_repositorys_routes_bound_a_body_that_inflates_to_nothing(daemon):
    def post(size):
        empty = gzip.compress(b"")
        count, spaces = divmod(size - len(gzip.compress(b"", 0)), len(empty))
        body = empty * count + gzip.compress(b" " * spaces, 0)
        assert len(body) == size
        return daemon.post("/v2/repository/index", body, GZIP)

    post(262144).expect(200)
    assert "compressed body of at most 262144 bytes" in error(post(262145), 413)


@pytest.mark.parametrize(
    ("coding", "body", "message"),
    [
        ("gzip", BODY, "incorrect header check"),
        ("gzip", gzip.compress(BODY)[:-1], "it is cut short"),
        ("gzip", gzip.compress(BODY)[:-8] + bytes(8), "incorrect data check"),
        ("gzip", gzip.compress(BODY) + b"more", "incorrect header check"),
        ("deflate", gzip.compress(BODY), "incorrect header check"),
        ("deflate", zlib.compress(BODY) + b"more", "bytes follow its end"),
    ],
    ids=range(6),
)
def test_a_damaged_body(daemon, coding, body, message):
    said = error(daemon.post(INFER, body, {"Content-Encoding": coding}))
    assert said.endswith(f"the body is not valid {coding} (Content-Encoding): {message}")


@pytest.mark.parametrize("coding", COMPRESS)
def test_the_size_counts_after_inflating(serve, zoo, coding):
    daemon = serve(zoo / "dense", "--max-body-bytes=100K")

    def post(size):
        return daemon.post(INFER, COMPRESS[coding](BODY.ljust(size)), {"Content-Encoding": coding})

    assert_array_equal(post(102400).outputs()["y"], Y)
    assert "at most 102400 bytes after inflating" in error(post(102401), 413)


def test_a_bomb_takes_no_memory_and_a_large_body_no_more_than_its_size(serve, zoo):
    daemon = serve(zoo / "dense", "--max-memory-bytes=8M", "--max-body-bytes=16M", "--threads=1")
    gigabyte = gzip.compress(bytes(1 << 20)) * 1024
    assert "after inflating" in error(daemon.post(INFER, gigabyte, GZIP), 413)
    assert "budget" in error(daemon.post(INFER, gzip.compress(bytes(9 << 20)), GZIP))

    # There is no room for an aligned copy.
    body, headers = binary_request({"x": np.zeros((250_000, 3), np.float32)})
    daemon.post(INFER, gzip.compress(body), headers | GZIP).expect(200)
