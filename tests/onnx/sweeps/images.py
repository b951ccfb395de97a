import numpy as np

from tests.onnx.sweeps.node import Node, combinations, f32, i64, integers, reals, specification

MAPPINGS = [
    "half_pixel",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "asymmetric",
    "align_corners",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def pools():
    for rank in (1, 2, 3):
        x = reals(2, 3, *(7, 8, 5)[:rank])
        paddings = [
            {"pads": [1, 0, 1][:rank] + [2, 1, 0][:rank], "dilations": [1, 2, 1][:rank]},
            {"auto_pad": "SAME_UPPER"},
            {"auto_pad": "SAME_LOWER"},
            {"auto_pad": "VALID"},
        ]
        for chosen in combinations(padding=paddings, ceil_mode=[0, 1]):
            window = {"kernel_shape": [3, 2, 2][:rank], "strides": [3, 2, 1][:rank]}
            window |= chosen.pop("padding") | chosen
            yield Node("MaxPool", [x], window | {"storage_order": chosen["ceil_mode"]}, outputs=2)
            yield Node("AveragePool", [x], window)
            yield Node("AveragePool", [x], window | {"count_include_pad": 1})
            yield Node("LpPool", [x], window | {"p": rank})
        yield Node("GlobalMaxPool", [x])
        yield Node("GlobalAveragePool", [x])
        yield Node("GlobalLpPool", [x], {"p": rank}, opset=21)
        pooled = reals(2, 3, *(3, 2, 2)[:rank])
        places = 2 * np.arange(pooled.size).reshape(pooled.shape)[::-1]
        window = {
            "kernel_shape": [3] * rank,
            "strides": [2] * rank,
            "pads": [1] + [0] * (2 * rank - 1),
        }
        yield Node("MaxUnpool", [pooled, places], window)
        yield Node("MaxUnpool", [pooled, places, i64([2, 3, *[8] * rank])], window)
    ties = integers(-3, 3, 1, 2, 5, 5, dtype=np.int8)
    yield Node("MaxPool", [ties], {"kernel_shape": [2, 3]}, outputs=2)
    yield Node("MaxPool", [reals(1, 2, 4)], {"kernel_shape": [5], "strides": [2]})
    # ONNX Runtime leaves the dilation out of SAME's padding, and so gives too few cells.
    dilated = {"kernel_shape": [3, 3], "dilations": [2, 2], "auto_pad": "SAME_UPPER"}
    yield Node("MaxPool", [reals(1, 2, 6, 7)], dilated, oracle=specification)
    for chosen in combinations(size=[1, 5], beta=[0.75, 0.6], alpha=[0.3], bias=[2.0]):
        yield Node("LRN", [reals(2, 7, 3, 4, spread=3)], chosen)


def resizes():
    x = reals(2, 3, 7, 10)
    targets = [[f32([1, 1, 1.7, 0.6])], [None, i64([2, 3, 1, 25])], [f32([1, 1, 2, 0.5])]]
    filters = [{"nearest_mode": rounding} for rounding in ROUNDINGS] + [
        {"mode": "linear"},
        {"mode": "cubic"},
        {"mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5},
        {"mode": "linear", "antialias": 1},
        {"mode": "linear", "antialias": 1, "exclude_outside": 1},
        {"mode": "cubic", "antialias": 1},
    ]
    for chosen in combinations(coordinate_transformation_mode=MAPPINGS, f=filters, target=targets):
        target = chosen.pop("target")
        yield Node("Resize", [x, None, *target], chosen.pop("f") | chosen)
    for mode in ("nearest", "linear", "cubic"):
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
        region = f32([0, 0, -0.2, 0.3, 1, 1, 0.8, 1.4])
        yield Node("Resize", [x, region, None, i64([2, 3, 9, 6])], crop | {"mode": mode})
        for policy in ("stretch", "not_larger", "not_smaller"):
            fit = {"mode": mode, "axes": [3, 2], "keep_aspect_ratio_policy": policy}
            yield Node("Resize", [x, None, None, i64([13, 4])], fit)
    for mode in ({"mode": "nearest"}, {"mode": "linear"}):
        yield Node("Upsample", [x], mode | {"scales": [1.0, 1.0, 2.0, 1.5]}, opset=7)
        yield Node("Upsample", [x, f32([1, 1, 3, 1.3])], mode, opset=9)
        yield Node("Resize", [x, f32([1, 1, 0.6, 1.3])], mode, opset=10)
        yield Node("Resize", [x, f32([]), f32([]), i64([2, 3, 9, 4])], mode, opset=11)
        yield Node("Resize", [x, None, f32([1, 1, 1.05, 1.05])], mode)
        yield Node("Resize", [x, None, f32([1, 1.5, 2, 1])], mode)
        yield Node("Resize", [reals(2, 3, 9), None, f32([1, 1, 2.5])], mode)
        yield Node("Resize", [reals(2, 3, 9), None, f32([1, 2.5, 1])], mode, oracle=specification)
        yield Node("Resize", [reals(1, 2, 3, 4, 5), None, f32([1, 1, 2, 1.5, 0.7])], mode)
        yield Node("Resize", [reals(0, 2, 3, 4), None, f32([1, 1, 2, 2])], mode)
    widest = {"mode": "cubic", "antialias": 1}
    yield Node("Resize", [reals(1, 2, 90, 100), None, None, i64([1, 2, 3, 4])], widest)
    shifted = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    yield Node("Resize", [x, f32([]), f32([1, 1, 0.6, 1.5])], shifted, opset=11)
    pixels = integers(0, 256, 1, 2, 6, 6, dtype=np.uint8)
    yield Node("Resize", [pixels, None, f32([1, 1, 2, 2])], {"mode": "linear"})
    yield Node("Resize", [pixels, None, f32([1, 1, 2, 2])], {"mode": "cubic"}, oracle=specification)
    yield Node("CenterCropPad", [x, i64([3, 2, 10, 5])])
    yield Node("CenterCropPad", [x, i64([13, 4])], {"axes": [-1, 2]})


def samples():
    for chosen in combinations(
        mode=["nearest", "linear", "cubic"],
        padding_mode=["zeros", "border", "reflection"],
        align_corners=[0, 1],
    ):
        yield Node("GridSample", [reals(2, 3, 4, 5), reals(2, 6, 7, 2, spread=2)], chosen)
        if chosen["mode"] != "cubic":
            yield Node("GridSample", [reals(2, 2, 3, 4, 5), reals(2, 3, 2, 4, 3)], chosen)
    yield Node("GridSample", [reals(1, 2, 4, 5), reals(1, 3, 3, 2)], {"mode": "bicubic"}, opset=16)
    for aligned in combinations(align_corners=[0, 1]):
        yield Node("AffineGrid", [reals(2, 2, 3), i64([2, 3, 4, 5])], aligned)
        yield Node("AffineGrid", [reals(2, 3, 4), i64([2, 1, 2, 3, 4])], aligned)

    x = reals(2, 260, 9, 8)
    boxes = f32([[1, 2, 12, 14], [-9, -5, 30, 9], [4.2, 4.1, 4.6, 5], [40, 40, 50, 50]])
    images = i64([1, 0, 1, 0])
    for chosen in combinations(
        mode=["avg", "max"],
        sampling_ratio=[0, 3],
        coordinate_transformation_mode=["half_pixel", "output_half_pixel"],
    ):
        size = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
        yield Node("RoiAlign", [x, boxes, images], chosen | size, opset=16)
    yield Node("RoiAlign", [x, boxes, images], opset=10)
    yield Node("RoiAlign", [x, boxes[:0], images[:0]], opset=16)
    yield Node(
        "RoiAlign",
        [reals(1, 1, 5, 5, spread=1e5), f32([[-300, -200, 300, 400]]), i64([0])],
        opset=16,
    )
    rows = np.column_stack([f32(images), boxes])
    yield Node("MaxRoiPool", [x, rows], {"pooled_shape": [3, 2], "spatial_scale": 0.5}, opset=21)


def columns():
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 2]}
    yield Node("Col2Im", [reals(2, 12, 18), i64([6, 6]), i64([3, 2])], window)
    yield Node("Col2Im", [reals(1, 8, 12), i64([3, 3, 4]), i64([2, 2, 2])])
    x, offsets, mask = reals(2, 4, 6, 6), reals(2, 24, 3, 6, spread=2), reals(2, 12, 3, 6)
    grouped = window | {"group": 2, "offset_group": 2}
    yield Node("DeformConv", [x, reals(6, 2, 3, 2), offsets, reals(6), mask], grouped)
    yield Node("DeformConv", [x, reals(3, 4, 2, 2), reals(2, 8, 5, 5)])


