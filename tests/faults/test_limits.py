"""Both sides of each limit on models and requests, under a memory cap.

Those on traffic are in tests/server, and TFLite's in tests/tflite/test_limits.py.
"""

import json

import numpy as np
import pytest

from tests.faults.limits import Limit, check_both_sides, write_both_sides
from tests.onnx.test_bad_models import doubling_calls
from tests.onnx.texts import FUNCTION, parse, save
from tests.paddle import test_bad_programs as pir
from tests.paddle.case import Model
from tests.paddle.cases.detection import prior_box
from tests.server import models, stateful
from tests.server.wire import error
from tests.support import cli
from tests.support.daemon import Daemon
from tests.support.memory_cap import CAN_CAP, CAP_BYTES
from tests.support.protobuf import encode_field
from tests.support.protocol import json_request

pytestmark = pytest.mark.usefixtures("memory_cap")
needs_cap = pytest.mark.skipif(not CAN_CAP, reason="no cap can be set")

X = np.float32([-1, 2])


def ones(*shape):
    return np.ones(shape, np.float32)


def listed(items):
    return ", ".join(map(str, items))


def onnx(folder, inputs, nodes, functions=""):
    save(parse(f"g ({inputs}) => (y) {{ {nodes} }} {functions}"), folder)


def input_axes(folder, count):
    onnx(folder, f"float[{listed([1] * count)}] x", "y = Neg(x)")
    return {"x": ones(*[1] * count)}, -ones(*[1] * count)


def result_axes(folder, count):
    axes = f"axes = Constant<value_ints = [{listed(range(count - 1))}]>()"
    onnx(folder, "float[2] x", f"{axes} y = Unsqueeze(x, axes)")
    return {"x": X}, X.reshape(*[1] * (count - 1), 2)


def nested_calls(folder, depth):
    bodies = [*(f"local.F{i + 1}(x)" for i in range(depth - 1)), "Abs(x)"]
    functions = (f"{FUNCTION} F{i} (x) => (y) {{ y = {body} }}" for i, body in enumerate(bodies))
    onnx(folder, "float[2] x", "y = local.F0(x)", " ".join(functions))
    return {"x": X}, abs(X)


def expanding_calls(folder, doublings):
    save(doubling_calls(doublings), folder)
    return {"x": X}, abs(X)


def nested_branches(folder, levels):
    """As bytes, since protobuf's own library refuses to nest so deep."""
    graph = parse("g () => (y1) { y1 = Abs(x) }").graph.SerializeToString()
    for level in range(2, levels + 1):
        other = f"else_branch = e () => (n{level}) {{ n{level} = Neg(x) }}"
        outer = parse(f"g () => (y{level}) {{ y{level} = If(c) <{other}> }}").graph
        inner = encode_field(1, b"then_branch") + encode_field(6, graph)
        node = outer.node.pop().SerializeToString() + encode_field(5, inner)
        graph = outer.SerializeToString() + encode_field(1, node)
    model = parse("g (float[2] x, bool c) => () {}")
    graph += model.graph.SerializeToString()
    model.ClearField("graph")
    folder.mkdir()
    (folder / "model.onnx").write_bytes(model.SerializeToString() + encode_field(7, graph))
    return {"x": X, "c": np.array(True)}, abs(X)


def iterations(folder, count):
    body = "b (int64 i, bool going, int64 a) => (going, b) { b = Identity(i) }"
    onnx(folder, "int64 n", f'y = Loop<body = {body}>(n, "", n)')
    return {"n": np.array(count)}, np.array(count - 1)


def sizes_in_an_operand(folder, count):
    others = listed(f"y{i}" for i in range(1, count))
    onnx(folder, "float[N] x, int64[N] sizes", f"y, {others} = Split(x, sizes)")
    return {"x": ones(count), "sizes": np.ones(count, np.int64)}, ones(1)


def stride(folder, step):
    onnx(folder, "float[1, 1, 2] x", f"y = MaxPool<kernel_shape = [1], strides = [{step}]>(x)")
    return {"x": X.reshape(1, 1, 2)}, -ones(1, 1, 1)


def window_axes(folder, count):
    shape, window = [1, 1, *[2] * count], listed([2] * count)
    onnx(folder, f"float[{listed(shape)}] x", f"y = MaxPool<kernel_shape = [{window}]>(x)")
    return {"x": ones(*shape)}, ones(*[1] * len(shape))


def samples_of_a_region(folder, count):
    operands = "float[1, 1, 4, 4] x, float[1, 4] box, int64[1] image"
    onnx(folder, operands, f"y = RoiAlign<sampling_ratio = {count}>(x, box, image)")
    inputs = {"x": ones(1, 1, 4, 4), "box": np.float32([[1, 1, 3, 3]]), "image": np.int64([0])}
    return inputs, ones(1, 1, 1, 1)


def save_pir(folder, text):
    folder.mkdir()
    (folder / "inference.json").write_text(text)


