"""Exports Paddle's own architectures, with weights made up to behave like trained ones.

As Paddle initializes them, the signal fades from layer to layer: every input gives the same logits,
and a wrong engine would agree with them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tests.support import paddle_export
from tests.support.images import clouds
from tests.support.legacy_paddle import paddle
from tests.support.tensors import Shape

CALIBRATION_SEEDS = range(1000, 1008)


def export(architecture: str, item_shapes: Sequence[Shape], pir: bool, folder: Path) -> Path:
    """Saves the model in `folder`. Its batch is open, as is any axis on which the shapes differ."""
    axes = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*item_shapes, strict=True)]
    with paddle_export.building(pir):
        if architecture == "transformer_encoder":
            network = _transformer_encoder(width=item_shapes[0][-1])
            _randomize_weights(network)
        else:
            network = getattr(paddle.vision.models, architecture)()
            _randomize_weights(network)
            _calibrate_batch_norms(network, item_shapes[0])
        network.eval()
        return paddle_export.save(
            network, [paddle.static.InputSpec([None, *axes], name="x")], folder
        )


def _transformer_encoder(width: int) -> Any:
    layer = paddle.nn.TransformerEncoderLayer(width, 4, 3 * width, activation="gelu")
    return paddle.nn.TransformerEncoder(layer, 2)


def _randomize_weights(network: Any) -> None:
    random = np.random.default_rng(0)
    for layer in network.sublayers():
        for role, parameter in layer.named_parameters(include_sublayers=False):
            shape = parameter.shape
            if len(shape) > 1:
                fan_in = shape[0] if len(shape) == 2 else np.prod(shape[1:])
                mean, deviation = 0, float(np.sqrt(2 / fan_in))
            else:
                mean, deviation = (0 if role == "bias" else 1), 0.1
            parameter.set_value(mean + deviation * random.standard_normal(shape, np.float32))


def _calibrate_batch_norms(network: Any, item_shape: Shape) -> None:
    """One training step's forward pass, after which the stored statistics are that batch's."""
    for layer in network.sublayers():
        if hasattr(layer, "_momentum"):
            layer._momentum = 0.0
    network.train()
    network(paddle.to_tensor(np.stack([clouds(item_shape, seed) for seed in CALIBRATION_SEEDS])))
