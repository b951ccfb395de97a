"""Networks of other models: their answers, interfaces, summaries and profiles."""

import json
import shutil

import numpy as np
import pytest

from tests.networks.steps import softmax, unit
from tests.networks.writing import (
    interface,
    model,
    network,
    onnx_product,
    op,
    random,
    tflite_product,
)
from tests.onnx import test_graphs
from tests.onnx.texts import parse, save
from tests.server import models
from tests.support import cli
from tests.support.agreement import assert_agrees, assert_same_bits
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paddle_oracle import PaddleOracle
from tests.support.paths import PATHS
from tests.support.protocol import decode_outputs, json_request

MIX, PROJECT = 3 * random(10, 6), random(6, 4, seed=1)
IMAGES = np.random.default_rng(0).integers(0, 17, (2, 3, 1, 8, 8)).astype(np.float32)
SHAPE = "--shape", "image:3x1x8x8"


def write_joined(root):
    """`outer` nests `inner`, and they join a Paddle, an ONNX and a TFLite model."""
    shutil.copytree(cli.DEMO, root / "digits")
    onnx_product(root / "mix", MIX)
    tflite_product(root / "project", PROJECT)
    network(
        root / "inner", model("digits", "in", "odds"), model("mix", {"x": "odds"}, {"y": "out"})
    )
    return network(
        root / "outer",
        model("inner", "image", "mixed"),
        {"ops": [model("project", "mixed", "raw"), op("l2_normalize", "raw", "direction")]},
        op("softmax", "direction", "scores"),
        op("top_k", "mixed", [None, "best"], k=2),
    )


@pytest.fixture(scope="module")
def outer(tmp_path_factory):
    return write_joined(tmp_path_factory.mktemp("joined"))


def infer(folder, inputs, outputs=(), flags=()):
    request = json.dumps(json_request(inputs, outputs))
    return decode_outputs(cli.run_json("infer", folder, "--request", "-", *flags, stdin=request))


def only(tensors):
    (tensor,) = tensors.values()
    return tensor


def input_of(folder):
    return cli.run_json("summary", folder, "--json")["inputs"][0]["name"]


@pytest.fixture(scope="module")
def oracle(outer):
    digits, mix = PaddleOracle(cli.DEMO), OnnxOracle(outer.parent / "mix/model.onnx")

    def run(images):
        mixed = mix.run({"x": only(digits.run({input_of(cli.DEMO): images}))})["y"]
        scores = softmax(unit(mixed @ PROJECT))
        best = np.argsort(-mixed, -1, kind="stable")[:, :2]
        return {"mixed": mixed, "raw": mixed @ PROJECT, "scores": scores, "best": best}

    return [run(images) for images in IMAGES]


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_it_agrees_with_the_runtimes_of_its_parts(outer, oracle, path):
    answer = infer(outer, {"image": IMAGES[0]}, list(oracle[0]), path.flags)
    assert_agrees(answer, oracle[0], unlike=oracle[1])


def test_it_has_the_bits_of_its_parts_run_one_by_one(outer):
    tensor = IMAGES[0]
    for name in ("digits", "mix", "project"):
        tensor = only(infer(outer.parent / name, {input_of(outer.parent / name): tensor}))
    assert_same_bits(infer(outer, {"image": IMAGES[0]}, ["raw"]), {"raw": tensor})


def test_a_part_keeps_its_own_names_to_itself(outer):
    request = json.dumps(json_request({"image": IMAGES[0]}, ["odds"]))
    result = cli.run("infer", outer, "--request", "-", stdin=request, status=1)
    assert "unknown output 'odds'" in result.stderr


def walk(layers):
    for layer in layers:
        yield layer
        yield from walk(layer.get("layers", []))


def without_shares(layers):
    """Those are of the whole, which a network makes larger."""
    return [
        layer | {"shares": None, "layers": without_shares(layer.get("layers", []))}
        for layer in layers
    ]


def alone(outer, name, shape):
    folder = outer.parent / name
    return cli.run_json("summary", folder, "--json", "--shape", f"{input_of(folder)}:{shape}")


