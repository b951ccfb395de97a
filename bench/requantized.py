"""What int16 activations cost: a requantized model beside its int8 original."""

from pathlib import Path

from bench.contender import Workload
from bench.litert import random_inputs
from bench.ours import Nnservd
from bench.race import race
from bench.tflite_reference import TfliteReference
from tests.support.agreement import assert_agrees
from tests.support.cli import run

# Whether only TFLite Micro runs the result.
MODELS = {
    "mlperf_ad_int8": False,
    "mlperf_kws_int8": False,
    "mlperf_resnet_int8": False,
    "mlperf_vww_int8": False,
    "mnist_lstm_int8": True,
    "okay_nabu_v2": False,
}


def _contender(name: str, workload: Workload, micro: bool) -> Nnservd:
    workload.scratch.mkdir()
    ours = Nnservd(workload)
    ours.name = name
    assert_agrees(ours.answer(), TfliteReference(workload.path, micro).run(workload.inputs))
    return ours


def measure(path: Path, rounds: int, seconds: float, scratch: Path) -> dict[str, float]:
    """The nanoseconds of "int8" and of "int16"."""
    widened = scratch / path.name
    run("requantize", path, widened)
    inputs = random_inputs(path, 0)
    shorts = {name: x.astype("int16") * 256 for name, x in inputs.items()}
    contenders = [
        _contender("int8", Workload(path, inputs, scratch / "8"), micro=False),
        _contender("int16", Workload(widened, shorts, scratch / "16"), MODELS[path.stem]),
    ]
    return race(contenders, rounds, seconds)
