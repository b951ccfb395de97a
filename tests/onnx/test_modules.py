"""Summaries and profiles by module, and the figures that each layer has a share of."""

import csv
import io
from itertools import pairwise

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.onnx.texts import parse, save
from tests.support import cli
from tests.support.layer_counts import every_layer

WIDTH = 8
STEPS = [
    ("attention/query", "MatMul"),
    ("attention", "Softmax"),
    ("out", "MatMul"),
    ("out", "Relu"),
]
PATHS = [f"net/layer.{block}/{module}" for block in range(3) for module, _ in STEPS]
ROW_BYTES = 4 * WIDTH


def in_name(node, path):
    node.name = f"/{path}/{node.op_type}"


def in_metadata(node, path):
    parts = path.split("/")
    scopes = [".".join(parts[:count]) for count in range(len(parts) + 1)]
    helper.set_metadata_props(node, {"pkg.torch.onnx.name_scopes": str([*scopes, "relu_1"])})


def in_output(node, path):
    node.output[0] = f"{path}/{node.op_type};other/fused"


def blocks(mark=in_name):
    """Three blocks of STEPS, whose last products all read one matrix."""
    nodes, value = [], "x"
    for number, (path, (module, kind)) in enumerate(zip(PATHS, STEPS * 3, strict=True)):
        weights = [] if kind != "MatMul" else ["tied" if module == "out" else f"w{number}"]
        nodes.append(helper.make_node(kind, [value, *weights], [f"t{number}"]))
        mark(nodes[-1], path)
        value = nodes[-1].output[0]
    names = sorted({node.input[1] for node in nodes if node.op_type == "MatMul"})
    stored = [numpy_helper.from_array(np.eye(WIDTH, dtype=np.float32), name) for name in names]
    ends = [[helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, WIDTH])] for x in ("x", value)]
    graph = helper.make_graph(nodes, "blocks", *ends, stored)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


@pytest.fixture
def summary_of(tmp_path):
    return lambda model, *flags: cli.run_json("summary", save(model, tmp_path), "--json", *flags)


def names(entry):
    return [layer["name"] for layer in entry["layers"]]


@pytest.mark.parametrize("mark", [in_name, in_metadata, in_output])
def test_the_default_lists_operators_and_depth_groups_them(summary_of, mark):
    flat, top, deep = (summary_of(blocks(mark), *f) for f in ([], ["--depth=1"], ["--depth=64"]))

    assert [layer["module"] for layer in flat["layers"]] == PATHS
    assert names(top) == ["net/layer.0", "net/layer.1", "net/layer.2"]
    assert not any("layers" in module for module in top["layers"])
    assert names(deep["layers"][1]) == ["net/layer.1/attention", "net/layer.1/out"]
    assert [layer for layer in every_layer(deep) if layer["type"] != "module"] == flat["layers"]
    assert flat["totals"] == top["totals"] == deep["totals"]


def test_a_module_has_its_sums_and_the_tensors_at_its_edge(summary_of):
    module = summary_of(blocks(), "--depth=1")["layers"][1]
    assert (module["type"], module["operators"]) == ("module", 4)
    assert (module["inputs"], module["outputs"]) == (["t3"], ["t7"])
    assert module["input_shapes"] == module["output_shapes"] == [[1, WIDTH]]
    assert (module["parameters"], module["shared_parameters"]) == (WIDTH**2, WIDTH**2)
    assert (module["macs"], module["activation_bytes"]) == (2 * WIDTH**2, 4 * ROW_BYTES)
    shares = {"parameters": 1 / 4, "macs": 1 / 3, "activation_bytes": 1 / 3}
    assert module["shares"] == pytest.approx(shares, abs=1e-6)


def test_tied_weights_count_at_their_first_use(summary_of):
    summary = summary_of(blocks())
    readers = [layer for layer in summary["layers"] if "tied" in layer["inputs"]]
    assert [layer["parameters"] for layer in readers] == [WIDTH**2, 0, 0]
    assert [layer.get("shared_parameters") for layer in readers] == [None, WIDTH**2, WIDTH**2]
    assert (summary["totals"]["parameters"], summary["totals"]["macs"]) == (4 * 64, 6 * 64)


def test_an_embedding_that_is_tied_through_a_transpose(summary_of):
    table = ", ".join(["1"] * 12)
    summary = summary_of(
        parse(f"""m (int64[5] ids) => (float[5, 4] y) <float[4, 3] table = {{{table}}}> {{
            rows = Gather(table, ids)  turned = Transpose(table)  y = MatMul(rows, turned) }}""")
    )
    found = [(x["parameters"], x["macs"], x["activation_bytes"]) for x in summary["layers"]]
    assert found == [(12, 0, 60), (0, 0, 0), (0, 60, 80)]
    assert summary["layers"][0]["input_types"] == ["FP32", "INT64"]
    assert summary["activation_bytes"] == 140