def test_the_summary_nests_those_of_the_parts(outer):
    summary = cli.run_json("summary", outer, "--json", *SHAPE)
    assert summary["format"] == "network"
    assert interface(summary["inputs"]) == [("image", "FP32", [3, 1, 8, 8])]
    assert interface(summary["outputs"]) == [("scores", "FP32", [3, 4]), ("best", "INT64", [3, 2])]
    inner, group, _, _ = summary["layers"]
    assert [
        (layer["name"], layer["type"], layer["inputs"], layer["outputs"])
        for layer in summary["layers"]
    ] == [
        ("inner", "model", ["image"], ["mixed"]),
        ("net_0", "net", ["mixed"], ["direction"]),
        ("softmax_0", "softmax", ["direction"], ["scores"]),
        ("top_k_0", "top_k", ["mixed"], ["best"]),
    ]
    steps = [*inner["layers"], group["layers"][0]]
    parts = [
        alone(outer, *part) for part in [("digits", "3x1x8x8"), ("mix", "3x10"), ("project", "3x6")]
    ]
    for step, part in zip(steps, parts, strict=True):
        assert step["attributes"] == {"model": part["model"], "format": part["format"]}
        assert without_shares(step["layers"]) == without_shares(part["layers"])
    for figure in ("parameters", "parameter_bytes", "macs"):
        assert [step[figure] for step in steps] == [part["totals"][figure] for part in parts]
        assert inner[figure] == steps[0][figure] + steps[1][figure]
        assert summary["totals"][figure] == sum(step[figure] for step in steps)
    assert steps[1]["macs"] == 3 * MIX.size
    assert summary["totals"]["layers"] == 4
    assert summary["totals"]["peak_activation_bytes"] == parts[0]["totals"]["peak_activation_bytes"]


def test_value_ranges_reach_into_the_parts(outer, oracle):
    def ranges(folder, name):
        request = json.dumps(json_request({name: IMAGES[0]}))
        summary = cli.run_json("summary", folder, "--json", "--request", "-", stdin=request)
        return without_shares(summary["layers"])

    inner, group, _, _ = ranges(outer, "image")
    assert inner["layers"][0]["layers"] == ranges(cli.DEMO, input_of(cli.DEMO))
    (stats,) = group["layers"][0]["layers"][0]["output_stats"]
    raw = oracle[0]["raw"]
    assert [stats[key] for key in ("min", "max", "mean")] == pytest.approx(
        [raw.min(), raw.max(), raw.mean()], abs=1e-3
    )


def test_the_profile_has_the_kernels_of_the_parts(outer):
    def kernels(folder, *shape):
        profile = cli.run_json("profile", folder, "--json", "--runs", 2, *shape)
        means = [kernel["time_ns"]["mean"] for kernel in profile["kernels"]]
        assert sum(means) == pytest.approx(profile["total_ns"]["mean"], abs=len(means))
        return profile["kernels"]

    def facts(rows):
        return [
            (k["name"], k["implementation"], k["layers"], k["input_shapes"], k["macs"])
            for k in rows
        ]

    rows = kernels(outer, *SHAPE)
    digits = kernels(cli.DEMO, "--shape", f"{input_of(cli.DEMO)}:3x1x8x8")
    assert facts(rows[: len(digits)]) == facts(digits)
    assert [*dict.fromkeys(row["module"] for row in rows if "module" in row)] == [
        "inner/digits",
        "inner/mix",
        "project",
    ]
    summary = cli.run_json("summary", outer, "--json", *SHAPE)
    assert sum(row["macs"] for row in rows) == summary["totals"]["macs"]
    assert {name for row in rows for name in row["layers"]} < {
        layer["name"] for layer in walk(summary["layers"])
    }


def test_a_part_that_runs_twice_has_its_weights_once(tmp_path):
    weights = random(4, 4)
    onnx_product(tmp_path / "square", weights)
    network(tmp_path / "once", model("square", "x", "y"))
    twice = network(tmp_path / "twice", model("square", "x", "h"), model("once", "h", "y"))
    x = random(2, 4, seed=1)
    assert_agrees(infer(twice, {"x": x}), {"y": np.tanh(np.tanh(x @ weights) @ weights)})
    totals = cli.run_json("summary", twice, "--json")["totals"]
    assert (totals["parameters"], totals["macs"]) == (16, 32)


@pytest.mark.parametrize("name", ["a_branch_in_a_loop", "a_loop_that_grows_and_stops_itself"])
def test_a_part_may_branch_and_loop(tmp_path, name):
    graph = test_graphs.GRAPHS[name]
    parsed = parse(graph.text, graph.opset)
    part = save(parsed, tmp_path / "part")
    ends = [
        [value.name for value in values] for values in (parsed.graph.input, parsed.graph.output)
    ]
    whole = network(tmp_path / "whole", model("part", *ends))
    for inputs in graph.requests:
        assert_agrees(infer(whole, inputs), OnnxOracle(part / "model.onnx").run(inputs))
    request = json.dumps(json_request(graph.requests[-1]))
    nested, own = (
        cli.run_json("summary", folder, "--json", "--request", "-", stdin=request)
        for folder in (whole, part)
    )
    assert nested["layers"][0]["layers"] == own["layers"]


