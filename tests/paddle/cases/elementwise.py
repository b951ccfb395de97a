import numpy as np

from tests.paddle.case import (
    BOOL,
    FP32,
    FP64,
    INT32,
    INT64,
    Stored,
    floats,
    op,
    real,
    weight,
    whole,
)

X = real(2, 3, 4, 5, low=-8, high=8)
POSITIVE = real(2, 3, 4, 5, low=0.1, high=4)
INTEGERS = whole(3, 7)
DIVISORS = np.array([3, -3, 2, -2, 1, 7, -5])
TRUTHS = [whole(3, 7, low=0, high=2, seed=seed, dtype=bool) for seed in (1, 2)]

WITH_DEFAULTS = """
    relu relu6 brelu leaky_relu thresholded_relu sigmoid hard_sigmoid logsigmoid swish silu
    hard_swish gelu elu selu celu softplus mish softsign tanh stanh tanh_shrink softshrink
    hard_shrink square exp erf sin cos abs floor ceil
""".split()  # noqa: SIM905
ARITHMETIC = [f"elementwise_{name}" for name in ("add", "sub", "mul", "div", "min", "max")]
COMPARISONS = ["equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"]


def binary(op_type, x, y, **attributes):
    return op(op_type, {"X": x, "Y": y}, **attributes)


def prelu(mode, slopes, **attributes):
    return op("prelu", {"X": X, "Alpha": slopes}, mode=mode, **attributes)


