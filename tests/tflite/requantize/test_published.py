"""Published models. `pytest -s` shows their errors."""

import re

import numpy as np
import pytest

from tests.support import cli
from tests.support.tflite_writer import unpack
from tests.tflite.requantize.checks import (
    TYPES,
    Conversion,
    inputs_of,
    noise_for,
    outputs_of,
    run_float,
    run_micro,
    run_tensorflow,
    step_of,
)

SOFTMAX_STEPS = 32


@pytest.fixture
def convert(models_dir, tmp_path):
    return lambda name: Conversion(tmp_path, (models_dir / f"tflite/{name}.tflite").read_bytes())


def smooth_calls(model, count):
    """Noise in blocks, which moves a classifier more than white noise does."""
    (tensor,) = inputs_of(model)
    calls = noise_for(model, count)
    for index, call in enumerate(calls):
        for axis in range(1, min(3, len(tensor.shape))):
            block = 1 + index % 8
            call[0] = call[0].take(np.arange(tensor.shape[axis]) // block * block, axis)
    return calls


@pytest.mark.parametrize("name", ["ad", "kws", "resnet", "vww"])
def test_mlperf_error_falls_tenfold(name, convert):
    conversion = convert(f"mlperf_{name}_int8")
    calls = smooth_calls(conversion.original, 16)
    (expected,) = run_float(conversion.original, calls, clamped_as=conversion.model)
    (int8,) = run_tensorflow(conversion.source.read_bytes(), calls)
    (int16,) = conversion.run_tensorflow(calls)
    before, after = np.abs(int8 - expected).mean(), np.abs(int16 - expected).mean()
    print(
        f"\nmlperf_{name}: mean error {before:.3g} to {after:.3g}, {before / after:.0f} times less"
    )
    assert after * 10 <= before
    conversion.assert_nnservd_matches(calls[:3], [int16], 0 if name == "ad" else SOFTMAX_STEPS)


def test_lstm_runs_in_micro(convert, serve):
    conversion = convert("mnist_lstm_int8")
    calls = smooth_calls(conversion.original, 16)
    (expected,) = run_float(conversion.original, calls)
    (int8,) = run_micro(conversion.source.read_bytes(), calls)
    (int16,) = run_micro(conversion.data, calls)
    before, after = np.abs(int8 - expected).mean(), np.abs(int16 - expected).mean()
    print(f"\nmnist_lstm: mean error {before:.3g} to {after:.3g}")
    assert after < before
    conversion.assert_nnservd_matches(calls, [int16], SOFTMAX_STEPS, serve(conversion.path))


def test_streaming_wake_word(convert, serve):
    conversion = convert("okay_nabu_v2")
    assert TYPES[outputs_of(conversion.model)[0].type] == "int16"
    calls = noise_for(conversion.original, 60)
    (expected,) = run_float(conversion.original, calls)
    (int8,) = run_tensorflow(conversion.source.read_bytes(), calls)
    (int16,) = conversion.run_tensorflow(calls)
    before, after = np.abs(int8 - expected).mean(), np.abs(int16 - expected).mean()
    print(f"\nokay_nabu: mean error {before:.3g} to {after:.3g}")
    assert after < before
    step = step_of(outputs_of(conversion.model)[0])
    np.testing.assert_allclose(run_micro(conversion.data, calls)[0], int16, atol=step)
    conversion.assert_nnservd_matches(calls, [int16], 1, serve(conversion.path))


def test_svdf_keyword_model(models_dir, tmp_path, serve):
    model = unpack((models_dir / "tflite/keyword_scrambled.tflite").read_bytes())
    inputs_of(model)[0].name, outputs_of(model)[0].name = "x", "y"  # they have none
    conversion = Conversion(tmp_path, model)
    calls = noise_for(conversion.original, 10)
    actual = conversion.run_tensorflow(calls)
    assert re.search(r"SVDF +7 +float", conversion.report)
    conversion.assert_nnservd_matches(calls, actual, SOFTMAX_STEPS, serve(conversion.path))


@pytest.mark.parametrize(
    ("name", "reason", "times"),
    [
        ("mobilenet_v1_025_128_uint8", "holds uint8 weights", 28),
        ("mlperf_resnet_float", "nothing to convert", 1),
        ("seanet_conv0_16x8", "nothing to convert", 1),
    ],
)
def test_refused(name, reason, times, models_dir, tmp_path):
    source = models_dir / f"tflite/{name}.tflite"
    assert cli.run("requantize", source, tmp_path / "out", status=1).stderr.count(reason) == times
    assert not any(tmp_path.iterdir())
