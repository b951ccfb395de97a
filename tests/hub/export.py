"""Exports models from Hugging Face to ONNX, through both of PyTorch's exporters.

It runs in an environment of its own, from requirements-hub.txt. Each export is the folder
NAME-EXPORTER, and one that is already there is kept.
"""

import argparse
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import timm
import torch
import transformers

from tests.support.hub import EXPORTERS, pictures

OPSETS = {"dynamo": 18, "torchscript": 14}  # with and without LayerNormalization

Axes = Mapping[int, str]


@dataclass(frozen=True)
class Signature:
    inputs: Mapping[str, tuple[Any, Axes]]  # an example of each, and its dynamic axes
    outputs: list[str]
    call: Callable[..., tuple[Any, ...]]  # of the model and then the inputs


def by_name(inputs: Mapping[str, tuple[Any, Axes]], *outputs: str) -> Signature:
    def call(model: Any, *tensors: Any) -> tuple[Any, ...]:
        result = model(**dict(zip(inputs, tensors, strict=True)))
        return tuple(result[name] for name in outputs)

    return Signature(inputs, list(outputs), call)


def tokens(*names: str) -> dict[str, tuple[Any, Axes]]:
    """The example's mask has a hole, since a trace would drop one that hides nothing."""
    example = torch.ones(2, 7, dtype=torch.int64)
    example[1, -1] = 0
    return {name: (example.clone(), {0: "batch", 1: "length"}) for name in names}


def images(axes: Axes) -> dict[str, tuple[Any, Axes]]:
    return {"pixel_values": (torch.rand(2, 3, 224, 224), axes)}


def minilm() -> tuple[Any, Signature]:
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    inputs = tokens("input_ids", "attention_mask", "token_type_ids")
    return model, by_name(inputs, "last_hidden_state")


def distilbert() -> tuple[Any, Signature]:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    )
    return model, by_name(tokens("input_ids", "attention_mask"), "logits")


def classifier(repository: str) -> tuple[Any, Signature]:
    model = transformers.AutoModelForImageClassification.from_pretrained(repository)
    return model, by_name(images({0: "batch"}), "logits")


def timm_classifier(model: Any) -> tuple[Any, Signature]:
    return model, Signature(images({0: "batch"}), ["logits"], lambda model, x: (model(x),))


def untrained(architecture: str) -> Any:
    """Seeded weights, and the batch statistics that they give on the tests' pictures.

    Positive shifts keep most units active, or else each layer would amplify rounding errors, as
    no trained network does.
    """
    torch.manual_seed(0)
    model = timm.create_model(architecture)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            torch.nn.init.uniform_(layer.weight, 0.5, 1)
            torch.nn.init.uniform_(layer.bias, 0.5, 1.5)
    with torch.no_grad():
        model.train()(torch.from_numpy(pictures((8, 3, 224, 224), 2000)["pixel_values"]))
    return model


def detr() -> tuple[Any, Signature]:
    model = transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return model, by_name(images({0: "batch", 2: "height", 3: "width"}), "logits", "pred_boxes")


def whisper_encoder() -> tuple[Any, Signature]:
    model = transformers.AutoModel.from_pretrained("openai/whisper-tiny").get_encoder()
    inputs = {"input_features": (torch.rand(2, 80, 3000), {0: "batch"})}
    return model, by_name(inputs, "last_hidden_state")


def distilgpt2() -> tuple[Any, Signature]:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    config = model.config
    entries = [f"{layer}.{kind}" for layer in range(config.n_layer) for kind in ("key", "value")]
    inputs = tokens("input_ids", "position_ids")
    mask = torch.cat([torch.ones(2, 5, dtype=torch.int64), inputs["input_ids"][0]], dim=1)
    inputs["attention_mask"] = (mask, {0: "batch", 1: "total"})
    for entry in entries:
        past = torch.rand(2, config.n_head, 5, config.n_embd // config.n_head)
        inputs[f"past.{entry}"] = (past, {0: "batch", 2: "past"})

    def call(model: Any, ids: Any, positions: Any, mask: Any, *past: Any) -> tuple[Any, ...]:
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        result = model(ids, past_key_values=cache, attention_mask=mask, position_ids=positions)
        return result.logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))

    return model, Signature(inputs, ["logits", *(f"present.{entry}" for entry in entries)], call)


MODELS: dict[str, Callable[[], tuple[Any, Signature]]] = {
    "minilm": minilm,
    "distilbert": distilbert,
    "distilgpt2": distilgpt2,
    "whisper_encoder": whisper_encoder,
    "mobilenetv2": lambda: timm_classifier(untrained("mobilenetv2_100")),
    "resnet18": lambda: timm_classifier(timm.create_model("resnet18.a1_in1k", pretrained=True)),
    "resnet50": lambda: classifier("microsoft/resnet-50"),
    "vit": lambda: classifier("google/vit-base-patch16-224"),
    "detr": detr,
}


class Wrapper(torch.nn.Module):  # type: ignore[misc]
    """Takes and gives plain tensors."""

    def __init__(self, model: Any, signature: Signature) -> None:
        super().__init__()
        self.model = model
        self.call = signature.call

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return self.call(self.model, *tensors)


def export(model: Any, signature: Signature, exporter: str, file: Path) -> None:
    examples, axes = zip(*signature.inputs.values(), strict=True)
    options: dict[str, Any]
    if exporter == "dynamo":
        options = {"dynamo": True, "dynamic_shapes": (axes,), "verbose": False}
    else:
        options = {"dynamo": False, "dynamic_axes": dict(zip(signature.inputs, axes, strict=True))}
    torch.onnx.export(
        Wrapper(model, signature).eval(),
        examples,
        file,
        input_names=list(signature.inputs),
        output_names=signature.outputs,
        opset_version=OPSETS[exporter],
        **options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="export only these models")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names or MODELS:
        for exporter in EXPORTERS:
            folder = options.folder / f"{name}-{exporter}"
            if folder.exists():
                continue
            # An interrupted export must not look like a finished one.
            with TemporaryDirectory(dir=options.folder) as scratch:
                draft = Path(scratch) / folder.name
                draft.mkdir()
                export(*MODELS[name](), exporter, draft / "model.onnx")
                draft.rename(folder)
            print(f"exported {folder}")


if __name__ == "__main__":
    main()
