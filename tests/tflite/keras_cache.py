"""Converts each seed's Keras network once, and keeps the files until the generator changes.

`python -m tests.tflite.keras_cache FIRST LAST` fills the cache ahead of a run. The variable
KERAS_CACHE names its folder.
"""

import hashlib
import os
import sys
import tempfile
import warnings
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError
from tensorflow.lite.python.lite import TFLiteConverterBaseV2
from tensorflow.python.framework.convert_to_constants import (
    convert_variables_to_constants_v2_as_graph,
)

from tests.support.cli import ROOT
from tests.tflite import keras_networks

CALIBRATED = ("int8", "16x8")
FORMS = ("float", "dynamic", *CALIBRATED)
SIXTEEN_BY_EIGHT = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8


def cache_folder():
    sources = b"".join(Path(file).read_bytes() for file in (__file__, keras_networks.__file__))
    key = hashlib.sha256(sources + f"{tf.__version__} {keras.__version__}".encode()).hexdigest()
    return Path(os.environ.get("KERAS_CACHE", ROOT / "build/keras-cache")) / key[:16]


def converter_for(form, seed, function, calibration):
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    if form != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form in CALIBRATED:
        converter.representative_dataset = lambda: ([samples] for samples in calibration)
    if form == "int8":
        ends = [tf.float32, tf.int8, tf.int8, tf.uint8][seed % 4]
        converter.inference_input_type = converter.inference_output_type = ends
        converter._experimental_disable_per_channel = seed % 7 == 6
    if form == "16x8":  # its ends stay floats: INT16 is refused beside an operator that lacks it
        converter.target_spec.supported_ops = [SIXTEEN_BY_EIGHT, tf.lite.OpsSet.TFLITE_BUILTINS]
    return converter


def freeze(model):
    traced = tf.function(lambda x: model(x), autograph=False)
    function = traced.get_concrete_function(tf.TensorSpec(model.input_shape, name="x"))
    return convert_variables_to_constants_v2_as_graph(function, lower_control_flow=False)


def convert(seed, folder):
    model, calibration, requests = keras_networks.generate(seed)
    np.savez(folder / "requests.npz", *requests)
    frozen, graph = freeze(model)
    for form in FORMS:
        loops = [x for x in model.layers if isinstance(x, keras.layers.RNN) and not x.unroll]
        if form in CALIBRATED and loops:  # on which TensorFlow's calibrator crashes
            for layer in loops:
                layer.unroll = True
            frozen, graph = freeze(model)
        converter = converter_for(form, seed, frozen, calibration)
        try:
            # Its own convert() would first freeze the graph again, which takes most of the time.
            converter._validate_inputs(graph, frozen.inputs)
            with warnings.catch_warnings(action="ignore"):
                data = TFLiteConverterBaseV2.convert(
                    converter, graph, frozen.inputs, frozen.outputs
                )
        except (ConverterError, RuntimeError, ValueError) as error:
            (folder / f"{form}.refused").write_text(str(error))
        else:
            (folder / f"{form}.tflite").write_bytes(data)


def converted(seed):
    """A folder with requests.npz, and FORM.tflite or the converter's words in FORM.refused."""
    folder = cache_folder() / str(seed)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            convert(seed, draft)
            if not folder.exists():
                draft.rename(folder)
    return folder


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        converted(seed)
