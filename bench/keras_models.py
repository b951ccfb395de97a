"""Makes large TFLite files from Keras's architectures, so that XNNPACK has large models to race on.

It runs in TensorFlow's environment. A file that is already there is kept.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

keras = tf.keras

# By folder: the architecture, and whether it is quantized.
MODELS = {
    "mobilenetv2-keras": ("MobileNetV2", False),
    "mobilenetv2-keras-int8": ("MobileNetV2", True),
    "resnet50-keras": ("ResNet50", False),
}


def untrained(architecture: str, pictures: Any) -> Any:
    """Seeded weights, and the batch statistics that they give on the pictures."""
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, architecture)(weights=None, classifier_activation=None)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0
            layer.beta.assign(keras.random.uniform(layer.beta.shape, 0.5, 1.5))
    model(pictures, training=True)
    return model


def convert(architecture: str, quantized: bool) -> bytes:
    pictures = np.random.default_rng(0).random((4, 224, 224, 3), np.float32)
    pictures *= np.array([1, 1, 0.5, 0.1], np.float32).reshape(-1, 1, 1, 1)
    picture = keras.Input(pictures.shape[1:], batch_size=1)
    model = keras.Model(picture, untrained(architecture, pictures)(picture))
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if quantized:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([one[None]] for one in pictures)
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, recipe in MODELS.items():
        file = folder / name / "model.tflite"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(".draft")
            draft.write_bytes(convert(*recipe))
            draft.rename(file)
            print(f"converted {file}")


if __name__ == "__main__":
    main()
