"""A large dense layer keeps its 8-bit weights, and still answers as floats would."""

import numpy as np
import pytest

from tests.support.agreement import assert_agrees
from tests.support.paths import KERNEL_SETS, ExecutionPath
from tests.support.tflite_writer import Model

COLUMNS, DEPTH = 150, 700


@pytest.mark.parametrize("kernels", KERNEL_SETS)
@pytest.mark.parametrize("scale_count", [1, COLUMNS])
def test_each_row_is_as_exact_as_its_own_size_allows(serve, tmp_path, kernels, scale_count):
    random = np.random.default_rng(0)
    weights = random.integers(-127, 128, (COLUMNS, DEPTH), np.int8)
    scales = random.uniform(0.001, 0.002, scale_count).astype(np.float32)
    bias = random.standard_normal(COLUMNS, np.float32) / 1000
    model = Model()
    graph = model.main
    operands = [graph.constant(weights, scale=scales), graph.constant(bias)]
    graph.output(graph.tensor("y", [-1, COLUMNS]))
    graph.op("FULLY_CONNECTED", [graph.input("x", [-1, DEPTH]), *operands], graph.table.outputs)
    daemon = serve(model.save(tmp_path / "dense.tflite"), *ExecutionPath(kernels, 1).flags)
    x = random.standard_normal((5, DEPTH), np.float32) * np.float32([[1], [1e-3], [1e4], [0], [1]])
    x[4, 9] = np.nan

    y = daemon.infer("dense", {"x": x})["y"]

    for row, expected in zip(y, x @ (weights * scales[:, None]).T + bias, strict=True):
        assert_agrees(row, expected)
    profile = daemon.post("/v2/models/dense/profile?runs=1").expect(200).json()
    assert "integer_matmul" in profile["kernel_names"]
