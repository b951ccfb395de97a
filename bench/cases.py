"""What is timed: a model and one size of input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench.litert import random_inputs
from tests.support.catalog import MODELS
from tests.support.hub import EXPORTERS, HUB_MODELS
from tests.support.images import clouds, noise, text_line
from tests.support.tensors import Shape, Tensor, Tensors


@dataclass(frozen=True)
class Case:
    name: str
    size: Shape
    format: str
    locate: Callable[[Path], Path]  # of an empty folder, in which it may make the model
    inputs: Callable[[Shape, int], Tensors]  # of the size and a seed
    quantized: bool = False

    def __str__(self) -> str:
        return f"{self.name} {'x'.join(map(str, self.size))}"


PADDLE: dict[str, Shape] = {
    "gesture_mobilenetv2": (1, 3, 224, 224),
    "ppocr_cls_v2": (1, 3, 48, 192),
    "ppocr_det_v3": (1, 3, 640, 640),
    "mobilenet_v3_large": (1, 3, 224, 224),
    "resnet18": (1, 3, 224, 224),
}


def _one(name: str, item: Callable[[Shape, int], Tensor]) -> Callable[[Shape, int], Tensors]:
    return lambda size, seed: {name: np.ascontiguousarray(item(size[1:], seed)[None])}


def _file_bytes(shape: Shape, seed: int) -> Tensor:
    """Printable or not, by the seed."""
    return np.random.default_rng(seed).integers(*((0, 256), (32, 127))[seed % 2], shape, np.int32)


def _sound(size: Shape, seed: int) -> Tensors:
    state = noise((2, size[0], 128), seed) / 10
    return {"input": noise(size, seed) / 10, "state": state, "sr": np.array(16000)}


def _template_and_search(size: Shape, seed: int) -> Tensors:
    search = clouds(size[1:], seed)[None]
    return {"template": search[..., 64:192, 64:192].copy(), "search": search}


ONNX: dict[str, tuple[Shape, Callable[[Shape, int], Tensors]]] = {
    "mnist": ((1, 1, 28, 28), _one("Input3", clouds)),
    "silero_vad": ((1, 576), _sound),
    "ppocr_cls": ((1, 3, 48, 192), _one("x", text_line)),
    "vit_tracker": ((1, 3, 256, 256), _template_and_search),
    "yunet_n_dynamic": ((1, 3, 320, 320), _one("input", lambda *item: 128 + 64 * clouds(*item))),
    "magika_v3_3": ((1, 2048), _one("bytes", _file_bytes)),
    "super_resolution": ((1, 1, 224, 224), _one("input", clouds)),
}


def _at(path: Path) -> Callable[[Path], Path]:
    return lambda _: path


def _tflite(path: Path) -> Case:
    first = next(iter(random_inputs(path, 0).values()))
    return Case(
        path.stem,
        first.shape,
        "tflite",
        _at(path),
        lambda _, seed: random_inputs(path, seed),
        quantized=first.dtype.kind != "f",
    )


def cases(models_dir: Path | None, hub_dir: Path | None) -> Iterator[Case]:
    """Those whose models are at hand."""
    for name, size in PADDLE.items():
        model = MODELS[name]
        if models_dir or not model.published:
            yield Case(name, size, "paddle", partial(model.locate, models_dir), model.inputs)
    if models_dir:
        for name, (size, inputs) in ONNX.items():
            yield Case(name, size, "onnx", _at(models_dir / "onnx" / f"{name}.onnx"), inputs)
        yield from map(_tflite, sorted(models_dir.glob("tflite/*.tflite")))
    if hub_dir:
        for exported in HUB_MODELS.values():
            for exporter in EXPORTERS:
                file = exported.file(hub_dir, exporter)
                name = file.parent.name
                yield Case(name, exported.timed_size, "onnx", _at(file), exported.inputs)
