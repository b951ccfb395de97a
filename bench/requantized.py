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


def _contender(name: str, path: Path, micro: bool, scratch: Path) -> Nnservd:
    (scratch / name).mkdir()
    workload = Workload(path, random_inputs(path, 0), scratch / name)
    ours = Nnservd(workload)
    ours.name = name
    assert_agrees(ours.answer(), TfliteReference(path, micro).run(workload.inputs))
    return ours


def measure(path: Path, rounds: int, seconds: float, scratch: Path) -> dict[str, float]:
    """The nanoseconds of "int8" and of "int16"."""
    widened = scratch / path.name
    run("requantize", path, widened)
    forms = [("int8", path, False), ("int16", widened, MODELS[path.stem])]
    return race([_contender(*form, scratch) for form in forms], rounds, seconds)
