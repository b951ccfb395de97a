"""Grows a small Keras network from a seed.

Every layer also runs on sample data as it is added, and its weights are scaled by what comes out.
Values so stay near 1 at any depth, where quantization keeps most of what they say.
"""

import random
from dataclasses import dataclass

import keras
import numpy as np
from keras import layers

SAMPLES = 6
MAX_ELEMENTS = 6000  # for one sample
LARGE_KERNEL = 1024  # the dynamic-range form leaves smaller ones as they are
ACTIVATIONS = [
    *[None, "relu", "relu6"] * 3,
    *["sigmoid", "tanh", "silu", "hard_silu", "hard_sigmoid", "leaky_relu"],
]
# The reference kernels lack ELU, and the converter does not always recognise GELU.
RARE_ACTIVATIONS = ["softplus", "softsign", "mish", "selu", "gelu", "elu"]


@dataclass(frozen=True)
class Value:
    symbol: keras.KerasTensor
    samples: np.ndarray

    @property
    def shape(self):
        return self.samples.shape[1:]

    @property
    def space(self):
        return self.shape[:-1]

    @property
    def channels(self):
        return self.shape[-1]


class Network(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.has_open_batch = self.chance(0.3)
        self.batch = self.choice([1, 1, 1, 2, 3])

    def chance(self, probability):
        return self.random() < probability

    def noise(self, shape):
        """Each sample and channel has a level of its own, which pooling does not average away."""
        levels = self.numbers.normal(0, 0.6, (shape[0], *[1] * (len(shape) - 2), shape[-1]))
        return (self.numbers.normal(0, 0.8, shape) + levels).astype(np.float32)

    def width(self):
        return self.choice([2, 3, 4, 5, 7, 8, 8, 11, 12, 16, 16, 19, 24, 32, 37])

    def sizes(self, x, *choices):
        """One choice for each spatial axis of x, more often than not the same."""
        if self.chance(0.6):
            return (self.choice(choices),) * len(x.space)
        return tuple(self.choice(choices) for _ in x.space)

    def weight(self, variable):
        shape = tuple(variable.shape)
        if variable.name in ("gamma", "moving_variance"):
            return self.numbers.uniform(0.5, 1.5, shape)
        if "kernel" not in variable.name:
            return self.numbers.normal(0, 0.25, shape)
        gains = self.numbers.uniform(0.4, 1.4, shape[-1])  # channels get scales of their own
        return self.numbers.normal(0, np.prod(shape[:-1]) ** -0.5, shape) * gains

    def apply(self, layer, *inputs, as_list=False, rescale=False):
        def call(operands):
            return layer(operands) if as_list else layer(*operands)

        symbol = call([x.symbol for x in inputs])
        for variable in layer.weights:
            variable.assign(self.weight(variable))
        samples = [keras.ops.convert_to_tensor(x.samples) for x in inputs]
        result = np.asarray(call(samples))
        if rescale:
            kernel = [variable for variable in layer.weights if "kernel" in variable.name][-1]
            kernel.assign(kernel / np.clip(result.std(), 0.1, 10))
            result = np.asarray(call(samples))
        return Value(symbol, result)

    def weighted(self, kind, x, *arguments, **options):
        activation = self.choice(ACTIVATIONS)
        y = self.apply(kind(*arguments, use_bias=self.chance(0.8), **options), x, rescale=True)
        if self.chance(0.25):
            y = self.apply(layers.BatchNormalization(), y)
        return self.apply(layers.Activation(activation), y) if activation else y

    def window(self, x):
        strides, dilations = self.sizes(x, 1), self.sizes(x, 1)
        if self.chance(0.3):
            strides = (self.choice([2, 2, 3]),) * len(x.space)
        elif self.chance(0.25):
            dilations = self.sizes(x, 2, 2, 3)
        kernel = self.sizes(x, 1, 2, 3, 3, 3, 4, 5)
        fits = all((k - 1) * d < n for k, d, n in zip(kernel, dilations, x.space, strict=True))
        padding = "valid" if fits and self.chance(0.4) else "same"
        return {
            "kernel_size": kernel,
            "strides": strides,
            "dilation_rate": dilations,
            "padding": padding,
        }


def spatial(name, x):
    """The layer `name` for as many spatial axes as x has."""
    return getattr(layers, name.format(f"{len(x.space)}D"))


def convolution(net, x):
    options = net.window(x)
    groups = net.choice([g for g in (1, 1, 1, 2, 3, 4) if x.channels % g == 0])
    if len(x.space) == 1 and net.chance(0.2):
        options["padding"] = "causal"
    filters = -(-net.width() // groups) * groups
    return net.weighted(spatial("Conv{}", x), x, filters, groups=groups, **options)


def depthwise(net, x):
    options = {"depth_multiplier": net.choice([1, 1, 1, 2, 3]), **net.window(x)}
    if net.chance(0.3):
        return net.weighted(spatial("SeparableConv{}", x), x, net.width(), **options)
    return net.weighted(spatial("DepthwiseConv{}", x), x, **options)


def transposed(net, x):
    kind, padding = spatial("Conv{}Transpose", x), net.choice(["same", "valid"])
    kernel, strides = net.sizes(x, 1, 2, 3, 3, 4), net.sizes(x, 1, 2, 2, 3)
    return net.weighted(kind, x, net.width(), kernel, strides=strides, padding=padding)


def pool(net, x):
    kind, size = spatial(net.choice(["MaxPooling{}", "AveragePooling{}"]), x), net.sizes(x, 2, 3)
    padding = "valid" if min(x.space) >= max(size) and net.chance(0.5) else "same"
    return net.apply(kind(size, net.sizes(x, 1, 2, 2), padding), x)


def global_pool(net, x, keepdims=False):
    name = net.choice(["GlobalAveragePooling{}", "GlobalAveragePooling{}", "GlobalMaxPooling{}"])
    return net.apply(spatial(name, x)(keepdims=keepdims), x)


def pad_or_crop(net, x):
    crops = min(x.space) > 4 and net.chance(0.5)
    amounts = tuple((net.randint(0, 2), net.randint(0, 2)) for _ in x.space)
    kind = spatial("Cropping{}" if crops else "ZeroPadding{}", x)
    return net.apply(kind(amounts if len(amounts) > 1 else amounts[0]), x)


def upsample(net, x):
    if len(x.space) == 1:
        return net.apply(layers.UpSampling1D(2), x)
    how = net.choice(["nearest", "bilinear"])
    if net.chance(0.3):
        return net.apply(layers.Resizing(net.randint(3, 14), net.randint(3, 14), how), x)
    return net.apply(layers.UpSampling2D(net.sizes(x, 2, 2, 3), interpolation=how), x)


def excite(net, x):
    gate = net.apply(layers.Dense(x.channels, "sigmoid"), global_pool(net, x, keepdims=True))
    return net.apply(layers.Multiply(), x, gate, as_list=True)


def dense(net, x):
    return net.weighted(layers.Dense, x, net.width())


def normalize(net, x):
    kinds = [layers.BatchNormalization]
    if x.channels > 3:
        kinds += [layers.LayerNormalization, layers.LayerNormalization, layers.UnitNormalization]
    return net.apply(net.choice(kinds)(), x)


def activate(net, x):
    makers = [
        lambda: layers.PReLU(shared_axes=list(range(1, len(x.shape))) or None),
        lambda: layers.LeakyReLU(net.uniform(0.05, 0.4)),
        lambda: layers.ReLU(net.choice([None, 1.0, 2.5, 6.0])),
        lambda: layers.Rescaling(net.uniform(0.5, 1.5), net.uniform(-0.5, 0.5)),
        lambda: layers.Activation(net.choice([name for name in ACTIVATIONS if name])),
        lambda: layers.Activation(net.choice(RARE_ACTIVATIONS)),
        lambda: layers.Activation(lambda y: keras.activations.gelu(y, approximate=True)),
        layers.Softmax,
    ]
    return net.apply(net.choice(makers)(), x)


def branch(net, x, channels):
    """Another value with the spatial sizes of x."""
    if x.space and net.chance(0.7):
        return net.weighted(spatial("Conv{}", x), x, channels, net.sizes(x, 1, 3), padding="same")
    return net.weighted(layers.Dense, x, channels)


def residual(net, x):
    names = ["Add"] * 4 + ["Subtract", "Multiply"] * 2 + ["Average", "Maximum", "Minimum"]
    y = net.apply(getattr(layers, net.choice(names))(), x, branch(net, x, x.channels), as_list=True)
    return net.apply(layers.ReLU(), y) if net.chance(0.3) else y


def concatenate(net, x):
    axis = net.choice([-1, -1, 1])
    is_last = axis == -1 or not x.space
    parts = [
        branch(net, x, net.width() if is_last else x.channels) for _ in range(net.randint(1, 2))
    ]
    return net.apply(layers.Concatenate(axis), x, *parts, as_list=True)


def permute(net, x):
    return net.apply(layers.Permute(net.sample(range(1, len(x.shape) + 1), len(x.shape))), x)


def to_sequence(net, x):
    return net.apply(layers.Reshape((x.shape[0], x.shape[1] * x.shape[2])), x)


def flatten(net, x):
    return dense(net, net.apply(layers.Flatten(), x))


def attend(net, x):
    layer = layers.MultiHeadAttention(net.randint(1, 3), net.choice([4, 5, 8]))
    return net.apply(layers.Add(), x, net.apply(layer, x, x, rescale=True), as_list=True)


def recur(net, x):
    steps = x.shape[0]
    if steps > 4:
        x = net.apply(layers.Cropping1D((0, steps - net.randint(2, 4))), x)
    kind = net.choice([layers.LSTM, layers.GRU, layers.SimpleRNN])
    # The converter takes a loop only if it knows the size of the batch.
    unroll = net.has_open_batch or net.chance(0.5)
    return net.apply(kind(net.width(), return_sequences=net.chance(0.6), unroll=unroll), x)


# How often each step is taken, by the number of spatial axes.
ANYWHERE = {dense: 2, normalize: 2, activate: 3, residual: 3, concatenate: 1}
IN_SPACE = {
    **ANYWHERE,
    convolution: 6,
    depthwise: 4,
    transposed: 2,
    pool: 3,
    pad_or_crop: 2,
    upsample: 2,
    excite: 1,
    permute: 0.5,
    global_pool: 0.5,
}
STEPS = [ANYWHERE, {**IN_SPACE, attend: 4, recur: 4}, {**IN_SPACE, to_sequence: 1}]


def is_telling(x):
    """Whether the samples differ by much more than a step of int8."""
    return x.samples.std(axis=0).mean() > 0.02 * np.ptp(x.samples) > 0


def grow(net, x):
    steps = STEPS[len(x.space)]
    while True:
        [step] = net.choices(list(steps), steps.values())
        y = step(net, x)
        if 1 < np.prod(y.shape) <= MAX_ELEMENTS and is_telling(y):
            return y


def with_large_kernel(net, first, x):
    weights = keras.Model(first.symbol, x.symbol).weights
    if any(np.prod(variable.shape) >= LARGE_KERNEL for variable in weights):
        return x
    taps = (3,) * len(x.space)
    if x.channels * np.prod(taps) < 27:
        x = net.weighted(layers.Dense, x, net.randint(27, 40) // 3 ** len(taps) + 1)
    width = int(np.ceil(LARGE_KERNEL / (x.channels * np.prod(taps))))
    if not x.space:
        return net.weighted(layers.Dense, x, width)
    return net.weighted(spatial("Conv{}", x), x, width, taps, net.sizes(x, 2), "same")


def finish(net, x):
    if net.chance(0.5):
        return x
    if x.space:
        x = net.choice([global_pool, flatten])(net, x)
    x = net.apply(layers.Dense(net.randint(3, 12)), x, rescale=True)
    return net.apply(layers.Softmax(), x) if net.chance(0.6) else x


def generate(seed):
    """Returns the model, samples to calibrate it with, and the inputs of two requests."""
    keras.backend.clear_session(free_memory=False)  # layers are numbered from the start again
    net = Network(seed)
    space = [net.randint(5, 17) for _ in range(net.choice([0, 1, 1, 1, 2, 2, 2, 2, 2, 2]))]
    shape = (*space, net.choice([1, 3, 3, net.width()]) if space else 4 + net.width())
    batch = None if net.has_open_batch else net.batch
    x = first = Value(keras.Input(shape, batch, name="x"), net.noise((SAMPLES, *shape)))
    for _ in range(net.randint(3, 6)):
        x = grow(net, x)
    model = keras.Model(first.symbol, finish(net, with_large_kernel(net, first, x)).symbol)
    batches = [net.batch, batch or net.batch + 1]
    calibration = first.samples.reshape(-1, batch or 1, *shape)
    return model, calibration, [net.noise((size, *shape)) for size in batches]
