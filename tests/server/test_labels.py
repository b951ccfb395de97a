"""Labels, `top`, and Triton's `classification`."""

import json
import os

import numpy as np
import pytest
import tritonclient.http as triton

from tests.images import networks
from tests.server.triton_models import write
from tests.server.wire import error
from tests.support.cli import run_json
from tests.support.daemon import Daemon
from tests.support.protocol import json_request

LABELS = ["tabby, cat", '"层" 🐈', "dog"]
TEXT = "\n".join(LABELS) + "\n"
X = np.float32([[1, 3, 2], [0.25, -1, 0]])
REQUEST = json_request({"x": X})
SAME = "same (float[N, L] x) => (float[N, L] y) { y = Identity(x) }"
FIXED = SAME.replace("N, L", "2, 3")
TWO = """two (float[N, 3] x) => (float[N, 6] twice, float[N, 3] negative) {
    twice = Concat<axis = 1>(x, x)
    negative = Neg(x)
}"""
QUANTIZED = """quantized (float[N, 3] x) => (int8[N, 3] y)
    <float scale = {0.25}, int8 zero = {-100}> {
    y = QuantizeLinear(x, scale, zero)
}"""
SPELLINGS = {
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "utf16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf16be": f"\ufeff{TEXT}".encode("utf-16-be"),
    "unended": TEXT.strip().encode(),
    "space-line": f"{TEXT} \n".encode(),
    "blank-lines": f"{TEXT}\t\n\n  ".replace("\n", "\r\n").encode(),
    "spaced": (TEXT.replace("\n", " \t\n ").rstrip(" ") + "\n\n").encode(),
}
FAULTS = {
    "fewer": (b"a\nb\n", "has 2 labels, but the output has 3 classes"),
    "more": (b"background\na\nb\nc\n", "has 4 labels"),
    "latin": ("a\ncafé\nb".encode("cp1252"), "line 2 is not UTF-8"),
    "unmarked": (TEXT.encode("utf-16-le"), "line 1 is not UTF-8"),
    "halved": (TEXT.encode("utf-16")[:-1], "expected UTF-16 at byte"),
    "long": (b"\n" * 2**20 + b"a", "at most 1048576 lines"),
    "large": (bytes(2**23 + 1), "at most 8388608 bytes"),
}
# The parts of each network, and the labels that it shows.
NETWORKS = {
    "heir": (["bare", "versions", "fewer"], ["a", "b", "c"]),
    "nested": (["heir", "bare"], ["a", "b", "c"]),
    "ensemble": (["bom", "crlf"], LABELS),
    "rivals": (["bom", "versions"], [None] * 3),
    "misfit": (["more"], [None] * 3),
    "own": (["bom"], ["x", "y", "z"]),
    "around-own": (["own"], ["x", "y", "z"]),
}


def labelled(root, name, text=SPELLINGS["unended"], file="labels.txt", **options):
    folder = write(root, name, **{"model": SAME, **options})
    (folder / file).write_bytes(text)
    return folder


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    for name, text in (SPELLINGS | {name: text for name, (text, _) in FAULTS.items()}).items():
        labelled(folder, name, text)
    write(folder, "bare", model=SAME)
    write(folder, "undecided", model=TWO)
    os.mkfifo(write(folder, "pipe", model=SAME) / "labels.txt")
    labelled(folder, "quantized", model=QUANTIZED)
    labelled(folder, "two", model=TWO)
    labelled(folder, "fixed", model=FIXED)
    labelled(folder, "gaps", b"\n \nc")
    labelled(folder, "alphabet", b"a\r\nb\r\n \r\n")
    (labelled(folder, "versions", versions=(1, 2)) / "2/labels.txt").write_text("a\nb\nc")
    for name, file in [("named", "few.txt"), ("outside", "../bom/labels.txt"), ("lost", "no.txt")]:
        config = f'max_batch_size: 4 output {{ name: "y" label_filename: "{file}" }}'
        labelled(folder, name, b"zero\none", "few.txt", config=config)
    for name, (parts, _) in NETWORKS.items():
        networks.write(folder / name, *parts)
    (folder / "own/labels.txt").write_text("x\ny\nz")
    return folder


