"""Quantizes some of the exports as ONNX Runtime's users do, into folders beside them."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from onnxruntime import quantization

from tests.support.hub import HUB_MODELS, QUANTIZED_FORMS

CALIBRATION_SEEDS = range(1000, 1016)


class Samples(quantization.CalibrationDataReader):
    def __init__(self, model):
        self._inputs = (model.inputs(model.timed_size, seed) for seed in CALIBRATION_SEEDS)

    def get_next(self):
        return next(self._inputs, None)


def quantize(model, form, source, target):
    seven_bits = form.endswith("7")
    if form.startswith("dynamic"):
        quantization.quantize_dynamic(
            source, target, per_channel=seven_bits, reduce_range=seven_bits
        )
    else:
        quantization.quantize_static(
            source,
            target,
            Samples(model),
            quantization.QuantFormat.QDQ,
            per_channel=True,
            reduce_range=seven_bits,
            activation_type=quantization.QuantType.QUInt8,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    hub_dir = parser.parse_args().folder
    for name, form in QUANTIZED_FORMS:
        model = HUB_MODELS[name]
        file = model.file(hub_dir, form)
        if file.exists():
            continue
        with TemporaryDirectory(dir=hub_dir) as scratch:
            draft = Path(scratch) / file.name
            quantize(model, form, model.file(hub_dir, "torchscript"), draft)
            file.parent.mkdir(exist_ok=True)
            draft.rename(file)
        print(f"quantized {file}")


if __name__ == "__main__":
    main()
