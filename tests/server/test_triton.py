"""A Triton repository, and Triton's clients, unchanged."""

import importlib.util
import re
import time
from pathlib import Path

import numpy as np
import pytest
import tritonclient
import tritonclient.http as triton
from google.protobuf import json_format, text_format

from tests.server import models, stateful
from tests.server.queues import queue_depth
from tests.server.triton_models import (
    DOUBLER,
    SCORER,
    SCORER_CONFIG,
    SCORER_INPUTS,
    SCORER_TOTAL,
    write,
)
from tests.server.wire import error, finish, metrics, readable, start_post, wait_until
from tests.support.daemon import Daemon
from tests.support.protocol import json_request

ROW = {"x": np.float32([[1, 2, 3]])}
FIXED = DOUBLER.replace("N, L", "1, 3")
SCALAR = "scalar (float x) => (float y) { y = Add(x, x) }"

SPELLINGS = {
    "bom": "\ufeff" + SCORER_CONFIG,
    "crlf": SCORER_CONFIG.replace("\n", "\r\n"),
    "cr": SCORER_CONFIG.replace("\n", "\r"),
    "tabs": SCORER_CONFIG.replace(" ", "\t").rstrip() + "#",
    "terse": """max_batch_size:0x8;input<name:'len' "gth",dims:1,reshape<>>,
        input:[{name:"\\x78",dims:06 reshape:{shape:2 shape:[3]}}] # input { name: "z" }
        output{name:"\\164\\u006ftal"dims:[1]reshape{}}""",
}

VERSIONS = {
    "unstated": ("", ["1", "2", "10"]),
    "all": ("version_policy: { all { } }", ["1", "2", "10"]),
    "latest": ("version_policy: { latest { num_versions: 2 } }", ["2", "10"]),
    "specific": ("version_policy { specific { versions: [1, 10, 4] } }", ["1", "10"]),
    "nothing": ("version_policy { latest { } }", ["1", "2", "10"]),
    "absent": ("version_policy { specific { versions: 7 } }", ["1", "2", "10"]),
}

CONFLICTS = {
    "name": ('\ninput { name: "z" }', "line 2: input: the model has none named 'z'"),
    "type": ('output { name: "y" data_type: TYPE_STRING }', "is TYPE_STRING, but TYPE_FP32 in"),
    "dims": ('input { name: "x" dims: [1, 4] }', "[1, 4] with max_batch_size 0, but [1, 3] in"),
    "rank": ('max_batch_size: 1 input { name: "x" dims: [1, 3] }', "[-1, 1, 3] with max_batch"),
    "batch": ('max_batch_size: 8 input { name: "x" dims: 3 }', "max_batch_size 8, but [1, 3]"),
    "elements": ('input { name: "x" dims: 4 reshape { shape: [1, 3] } }', "from [4] to [1, 3]"),
    "open": ('input { name: "x" dims: [-1, 3] reshape { shape: [1, 3] } }', "cannot be reshaped"),
    "twice": ('input [{ name: "x" }, { name: "x" }]', "'x' is listed twice"),
}

REFUSALS = {
    "cut": ('\ninput [\n{ name: "x"', "line 3: input: the file ends before its '}'"),
    "quotes": ("\r\nname: \u201cm\u201d", "line 2: expected a value, got a curly quote"),
    "space": ("name:\u00a0'm'", "line 1: expected a value, got a no-break space"),
    "utf16": ("name: 'm'".encode("utf-16"), "UTF-16, save it as UTF-8"),
    "template": ("max_batch_size: MAX", "line 1: max_batch_size: expected a whole number from 0"),
    "bare": ("name: m", "line 1: name: expected a string in quotes, got m"),
    "again": ("max_batch_size: 1\nmax_batch_size: 2", "line 2: max_batch_size: it was given on"),
    "outside": ('default_model_filename: "../2/model.onnx"', "within the version's folder"),
    "policies": ("version_policy { all {} latest {} }", "one of latest, all and specific"),
    "nameless": ("output { dims: 1 }", "line 1: output: expected a name"),
    "large": ("#" * (256 * 1024 + 1), "at most 262144 bytes"),
}

