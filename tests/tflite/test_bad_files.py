"""Broken and hostile files get a clear error, and harm no other model."""

from tests.support import cli
from tests.support.tflite_writer import Model


def test_a_custom_operator_has_a_summary_and_is_refused_by_name(tmp_path):
    model = Model()
    graph = model.main
    x, y = graph.input("x", [1]), graph.tensor("y", [1])
    graph.op("Mystery", [x], [y])
    graph.output(y)
    path = model.save(tmp_path / "custom.tflite")
    assert "Mystery" in cli.run("summary", path).stdout
    assert "Mystery" in cli.run("profile", path, status=1).stderr
