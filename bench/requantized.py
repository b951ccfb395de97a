"""The section `requantized`: what int16 activations cost beside the int8 original."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.cases import Case, chosen_cases
from bench.contender import Workload
from bench.ours import Nnservd
from bench.race import Race
from bench.section import Options, Report, figure, table, times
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


def _row(case: Case, options: Options) -> list[str]:
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(TemporaryDirectory()))
        original = case.workload(scratch)
        shorts = {name: x.astype("int16") * 256 for name, x in original.inputs.items()}
        widened = Workload(scratch / original.path.name, shorts, scratch)
        run("requantize", original.path, widened.path)

        def started(workload: Workload, micro: bool) -> Nnservd:
            ours = cleanup.enter_context(closing(Nnservd(workload, 1, options)))
            expected = TfliteReference(workload.path, micro).run(workload.inputs)
            assert_agrees(ours.start().answer, expected)
            return ours

        contenders = {8: started(original, False), 16: started(widened, MODELS[case.name])}
        ns = Race(contenders, options.seconds).run(options.rounds)
    return [case.title, figure(ns[8] / 1e3), figure(ns[16] / 1e3), times(ns[16] / ns[8])]


def report(options: Options) -> Report:
    rows = [_row(case, options) for case in chosen_cases(options) if case.name in MODELS]
    return Report(table(["Model", "int8 µs", "int16 µs", "Cost"], rows) if rows else "")
