"""The models that tests/hub/export.py takes from Hugging Face, and inputs for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support.images import clouds
from tests.support.tensors import Shape, Tensor

EXPORTERS = ("dynamo", "torchscript")
# What tests/hub/quantize.py makes of some of them. A form takes the place of the exporter's name.
# Those that end in 7 have 7-bit weights, which no engine's AVX2 kernels can saturate on.
QUANTIZED_FORMS = [
    ("resnet50", "qdq"),
    ("resnet50", "qdq7"),
    ("mobilenetv2", "qdq"),
    ("mobilenetv2", "qdq7"),
    ("minilm", "dynamic"),
    ("minilm", "dynamic7"),
]

Inputs = dict[str, Tensor]


@dataclass(frozen=True)
class HubModel:
    name: str
    inputs: Callable[[Shape, int], Inputs]  # of a size and a seed
    sizes: Sequence[Shape]  # the cheapest first
    timed_size: Shape
    has_quick_reference: bool = False  # at its first size

    def file(self, hub_dir: Path, exporter: str) -> Path:
        return hub_dir / f"{self.name}-{exporter}" / "model.onnx"


def _padded_mask(batch: int, length: int) -> Tensor:
    """The first sequence is whole, and each later one is shorter."""
    kept = length - np.arange(batch)[:, None] * length // (batch + 1)
    return (np.arange(length) < kept).astype(np.int64)


def text(size: Shape, seed: int) -> Inputs:
    ids = np.random.default_rng(seed).integers(1000, 30000, size)
    return {"input_ids": ids, "attention_mask": _padded_mask(*size)}


def text_pair(size: Shape, seed: int) -> Inputs:
    second_half = np.indices(size)[1] > size[1] // 2
    return {**text(size, seed), "token_type_ids": second_half.astype(np.int64)}


def text_with_cache(size: Shape, seed: int) -> Inputs:
    """`size` is the batch, the new tokens and the cached ones. Sequences are padded on the left."""
    batch, length, past = size
    random = np.random.default_rng(seed)
    mask = np.hstack([_padded_mask(batch, past)[:, ::-1], np.ones((batch, length), np.int64)])
    return {
        "input_ids": random.integers(0, 50257, (batch, length)),
        "position_ids": mask.cumsum(axis=1)[:, past:] - 1,
        "attention_mask": mask,
        **{
            f"past.{layer}.{kind}": random.standard_normal((batch, 12, past, 64), np.float32)
            for layer in range(6)
            for kind in ("key", "value")
        },
    }


def pictures(size: Shape, seed: int) -> Inputs:
    return {"pixel_values": np.stack([clouds(size[1:], seed + row) for row in range(size[0])])}


def spectrogram(size: Shape, seed: int) -> Inputs:
    return {"input_features": clouds(size, seed)}


_TEXT_SIZES = [(1, 9), (2, 128), (5, 37)]
_IMAGENET = (1, 3, 224, 224)

_MODELS = [
    HubModel("minilm", text_pair, _TEXT_SIZES, (1, 128), has_quick_reference=True),
    HubModel("distilbert", text, _TEXT_SIZES, (1, 128), has_quick_reference=True),
    HubModel(
        "distilgpt2",
        text_with_cache,
        [(1, 1, 6), (2, 19, 0), (3, 4, 50)],
        (1, 1, 128),
        has_quick_reference=True,
    ),
    HubModel("whisper_encoder", spectrogram, [(1, 80, 3000)], (1, 80, 3000)),
    HubModel("mobilenetv2", pictures, [_IMAGENET, (2, 3, 224, 224)], _IMAGENET),
    HubModel("resnet18", pictures, [_IMAGENET, (2, 3, 224, 224)], _IMAGENET),
    HubModel("resnet50", pictures, [_IMAGENET, (2, 3, 224, 224)], _IMAGENET),
    HubModel("vit", pictures, [_IMAGENET], _IMAGENET),
    HubModel("detr", pictures, [(2, 3, 130, 171), (1, 3, 320, 320)], (1, 3, 320, 320)),
]
HUB_MODELS = {model.name: model for model in _MODELS}
