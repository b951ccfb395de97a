"""Normalizations, softmax and reductions."""

from dataclasses import replace

import numpy as np

from tests.paddle.case import FP64, INT32, constant, ints, long, longs, op, real, weight, whole

X = real(2, 6, 4, 5)
TRUTHS = whole(4, 2, low=0, high=2, seed=3, dtype=bool)


def scaled(x, *shape):
    return {"X": x, "Scale": weight(*shape), "Bias": weight(*shape, seed=1)}


def batch_norm(inputs, channels, **attributes):
    statistics = {
        "Mean": weight(channels, seed=2),
        "Variance": weight(channels, low=0.001, high=0.01),
    }
    return op("batch_norm", inputs | statistics, "Y", is_test=True, **attributes)


BATCH_NORM = batch_norm(scaled(X, 6), 6, epsilon=0.0009)

CASES = {
    "batch_norm": BATCH_NORM,
    "batch_norm_nhwc": batch_norm(scaled(X, 5), 5, data_layout="NHWC"),
    "batch_norm_of_matrix": batch_norm(scaled(real(3, 6), 6), 6),
    "batch_norm_without_scale": batch_norm({"X": X}, 6).meaning(
        batch_norm({"X": X, "Scale": np.ones(6, np.float32), "Bias": np.zeros(6, np.float32)}, 6)
    ),
    "sync_batch_norm": replace(BATCH_NORM, type="sync_batch_norm").meaning(BATCH_NORM),
    "layer_norm": op("layer_norm", scaled(X / 50, 5), "Y", begin_norm_axis=3, epsilon=0.0009),
    "layer_norm_of_two_axes": op("layer_norm", scaled(X, 20), "Y", begin_norm_axis=2),
    "layer_norm_bare": op("layer_norm", X, "Y"),
    "instance_norm": op("instance_norm", scaled(X / 50, 6), "Y", epsilon=0.0009),
    "group_norm": op("group_norm", scaled(X, 6), "Y", groups=3, epsilon=0.1),
    "group_norm_bare": op("group_norm", real(2, 6, 7), "Y", groups=2),
    "affine_channel": op("affine_channel", scaled(X, 6), data_layout="NCHW"),
    "affine_channel_nhwc": op("affine_channel", scaled(X, 5), data_layout="NHWC"),
    "softmax": op("softmax", X),
    "softmax_of_channels": op("softmax", X, axis=1),
    "log_softmax": op("log_softmax", X * 30, axis=-2),
    **{
        f"reduce_{kind}_{name}": op(f"reduce_{kind}", real(2, 3, 4, low=0.5), **attributes)
        for kind in ("sum", "mean", "prod", "min", "max")
        for name, attributes in {
            "axes": {"dim": [0, -1]},
            "kept": {"dim": [1], "keep_dim": True},
            "all": {"dim": [1], "reduce_all": True},
        }.items()
    },
    "reduce_default_axis": op("reduce_sum", X),
    "reduce_no_axes": op("reduce_mean", X, dim=[], keep_dim=True),
    "reduce_axes_at_run_time": op("reduce_sum", X, dim=ints(1, 3)),
    "reduce_sum_widens_int32": op("reduce_sum", whole(3, 4, dtype=np.int32), dim=[1]),
    "reduce_sum_counts_truths": op("reduce_sum", TRUTHS, dim=[1]),
    "reduce_sum_to_a_type": op("reduce_sum", X, dim=[1], out_dtype=FP64),
    "reduce_all": op("reduce_all", TRUTHS, dim=longs(1)),
    "reduce_any": op("reduce_any", TRUTHS, dim=[1]),
    "mean": op("mean", X + 1),
    **{
        f"p_norm_{order}": op("p_norm", X, porder=float(order), axis=1, keepdim=True)
        for order in ("1", "2", "inf", "-inf")
    },
    "p_norm_of_all": op("p_norm", X, asvector=True),
    "arg_max": op("arg_max", X, axis=long(1)),
    "arg_max_takes_the_first": op("arg_max", whole(5, 9, low=0, high=3), axis=long(-1)),
    "arg_max_axis_from_constant": op("arg_max", X, axis=constant(2)),
    "arg_min_kept_int32": op("arg_min", X, axis=long(-1), keepdims=True, dtype=INT32),
    "arg_max_flat": op("arg_max", X, axis=long(0), flatten=True),
    "arg_max_flat_kept": op("arg_max", X, axis=long(0), flatten=True, keepdims=True),
}