FOREIGN = {
    "python": ('\nbackend: "python"', "model.py", 'line 2: backend: "python" is not served'),
    "plan": ('platform: "tensorrt_plan"', "model.plan", '"tensorrt_plan" is not served'),
    "ensemble": ('platform: "ensemble"', ".keep", "line 1: platform: an ensemble is not served"),
}

PATHS = ["/a", "./a", "../a", "~/a", "$$TRITON_MODEL_DIRECTORY/a", "s3://a", r"C:\\a", r"\\\\a"]
WITH_PATHS = r'output { name: "y" label_filename: "C:\\data\\labels.txt" }' + "".join(
    f'parameters {{ key: "{key}" value {{ string_value: "{value}" }} }}'
    for key, value in [*enumerate(PATHS), ("note", "org/tokenizer")]
)

TUNED = """\
name: "another"
backend: "onnxruntime"
max_batch_size: 16
input [ { name: "x" data_type: TYPE_FP32 format: FORMAT_NCHW dims: [ -1 ] optional: false },
        { name: "mask" data_type: TYPE_BOOL dims: [ -1 ] optional: true } ]
output { name: "y" data_type: TYPE_FP32 dims: -1 label_filename: "labels.txt" }
instance_group [ { count: 2 kind: KIND_GPU }, { kind: KIND_CPU } ]
dynamic_batching {
  preferred_batch_size: [ 4, 8 ]
  max_queue_delay_microseconds: 100
  default_queue_policy { max_queue_size: 7 default_timeout_microseconds: 600000000 }
}
parameters { key: "metadata" value: { string_value: "{'names': {0: \\"caf\\303\\251\\"}}\\n" } }
max_bacth_size: 3
parameters { key: "cache" value { string_value: "/var/cache" } }
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("triton")
    write(root, "scorer", SCORER_CONFIG, SCORER)
    write(root, "tuned", TUNED)
    write(root, "plain")
    write(root, "paths", WITH_PATHS)
    write(root, "fixed", model=FIXED)
    write(root, "scalar", 'input { name: "x" dims: 1 } output { name: "y" dims: 1 }', SCALAR)
    write(root, "control", 'max_batch_size: 2 input { name: "x" dims: [2, 3] }', SCORER)
    write(root, "open", 'input { name: "x" dims: [-1, 1, -1] reshape { shape: [-1, -1] } }')
    write(root, "sparse", "dynamic_batching { }")
    write(root, "unbatched", "max_batch_size: 4 dynamic_batching { }", FIXED)
    write(root, "named", 'default_model_filename: "best.bin"', file="best.bin")
    write(root, "named", model=SCALAR)
    write(root, "renamed", 'default_model_filename: "best.bin"', versions=(2,), file="best.bin")
    write(root, "renamed")
    write(root, "default", file="old.onnx", model=SCALAR)
    write(root, "default")
    write(root, "misnamed", 'default_model_filename: "gone.onnx"')
    write(root, "converted", 'platform: "tensorrt_plan" default_model_filename: "model.plan"')
    write(root, "converted", file="model.plan", model=SCALAR)
    write(root, "counted", versions=(1, 2))
    (
        write(
            root,
            "history",
            "sequence_batching { max_sequence_idle_microseconds: 5000000 }",
            versions=(),
        )
        / "model.tflite"
    ).write_bytes(stateful.history())
    models.dense(write(root, "paddle", 'backend: "paddle" max_batch_size: 2', versions=()) / "1")
    for name, config in SPELLINGS.items():
        write(root, f"spelled_{name}", config, SCORER)
    for name, (config, _) in VERSIONS.items():
        write(root, f"versions_{name}", config, versions=(1, 2, 10))
    for name, (config, _) in CONFLICTS.items():
        write(root, f"conflict_{name}", config, FIXED)
    for name, (config, _) in REFUSALS.items():
        write(root, f"refused_{name}", config)
    for name, (config, file, _) in FOREIGN.items():
        write(root, f"foreign_{name}", config, file=file)
    with Daemon("--models", root, "--threads", 2) as shared:
        yield shared


@pytest.fixture(scope="module")
def client(server):
    with triton.InferenceServerClient(server.address) as shared:
        yield shared


@pytest.fixture(scope="module")
def schema():
    """Triton's ModelConfig. Its package would also import gRPC, which is not installed."""
    path = Path(tritonclient.__file__).parent / "grpc/model_config_pb2.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.ModelConfig


