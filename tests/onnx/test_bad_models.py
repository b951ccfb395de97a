"""A bad model is refused with its cause, and one that needs more than we have says what."""

import random

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.onnx.sweeps.core import REFUSED_NODES
from tests.onnx.test_graphs import GRAPHS
from tests.onnx.texts import DENSE, FUNCTION, parse, save
from tests.support import cli
from tests.support.protobuf import encode_field
from tests.support.protocol import binary_request

X = {"x": np.float32([1, 2])}


def graph(nodes, functions=""):
    return parse(f"g (float[2] x) => (float[2] y) {{ {nodes} }} {functions}")


def dense_with_weight(**fields):
    model = parse(DENSE)
    model.graph.initializer[0].CopyFrom(TensorProto(name="w", **fields))
    return model


def doubling_calls(depth):
    functions = (
        f"{FUNCTION} F{i} (x) => (y) {{ t = local.F{i + 1}(x) y = local.F{i + 1}(t) }}"
        for i in range(depth)
    )
    last = f"{FUNCTION} F{depth} (x) => (y) {{ y = Abs(x) }}"
    return graph("y = local.F0(x)", " ".join([*functions, last]))


def nested_graphs(depth):
    """As bytes, since protobuf's own library refuses to nest so deep."""
    inner = b""
    for _ in range(depth):
        attribute = encode_field(1, b"then_branch") + encode_field(6, inner)
        inner = encode_field(1, encode_field(4, b"If") + encode_field(5, attribute))
    return encode_field(1, 10) + encode_field(7, inner) + encode_field(8, encode_field(2, 18))


def branch(then_outputs, then_nodes):
    return graph(f"""c = Cast<to = 9>(x)
        y = If(c) <then_branch = t () => ({then_outputs}) {{ {then_nodes} }},
                   else_branch = e () => (float[2] r) {{ r = Abs(x) }}>
        z = Abs({"hidden" if "hidden" in then_nodes else "x"})""")


BAD_MODELS = {
    "the graph has a cycle": graph("t = Add(x, y) y = Abs(t)"),
    "reads 'y', which needs its result": branch("float[2] r", "r = Abs(y)"),
    "'y' is defined twice": graph("y = Abs(x) y = Neg(x)"),
    "'x' is defined twice": graph("x = Abs(y) y = Neg(x)"),
    "node 0 (Abs): it reads 'ghost'": graph("y = Abs(ghost)"),
    "it reads 'hidden'": branch("float[2] r", "hidden = Abs(x) r = Abs(hidden)"),
    "the output 'y' is never written": graph("t = Abs(x)"),
    "the graph has no output": parse("g (float[2] x) => () { y = Abs(x) }"),
    "names no opset for the domain elsewhere": graph("y = elsewhere.Abs(x)"),
    "of the graph then_branch, but it has 0 and 2": branch("float r, float s", "r, s = Split(x)"),
    "it lacks the graph body": graph('y = Loop("", "", x)'),
    "num_scan_inputs is 2": graph("y = Scan<num_scan_inputs = 2>(x)"),
    "must have one attribute": graph("y = Constant()"),
    "the function has only 1 inputs": graph(
        "y = local.F(x, x)", f"{FUNCTION} F (x) => (y) {{ y = Abs(x) }}"
    ),
    "calls and bodies nest more than 32 deep": graph(
        "y = local.F(x)", f"{FUNCTION} F (x) => (y) {{ y = local.F(x) }}"
    ),
    "expand to too many nodes": doubling_calls(30),
    "graphs nest more than 32 deep": nested_graphs(2000),
    "takes 24 bytes, but it holds 8": dense_with_weight(
        data_type=1, dims=[2, 3], float_data=[1, 2]
    ),
    "takes 4398046511104 bytes, but it holds 4": dense_with_weight(
        data_type=1, dims=[2**20, 2**20], raw_data=bytes(4)
    ),
    "negative": dense_with_weight(data_type=1, dims=[-2, -3], raw_data=bytes(24)),
}


def test_bad_models(refusals):
    contents = {
        f"m{i}": model if isinstance(model, bytes) else model.SerializeToString()
        for i, model in enumerate(BAD_MODELS.values())
    }
    messages = refusals(contents)
    for name, words in zip(contents, BAD_MODELS, strict=True):
        assert messages[name].startswith(f"{name}.onnx: ")
        assert words in messages[name]


