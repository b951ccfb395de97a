"""What Paddle's own exporter makes of branches, loops and indexing, in both formats."""

import pytest

from tests.paddle.exported import FUNCTIONS
from tests.support import paddle_export
from tests.support.agreement import assert_agrees
from tests.support.daemon import Daemon
from tests.support.legacy_paddle import paddle
from tests.support.paddle_oracle import PaddleOracle

FORMATS = {"pir": True, "desc": False}
EXPORTS = {f"{f.__name__}_{name}": (f, pir) for f in FUNCTIONS for name, pir in FORMATS.items()}


def input_spec(name, tensor):
    shape = [None, *tensor.shape[1:]] if tensor.ndim > 1 else tensor.shape
    return paddle.static.InputSpec(shape, tensor.dtype, name)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, (function, pir) in EXPORTS.items():
        with paddle_export.building(pir):
            specs = [input_spec(*named) for named in FUNCTIONS[function][0].items()]
            paddle_export.save(function, specs, folder / name)
    return folder


@pytest.fixture(scope="module", params=[[], ["--no-optimize"]], ids=["optimized", "reference"])
def daemon(request, repository):
    with Daemon("--models", repository, *request.param) as started:
        yield started


@pytest.mark.parametrize("name", EXPORTS)
def test_agrees_with_paddle(daemon, repository, name):
    for inputs in FUNCTIONS[EXPORTS[name][0]]:
        # A predictor would keep what a branch left in its variables.
        assert_agrees(daemon.infer(name, inputs), PaddleOracle(repository / name).run(inputs))


@pytest.mark.parametrize(("name", "inner"), [("decoder_pir", "if"), ("decoder_desc", "set_value")])
def test_a_summary_nests_a_body_under_its_loop(daemon, name, inner):
    layers = daemon.get(f"/v2/models/{name}/summary").expect(200).json()["layers"]
    (loop,) = [layer for layer in layers if layer["type"] == "while"]
    assert inner in [layer["type"] for layer in loop["layers"]]
