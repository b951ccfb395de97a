"""Published models against TFLite's reference kernels: every tensor, on every path."""

import functools
from pathlib import Path

import numpy as np
import pytest

from tests.support import cli
from tests.support.daemon import Daemon
from tests.support.paths import PATHS
from tests.support.tflite_oracle import Oracle
from tests.support.tflite_writer import unpack
from tests.tflite.agreement import assert_near, is_near
from tests.tflite.streams import Stream, noise

STATEFUL = ["keyword_scrambled", "mnist_lstm_float", "mnist_lstm_int8", "okay_nabu_v2"]
MODELS = [
    *STATEFUL,
    "face_detection_short_range",
    *(f"mlperf_{name}_int8" for name in ("ad", "kws", "resnet", "vww")),
    "mlperf_resnet_float",
    "mobilenet_v1_025_128_uint8",
    "seanet_conv0_16x8",
]


@pytest.fixture(scope="module", params=PATHS, ids=str)
def daemon(request, models_dir):
    with Daemon("--models", models_dir / "tflite", *request.param.flags) as daemon:
        yield daemon


def draw(random, shape, dtype, number):
    """Noise, and in turn its running mean, which is smooth and quiet as real signals are."""
    values = noise(random, shape, dtype)
    if number % 2 == 0:
        return values
    axis = max(len(shape) - 2, 1)
    counts = np.cumsum(np.ones(shape), axis)
    return (np.cumsum(values, axis, np.float64) / counts).astype(dtype)


@functools.cache
def calls(path: Path, count: int):
    """For one run after another: the inputs, the outputs, and every tensor that is computed."""
    oracle, model = Oracle(path), unpack(path.read_bytes())
    graph = model.subgraphs[0]

    def is_stored(index):
        return model.buffers[graph.tensors[index].buffer].data is not None

    summary = cli.run_json("summary", path, "--format", "json")
    # The summary has a name for every tensor, which the file may not.
    indices = {
        name: index
        for layer, op in zip(summary["layers"], graph.operators, strict=True)
        for name, index in zip(layer["outputs"], op.outputs, strict=True)
        if op.inputs is not None and not all(map(is_stored, op.inputs))
    }
    ((given, details),) = oracle.inputs.items()
    random, made = np.random.default_rng(0), []
    for number in range(count):
        x = draw(random, details["shape"], details["dtype"], number)
        oracle.run({given: x})
        tensors = {name: oracle.interpreter.get_tensor(index) for name, index in indices.items()}
        outputs = {name: tensors[name] for name in tensors if indices[name] in graph.outputs}
        made.append(({summary["inputs"][0]["name"]: x}, outputs, tensors))
    return made


@pytest.mark.parametrize("name", MODELS)
def test_a_published_model_matches_tflite(daemon, models_dir, full, name):
    made = calls(models_dir / f"tflite/{name}.tflite", 50 if full else 2)
    run_whole, run_open = (
        Stream(daemon, name, sequence).run
        if name in STATEFUL
        else functools.partial(daemon.infer, name)
        for sequence in (1, 2)
    )
    for inputs, outputs, tensors in made:
        assert_near(run_whole(inputs), outputs)
        assert_near(run_open(inputs, list(tensors)), tensors)
    first, second = made[0][2], made[1][2]
    assert sum(not is_near(first[name], second[name]) for name in first) > len(first) / 3


def test_seanet_gives_its_golden_values(daemon, models_dir):
    stem = models_dir / "tflite/seanet_conv0_16x8"
    x, golden = (
        np.loadtxt(f"{stem}_{part}.csv", np.int16, delimiter=",") for part in ("input", "golden")
    )
    ((name, details),) = Oracle(stem.with_suffix(".tflite")).inputs.items()
    (y,) = daemon.infer(stem.name, {name: x.reshape(details["shape"])}).values()
    assert golden.size == 2560
    np.testing.assert_array_equal(y.ravel(), golden)