def test_every_cut(refusals):
    whole = parse(DENSE)
    del whole.opset_import[1:]
    file = whole.SerializeToString()
    contents = {f"m{size}": file[:size] for size in range(1, len(file))}
    messages = refusals(contents)
    assert messages.keys() == contents.keys()
    for message in messages.values():
        assert "is cut" in message or "holds no ONNX graph" in message


def test_changed_bytes_harm_no_other_model(refusals, full):
    chance = random.Random(0)
    contents = {}
    for name, sample in GRAPHS.items():
        for i in range(30 if full else 10):
            file = bytearray(parse(sample.text, sample.opset).SerializeToString())
            file[chance.randrange(len(file))] = chance.choice([0, 1, 2, 8, 127, 255, ord("x")])
            contents[f"{name}{i}"] = file
    assert 0 < len(refusals(contents)) < len(contents)


def test_a_long_chain_in_reverse_order(serve, tmp_path):
    count = 20_001
    model = graph(f"y = Identity(t{count})")
    model.graph.node.extend(
        helper.make_node("Neg", [f"t{i - 1}" if i > 1 else "x"], [f"t{i}"])
        for i in range(count, 0, -1)
    )
    assert serve(f"m={save(model, tmp_path)}").infer("m", X)["y"].tolist() == [-1, -2]


def error_of(daemon):
    return daemon.post("/v2/models/m/infer", *binary_request(X)).expect(400).json()["error"]


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        (
            """y = Loop("", "", x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
                d = Identity(c) w = Neg(v)
            }>""",
            ["Loop_0", "iterations"],
        ),
        (
            "s = Constant<value_ints = [100000, 100000, 2]>() big = Expand(x, s) y = Exp(big)",
            ["Exp_0", "memory"],
        ),
    ],
    ids=["endless", "huge"],
)
def test_a_run_that_cannot_end_names_its_layer(serve, tmp_path, nodes, words):
    message = error_of(serve(f"m={save(graph(nodes), tmp_path)}", "--max-memory-bytes", "64M"))
    assert all(word in message for word in words), message


def test_what_is_missing_is_listed_with_domain_and_opset(serve, tmp_path):
    model = graph("""a = local.Relu(x) b = local.Relu(a) c = RandomNormalLike(b)
        d = Gelu<approximate = "sigmoid">(c) e = Constant<value = string {"text"}>() y = Relu(d)""")
    model.opset_import[0].version = 20
    daemon = serve(f"m={save(model, tmp_path)}")

    summary = daemon.get("/v2/models/m/summary").expect(200).json()

    default = {"domain": "ai.onnx", "opset": 20, "count": 1}
    assert summary["unsupported"] == [
        {"type": "Relu", "domain": "local", "opset": 1, "count": 2},
        {"type": "RandomNormalLike", **default},
        {"type": "Gelu", "reason": "approximate 'sigmoid'", **default},
        {"type": "Constant", "reason": "type string", **default},
    ]
    assert error_of(daemon).endswith(
        "Relu of local opset 1, RandomNormalLike of ai.onnx opset 20, "
        "Gelu of ai.onnx opset 20 (approximate 'sigmoid'), "
        "Constant of ai.onnx opset 20 (type string)"
    )


@pytest.mark.parametrize(
    ("declared", "reason"),
    [
        ("string[2]", "type string"),
        ("seq(float[2])", "a sequence"),
        ("float[1, 1, 1, 1, 1, 1, 1, 1, 1]", "more than 8 axes"),
    ],
)
def test_an_input_that_the_engine_cannot_hold(tmp_path, declared, reason):
    model = parse(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    (missing,) = cli.run_json("summary", save(model, tmp_path), "--json")["unsupported"]
    assert (missing["type"], missing["reason"]) == ("Identity", reason)


@pytest.mark.parametrize("reason", REFUSED_NODES)
def test_what_is_not_implemented_is_refused(tmp_path, reason):
    node = REFUSED_NODES[reason]
    (missing,) = cli.run_json("summary", save(node.model(), tmp_path), "--json")["unsupported"]
    assert (missing["type"], missing["reason"]) == (node.type, reason)