@pytest.fixture(scope="module")
def server(root):
    with Daemon("--models", root, "--threads=1") as shared:
        yield shared


def top(server, model, query="top=3", body=REQUEST):
    return server.post(f"/v2/models/{model}/infer?{query}", body).expect(200).json()


def labels(server, model, **options):
    """Of the first row, in the order of the classes."""
    best = top(server, model, **options)["top"][0]
    return [item["label"] for item in sorted(best, key=lambda item: item["index"])]


def test_top_ranks_each_row(server):
    assert top(server, "bom", "top=2&trace=ignored") == {
        "top": [
            [{"index": i, "label": LABELS[i], "score": row[i]} for i in np.argsort(-row)[:2]]
            for row in X
        ]
    }


def test_quantized_scores_are_real_numbers(server):
    assert server.infer("quantized", {"x": X})["y"][0].tolist() == [-96, -88, -92]
    assert top(server, "quantized") == top(server, "bom")


@pytest.mark.parametrize("count", [1, 2, 7, 256, 600, 601])
def test_ties_go_to_the_lower_index_and_nan_comes_last(server, count):
    x = np.random.default_rng(count).integers(-50, 50, (3, 600)).astype(np.float32)
    x[:, ::7], x[1, 5], x[1, 6] = np.nan, np.inf, -np.inf
    answer = top(server, "bare", f"top={count}", json_request({"x": x}))
    assert list(answer) == ["top"] and answer["top"][0][0]["label"] is None
    order = np.argsort(-x, kind="stable")[:, :count]
    assert [[item["index"] for item in row] for row in answer["top"]] == order.tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_labels_however_they_were_saved(server, spelling):
    assert labels(server, spelling) == LABELS
    assert "warning" not in top(server, spelling)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        *((name, cause) for name, (_, cause) in FAULTS.items()),
        ("pipe", "expected a file"),
        ("lost", "label_filename: it is missing"),
    ],
)
def test_a_bad_file_costs_only_its_labels(server, model, cause):
    assert labels(server, model) == [None] * 3
    assert cause in top(server, model)["warning"]


def test_which_file_counts(server):
    assert labels(server, "versions/versions/1") == LABELS
    assert labels(server, "versions") == ["a", "b", "c"]
    assert labels(server, "named") == ["zero", "one", None]
    assert labels(server, "outside") == [None] * 3
    assert labels(server, "gaps") == [None, " ", "c"]
    assert labels(server, "alphabet") == ["a", "b", " "]


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_has_the_labels_of_its_part(server, root, name):
    body, (_, expected) = json_request({"x0": X}), NETWORKS[name]
    answer = top(server, name, body=body)
    assert labels(server, name, body=body) == expected
    assert ("exactly one part" in answer.get("warning", "")) == (None in expected)
    assert answer == run_json(
        "infer", root / name, "--request=-", "--top=3", stdin=json.dumps(body)
    )


@pytest.mark.parametrize("stray", ["03", "3x", "9" * 20])
def test_the_command_has_the_labels_of_the_version_that_a_server_takes(serve, tmp_path, stray):
    part = labelled(tmp_path, "part", b"a\nb\nc", versions=(2, stray))
    (part / stray / "labels.txt").write_text("x\ny\nz")
    network, body = networks.write(tmp_path / "around", "part"), json_request({"x0": X})
    answer = run_json("infer", network, "--request=-", "--top=3", stdin=json.dumps(body))
    assert answer["top"][0][0]["label"] == "b"
    assert answer == top(serve("--models", tmp_path), "around", body=body)


def test_labels_are_reloaded_with_the_model(server, root):
    folder = write(root, "later", model=SAME)
    networks.write(root / "around-later", "later")
    server.post("/v2/repository/models/around-later/load").expect(200)
    for names in ("abc", "def"):
        (folder / "labels.txt").write_text("\n".join(names))
        server.post("/v2/repository/models/later/load").expect(200)
        assert labels(server, "later") == list(names)
        assert labels(server, "around-later", body=json_request({"x0": X})) == list(names)


