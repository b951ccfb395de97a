"""The vector logarithm, over the whole range of FP32."""

import numpy as np
import pytest

from tests.onnx.texts import parse, save

SPECIAL = np.float32([0, -0.0, -1, -1e-45, 1e-45, 1, np.inf, -np.inf, np.nan, -np.nan, 3.4e38])
EVERY_EXPONENT = np.arange(1, 0x7F800000, 20011, np.uint32).view(np.float32)
AROUND_ONE = np.arange(0x3F800000 - 999, 0x3F800000 + 999, dtype=np.uint32).view(np.float32)


@pytest.mark.parametrize("flags", [(), ("--isa", "generic")])
def test_it_is_within_a_few_roundings_of_the_true_value(serve, tmp_path, flags):
    model = parse("m (float[n] x) => (float[n] y) { y = Log(x) }")
    daemon = serve(save(model, tmp_path / "log"), *flags)
    x = np.concatenate([SPECIAL, EVERY_EXPONENT, AROUND_ONE])
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = np.log(x.astype(np.float64))
    np.testing.assert_allclose(daemon.infer("log", {"x": x})["y"], expected, rtol=3e-7)
    (kernel,) = daemon.get("/v2/models/log/profile").json()["kernels"]
    assert kernel["implementation"] != "reference"
