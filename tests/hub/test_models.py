"""Real models, as PyTorch exports them, against ONNX Runtime."""

from functools import cache

import pytest

from tests.support.agreement import assert_agrees, assert_same_bits
from tests.support.hub import EXPORTERS, HUB_MODELS
from tests.support.onnx_oracle import OnnxOracle
from tests.support.paths import ISAS, KERNEL_SETS, ExecutionPath

pytestmark = pytest.mark.full

RUNS = [
    pytest.param(model.name, exporter, kernels, id=f"{model.name}-{exporter}-{kernels}")
    for model in HUB_MODELS.values()
    for exporter in EXPORTERS
    for kernels in (KERNEL_SETS if model.has_quick_reference else ISAS)
]


@cache
def oracle_answers(name, file):
    """For each size, the answers to two inputs."""
    model, oracle = HUB_MODELS[name], OnnxOracle(file)
    return {
        size: [oracle.run(model.inputs(size, seed)) for seed in (0, 101)] for size in model.sizes
    }


@pytest.mark.parametrize(("name", "exporter", "kernels"), RUNS)
def test_outputs_agree_and_do_not_depend_on_threads(serve, hub_dir, name, exporter, kernels):
    model = HUB_MODELS[name]
    file = model.file(hub_dir, exporter)
    one_thread, two_threads = (
        serve(f"model={file}", *ExecutionPath(kernels, threads).flags) for threads in (1, 2)
    )
    for size in model.sizes[:1] if kernels == "reference" else model.sizes:
        print(f"input size {size}")
        expected, other = oracle_answers(name, file)[size]

        answer = one_thread.infer("model", model.inputs(size, 0))

        assert list(answer) == list(expected)
        assert_agrees(answer, expected, unlike=other)
        assert_same_bits(two_threads.infer("model", model.inputs(size, 0)), answer)


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_each_attention_is_one_kernel(serve, hub_dir, exporter):
    daemon = serve(f"model={HUB_MODELS['minilm'].file(hub_dir, exporter)}")
    shapes = "&".join(f"shape={name}:2x40" for name in HUB_MODELS["minilm"].inputs((2, 40), 0))

    profile = daemon.post(f"/v2/models/model/profile?runs=1&{shapes}").expect(200).json()

    names = [kernel["name"] for kernel in profile["kernels"]]
    assert (names.count("attention"), names.count("layer_norm")) == (6, 13)