NODES = [*pools(), *resizes(), *samples(), *columns()]

IMAGE = reals(1, 1, 4, 4)
BOX = f32([[0, 0, 2, 2]])
BAD_NODES = {
    "a stride between 1": Node("MaxPool", [IMAGE], {"kernel_shape": [2, 2], "strides": [0, 1]}),
    "too small on axis 2": Node("AveragePool", [IMAGE], {"kernel_shape": [9, 2]}),
    "index 64 is outside": Node(
        "MaxUnpool", [IMAGE, np.full(IMAGE.shape, 64)], {"kernel_shape": [2, 2], "strides": [2, 2]}
    ),
    "cannot resize 4 cells to nan": Node("Resize", [IMAGE, None, f32([1, 1, np.nan, 1])]),
    "cannot resize 4 cells to -2": Node("Resize", [IMAGE, None, None, i64([1, 1, -2, 1])]),
    "expected 4 sizes or scales": Node("Resize", [IMAGE, None, f32([2, 2])]),
    "name axis 3 twice": Node("Resize", [IMAGE, None, f32([2, 2])], {"axes": [3, -1]}),
    "expected a region of 8": Node(
        "Resize",
        [IMAGE, None, f32([1, 1, 2, 2])],
        {"coordinate_transformation_mode": "tf_crop_and_resize"},
    ),
    "does not fit images": Node("GridSample", [IMAGE, reals(1, 2, 2, 3)]),
    "do not fit images": Node("AffineGrid", [reals(1, 2, 3), i64([2, 1, 4, 4])]),
    "index 1 is outside axis 0": Node("RoiAlign", [IMAGE, BOX, i64([1])]),
    "the batch index -1 is below 0": Node("RoiAlign", [IMAGE, BOX, i64([-1])]),
    "the index -1 is below 0": Node(
        "MaxUnpool", [IMAGE, np.full(IMAGE.shape, -1)], {"kernel_shape": [2, 2], "strides": [2, 2]}
    ),
    "box 0 has the coordinate inf": Node("RoiAlign", [IMAGE, BOX + np.inf, i64([0])]),
    "a sampling ratio between": Node(
        "RoiAlign", [IMAGE, BOX, i64([0])], {"sampling_ratio": 1 << 40}
    ),
    "4 taps at 9 places": Node("Col2Im", [reals(1, 4, 8), i64([4, 4]), i64([2, 2])]),
    "expected offsets of shape": Node("DeformConv", [IMAGE, reals(1, 1, 2, 2), reals(1, 8, 2, 2)]),
}