def test_which_output_is_ranked(server):
    assert top(server, "two", "top=1")["top"][0] == [{"index": 0, "label": LABELS[0], "score": -1}]
    named = top(server, "undecided", "top=2&output=twice")
    assert [item["index"] for item in named["top"][0]] == [1, 4]
    assert top(server, "undecided", "top=2", json_request({"x": X}, ["twice"])) == named
    assert [item["name"] for item in top(server, "two", "output=twice")["outputs"]] == ["twice"]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("undecided/infer?top=1", REQUEST, "choose among 'twice', 'negative' with output=NAME"),
        ("two/infer?top=1", json_request({"x": X}, ["twice", "negative"]), "names 2"),
        ("two/infer?output=twice", json_request({"x": X}, ["twice"]), "got both"),
        ("two/infer?top=0", REQUEST, "top: expected a whole number from 1"),
        ("two/infer?top=abc", REQUEST, "top: expected a whole number from 1"),
        ("bare/infer?top=1", json_request({"x": np.zeros((2**40, 0), "f")}), "no classes"),
    ],
    ids=range(6),
)
def test_what_cannot_be_ranked(server, path, body, cause):
    assert cause in error(server.post(f"/v2/models/{path}", body))


@pytest.mark.parametrize("query", ["top=", "output=", "top&output", "top=&output="])
def test_a_blank_parameter_is_not_given(server, query):
    assert top(server, "two", query) == top(server, "two", "")
    assert top(server, "two", f"top=1&{query}") == top(server, "two", "top=1")


@pytest.mark.parametrize("binary", [True, False])
def test_tritons_classification(server, binary):
    def classify(model, count):
        given = triton.InferInput("x", X.shape, "FP32").set_data_from_numpy(X)
        wanted = triton.InferRequestedOutput("y", binary_data=binary, class_count=count)
        strings = client.infer(model, [given], outputs=[wanted]).as_numpy("y")
        return (np.vectorize(bytes.decode)(strings) if binary else strings).tolist()

    with triton.InferenceServerClient(server.address) as client:
        assert classify("bom", 1) == [[f"3.000000:1:{LABELS[1]}"], [f"0.250000:0:{LABELS[0]}"]]
        assert classify("named", 9)[0] == ["3.000000:1:one", "2.000000:2", "1.000000:0:zero"]
        # A model that does not batch has one list of classes.
        assert classify("fixed", 4) == ["3.000000:1", "2.000000:2", "1.000000:0", "0.250000:3"]


def test_a_count_of_classes_may_have_a_decimal_point(server):
    def classify(count):
        wanted = {"name": "y", "parameters": {"classification": count}}
        return server.post("/v2/models/bare/infer", REQUEST | {"outputs": [wanted]})

    assert classify(1.0).expect(200).json()["outputs"][0]["data"] == ["3.000000:1", "0.250000:0"]
    np.testing.assert_array_equal(classify(0.0).outputs()["y"], X)
    assert "got a decimal number" in error(classify(1.5))
    assert "got a negative number" in error(classify(-1))


def test_classes_and_tensors_share_a_binary_answer(server):
    given = triton.InferInput("x", X.shape, "FP32").set_data_from_numpy(X)
    wanted = [triton.InferRequestedOutput("twice", class_count=1)]
    wanted.append(triton.InferRequestedOutput("negative"))
    with triton.InferenceServerClient(server.address) as client:
        result = client.infer("two", [given], outputs=wanted)
    assert result.as_numpy("twice").tolist() == [[b"3.000000:1"], [b"0.250000:0"]]
    np.testing.assert_array_equal(result.as_numpy("negative"), -X)


def test_the_command_has_the_same_labels(server, root, tmp_path):
    def printed(model):
        return run_json("infer", model, "--request=-", "--top=3", stdin=json.dumps(REQUEST))

    assert printed(root / "named") == top(server, "named")
    assert printed(root / "versions/2/model.onnx") == top(server, "versions")
    # A loose file shares its folder with other models.
    (tmp_path / "labels.txt").write_text(TEXT)
    (tmp_path / "loose.onnx").symlink_to(root / "bare/1/model.onnx")
    assert printed(tmp_path / "loose.onnx") == top(server, "bare")