def pir_name(folder, length):
    name = "n" * length
    save_pir(folder, pir.pir(pir.op("1.data", [], [4], name=name), pir.op("1.add", [1, 4], [2])))
    return {"x": ones(1), name: ones(1)}, 2 * ones(1)


def pir_branches(folder, levels):
    save_pir(folder, pir.nested_branches(levels - 1))
    return {"x": ones(1)}, ones(1)


def prior_sizes(folder, count):
    """One cell in an image of 4 by 4, and boxes of 2 by 2 around its centre."""
    case = prior_box(min_sizes=[2.0] * count, aspect_ratios=[1.0])
    case.inputs.update(Input=ones(1, 1, 1, 1), Image=ones(1, 1, 4, 4))
    model = Model(case)
    model.program.save(folder)
    return model.inputs, np.tile(np.float32([0.25, 0.25, 0.75, 0.75]), (1, 1, count, 1))


LIMITS = {
    "input_axes": Limit(8, input_axes, "more than 8 axes"),
    "result_axes": Limit(8, result_axes, "9 axes; the most is 8"),
    "nested_calls": Limit(32, nested_calls, "nest more than 32 deep"),
    "nested_branches": Limit(32, nested_branches, "nest more than 32 deep"),
    "expanding_calls": Limit(14, expanding_calls, "expand to too many nodes"),
    "iterations": Limit(1_000_000, iterations, "does not end within 1000000 iterations"),
    "sizes_in_an_operand": Limit(4096 // 8, sizes_in_an_operand, "more than 4096 bytes"),
    "stride": Limit(65535, stride, "65535, but got 65536"),
    "window_axes": Limit(3, window_axes, "axes"),
    "samples_of_a_region": Limit(256, samples_of_a_region, "between 0 and 256"),
    "pir_name": Limit(1024, pir_name, "longer than 1024 bytes"),
    "pir_branches": Limit(32, pir_branches, "nest more than 32 deep"),
    "prior_sizes": Limit(64, prior_sizes, "more than 64 min_sizes"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("limits")


@pytest.fixture(scope="module")
def written(folder):
    return write_both_sides(folder, LIMITS)


@pytest.fixture(scope="module")
def daemon(memory_cap, folder, written):
    for write in (models.dense, models.square):
        write(folder / write.__name__)
    (folder / "history.tflite").write_bytes(stateful.history())
    with Daemon("--models", folder) as started:
        yield started


@pytest.mark.parametrize("name", LIMITS)
def test_models(daemon, written, name):
    check_both_sides(daemon, written, name, LIMITS[name])


def infer_with(model, inputs, **members):
    return f"/v2/models/{model}/infer", json_request(inputs) | members


def padded_data(size):
    text = json.dumps(models.REQUEST)
    return models.INFER, text.replace('"data": [', '"data": [' + " " * (size - len(text)))


def json_around_the_data(size):
    data = len(json.dumps(models.REQUEST["inputs"][0]["data"])) - len("[]")
    return models.INFER, json.dumps(models.REQUEST).ljust(size + data)


def json_depth(depth):
    lists = json.loads("[" * (depth - 1) + "]" * (depth - 1))
    return infer_with("dense", {"x": models.X}, extra=lists)


def sequence_id(value):
    parameters = {"sequence_id": value, "sequence_start": True}
    return infer_with("history", {"x": np.int32([1])}, parameters=parameters)


def report(query):
    return lambda number: (f"/v2/models/{query.format(number)}", b"")


REQUESTS = {
    "body": (64 << 20, padded_data, "at most 67108864 bytes"),
    "JSON around the data": (256 << 10, json_around_the_data, "at most 262144 bytes"),
    "depth of JSON": (32, json_depth, "nested more than 32 deep"),
    "sequence's name": (256, lambda size: sequence_id("x" * size), "at most 256 bytes"),
    "sequence's number": (2**64 - 1, sequence_id, "too big"),
    "runs of a profile": (10_000, report("dense/profile?runs={}"), "10000"),
    "depth of a summary": (64, report("dense/summary?depth={}"), "64"),
    "axes of a shape": (
        8,
        lambda count: report("input_axes-8/summary?shape=x:{}")("x".join("1" * count)),
        "at most 8",
    ),
    "elements of a tensor": (2**22, report("square/summary?shape=x:{}x1"), "too large"),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_requests(daemon, name):
    most, make, cause = REQUESTS[name]

    def send(size):
        path, body = make(size)
        return daemon.request("GET" if "summary" in path else "POST", path, body)

    assert cause in error(send(most + 1), 413 if name == "body" else 400)
    send(most).expect(200)


@needs_cap
def test_a_run_that_the_budget_admits_and_the_system_refuses(daemon):
    path, rows = "/v2/models/square/infer", int((CAP_BYTES / 4) ** 0.5)
    assert "the system refused" in error(daemon.post(path, models.column(rows)), 503)
    daemon.post(path, models.column(64)).expect(200)


@needs_cap
def test_more_threads_than_the_system_has_stacks_for():
    refusal = cli.run("summary", cli.DEMO, "--threads", 1024, status=1).stderr
    assert "cannot start worker" in refusal or "the system refused" in refusal