def warnings(server, model):
    return re.findall(f"model '{model}' version \\d+: config.pbtxt: (.*)", server.log)


def shapes(tensors):
    return [(tensor["name"], tensor["shape"]) for tensor in tensors]


def reason(client, model, state):
    (entry,) = (entry for entry in client.get_model_repository_index() if entry["name"] == model)
    assert entry["state"] == state
    return entry["reason"]


@pytest.mark.parametrize("binary", [False, True])
def test_clients_see_the_shapes_and_outputs_of_the_file(server, client, binary):
    metadata = client.get_model_metadata("scorer")
    assert shapes(metadata["inputs"]) == [("length", [-1, 1]), ("x", [-1, 6])]
    assert shapes(metadata["outputs"]) == [("total", [-1, 1])]
    inputs = [
        triton.InferInput(name, tensor.shape, "FP32").set_data_from_numpy(tensor, binary)
        for name, tensor in SCORER_INPUTS.items()
    ]
    result = client.infer("scorer", inputs)
    assert shapes(result.get_response()["outputs"]) == [("total", [2, 1])]
    assert result.as_numpy("total").tolist() == SCORER_TOTAL
    assert warnings(server, "scorer") == []


def test_the_models_own_shapes_and_outputs_are_still_served(server):
    inputs = {"x": SCORER_INPUTS["x"].reshape(2, 2, 3), "length": SCORER_INPUTS["length"].ravel()}
    outputs = server.infer("scorer", inputs, ["twice", "total"])
    assert outputs["twice"].tolist() == (2 * inputs["x"]).tolist()
    assert outputs["total"].tolist() == SCORER_TOTAL

    response = server.post("/v2/models/scorer/infer", json_request(SCORER_INPUTS | ROW))
    assert "input 'x': expected shape [-1, 6], but got [1, 3]" in error(response)
    server.post("/v2/models/scorer/summary", json_request(SCORER_INPUTS)).expect(200)


def test_open_dimensions_and_scalars(server):
    assert server.infer("open", {"x": np.ones((2, 1, 3), np.float32)})["y"].shape == (2, 3)
    assert server.infer("scalar", {"x": np.float32([4])})["y"].tolist() == [8]


def test_merged_requests_keep_their_own_shapes(serve, tmp_path):
    batching = "dynamic_batching { max_queue_delay_microseconds: 600000000 }"
    daemon = serve(
        write(tmp_path, "scorer", SCORER_CONFIG.replace(": 8", ": 4") + batching, SCORER)
    )
    first = start_post(daemon, "/v2/models/scorer/infer", json_request(SCORER_INPUTS))
    assert daemon.infer("scorer", SCORER_INPUTS)["total"].tolist() == SCORER_TOTAL
    assert finish(first).outputs()["total"].tolist() == SCORER_TOTAL

    (stats,) = daemon.get("/v2/models/scorer/stats").json()["model_stats"]
    assert (stats["inference_count"], stats["execution_count"]) == (4, 1)
    assert stats["inference_stats"]["compute_infer"]["count"] == 2
    assert [runs["batch_size"] for runs in stats["batch_stats"]] == [4]


def test_batching_by_a_setting_takes_no_dimension_from_the_file(serve, tmp_path):
    config = 'max_batch_size: 0 input { name: "x" dims: 3 reshape { shape: [1, 3] } }'
    daemon = serve(write(tmp_path, "m", config), "--max-batch=4")
    served = daemon.get("/v2/models/m/config").json()
    assert "dynamic_batching" in served
    assert (served["max_batch_size"], served["input"][0]["dims"]) == (0, [3])


