"""Published ONNX models, over HTTP, against ONNX Runtime."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.support import cli
from tests.support.agreement import assert_agrees, assert_same_bits
from tests.support.images import clouds, text_line
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paths import KERNEL_SETS, PATHS, ExecutionPath


def images(name, make, *shapes, gain=1):
    def inputs(shape, seed):
        return {name: gain * np.stack([make(shape[1:], seed + row) for row in range(shape[0])])}

    return lambda seed: [inputs(shape, seed) for shape in shapes]


def file_heads(seed):
    files = [cli.ROOT / "LICENSE", cli.NNSERVD, Path(__file__), cli.DEMO / "batch.json"]
    heads = [np.frombuffer(file.read_bytes()[:2048], np.uint8) for file in files]
    rows = np.roll([np.resize(head, 2048) for head in heads], seed, axis=0).astype(np.int32)
    return [{"bytes": rows[:1]}, {"bytes": rows[:3]}]


def tracked_patch(seed):
    search = clouds((3, 256, 256), seed)[None]
    return [{"template": search[..., 40:168, 90:218], "search": search}]


# From a seed to the requests for a model.
REQUESTS = {
    "mnist": images("Input3", clouds, (1, 1, 28, 28)),
    "yunet_n_dynamic": images("input", clouds, (1, 3, 64, 96), (2, 3, 160, 128), gain=100),
    "ppocr_cls": images("x", text_line, (1, 3, 48, 192), (3, 3, 32, 100)),
    "super_resolution": images("input", clouds, (1, 1, 224, 224)),
    "magika_v3_3": file_heads,
    "vit_tracker": tracked_patch,
}


@cache
def oracle_of(file):
    return OnnxOracle(file)


def as_parameter(name, kernels):
    is_slow = kernels == "reference" and name in ("super_resolution", "magika_v3_3")
    return pytest.param(name, kernels, marks=[pytest.mark.full] * is_slow)


@pytest.mark.parametrize(
    ("name", "kernels"), [as_parameter(name, k) for name in REQUESTS for k in KERNEL_SETS]
)
def test_outputs_agree_and_do_not_depend_on_threads(serve, models_dir, name, kernels):
    file = models_dir / "onnx" / f"{name}.onnx"
    daemons = [serve(file, *ExecutionPath(kernels, threads).flags) for threads in (1, 2)]
    for inputs, others in zip(REQUESTS[name](0), REQUESTS[name](101), strict=True):
        expected, other = map(oracle_of(file).run, (inputs, others))

        answer, threaded = (daemon.infer(name, inputs) for daemon in daemons)

        assert list(answer) == list(expected)
        assert_agrees(answer, expected, unlike=other)
        assert_same_bits(threaded, answer)


def babble(rate, samples):
    """Something like a voice that speaks and pauses: harmonics of a gliding pitch, in formants."""
    time = np.arange(samples) / rate
    pitch = 130 + 30 * np.sin(2 * np.pi * 1.3 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    formants = [500 + 250 * np.sin(2 * np.pi * 3 * time), 1500 + 500 * np.sin(2 * np.pi * 2 * time)]
    voice = sum(
        np.sin(k * phase) / (1 + ((k * pitch - formant) / 120) ** 2)
        for k in range(1, 24)
        for formant in formants
    )
    loudness = np.clip(2 * np.sin(2 * np.pi * 0.6 * time), 0, 1)
    hiss = np.random.default_rng(0).standard_normal(samples)
    return (0.1 * loudness * voice + 0.003 * hiss).astype(np.float32)


def listen(run, rate):
    """The outputs of 100 chunks, each run with the state that the one before it gave."""
    step, context = rate * 32 // 1000, rate * 4 // 1000
    sound = babble(rate, 100 * step + context)
    answers = [{"stateN": np.zeros((2, 1, 128), np.float32)}]
    for start in range(0, 100 * step, step):
        chunk = sound[None, start : start + context + step]
        answers.append(run({"input": chunk, "state": answers[-1]["stateN"], "sr": np.array(rate)}))
    return answers[1:]


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_silero_vad_over_consecutive_chunks(serve, models_dir, path):
    file = models_dir / "onnx/silero_vad.onnx"
    daemon = serve(f"m={file}", *path.flags)
    for rate in (16000, 8000):
        expected = listen(oracle_of(file).run, rate)
        assert np.ptp([answer["output"] for answer in expected]) > 0.5

        answers = listen(lambda inputs: daemon.infer("m", inputs), rate)

        for answer, wanted in zip(answers, expected, strict=True):
            assert_agrees(answer, wanted)


def test_silero_vad_has_a_summary_without_a_shape(models_dir):
    summary = cli.run_json("summary", models_dir / "onnx/silero_vad.onnx", "--json")
    assert [entry["shape"] for entry in summary["outputs"]] == [[1, 1], [2, 1, 128]]
    assert summary["totals"]["macs"] > 0


def test_a_forest_has_a_summary_that_names_what_is_missing(models_dir):
    summary = cli.run_json("summary", models_dir / "onnx/sklearn_randomforest.onnx", "--json")

    types = [layer["type"] for layer in summary["layers"]]
    assert types == ["TreeEnsembleClassifier", "Cast", "ZipMap"]
    assert summary["unsupported"] == [
        {"type": missing, "count": 1, "domain": "ai.onnx.ml", "opset": 1} for missing in types[::2]
    ]
