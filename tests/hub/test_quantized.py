"""Real models, as ONNX Runtime quantizes them, against the floats that they were made from."""

from functools import partial

import pytest

from tests.support.hub import HUB_MODELS, QUANTIZED_FORMS
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paths import ISAS, ExecutionPath
from tests.support.quantized_onnx import assert_as_close

pytestmark = pytest.mark.full


@pytest.mark.parametrize(("name", "form"), QUANTIZED_FORMS)
def test_as_close_to_the_floats_as_onnx_runtime(serve, hub_dir, name, form, capsys):
    model = HUB_MODELS[name]
    file = model.file(hub_dir, form)
    daemons = {isa: serve(f"m={file}", *ExecutionPath(isa, threads=2).flags) for isa in ISAS}
    figures = assert_as_close(
        file.parent.name,
        {isa: partial(daemon.infer, "m") for isa, daemon in daemons.items()},
        truth=OnnxOracle(model.file(hub_dir, "torchscript")).run,
        peer=OnnxOracle(file, integer_kernels=True).run,
        requests=[model.inputs(model.timed_size, seed) for seed in range(50)],
    )
    with capsys.disabled():
        print(f"\n{figures}")
