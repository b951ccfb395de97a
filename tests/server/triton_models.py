"""Models for a Triton repository, with the config.pbtxt that Triton would want for each."""

import numpy as np

from tests.onnx import texts

# `length` and `total` have only the batch, which Triton cannot say without a reshape.
SCORER = """
scorer (float[N, 2, 3] x, float[N] length) => (float[N, 2, 3] twice, float[N] total)
    <int64[2] axes = {1, 2}> {
    twice = Add(x, x)
    sums = ReduceSum<keepdims = 0>(x, axes)
    total = Div(sums, length)
}"""
SCORER_CONFIG = """\
# Clients send flat rows, and get only the total.
name: "scorer"
platform: "onnxruntime_onnx"
max_batch_size: 8
input [
  {
    name: "length"
    data_type: TYPE_FP32
    dims: [ 1 ]
    reshape: { shape: [ ] }
  },
  {
    name: "x"
    data_type: TYPE_FP32
    dims: [ 6 ]
    reshape { shape: [ 2, 3 ] }
  }
]
output [ { name: "total" data_type: TYPE_FP32 dims: [ 1 ] reshape { } } ]
"""
SCORER_INPUTS = {
    "x": np.arange(12, dtype=np.float32).reshape(2, 6),
    "length": np.float32([[3], [2]]),
}
SCORER_TOTAL = [[5], [25.5]]

DOUBLER = "doubler (float[N, L] x) => (float[N, L] y) { y = Add(x, x) }"


def write(root, name, config=None, model=DOUBLER, versions=(1,), file="model.onnx"):
    """Adds a model in ONNX's text syntax to the repository at `root`."""
    folder = root / name
    folder.mkdir(parents=True, exist_ok=True)
    for version in versions:
        (folder / str(version)).mkdir(exist_ok=True)
        (folder / str(version) / file).write_bytes(texts.parse(model).SerializeToString())
    if config is not None:
        (folder / "config.pbtxt").write_bytes(
            config.encode() if isinstance(config, str) else config
        )
    return folder