def test_a_waiting_request_keeps_the_file_that_it_came_under(serve, tmp_path):
    batching = "dynamic_batching { max_queue_delay_microseconds: 300000 }"
    folder = write(tmp_path, "scorer", SCORER_CONFIG + batching, SCORER)
    daemon = serve(folder)
    waiting = start_post(daemon, "/v2/models/scorer/infer", json_request(SCORER_INPUTS))
    wait_until(lambda: queue_depth(daemon, "scorer") == 1 or readable(waiting))

    (folder / "config.pbtxt").write_text("input [")
    assert "config.pbtxt: line 1" in error(daemon.post("/v2/repository/models/scorer/load"))
    assert len(daemon.get("/v2/models/scorer").json()["outputs"]) == 1
    (folder / "config.pbtxt").write_text("")
    daemon.post("/v2/repository/models/scorer/load").expect(200)
    assert len(daemon.get("/v2/models/scorer").json()["outputs"]) == 2

    outputs = finish(waiting).outputs()
    assert {name: tensor.tolist() for name, tensor in outputs.items()} == {"total": SCORER_TOTAL}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(server, schema, name):
    assert server.infer(f"spelled_{name}", SCORER_INPUTS)["total"].tolist() == SCORER_TOTAL
    served = server.get(f"/v2/models/spelled_{name}/config").json()
    assert (
        json_format.ParseDict(served, schema()).input
        == text_format.Parse(SCORER_CONFIG, schema()).input
    )


@pytest.mark.parametrize("name", VERSIONS)
def test_version_policy(client, name):
    assert client.get_model_metadata(f"versions_{name}")["versions"] == VERSIONS[name][1]


@pytest.mark.parametrize(
    "model", ["named", "default", "misnamed", "converted", "renamed/versions/1"]
)
def test_the_models_file_is_found(server, model):
    assert server.infer(model, ROW)["y"].tolist() == [[2, 4, 6]]


def test_one_warning_names_what_has_no_effect(server):
    def ignored(model):
        (warning,) = warnings(server, model)
        return warning.removeprefix("these have no effect: ").split(", ")

    assert ignored("tuned") == [
        "name (line 1)",
        "input.optional (line 5)",
        "instance_group (line 7)",
        "dynamic_batching.preferred_batch_size (line 9)",
        "parameters (line 13)",
        "max_bacth_size (line 14)",
    ]
    assert ignored("misnamed") == ["default_model_filename (line 1)"]
    assert ignored("converted") == ["platform (line 1)", "default_model_filename (line 1)"]
    assert ignored("unbatched") == ["max_batch_size (line 1)", "dynamic_batching (line 1)"]
    assert "it does not list the input 'length'" in ignored("control")[0]
    assert warnings(server, "paddle") == warnings(server, "history") == []


@pytest.mark.parametrize("name", CONFLICTS)
def test_a_model_outranks_a_file_that_contradicts_it(server, client, name):
    model = f"conflict_{name}"
    assert CONFLICTS[name][1] in warnings(server, model)[0]
    assert shapes(client.get_model_metadata(model)["inputs"]) == [("x", [1, 3])]
    assert server.infer(model, ROW)["y"].tolist() == [[2, 4, 6]]


@pytest.mark.parametrize("name", REFUSALS)
def test_a_faulty_file_is_ignored_at_the_start_and_gives_its_reason(server, client, name):
    model = f"refused_{name}"
    (warning,) = warnings(server, model)
    assert reason(client, model, "READY") == f"config.pbtxt: {warning}"
    assert re.fullmatch(r"line \d+: .*; the file is ignored", warning)
    assert REFUSALS[name][1] in warning
    assert server.infer(model, ROW)["y"].tolist() == [[2, 4, 6]]


@pytest.mark.parametrize("name", FOREIGN)
def test_another_back_end_gives_its_reason(server, client, name):
    assert FOREIGN[name][2] in reason(client, f"foreign_{name}", "UNAVAILABLE")
    for route in ("config", "stats"):
        assert "not ready" in error(server.get(f"/v2/models/foreign_{name}/{route}"))


def test_config_shows_no_path(client):
    config = client.get_model_config("paths")
    assert config["parameters"] == {"note": {"string_value": "org/tokenizer"}}
    assert config["output"][0]["label_filename"] == "labels.txt"


