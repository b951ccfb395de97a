"""The 16x8 converter gives a recurrent layer's first state, a FILL with 0, a scale of 0."""

import numpy as np

from tests.support import cli
from tests.support.tflite_writer import Model


def filled_with(value, path):
    model = Model()
    graph = model.main
    shape = graph.constant([2, 3])
    element = graph.constant(np.int16(value), "element", scale=0)
    filled, y = graph.tensor("filled", [2, 3], np.int16, scale=0), graph.tensor("y", [2, 3])
    x, total = graph.input("x", [2, 3]), graph.tensor("total", [2, 3])
    graph.op("FILL", [shape, element], [filled])
    graph.op("DEQUANTIZE", [filled], [y])
    graph.op("ADD", [x, y], [total])
    graph.output(total)
    return model.save(path)


def test_zeros_may_have_a_scale_of_zero(serve, tmp_path):
    daemon = serve(f"model={filled_with(0, tmp_path / 'zeros.tflite')}")
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.testing.assert_array_equal(daemon.infer("model", {"x": x})["total"], x)


def test_other_values_may_not(tmp_path):
    result = cli.run("summary", filled_with(256, tmp_path / "others.tflite"), status=1)
    assert "tensor 'element': its scale is 0" in result.stderr
