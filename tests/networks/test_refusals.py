"""A faulty net.json is refused at load, with the step's position and the cause."""

import codecs

import pytest

from tests.networks.writing import document, model, network, onnx_product, op, random
from tests.onnx.texts import parse, save
from tests.server import models
from tests.support import cli

SOFTMAX = op("softmax", "x", "y")
WIDE = model("wide", "x", "w")
CLEAN = document(SOFTMAX, {"ops": [op("top_k", "y", "v", k=1)]})
TWO = "g (float[N] a, int64[N] b) => (float[N] c, int64[N] d) { c = Neg(a) d = Neg(b) }"
IMAGE_SHAPES = {"first": "1, 3, 5, 6", "last": "1, 5, 6, 3", "grey": "1, 1, 5, 6"}
ANY_WIDTH = (
    "g (float[1, W] x) => (float[1, 2] y) <float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }"
)


def after_wide(step):
    """`w` has the shape [-1, 5]."""
    return document(WIDE, step)


def image_for(part, **attributes):
    return document(
        op("resize_image", "pixels", "small", size=[5, 6]),
        op("normalize_image", "small", "x", **attributes),
        model(part, "x", "y"),
    )


def nested(depth):
    step = SOFTMAX
    for _ in range(depth - 1):
        step = {"ops": [step]}
    return document(step)


def chain(steps):
    return document(*(op("softmax", f"t{i}", f"t{i + 1}") for i in range(steps)))