def test_a_part_checks_what_only_a_request_shows(tmp_path):
    onnx_product(tmp_path / "wide", random(4, 5))
    folder = network(
        tmp_path / "net",
        op("reshape", "x", "r", shape=[0, -1]),
        op("add", "r r", "s"),
        model("wide", "s", "y"),
    )
    assert infer(folder, {"x": random(3, 2, 2)})["y"].shape == (3, 5)
    request = json.dumps(json_request({"x": random(3, 2, 3)}))
    for command in ("infer", "summary"):
        error = cli.run(command, folder, "--request", "-", stdin=request, status=1).stderr
        assert (
            "layer 'wide' (model): input 'x': expected FP32 [-1, 4], but got FP32 [3, 6]" in error
        )


def test_a_part_that_lacks_operators_leaves_a_summary(tmp_path):
    models.unsupported(tmp_path / "odd")
    folder = network(tmp_path / "net", model("odd", "x", "y"))
    missing = cli.run_json("summary", folder, "--json")["unsupported"]
    assert [(entry["type"], entry["count"]) for entry in missing] == [
        ("teleport", 2),
        ("levitate", 1),
    ]
    assert "teleport, levitate" in cli.run("bench", folder, status=1).stderr


@pytest.mark.parametrize("place", ["net", "net/3"])
def test_parts_are_found_in_every_layout(tmp_path, place):
    for version in (2, 10):
        models.dense(tmp_path / f"versions/{version}", version)
    onnx_product(tmp_path / "made", random(2, 2))
    (tmp_path / "made/model.onnx").rename(tmp_path / "loose.v1.onnx")
    network(tmp_path / place, model("versions", "x", "h"), model("loose.v1", "h", "y"))
    answer = infer(tmp_path / "net", {"x": models.X / 100})
    assert_agrees(answer, {"y": np.tanh(models.Y / 10 @ random(2, 2))})


@pytest.mark.parametrize(
    ("cwd", "path"),
    [
        ("", "models/linked"),
        ("", "models/linked/"),
        ("", "models/2024"),
        ("", "models/net.json"),
        ("models/2024", "."),
        ("models/versions/1", "net.json"),
        ("models/versions", "1"),
    ],
)
def test_parts_are_found_however_the_network_is_named(tmp_path, cwd, path):
    models.dense(tmp_path / "models/dense")
    for place in ("store/net", "models", "models/2024", "models/versions/1"):
        network(tmp_path / place, model("dense", "x", "y"))
    (tmp_path / "models/linked").symlink_to(tmp_path / "store/net")
    cli.run("summary", path, cwd=tmp_path / cwd)


def test_a_part_may_have_thousands_of_names(tmp_path):
    """Comparing each right name with all the others, for a hint, would take hours."""
    names = [f"{i:x<120}" for i in range(6000)]
    network(tmp_path / "part", op("concat", names, "y"))
    whole = network(tmp_path / "whole", model("part", dict.fromkeys(names, "x"), "y"))
    assert infer(whole, {"x": np.float32([7])})["y"].tolist() == [7] * len(names)


def test_quantized_parts_keep_the_real_numbers(tmp_path, models_dir):
    """Its input and its output have different scales."""
    part = tmp_path / "part.tflite"
    part.symlink_to(models_dir / "tflite/mlperf_ad_int8.tflite")
    ends = cli.run_json("summary", part, "--json")
    (x,), (y,) = ends["inputs"], ends["outputs"]

    def in_reals(reals):
        integers = only(infer(part, {x["name"]: reals})).astype(np.float32)
        return (integers - y["quantization"]["zero_point"]) * np.float32(y["quantization"]["scale"])

    steps = [
        op("mul", ["x", 20], "h"),
        model("part", "h", "a"),
        model("part", "a", "b"),
        op("dequantize", "b", "y"),
    ]
    reals = random(1, 640)
    answer = infer(network(tmp_path / "net", *steps), {"x": reals})
    assert_agrees(answer["y"], in_reals(in_reals(20 * reals)), unlike=in_reals(20 * reals))
    direct = cli.run_json(
        "summary", network(tmp_path / "direct", model("part", "x", "y")), "--json"
    )
    assert direct["inputs"] == [x | {"name": "x"}]


def test_an_image_file_stays_one_through_nested_networks(tmp_path):
    """Only an input that is known to be a file gets a made-up image, and not mere ones."""
    network(tmp_path / "decoder", op("decode_image", "file", "pixels"))
    network(tmp_path / "inner", {"ops": [model("decoder", "photo", "rgb")]})
    outer = network(tmp_path / "outer", model("inner", "upload", "y"))
    assert "decode_image" in cli.run_json("profile", outer, "--json", "--runs", 1)["kernel_names"]
