"""What is timed: a model and one size of input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np

from bench.contender import Workload
from bench.litert import has_batch_axis, random_inputs
from bench.section import Options
from tests.support.catalog import MODELS
from tests.support.hub import EXPORTERS, HUB_MODELS, QUANTIZED_FORMS
from tests.support.images import clouds, noise, text_line
from tests.support.tensors import Shape, Tensor, Tensors

Inputs = Callable[[Shape, int], Tensors]  # of a size and a seed

# The groups. The first two make up the mean, and the last is timed only on request.
LARGE, REAL, APART, EXTRA = "large", "real", "apart", "extra"


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    group: str
    format: str
    locate: Callable[[Path], Path]  # of an empty folder, in which it may make the model
    size: Shape  # of the main input, with the batch first
    inputs: Inputs
    quantized: bool = False
    has_batch_axis: bool = True
    goal: float | None = None  # a speed-up on one thread that we hold ourselves to

    def workload(self, scratch: Path) -> Workload:
        return Workload(self.locate(scratch), self.inputs(self.size, 0), scratch)


def _stacked(name: str, item: Callable[[Shape, int], Tensor]) -> Inputs:
    return lambda size, seed: {name: np.stack([item(size[1:], seed + i) for i in range(size[0])])}


def _file_bytes(shape: Shape, seed: int) -> Tensor:
    """Printable or not, by the seed."""
    return np.random.default_rng(seed).integers(*((0, 256), (32, 127))[seed % 2], shape, np.int32)


def _sound(size: Shape, seed: int) -> Tensors:
    state = noise((2, size[0], 128), seed) / 10
    return {"input": noise(size, seed) / 10, "state": state, "sr": np.array(16000)}


def _template_and_search(size: Shape, seed: int) -> Tensors:
    search = clouds(size[1:], seed)[None]
    return {"template": search[..., 64:192, 64:192].copy(), "search": search}


IMAGENET = (1, 3, 224, 224)

# The title, the folder among the exports, the size and the goal.
LARGE_MODELS: list[tuple[str, str, Shape, float | None]] = [
    ("ResNet-18", "resnet18-torchscript", IMAGENET, 1.3),
    ("ResNet-50", "resnet50-torchscript", IMAGENET, 1.15),
    ("MobileNetV2", "mobilenetv2-torchscript", IMAGENET, 1.15),
    ("ViT-base", "vit-torchscript", IMAGENET, None),
    ("MiniLM, 16 tokens", "minilm-torchscript", (1, 16), None),
    ("MiniLM, 128 tokens", "minilm-torchscript", (1, 128), 1.1),
    ("ResNet-50 int8", "resnet50-qdq7", IMAGENET, None),
    ("MobileNetV2 int8", "mobilenetv2-qdq7", IMAGENET, None),
    ("MiniLM int8, 128 tokens", "minilm-dynamic7", (1, 128), None),
]
LARGE_TFLITE_MODELS = [
    ("ResNet-50, TFLite", "resnet50-keras", 1.15),
    ("MobileNetV2, TFLite", "mobilenetv2-keras", 1.15),
    ("MobileNetV2 int8, TFLite", "mobilenetv2-keras-int8", None),
]

ONNX: dict[str, tuple[Shape, Inputs]] = {
    "mnist": ((1, 1, 28, 28), _stacked("Input3", clouds)),
    "silero_vad": ((1, 576), _sound),
    "ppocr_cls": ((1, 3, 48, 192), _stacked("x", text_line)),
    "vit_tracker": ((1, 3, 256, 256), _template_and_search),
    "yunet_n_dynamic": ((1, 3, 320, 320), _stacked("input", lambda *x: 128 + 64 * clouds(*x))),
    "shufflenet_v2_int8": (IMAGENET, _stacked("input", clouds)),
    "magika_v3_3": ((1, 2048), _stacked("bytes", _file_bytes)),
    "super_resolution": ((1, 1, 224, 224), _stacked("input", clouds)),
    "sklearn_randomforest": ((1, 4), _stacked("X", noise)),
}
ONNX_WITHOUT_BATCH = ("mnist", "vit_tracker", "shufflenet_v2_int8")

PADDLE: dict[str, Shape] = {
    "uci_housing": (1, 13),
    "mtcnn_pnet": (1, 3, 480, 640),
    "gesture_mobilenetv2": IMAGENET,
    "ppocr_cls_v2": (1, 3, 48, 192),
    "ppocr_det_v3": (1, 3, 640, 640),
    "ppocr_rec_en_v2": (1, 3, 32, 320),
    "pplcnet_textline_ori_pir": (1, 3, 80, 160),
    "blazeface": (1, 3, 128, 128),
}
PADDLE_ARCHITECTURES = ("mobilenet_v3_large", "resnet18")

# LSTM, SVDF and 16x8: LiteRT barely optimizes them, so beating it would only flatter the mean.
TFLITE_APART = ("mnist_lstm_float", "mnist_lstm_int8", "keyword_scrambled", "seanet_conv0_16x8")


def _file(name: str, group: str, format: str, path: Path, size: Shape, inputs: Inputs) -> Case:
    return Case(name, name, group, format, lambda _: path, size, inputs)


def _tflite(name: str, group: str, path: Path) -> Case:
    def inputs(size: Shape, seed: int) -> Tensors:
        return {name: x.repeat(size[0], axis=0) for name, x in random_inputs(path, seed).items()}

    first = next(iter(random_inputs(path, 0).values()))
    case = _file(name, group, "tflite", path, first.shape, inputs)
    return replace(case, quantized=first.dtype.kind != "f", has_batch_axis=has_batch_axis(path))


def _exported(name: str, group: str, hub: Path, size: Shape | None = None) -> Case:
    stem, form = name.split("-")
    model = HUB_MODELS[stem]
    case = _file(name, group, "onnx", model.file(hub, form), size or model.timed_size, model.inputs)
    return replace(case, quantized=form not in EXPORTERS)


def _paddle(name: str, group: str, models: Path | None, size: Shape) -> Case:
    model = MODELS[name]
    return Case(name, name, group, "paddle", partial(model.locate, models), size, model.inputs)


def _large(hub: Path) -> Iterator[Case]:
    for title, name, size, goal in LARGE_MODELS:
        yield replace(_exported(name, LARGE, hub, size), title=title, goal=goal)
    for title, name, goal in LARGE_TFLITE_MODELS:
        yield replace(_tflite(name, LARGE, hub / name / "model.tflite"), title=title, goal=goal)
    forms = [(name, exporter) for name in HUB_MODELS for exporter in EXPORTERS] + QUANTIZED_FORMS
    for name in map("-".join, forms):
        if all(name != row[1] for row in LARGE_MODELS):
            yield _exported(name, EXTRA, hub)


def _published(models: Path) -> Iterator[Case]:
    for name, (size, inputs) in ONNX.items():
        case = _file(name, REAL, "onnx", models / "onnx" / f"{name}.onnx", size, inputs)
        batched = name not in ONNX_WITHOUT_BATCH
        yield replace(case, quantized=name.endswith("int8"), has_batch_axis=batched)
    for name, size in PADDLE.items():
        yield _paddle(name, REAL, models, size)
    words = _stacked("words", lambda shape, seed: np.full(shape, seed, np.int64))
    yield _file("rumor_lstm", REAL, "paddle", models / "paddle/rumor_lstm", (16, 1), words)
    for path in sorted(models.glob("tflite/*.tflite")):
        yield _tflite(path.stem, APART if path.stem in TFLITE_APART else REAL, path)


def _is_chosen(case: Case, patterns: tuple[str, ...]) -> bool:
    by_kind = not patterns or case.group in patterns or case.format in patterns
    return (by_kind and case.group != EXTRA) or any(
        fnmatch(case.name, pattern) or pattern == case.group for pattern in patterns
    )


def chosen_cases(options: Options) -> list[Case]:
    """Those that the options pick, of the models at hand, group by group."""
    cases = [
        *(_large(options.hub) if options.hub else ()),
        *(_published(options.models) if options.models else ()),
        *(_paddle(name, EXTRA, None, IMAGENET) for name in PADDLE_ARCHITECTURES),
    ]
    cases.sort(key=lambda case: (LARGE, REAL, APART, EXTRA).index(case.group))
    return [case for case in cases if _is_chosen(case, options.names)]