def test_parts_of_a_shape_are_no_parameters(summary_of):
    summary = summary_of(
        parse("""m (int64[2, 3] x) => (int64[6] y)
            <int64[1] rest = {-1}, int64[0] none = {}, int64[6] offsets = {1, 2, 3, 4, 5, 6}> {
            shape = Concat<axis = 0>(rest, none)  flat = Reshape(x, shape)
            y = Add(flat, offsets) }""")
    )
    assert [layer["parameters"] for layer in summary["layers"]] == [0, 0, 6]


def test_an_unknown_operator_makes_only_what_holds_it_unknown(summary_of):
    model = blocks()
    model.graph.node[-1].op_type = "Teleport"
    first, _, last = summary_of(model, "--depth=1")["layers"]
    assert (first["macs"], first["shares"]["macs"]) == (2 * WIDTH**2, None)
    assert (last["macs"], last["parameters"]) == (None, WIDTH**2)


def test_added_layers_join_their_neighbours(summary_of):
    model = blocks()
    graph = model.graph
    graph.node[4].input[:] = ["copy", "turned"]
    graph.node.insert(4, helper.make_node("Identity", ["t3"], ["copy"]))
    graph.node.insert(0, helper.make_node("Transpose", ["w4"], ["turned"]))
    modules = {layer["type"]: layer["module"] for layer in summary_of(model)["layers"]}
    assert (modules["Transpose"], modules["Identity"]) == (PATHS[4], PATHS[3])
    assert names(summary_of(model, "--depth=1")) == [f"net/layer.{i}" for i in range(3)]


def test_many_loose_layers_make_one_entry(summary_of):
    model = blocks()
    values = ["t11", *(f"loose{i}" for i in range(9))]
    model.graph.node.extend(helper.make_node("Neg", [a], [b], f"/{b}") for a, b in pairwise(values))
    model.graph.output[0].name = values[-1]
    top = summary_of(model, "--depth=1")["layers"]
    assert [(x["name"], x["operators"]) for x in top] == [("net", 12), ("(others)", 9)]


def test_odd_paths_are_tidied_and_bounded(summary_of):
    model = blocks()
    model.graph.node[0].name = "//a///b//Op"
    model.graph.node[1].name = "deep/" * 10000 + "Op"
    first, second, *_ = summary_of(model)["layers"]
    assert (first["module"], second["module"]) == ("a/b", "/".join(["deep"] * 16))
    assert len(list(every_layer(summary_of(model, "--depth=64")))) < 2 * len(PATHS)


def test_text_and_csv_nest_as_the_json_does(tmp_path):
    folder = save(blocks(), tmp_path)
    lines = cli.run("summary", folder, "--depth=3").stdout.splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("net/layer.0"))
    assert [line[:17].rstrip() for line in lines[start : start + 5]] == [
        "net/layer.0",
        "  attention",
        "    query/MatMul",
        "    Softmax",
        "  out",
    ]
    rows = csv.DictReader(
        io.StringIO(cli.run("summary", folder, "--depth=2", "--format=csv").stdout)
    )
    assert [(row["depth"], row["name"], float(row["mac_share"])) for row in rows][:2] == [
        ("1", "net/layer.0", 0.333333),
        ("2", "net/layer.0/attention", 0.166667),
    ]


def test_a_quantized_product_counts_for_its_own_module(tmp_path):
    model = parse("""m (uint8[1, 2] x) => (uint8[1, 2] y)
        <int8[2, 2] w = {1, 2, 3, 4}, float scale = {0.5}, uint8 zero = {0}> {
        real = DequantizeLinear(x, scale, zero)  weights = DequantizeLinear(w, scale)
        sums = MatMul(real, weights)  y = QuantizeLinear(sums, scale, zero) }""")
    for node, module in zip(model.graph.node, ["before", "weights", "dense", "after"], strict=True):
        in_name(node, module)
    (kernel,) = cli.run_json("profile", save(model, tmp_path), "--json")["kernels"]
    assert (kernel["module"], kernel["layers"][0]) == ("dense", "/dense/MatMul")
    assert len(kernel["layers"]) == 4


def test_a_profile_adds_up_by_kernel_and_by_module(tmp_path):
    profile = cli.run_json("profile", save(blocks(), tmp_path), "--json")
    kernels = profile["kernels"]

    def total_of(chosen):
        return sum(k["time_ns"]["mean"] for k in chosen), sum(k["macs"] for k in chosen)

    assert {total["name"] for total in profile["by_kernel"]} == set(profile["kernel_names"])
    for total in profile["by_kernel"]:
        chosen = [kernel for kernel in kernels if kernel["name"] == total["name"]]
        assert (total["mean_ns"], total["macs"]) == total_of(chosen)
    assert [(total["depth"], total["name"]) for total in profile["by_module"]][:4] == [
        (1, "net/layer.0"),
        (2, "net/layer.0/attention"),
        (2, "net/layer.0/out"),
        (1, "net/layer.1"),
    ]
    for total in profile["by_module"]:
        chosen = [kernel for kernel in kernels if kernel["module"].startswith(total["name"])]
        assert (total["mean_ns"], total["macs"]) == total_of(chosen)
