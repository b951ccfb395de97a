"""Networks as TensorFlow's converter leaves them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tests.tflite.requantize.checks import Conversion, noise_for, run_float, run_tensorflow


def segmenter(x):
    skip = layers.Conv2D(8, 3, padding="same", activation="relu6")(x)
    x = layers.SeparableConv2D(8, 3, padding="same", activation="hard_swish")(skip)
    gate = layers.GlobalAveragePooling2D(keepdims=True)(x)
    x = layers.MaxPooling2D()(x * layers.Dense(8, activation="sigmoid")(gate))
    up = layers.Conv2DTranspose(4, 2, strides=2, activation="tanh")(x)
    smooth = layers.UpSampling2D(interpolation="bilinear")(x)
    return layers.Conv2D(3, 1, use_bias=False)(layers.Concatenate()([skip, up, smooth]))


def transformer(x):
    x = layers.Dense(8)(layers.Reshape((8, 24))(x))
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
    x = layers.Dense(8, activation="gelu")(x)
    return layers.Dense(5)(keras.ops.sin(x) + keras.ops.cos(x))


@pytest.mark.parametrize(("network", "ends"), [(segmenter, tf.int8), (transformer, tf.float32)])
def test_converted_networks(network, ends, tmp_path):
    keras.utils.set_random_seed(0)
    x = keras.Input((8, 8, 3), batch_size=1)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(x, network(x)))
    samples = np.random.default_rng(0).uniform(-2, 2, (200, 1, 1, 8, 8, 3)).astype(np.float32)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: map(list, samples)
    converter.inference_input_type = converter.inference_output_type = ends
    int8 = converter.convert()

    conversion = Conversion(tmp_path, int8)
    calls = noise_for(conversion.original, 8)
    (expected,) = run_float(conversion.original, calls, clamped_as=conversion.model)
    (before,), (after,) = run_tensorflow(int8, calls), conversion.run_tensorflow(calls)
    (ours,) = conversion.run_nnservd(calls[:2])
    tenth = np.abs(before - expected).mean() / 10
    assert np.abs(after - expected).mean() < tenth
    assert np.abs(ours - after[:2]).mean() < tenth
