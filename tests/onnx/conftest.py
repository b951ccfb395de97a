import re

import pytest

from tests.onnx.texts import DENSE, DENSE_INPUTS, parse
from tests.support.agreement import assert_agrees
from tests.support.onnx_oracle import OnnxOracle


@pytest.fixture
def refusals(tmp_path, serve):
    """Serves files' contents, and what else is in tmp_path. Gives each failure by model name."""

    def collect(contents):
        good = parse(DENSE).SerializeToString()
        for name, file in {**contents, "good": good}.items():
            (tmp_path / f"{name}.onnx").write_bytes(file)
        daemon = serve("--models", tmp_path, "--max-memory-bytes", "1G")
        assert_agrees(daemon.infer("good", DENSE_INPUTS), OnnxOracle(good).run(DENSE_INPUTS))
        return dict(re.findall(r"model '(\w+)' version \S+ is not ready: \S+: (.*)", daemon.log))

    return collect
