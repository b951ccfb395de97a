from tests.paddle.case import constant, op, real, weight

IMAGE = real(2, 4, 9, 10)
IMAGE_LAST = real(2, 9, 10, 4)
VOLUME = real(1, 2, 5, 6, 7)

PADDINGS = {
    "none": {},
    "two": {"paddings": [1, 2]},
    "four": {"paddings": [0, 1, 2, 0]},
    "valid": {"paddings": [1, 1], "padding_algorithm": "VALID"},
    "same": {"paddings": [2, 2], "padding_algorithm": "SAME"},
}


def conv(op_type, x, filters, bias=None, **attributes):
    inputs = {"Input": x, "Filter": filters} | ({"Bias": bias} if bias else {})
    return op(op_type, inputs, "Output", **attributes)


def biased(op_type, filters):
    """Paddle 3's plain kernels ignore Bias; the files that fill it mean an addition."""
    bias = weight(4)
    added = op("elementwise_add", {"X": conv(op_type, IMAGE, filters), "Y": bias}, axis=1)
    return conv(op_type, IMAGE, filters, bias).meaning(added)


def pool(kind, x=IMAGE, size=(3, 3), strides=(2, 2), **attributes):
    return op("pool2d", x, pooling_type=kind, ksize=size, strides=strides, **attributes)


FILTERS = weight(6, 4, 3, 2)
TRANSPOSED = weight(4, 3, 3, 4)
ADAPTIVE_MAX = op("max_pool2d_with_index", IMAGE, ksize=[4, 3], adaptive=True)
STRIDED = {"strides": [2, 3]}

CASES = {
    **{
        f"conv_padding_{name}": conv("conv2d", IMAGE, FILTERS, **STRIDED, **padding)
        for name, padding in PADDINGS.items()
    },
    "conv_dilated": conv("conv2d", IMAGE, FILTERS, dilations=[2, 3], paddings=[2, 1]),
    "conv_same_drops_dilation": conv(
        "conv2d", IMAGE, FILTERS, dilations=[2, 2], padding_algorithm="SAME"
    ),
    "conv_groups": conv("conv2d", IMAGE, weight(6, 2, 3, 3), groups=2),
    "conv_any_layout": conv("conv2d", IMAGE, FILTERS, data_format="AnyLayout"),
    "conv_nhwc": conv("conv2d", IMAGE_LAST, FILTERS, data_format="NHWC", paddings=[0, 1, 2, 0]),
    "conv_filters_as_input": conv("conv2d", IMAGE, FILTERS.tensor),
    "conv_bias": biased("conv2d", weight(4, 4, 3, 3)),
    "depthwise": conv("depthwise_conv2d", IMAGE, weight(4, 1, 3, 3), groups=4, paddings=[1, 1]),
    "depthwise_multiplier": conv("depthwise_conv2d", IMAGE, weight(8, 1, 3, 3), groups=4),
    "conv3d": conv(
        "conv3d", VOLUME, weight(3, 2, 2, 3, 3), strides=[1, 2, 2], paddings=[0, 1, 1, 0, 2, 1]
    ),
    "conv3d_ndhwc": conv("conv3d", VOLUME, weight(3, 7, 2, 2, 3), data_format="NDHWC"),
    **{
        f"transposed_padding_{name}": conv("conv2d_transpose", IMAGE, TRANSPOSED, **STRIDED, **pads)
        for name, pads in PADDINGS.items()
    },
    "transposed_output_padding": conv(
        "conv2d_transpose", IMAGE, TRANSPOSED, **STRIDED, paddings=[1, 1], output_padding=[1, 2]
    ),
    "transposed_output_size": conv(
        "conv2d_transpose", IMAGE, TRANSPOSED, **STRIDED, output_size=[20, 32]
    ),
    "transposed_dilated_groups": conv(
        "conv2d_transpose", IMAGE, TRANSPOSED, groups=2, dilations=[2, 1]
    ),
    "transposed_nhwc": conv("conv2d_transpose", IMAGE_LAST, TRANSPOSED, data_format="NHWC"),
    "transposed_bias": biased("conv2d_transpose", weight(4, 4, 2, 2)),
    "transposed_depthwise": conv(
        "depthwise_conv2d_transpose", IMAGE, weight(4, 1, 4, 4), groups=4, strides=[2, 2]
    ),
    "transposed_3d": conv("conv3d_transpose", VOLUME, weight(2, 3, 2, 2, 3), strides=[2, 1, 2]),
    **{
        f"pool_{kind}_padding_{name}": pool(kind, **padding)
        for kind in ("max", "avg")
        for name, padding in PADDINGS.items()
    },
    **{
        f"pool_avg_{name}_ceil_{ceil}_exclusive_{exclusive}": pool(
            "avg", ceil_mode=ceil, exclusive=exclusive, **PADDINGS[name]
        )
        for name in ("none", "four", "same")
        for ceil, exclusive in ((True, True), (True, False), (False, False))
    },
    "pool_avg_padded_ceil_inclusive": pool("avg", ceil_mode=True, exclusive=False, paddings=[1, 1]),
    "pool_max_ceil": pool("max", size=[2, 3], ceil_mode=True),
    "pool_max_of_negatives": pool("max", real(1, 2, 5, 5, high=-1), paddings=[1, 1]),
    "pool_max_window_taller_than_input": pool("max", real(1, 3, 1, 8), size=[2, 2]),
    "pool_avg_window_taller_than_input": pool("avg", real(1, 3, 1, 8), size=[2, 2]),
    **{
        f"pool_{kind}_global": pool(kind, size=[-1, -1], paddings=[1, 1], global_pooling=True)
        for kind in ("max", "avg")
    },
    **{
        f"pool_avg_adaptive_{name}": pool(
            "avg", size=size, paddings=[1, 1], adaptive=True, exclusive=False
        )
        for name, size in {"shrinking": [4, 3], "growing": [11, 10], "to_one": [1, 1]}.items()
    },
    # Paddle's pool2d shapes an adaptive maximum, and then fills it from fixed windows.
    "pool_max_adaptive": pool("max", size=[4, 3], adaptive=True).meaning(ADAPTIVE_MAX),
    "pool_nhwc": pool("avg", IMAGE_LAST, data_format="NHWC", paddings=[1, 0]),
    "pool_size_from_constants": pool("max", size=[constant(2), constant(3)]),
    "pool3d": op("pool3d", VOLUME, pooling_type="avg", ksize=[2, 3, 2], paddings=[1, 1, 0]),
    "pool_with_index": ADAPTIVE_MAX,
    "pool3d_with_index": op("max_pool3d_with_index", VOLUME, ksize=[2, 2, 2], strides=[2, 2, 2]),
}
