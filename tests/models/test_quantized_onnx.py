"""A published model of QLinear operators, against its exactly rounded result."""

from functools import partial

import numpy as np

from tests.support import cli
from tests.support.agreement import assert_same_bits
from tests.support.images import clouds
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paths import ISAS, PATHS, ExecutionPath
from tests.support.quantized_onnx import assert_as_close, exactly_rounded

SHUFFLENET = "onnx/shufflenet_v2_int8.onnx"


def picture(seed):
    return {"input": clouds((3, 224, 224), seed)[np.newaxis]}


def test_shufflenet_is_as_exact_as_onnx_runtime(serve, models_dir, full, capsys):
    file = models_dir / SHUFFLENET
    daemons = {isa: serve(f"m={file}", *ExecutionPath(isa, 1).flags) for isa in ISAS}
    figures = assert_as_close(
        file.stem,
        {isa: partial(daemon.infer, "m") for isa, daemon in daemons.items()},
        truth=OnnxOracle(exactly_rounded(file)).run,
        peer=OnnxOracle(file, integer_kernels=True).run,
        requests=[picture(seed) for seed in range(50 if full else 6)],
    )
    with capsys.disabled():
        print(f"\n{figures}")


def test_shufflenet_has_the_same_bits_on_every_path(serve, models_dir):
    first, *others = (
        serve(f"m={models_dir / SHUFFLENET}", *path.flags).infer("m", picture(0)) for path in PATHS
    )
    for answer in others:
        assert_same_bits(answer, first)


def test_shufflenet_shuffles_bytes(models_dir):
    profile = cli.run_json("profile", models_dir / SHUFFLENET, "--runs", 1, "--format", "json")

    names = [kernel["name"] for kernel in profile["kernels"]]
    assert "reference" not in [kernel["implementation"] for kernel in profile["kernels"]]
    # At the input and the output, and around the mean.
    assert (names.count("quantize"), names.count("dequantize")) == (2, 2)
