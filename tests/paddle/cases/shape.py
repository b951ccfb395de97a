"""Operators that reshape, join, part and make tensors."""

from dataclasses import replace

from tests.paddle.case import (
    BOOL,
    FP32,
    INT32,
    INT64,
    Stored,
    constant,
    each,
    floats,
    ints,
    longs,
    op,
    real,
    scalars,
    weight,
)

X = real(2, 3, 4, 5)
THIN = real(2, 1, 3, 1)
PARTS = [real(2, 3), weight(2, 3, seed=1), real(2, 3, seed=2)]


def first_version(op_type, x, **attributes):
    """Paddle 3 keeps only the second version, which adds an output for training."""
    second = op(f"{op_type}2", x, **attributes)
    return replace(second, type=op_type).meaning(second)


def fill(inputs=None, shape=(2, 3), dtype=FP32, **attributes):
    return op("fill_constant", inputs or {}, shape=longs(*shape), dtype=dtype, **attributes)


def dimension(axis):
    dims = op("shape", {"Input": X})
    return op("slice", {"Input": dims}, axes=[0], starts=[axis], ends=[axis + 1], decrease_axis=[0])


CASES = {
    "assign": op("assign", X),
    "assign_of_parameter": op("assign", weight(2, 3)),
    "shape": op("shape", {"Input": X}),
    "reshape": op("reshape2", X, shape=[0, -1, 0]),
    "reshape_to_scalar": op("reshape2", real(1, 1), shape=[]),
    "reshape_shape_input": op("reshape2", {"X": X, "Shape": ints(6, -1)}, shape=[-1, 4]),
    "reshape_stored_shape": op("reshape2", {"X": X, "Shape": Stored(ints(6, 20))}),
    "reshape_list_wins": op("reshape2", {"X": X, "Shape": ints(6, 20), "ShapeTensor": each(-1, 8)}),
    "reshape_by_own_dims": op(
        "reshape2", {"X": X, "ShapeTensor": [dimension(3), constant(-1), dimension(0)]}
    ),
    "reshape_v1": op("reshape", X, shape=[-1, 10]),
    **{f"flatten_at_{axis}": op("flatten2", X, axis=axis) for axis in (0, 1, 3)},
    "flatten_v1": first_version("flatten", X, axis=2),
    "flatten_range": op("flatten_contiguous_range", X, start_axis=1, stop_axis=-2),
    "squeeze_all": op("squeeze2", THIN, axes=[]),
    "squeeze_keeps_wider_axes": op("squeeze2", THIN, axes=[2, -1]),
    "squeeze_v1": first_version("squeeze", THIN, axes=[1]),
    "unsqueeze": op("unsqueeze2", X, axes=[-1]),
    "unsqueeze_in_turn": op("unsqueeze2", real(2, 3), axes=[2, 0, -2, 0]),
    "unsqueeze_tensor": op("unsqueeze2", {"X": X, "AxesTensor": ints(3, 1)}),
    "unsqueeze_list": op("unsqueeze2", {"X": X, "AxesTensorList": each(3, 1)}),
    "unsqueeze_v1": first_version("unsqueeze", X, axes=[1]),
    "transpose": op("transpose2", X, axis=[2, 0, 3, 1]),
    "transpose_negative": op("transpose2", X, axis=[0, -1, -2, 1]),
    "transpose_v1": first_version("transpose", X, axis=[0, 2, 3, 1]),
    "concat": op("concat", [real(2, 3), real(2, 1), weight(2, 4)], axis=-1),
    "concat_axis_from_constant": op("concat", {"X": PARTS, "AxisTensor": constant(1)}),
    **{f"stack_at_{axis}": op("stack", PARTS, "Y", axis=axis) for axis in (0, 2, -2)},
    "split_equal": op("split", X, "Out", 2, num=2, axis=2),
    "split_sections": op("split", X, "Out", 3, sections=[1, -1, 2], axis=3),
    "split_tensors": op(
        "split",
        {"X": X, "SectionsTensorList": each(1, 2), "AxisTensor": Stored(ints(1))},
        "Out",
        2,
        sections=[-1, -1],
    ),
    "unstack": op("unstack", X, "Y", 4, axis=-2, num=4),
    "unbind": op("unbind", X, "Out", 3, axis=1),
    "shuffle_channel": op("shuffle_channel", real(2, 6, 2, 3), group=2),
    "channel_shuffle_nhwc": op("channel_shuffle", real(2, 2, 3, 6), groups=3, data_format="NHWC"),
    "pixel_shuffle": op("pixel_shuffle", real(2, 18, 2, 4), upscale_factor=3),
    "pixel_shuffle_nhwc": op(
        "pixel_shuffle", real(2, 2, 3, 8), upscale_factor=2, data_format="NHWC"
    ),
    "fill": fill(value=1.5),
    "fill_scalar": fill(shape=(), value=1.5),
    "fill_text_wins": fill(dtype=INT64, value=1.0, str_value="16777217"),
    "fill_infinity": fill(str_value="-inf"),
    "fill_bool": fill(dtype=BOOL, value=1.0),
    "fill_tensors": fill({"ValueTensor": floats(2.5), "ShapeTensor": ints(4, 1)}),
    "fill_shape_list": fill({"ShapeTensorList": [dimension(1), ints(2)]}, value=3.0),
    "fill_batch_size_like": op(
        "fill_constant_batch_size_like",
        {"Input": X},
        shape=[7, -1, 2],
        input_dim_idx=2,
        output_dim_idx=1,
        value=0.5,
    ),
    "fill_any_like": op("fill_any_like", ints(1, 2, 3), value=7.0),
    "fill_any_like_as_type": op("fill_any_like", X, value=7.0, dtype=INT32),
    "fill_zeros_like": op("fill_zeros_like", X).meaning(op("fill_any_like", X, value=0.0)),
    "assign_value_scalars": op(
        "assign_value", {}, shape=[2], dtype=FP32, values=scalars(1.5, -2.0)
    ),
    "assign_value_floats": op(
        "assign_value", {}, shape=[1, 2], dtype=FP32, fp32_values=[1.5, -2.0], int32_values=[]
    ),
    "assign_value_longs": op(
        "assign_value", {}, shape=[2], dtype=INT64, int64_values=longs(2**53 + 1, -3)
    ),
}