CASES = {
    **{name: op(name, X) for name in WITH_DEFAULTS},
    **{
        name: op(name, POSITIVE) for name in ("sqrt", "rsqrt", "reciprocal", "log", "log2", "log10")
    },
    "brelu_bounds": op("brelu", X, t_min=-1.0, t_max=2.5),
    "leaky_relu_alpha": op("leaky_relu", X, alpha=1.5),
    "thresholded_relu_value": op("thresholded_relu", X, threshold=2.0, value=-1.0),
    "hard_sigmoid_slope": op("hard_sigmoid", X, slope=0.1666667, offset=0.4),
    "gelu_approximate": op("gelu", real(200, low=-4, high=0), approximate=True),
    "gelu_exact": op("gelu", real(200, low=-4, high=0), approximate=False),
    "elu_alpha": op("elu", X, alpha=2.0),
    "selu_constants": op("selu", X, scale=1.5, alpha=0.5),
    "celu_alpha": op("celu", X, alpha=2.5),
    "softplus_beta_threshold": op("softplus", X, beta=0.5, threshold=1.0),
    "softplus_large": op("softplus", X * 20),
    "mish_threshold": op("mish", X, threshold=0.5),
    "stanh_scales": op("stanh", X, scale_a=0.3, scale_b=2.0),
    "softshrink_lambda": op("softshrink", X, **{"lambda": 2.0}),
    "hard_shrink_threshold": op("hard_shrink", X, threshold=3.0),
    "relu6_threshold": op("relu6", X, threshold=2.0).meaning(op("clip", X, min=0.0, max=2.0)),
    "swish_beta": op("swish", X, beta=0.5).meaning(
        binary("elementwise_mul", X, op("sigmoid", op("scale", X, scale=0.5)))
    ),
    "hard_swish_constants": op("hard_swish", X, threshold=5.0, scale=4.0, offset=2.0).meaning(
        binary(
            "elementwise_mul",
            op("scale", X, scale=0.25),
            op("clip", op("scale", X, bias=2.0), min=0.0, max=5.0),
        )
    ),
    "pow": op("pow", POSITIVE, factor=1.7),
    "pow_of_negatives": op("pow", X, factor=3.0),
    "pow_of_integers": op("pow", INTEGERS, factor=2.0),
    "pow_tensor": op("pow", {"X": POSITIVE, "FactorTensor": floats(-0.5)}),
    "prelu_all": prelu("all", weight(1)),
    "prelu_channel": prelu("channel", weight(3)),
    "prelu_channel_of_old": prelu("channel", weight(1, 3, 1, 1)),
    "prelu_channel_last": prelu("channel", weight(5), data_format="NHWC"),
    "prelu_element": prelu("element", weight(1, 3, 4, 5)),
    **{name: binary(name, X, POSITIVE) for name in ARITHMETIC},
    **{f"{name}_of_integers": binary(name, INTEGERS, DIVISORS) for name in ARITHMETIC},
    "elementwise_pow": binary("elementwise_pow", POSITIVE, real(5)),
    "floordiv": binary("elementwise_floordiv", INTEGERS, DIVISORS),
    "mod": binary("elementwise_mod", INTEGERS, DIVISORS),
    "mod_of_floats": binary("elementwise_mod", X, floats(3, -3, 2, -2, 5)),
    "axis_0": binary("elementwise_sub", X, weight(2), axis=0),
    "axis_1": binary("elementwise_sub", X, weight(3), axis=1),
    "axis_1_two_dims": binary("elementwise_sub", X, real(3, 4), axis=1),
    "axis_1_trailing_one": binary("elementwise_sub", X, real(3, 1), axis=1),
    "axis_of_smaller_x": binary("elementwise_sub", real(3, 4), X, axis=1),
    "axis_with_equal_shapes": binary("elementwise_sub", X, POSITIVE, axis=1),
    "broadcast_both": binary("elementwise_div", real(3, 1, 5), real(2, 1, 4, 1, low=1)),
    "broadcast_scalar": binary("elementwise_mul", X, Stored(np.array(1.5, np.float32))),
    **{name: binary(name, INTEGERS, DIVISORS) for name in COMPARISONS},
    "less_than_of_floats": binary("less_than", X, real(5)),
    **{name: binary(name, *TRUTHS) for name in ("logical_and", "logical_or", "logical_xor")},
    "logical_not": op("logical_not", TRUTHS[0]),
    "where": op("where", {"Condition": TRUTHS[0], "X": real(3, 7), "Y": real(3, 7, seed=1)}),
    "sum_of_one": op("sum", [X]),
    "sum_of_three": op("sum", [X, POSITIVE, weight(2, 3, 4, 5)]),
    "scale_identity": op("scale", X),
    "scale_bias_after": op("scale", X, scale=2.5, bias=-1.0),
    "scale_bias_before": op("scale", X, scale=2.5, bias=-1.0, bias_after_scale=False),
    "scale_of_integers": op("scale", INTEGERS, scale=2.7, bias=-1.5),
    "scale_tensor": op("scale", {"X": X, "ScaleTensor": floats(3)}, scale=9.0, bias=1.0),
    "scale_tensor_bias_before": op(
        "scale", {"X": X, "ScaleTensor": floats(3)}, bias=1.0, bias_after_scale=False
    ),
    "clip": op("clip", X, min=-1.0, max=2.0),
    "clip_of_integers": op("clip", INTEGERS, min=-2.5, max=3.5),
    "clip_min_tensor": op("clip", {"X": X, "Min": floats(-3)}, min=0.0, max=2.0),
    "clip_tensors": op("clip", {"X": X, "Min": floats(-3), "Max": floats(4)}, min=0.0, max=1.0),
    "dropout_downgrades": op("dropout", X, dropout_prob=0.2, is_test=True),
    "dropout_upscaled": op(
        "dropout", X, dropout_prob=0.2, is_test=True, dropout_implementation="upscale_in_train"
    ),
    **{
        f"cast_to_{name}": op(
            "cast", X.round(0 if code == BOOL else 2), in_dtype=FP32, out_dtype=code
        )
        for name, code in {"int32": INT32, "int64": INT64, "fp64": FP64, "bool": BOOL}.items()
    },
    "cast_from_bool": op("cast", TRUTHS[0], in_dtype=BOOL, out_dtype=FP32),
}
