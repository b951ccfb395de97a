"""The whole models that are tested and timed: a row each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tests.support import paddle_networks, paddle_parameters
from tests.support.images import clouds, noise, text_line, text_page
from tests.support.paddle_oracle import PaddleOracle
from tests.support.tensors import Shape, Tensor

ORACLES = {"paddle": PaddleOracle}


@dataclass(frozen=True)
class Model:
    name: str
    make_item: Callable[[Shape, int], Tensor]
    shapes: Sequence[Shape]  # without the batch axis
    large_shapes: Sequence[Shape] = ()
    input_name: str = "x"
    format: str = "paddle"
    published: bool = True  # else it is one of Paddle's own architectures
    full_only: bool = False
    pir: bool = False  # in Paddle 3's JSON
    gain: float = 0  # if not 0, only the program is published, and the weights are made up with it
    counts_results: bool = False  # so its shapes depend on values

    def locate(self, models_dir: Path | None, scratch: Path) -> Path:
        """The model's folder: among the published ones, or newly exported under `scratch`."""
        if not self.published:
            architecture = self.name.removesuffix("_pir")
            return paddle_networks.export(architecture, self.shapes, self.pir, scratch / self.name)
        assert models_dir, f"{self.name} needs a folder of published models"
        if self.gain:
            program = models_dir / self.format / "programs_only" / self.name
            return paddle_parameters.complete(program, self.gain, scratch / self.name)
        return models_dir / self.format / self.name

    def oracle(self, folder: Path) -> PaddleOracle:
        return ORACLES[self.format](folder)

    def inputs(self, shape: Shape, seed: int = 0) -> dict[str, Tensor]:
        batch, *item_shape = shape
        items = [self.make_item(tuple(item_shape), seed + row) for row in range(batch)]
        return {self.input_name: np.stack(items)}


def _rgb(*sizes: tuple[int, int]) -> list[Shape]:
    return [(3, *size) for size in sizes]


def _vision(name: str) -> Model:
    shapes = _rgb((64, 64), (47, 75), (80, 56))
    return Model(name, clouds, shapes, _rgb((224, 224)), published=False)


def _other_family(name: str, shape: Shape = (3, 96, 96)) -> Model:
    return Model(name, clouds, [shape], published=False, full_only=True)


_PUBLISHED = [
    Model("uci_housing", noise, [(13,)]),
    Model("mtcnn_pnet", clouds, _rgb((12, 12), (24, 30), (57, 41)), _rgb((480, 640))),
    Model("gesture_mobilenetv2", clouds, _rgb((224, 224)), input_name="img"),
    Model("ppocr_cls_v2", text_line, _rgb((48, 192), (32, 100), (48, 131))),
    Model(
        "ppocr_det_v3",
        text_page,
        _rgb((64, 96), (32, 160), (128, 64)),
        _rgb((320, 480), (640, 640)),
    ),
    Model("ppocr_rec_en_v2", text_line, _rgb((32, 100), (32, 231)), _rgb((32, 640))),
    Model("pplcnet_textline_ori_pir", text_line, _rgb((80, 160)), pir=True),
    Model(
        "blazeface",
        clouds,
        _rgb((64, 64), (47, 75)),
        _rgb((128, 128)),
        "image",
        counts_results=True,
    ),
    Model("ppocr_det_v4", clouds, _rgb((64, 96), (32, 64)), gain=1.3),
    Model("ppocr_det_v5", clouds, _rgb((64, 96), (32, 64)), gain=1.3, pir=True),
    Model("ppocr_rec_v4", clouds, _rgb((48, 64), (48, 40)), gain=1.6),
    Model("ppocr_rec_v5", clouds, _rgb((48, 64), (48, 40)), gain=1.6, pir=True),
]
_ARCHITECTURES = [
    Model("transformer_encoder", noise, [(5, 32), (1, 32), (37, 32)], published=False),
    _vision("resnet18"),
    _vision("mobilenet_v3_small"),
    _vision("mobilenet_v3_large"),
    _other_family("LeNet", (1, 28, 28)),
    _other_family("alexnet", (3, 224, 224)),
    _other_family("densenet121"),
    _other_family("googlenet", (3, 224, 224)),
    _other_family("inception_v3", (3, 139, 139)),
    _other_family("mobilenet_v1"),
    _other_family("mobilenet_v2"),
    _other_family("resnext50_32x4d"),
    _other_family("shufflenet_v2_x0_5"),
    _other_family("squeezenet1_1"),
    _other_family("vgg11"),
]
_IN_PIR = [
    replace(model, name=f"{model.name}_pir", pir=True, full_only=model.make_item is clouds)
    for model in _ARCHITECTURES
]
MODELS = {model.name: model for model in (*_PUBLISHED, *_ARCHITECTURES, *_IN_PIR)}