def test_config_shows_what_is_in_force(client, schema):
    served = json_format.ParseDict(client.get_model_config("tuned"), schema())
    written = text_format.Parse(TUNED, schema(), allow_unknown_field=True)
    assert (served.name, served.platform, served.max_batch_size) == (
        "tuned",
        "onnxruntime_onnx",
        16,
    )
    assert (list(served.input), served.output) == (written.input[:1], written.output)
    del written.parameters["cache"]
    assert served.parameters == written.parameters
    written.dynamic_batching.ClearField("preferred_batch_size")
    written.dynamic_batching.default_queue_policy.allow_timeout_override = True
    assert served.dynamic_batching == written.dynamic_batching

    for name in ("all", "latest", "specific"):
        served = json_format.ParseDict(client.get_model_config(f"versions_{name}"), schema())
        assert (
            served.version_policy == text_format.Parse(VERSIONS[name][0], schema()).version_policy
        )


@pytest.mark.parametrize(
    ("model", "max_batch_size", "dims", "scheduler"),
    [
        ("plain", 256, [-1], None),
        ("fixed", 0, [1, 3], None),
        ("sparse", 4, [-1], "dynamic_batching"),
        ("unbatched", 0, [1, 3], None),
        ("paddle", 2, [3], None),
        ("history", 0, [-1], "sequence_batching"),
    ],
)
def test_config_is_completed_from_the_model(client, schema, model, max_batch_size, dims, scheduler):
    config = json_format.ParseDict(client.get_model_config(model), schema())
    assert (config.max_batch_size, config.input[0].dims) == (max_batch_size, dims)
    assert config.WhichOneof("scheduling_choice") == scheduler


def test_a_sequence_expires_as_the_file_says(serve, tmp_path):
    config = "sequence_batching { max_sequence_idle_microseconds: 1000 }"
    folder = write(tmp_path, "history", config, versions=())
    (folder / "model.tflite").write_bytes(stateful.history())
    daemon = serve(folder, "--sequence-idle-seconds", 86400)
    start = {"parameters": {"sequence_id": 1, "sequence_start": True}}
    daemon.post("/v2/models/history/infer", json_request({"x": np.int32([1])}) | start).expect(200)
    wait_until(lambda: metrics(daemon)['nnservd_open_sequences{model="history",version="1"}'] == 0)


def test_statistics(server, client):
    before_ms = time.time_ns() // 10**6
    for rows in (3, 1, 3):
        server.infer("counted", {"x": np.ones((rows, 5), np.float32)})
    error(server.post("/v2/models/counted/infer", {}))

    idle, used = client.get_inference_statistics("counted")["model_stats"]
    assert (idle["version"], idle["last_inference"], idle["batch_stats"]) == ("1", 0, [])
    assert client.get_inference_statistics("counted", "2")["model_stats"] == [used]
    assert used in client.get_inference_statistics()["model_stats"]
    assert before_ms <= used["last_inference"] <= time.time_ns() // 10**6
    assert (used["inference_count"], used["execution_count"]) == (7, 3)

    stats = used["inference_stats"]
    phases = ["queue", "compute_input", "compute_infer", "compute_output"]
    counts = dict.fromkeys(["success", *phases], 3) | {"fail": 1, "cache_hit": 0, "cache_miss": 0}
    assert {name: stat["count"] for name, stat in stats.items()} == counts
    assert 0 < sum(stats[phase]["ns"] for phase in phases) <= stats["success"]["ns"]
    runs = {entry["batch_size"]: entry["compute_infer"] for entry in used["batch_stats"]}
    assert [(size, stat["count"]) for size, stat in runs.items()] == [(1, 1), (3, 2)]
    assert runs[1]["ns"] + runs[3]["ns"] == stats["compute_infer"]["ns"]


def test_statistics_count_a_request_without_a_batch_as_one(server, client):
    server.infer("history", {"x": np.int32([1, 2, 3])})
    (stats,) = client.get_inference_statistics("history")["model_stats"]
    assert (stats["inference_count"], stats["batch_stats"][0]["batch_size"]) == (1, 1)


def test_statistics_list_a_bounded_number_of_batch_sizes(server, client):
    for rows in range(130, 0, -1):
        server.infer("plain", {"x": np.ones((rows, 1), np.float32)})
    (stats,) = client.get_inference_statistics("plain")["model_stats"]
    assert stats["execution_count"] == 130
    assert [runs["batch_size"] for runs in stats["batch_stats"]] == list(range(3, 131))