REFUSALS = [
    (
        document(SOFTMAX, SOFTMAX | {"outputs": ["z"]}, {"ops": [op("sofmax", "z", "u")]}),
        "net.json: ops[2].ops[0]: unknown operator 'sofmax'; did you mean 'softmax'?",
    ),
    (document(op("teleport", "x", "y")), "unknown operator 'teleport': expected one of cast, "),
    (document(op("multiply", "x", "y")), "mul, div, softmax"),
    (document(op("TopK", "x", "y")), "did you mean 'top_k'?"),
    (
        document(op("nms", "b s", "y", iou_treshold=0.5)),
        "ops[0] (nms): unknown attribute 'iou_treshold': expected iou_threshold, score_threshold, "
        "max_boxes, center_point_box; did you mean 'iou_threshold'?",
    ),
    (document(SOFTMAX | {"axis": 1}), "(softmax): unknown key 'axis': it belongs within"),
    (document(SOFTMAX | {"size": 1}), "ops[0] (softmax): unknown key 'size': expected type, "),
    (document({"tpye": "softmax"}), "did you mean 'type'?"),
    (document({"inputs": ["x"]}), 'ops[0]: a step needs a "type", a "model" or "ops"'),
    (document(SOFTMAX | {"model": "wide"}), "unknown key 'model'"),
    (document("softmax"), "ops[0]: expected an object, but got text"),
    (document(), '"ops": expected a list of steps, but got an empty one'),
    (document(SOFTMAX, output=["y"]), "did you mean 'outputs'?"),
    (document(SOFTMAX, version=2, stages=[]), '"version" is 2, and this engine reads version 1'),
    (document(SOFTMAX, version="1"), '"version": expected the number 1, but got text'),
    ('{"ops": []}', '"version": expected the number 1, but got nothing'),
    ("[]", 'expected an object with "version" and "ops", but got a list'),
    # Names
    (
        document(SOFTMAX, {"ops": [SOFTMAX]}),
        "ops[1].ops[0] (softmax): 'y' is written twice: first by ops[0]",
    ),
    (
        document(SOFTMAX, op("softmax", "y", "x")),
        "ops[1] (softmax): it writes 'x', which ops[0] has read",
    ),
    (document(op("softmax", "x", "x")), "cannot form a cycle"),
    (
        document(op("softmax", "x", "scores"), outputs=["score"]),
        "no step writes; did you mean 'scores'?",
    ),
    (document(SOFTMAX, outputs=["y", "y"]), "\"outputs\" has 'y' twice"),
    (document(op("add", "x z", "y"), inputs=["x"]), "ops[0] reads 'z', which is neither in"),
    (document(SOFTMAX | {"inputs": "x"}), '"inputs": expected a list of names, but got text'),
    (document(op("softmax", "x z", "y")), '"inputs": expected 1, but got 2'),
    (document(op("softmax", [""], "y")), "expected a tensor's name, but got empty text"),
    (document(op("softmax", "x", [None])), '"outputs" names no result'),
    # Models
    (
        document(SOFTMAX, model("wied", "y", "z")),
        "ops[1]: no model named 'wied' lies beside the network's folder; did you mean 'wide'?",
    ),
    (document(model("../wide", "x", "y")), "no model named '../wide'"),
    (document(model("net", "x", "y")), "a cycle: network 'net' would be a part of itself"),
    (document(model("returns", "x", "y")), "ops[0]: a cycle"),
    (document(model("corrupt", "x", "y")), "ops[0]: model 'corrupt': "),
    (document(model("two", "x", "y")), "ops[0] (model 'two'): \"inputs\": expected 2, but got 1"),
    (document(model("two", {"a": "x"}, "y")), "lacks the model's input 'b'"),
    (
        document(model("two", "x z", {"C": "y"})),
        "unknown key 'C': expected c, d; did you mean 'c'?",
    ),
    # Types and shapes
    (document(model("two", "x x", "y")), "input 'b': 'x' has type FP32, but this step needs INT64"),
    (
        after_wide(model("wide", "w", "z")),
        "ops[1] (model 'wide'): input 'x': 'w' has shape [-1, 5], but this step needs [-1, 4]",
    ),
    (
        after_wide(model("dense", "w", "z")),
        "ops[1] (model 'dense'): it cannot take the shape [-1, 5]",
    ),
    (
        document(op("reshape", "x", "r", shape=[1, 3]), model("any_width", "r", "y")),
        "ops[1] (model 'any_width'): it cannot take the shape [1, 3]",
    ),
    (
        document(model("dense", "x", "d"), model("wide", "d", "y")),
        "ops[1] (model 'wide'): input 'x': 'd' has shape [-1, 2]",
    ),
    (after_wide(op("softmax", "w", "z", axis=2)), "'w' has shape [-1, 5], and so no axis 2"),
    (after_wide(op("top_k", "w", "z", k=6)), "ops[1] (top_k): k is 6, but 'w' has shape [-1, 5]"),
    (after_wide(op("add", "w x", "z")), "the shapes [-1, 5] and [-1, 4] do not broadcast"),
    (after_wide(op("concat", "w x", "z")), "'x' has shape [-1, 4], but this step needs [-1, 5]"),
    (after_wide(op("reshape", "w", "z", shape=[3, 4])), "[-1, 5], which cannot become [3, 4]"),
    (after_wide(op("reshape", "w", "z", shape=[0, -1, 2])), "cannot become [0, -1, 2]"),
    (after_wide(op("reshape", "w", "z", shape=[-1, -1])), "may have one -1"),
    (after_wide(op("transpose", "w", "z", perm=[0, 2, 1])), "but this step needs [-1, -1, -1]"),
    (after_wide(op("transpose", "w", "z", perm=[0, 0])), "expected each axis once"),
    (after_wide(op("nms", "w x", "z")), "'w' has shape [-1, 5], but this step needs [-1, 4]"),
    (after_wide(op("ctc_greedy", "w", "z", blank=5)), "blank is 5, not between -5 and 4"),
    (after_wide(op("mean_pool", "w x", "z")), "'x' has shape [-1, 4], but this step needs [-1, 5]"),
    (
        document(op("cast", "x", "i", to="UINT8"), op("div", ["i", 255], "y")),
        "'i' has type UINT8, but this step needs floats",
    ),
    (
        document(op("cast", "x", "i", to="UINT8"), op("mul", ["i", 0.5], "y")),
        "0.5 does not fit the type UINT8",
    ),
    # Images that a model cannot take
    (image_for("last"), "needs [1, 5, 6, 3]; it looks like NCHW, but the model takes NHWC"),
    (image_for("first", layout="NHWC"), "it looks like NHWC, but the model takes NCHW"),
    (image_for("grey"), "set normalize_image's 'channels' to grey"),
    (
        document(op("decode_image", "image", "pixels"), model("last", "pixels", "y")),
        "needs FP32; put normalize_image between",
    ),
    (
        document(op("reshape", "x", "r", shape=[3, 5, 6]), model("first", "r", "y")),
        "needs [1, 3, 5, 6]; it has a dimension too few",
    ),
    # Attributes
    (document(op("top_k", "x", "y")), "the attribute 'k' is missing"),
    (document(op("top_k", "x", "y", k="5")), "'k': expected a number, but got text in quotes"),
    (document(op("top_k", "x", "y", k=2.5)), "expected a whole number, but got 2.5"),
    (document(op("top_k", "x", "y", k=1, largest="no")), "'largest': expected true or false"),
    (document(op("cast", "x", "y", to="flaot32")), "did you mean 'float32'?"),
    (document(op("cast", "x", "y", to="FP32", dtype="FP16")), "'to' is given twice"),
    (
        document(op("reshape", "x", "y", shape=[[1]])),
        "expected numbers in the list, but got a list",
    ),
    (document(op("nms", "b s", "y", iou_threshold=45)), "expected 0 to 1, but got 45"),
    (document(op("add", "x", "y")), "expected two inputs, or one and a number"),
    # As editors save it, and as people type it
    (CLEAN.encode("utf-16"), "the file is UTF-16; save it as UTF-8"),
    (CLEAN.encode("utf-16-be"), "the file is UTF-16"),
    (CLEAN.replace("x", "\xe9", 2).encode("cp1252"), "save it as UTF-8"),
    ("// scores\n" + CLEAN, "line 1, column 1: '[' or '{' expected near '/'; JSON has no comments"),
    (CLEAN.replace('"ops"', '# steps\n"ops"', 1), "JSON has no comments"),
    (CLEAN.replace('"y"', '"y",', 1), "JSON allows no trailing comma"),
    (CLEAN.replace('"k": 1', '"k": 1,'), "JSON allows no trailing comma"),
    (CLEAN.replace('"', "'"), "JSON needs plain double quotes"),
    (CLEAN.replace('"version"', "\u201cversion\u201d"), "JSON needs plain double quotes"),
    (CLEAN.replace(" ", "\xa0"), "that is a no-break space"),
    (CLEAN.replace('"k": 1', '"k": 1, "k": 2'), "duplicate object key"),
    (CLEAN[:-1], "it is cut"),
    ("", "the file is empty"),
    # Limits
    (nested(17), "lists and networks nest more than 16 deep"),
    (chain(1025), "ops[1024]: the network has more than 1024 steps"),
    (CLEAN.ljust(2**20 + 1), "the file has 1048577 bytes, and may have 1048576"),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusals")
    onnx_product(folder / "wide", random(4, 5))
    save(parse(TWO), folder / "two")
    save(parse(ANY_WIDTH), folder / "any_width")
    for name, dims in IMAGE_SHAPES.items():
        text = f"g (float[{dims}] x) => (float[{dims}] y) {{ y = Neg(x) }}"
        save(parse(text), folder / name)
    models.dense(folder / "dense")
    models.corrupt(folder / "corrupt")
    network(folder / "returns", model("net", "x", "y"))
    (folder / "net").mkdir()
    return folder


def summary(root, text, status=0):
    (root / "net/net.json").write_bytes(text.encode() if isinstance(text, str) else text)
    return cli.run("summary", root / "net", "--json", "--threads", 1, status=status)


@pytest.mark.parametrize(("text", "cause"), REFUSALS, ids=[cause[-40:] for _, cause in REFUSALS])
def test_it_is_refused(root, text, cause):
    assert cause in summary(root, text, status=1).stderr


def test_windows_files_read_as_clean_ones(root):
    saved = codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").replace(" ", "\t").encode()
    assert summary(root, saved).stdout == summary(root, CLEAN).stdout


@pytest.mark.parametrize("text", [nested(16), chain(1024), CLEAN.ljust(2**20)], ids=range(3))
def test_what_is_at_a_limit_loads(root, text):
    summary(root, text)


def test_networks_cannot_multiply_without_bound(tmp_path):
    (tmp_path / "n0").mkdir()
    (tmp_path / "n0/net.json").write_text(chain(1000))
    network(tmp_path / "n1", *(model("n0", f"t{i}", f"t{i + 1}") for i in range(100)))
    error = cli.run("summary", tmp_path / "n1", status=1).stderr
    assert "ops[99] (model 'n0'): with its parts, the network has more than 100000 layers" in error


def test_networks_count_towards_the_depth(tmp_path):
    network(tmp_path / "n1", SOFTMAX)
    for depth in range(2, 41):
        network(tmp_path / f"n{depth}", model(f"n{depth - 1}", "x", "y"))
    cli.run("summary", tmp_path / "n16")
    for name in ("n17", "n40"):
        assert "nest more than 16 deep" in cli.run("summary", tmp_path / name, status=1).stderr
