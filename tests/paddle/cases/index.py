"""Operators that pick, repeat or pad elements."""

import numpy as np

from tests.paddle.case import constant, each, ints, long, op, real, weight, whole

X = real(3, 4, 5, 6)
VOLUME = real(2, 3, 4, 5, 3)
TABLE = weight(5, 3)
IDS = whole(2, 6, low=0, high=5)
FAR = 2**31 - 1


def cut(axes, starts, ends, inputs=None, **attributes):
    op_type = "strided_slice" if "strides" in attributes else "slice"
    attributes = {"infer_flags": [-1 if inputs else 1] * len(axes)} | attributes
    inputs = {"Input": X, **(inputs or {})}
    return op(op_type, inputs, axes=axes, starts=starts, ends=ends, **attributes)


def pad2d(mode, mode_3d, layout="NCHW"):
    """Paddle 3 pads an image as a volume of depth 1."""
    depth, layout_3d = ([2], "NCDHW") if layout == "NCHW" else ([1], "NDHWC")
    volume = op(
        "pad3d",
        op("unsqueeze2", X, axes=depth),
        paddings=[3, 0, 1, 2, 0, 0],
        mode=mode_3d,
        value=1.5,
        data_format=layout_3d,
    )
    image = op("pad2d", X, paddings=[1, 2, 3, 0], mode=mode, pad_value=1.5, data_format=layout)
    return image.meaning(op("squeeze2", volume, axes=depth))


CASES = {
    "slice": cut([1, 3], [1, -4], [3, -1]),
    "slice_clamps": cut([0, 2], [-9, 2], [FAR, 99]),
    "slice_decreases": cut([0, 2], [1, -1], [2, FAR], decrease_axis=[0, 2]),
    "slice_to_scalar": cut([0, 1, 2, 3], [1] * 4, [2] * 4, decrease_axis=[0, 1, 2, 3]),
    "slice_tensors": cut([1, 2], [], [], {"StartsTensor": ints(1, 2), "EndsTensor": ints(3, 9)}),
    "slice_list": cut([1, 2], [-1, -1], [4, 4], {"StartsTensorList": each(1, -3)}),
    "slice_last_by_tensor": cut(
        [1],
        [-1],
        [-1],
        {"StartsTensorList": each(-1), "EndsTensorList": each(0)},
        decrease_axis=[1],
    ),
    "strided_slice": cut([1, 3], [0, 1], [FAR, -1], strides=[3, 2]),
    "strided_slice_backward": cut([2, 3], [-1, 4], [-FAR, 0], strides=[-2, -1]),
    "strided_slice_decreases": cut([0, 3], [1, 0], [2, 6], strides=[1, 2], decrease_axis=[0]),
    "strided_slice_tensor": cut([3], [0], [6], {"StridesTensor": ints(4)}, strides=[1]),
    "flip": op("flip", X, axis=[0, -1]),
    "gather": op("gather", {"X": X, "Index": ints(2, 0, 2)}),
    "gather_column": op("gather", {"X": X, "Index": np.array([[2], [0]])}),
    "gather_scalar": op("gather", {"X": X, "Index": np.array(1)}, axis=2),
    "gather_axis_from_constant": op("gather", {"X": X, "Index": ints(4, 1), "Axis": constant(3)}),
    "index_select": op("index_select", {"X": X, "Index": ints(4, 1)}, dim=-2),
    "lookup_table": op("lookup_table", {"W": TABLE, "Ids": IDS[..., None]}),
    "lookup_table_v2": op("lookup_table_v2", {"W": TABLE, "Ids": IDS}),
    "lookup_table_padding": op("lookup_table_v2", {"W": TABLE, "Ids": IDS}, padding_idx=long(2)),
    "tile": op("tile", real(2, 3), repeat_times=[2, 1, 3]),
    "tile_fewer_repeats": op("tile", {"X": X, "RepeatTimes": ints(2)}),
    "tile_list": op("tile", {"X": real(2, 3), "repeat_times_tensor": each(3, 2)}),
    "expand": op("expand", real(2, 3), expand_times=[2, 3]),
    "expand_v2": op("expand_v2", real(3, 1), shape=[2, -1, 4]),
    "expand_v2_tensor": op("expand_v2", {"X": real(3, 1), "Shape": ints(3, 5)}),
    "expand_as": op("expand_as_v2", real(3, 1), target_shape=[2, 3, 4]),
    "expand_as_tensor": op("expand_as_v2", {"X": real(5, 1), "Y": X}, target_shape=[-1, 4, 5, 6]),
    "pad": op("pad", real(2, 3), paddings=[1, 0, 2, 3], pad_value=-1.5),
    "pad2d_constant": pad2d("constant", "constant"),
    "pad2d_reflect": pad2d("reflect", "reflect"),
    "pad2d_edge_nhwc": pad2d("edge", "replicate", "NHWC"),
    **{
        f"pad3d_{mode}": op("pad3d", VOLUME, paddings=[1, 2, 0, 3, 2, 1], mode=mode, value=0.5)
        for mode in ("constant", "reflect", "replicate", "circular")
    },
    "pad3d_tensor_ndhwc": op(
        "pad3d",
        {"X": VOLUME, "Paddings": ints(1, 2, 0, 3, 2, 1)},
        paddings=[0] * 6,
        data_format="NDHWC",
    ),
}
