"""Summaries and profiles, against a count made from Paddle's own parser and run."""

from dataclasses import asdict

import numpy as np
import pytest

from tests.support.paddle_layers import measure_layers
from tests.support.paddle_writer import Program
from tests.support.paths import KERNEL_SETS, ExecutionPath

pytestmark = pytest.mark.measured

COSTS = ("parameters", "parameter_bytes", "macs")


def shape_query(subject, shape):
    return f"shape={subject.model.input_name}:{'x'.join(map(str, shape))}"


def as_measured(entry):
    """A summary's entry, in the form of a measured layer."""

    def present(role):
        operands = zip(entry[f"{role}s"], entry[f"{role}_shapes"], strict=True)
        return {name: shape for name, shape in operands if (name, shape) != (None, None)}

    costs = {cost: entry[cost] for cost in COSTS}
    return {
        "type": entry["type"],
        "inputs": present("input"),
        "outputs": present("output"),
        **costs,
    }


def test_summary_has_the_measured_shapes_and_costs(serve, subject):
    daemon = serve(f"model={subject.folder}")
    for shape in (subject.shapes[0], subject.shapes[-1]):
        layers = measure_layers(subject.folder, subject.model.inputs(shape))

        path = f"/v2/models/model/summary?{shape_query(subject, shape)}"
        summary = daemon.get(path).expect(200).json()

        for entry, layer in zip(summary["layers"], layers, strict=True):
            assert as_measured(entry) == asdict(layer), entry["name"]
        for cost in COSTS:
            assert summary["totals"][cost] == sum(getattr(layer, cost) for layer in layers), cost
        assert summary["totals"]["layers"] == len(layers)
        assert summary["assumed"] == summary["unsupported"] == []


def test_profile_accounts_for_every_multiplication(serve, subject):
    daemon = serve(f"model={subject.folder}")
    shape = subject.shapes[0]
    layers = measure_layers(subject.folder, subject.model.inputs(shape))
    query = shape_query(subject, shape)

    summary = daemon.get(f"/v2/models/model/summary?{query}").expect(200).json()
    profile = daemon.post(f"/v2/models/model/profile?runs=1&{query}").expect(200).json()

    assert sum(kernel["macs"] for kernel in profile["kernels"]) == sum(x.macs for x in layers)
    profiled = {name for kernel in profile["kernels"] for name in kernel["layers"]}
    assert profiled >= {entry["name"] for entry in summary["layers"] if entry["macs"]}
    assert profiled <= {entry["name"] for entry in summary["layers"]}


@pytest.mark.parametrize("kernels", KERNEL_SETS)
def test_omitted_input_is_null_and_scalar_is_empty(serve, tmp_path, kernels):
    program = Program()
    image = program.input("image", [1, 3, 5, 5])
    weights = program.parameter("weights", np.ones((4, 3, 1, 1), np.float32))
    window = {"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1], "groups": 1}
    features = program.op("conv2d", {"Input": image, "Filter": weights}, "Output", **window)
    gain = program.input("gain", [])
    program.output(program.op("elementwise_mul", {"X": features, "Y": gain}, axis=-1))
    daemon = serve(f"model={program.save(tmp_path)}", *ExecutionPath(kernels, threads=1).flags)

    layers = daemon.get("/v2/models/model/summary").expect(200).json()["layers"]
    profiled = daemon.post("/v2/models/model/profile?runs=1").expect(200).json()["kernels"]

    convolution, product = layers
    assert convolution["inputs"] == ["image", "weights", None]
    assert convolution["input_shapes"] == [[1, 3, 5, 5], [4, 3, 1, 1], None]
    assert product["input_shapes"] == [[1, 4, 5, 5], []]

    def profiled_shapes(layer):
        return [kernel["input_shapes"] for kernel in profiled if layer["name"] in kernel["layers"]]

    assert convolution["input_shapes"] in [shapes[:3] for shapes in profiled_shapes(convolution)]
    assert any([] in shapes for shapes in profiled_shapes(product))
