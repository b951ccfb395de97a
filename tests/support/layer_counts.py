"""What a summary must say of a model, as counted without nnservd."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tests.support.client import Client
from tests.support.protocol import binary_request
from tests.support.tensors import Tensors


@dataclass(frozen=True)
class Count:
    parameters: int
    macs: int


def every_layer(entry: Any) -> Iterator[Any]:
    """Those of a summary or of one of its entries, and those nested in them."""
    for layer in entry.get("layers", []):
        yield layer
        yield from every_layer(layer)


def summaries(daemon: Client, model: str, inputs: Tensors) -> list[Any]:
    """The one from the inputs' shapes alone, and the one from running them."""
    path = f"/v2/models/{model}/summary"
    shapes = [f"shape={name}:{'x'.join(map(str, x.shape))}" for name, x in inputs.items() if x.ndim]
    return [
        daemon.get(f"{path}?{'&'.join(shapes)}").expect(200).json(),
        daemon.post(path, *binary_request(inputs)).expect(200).json(),
    ]


def totals_of(summary: Any) -> Count:
    return Count(summary["totals"]["parameters"], summary["totals"]["macs"])
