"""Making, decoding and picking boxes."""

from dataclasses import replace

import numpy as np

from tests.paddle.case import op, real

VARIANCES = [0.1, 0.15, 0.2, 0.25]


def boxes(*shape, scale=1.0, seed=0):
    corner = real(*shape, 2, low=0, high=0.5, seed=seed)
    size = real(*shape, 2, low=0.2, high=0.5, seed=seed + 1)
    return np.concatenate([corner, corner + size], axis=-1) * scale


def prior_box(**attributes):
    inputs = {"Input": real(1, 2, 3, 5), "Image": real(1, 3, 20, 36)}
    defaults = {"min_sizes": [4.0, 9.0], "aspect_ratios": [2.0, 1.0, 0.5], "variances": VARIANCES}
    return op("prior_box", inputs, "Boxes Variances", **defaults | attributes)


def box_coder(code, targets, variances=None, **attributes):
    inputs = {"PriorBox": boxes(5), "TargetBox": targets}
    inputs |= {} if variances is None else {"PriorBoxVar": variances}
    return op("box_coder", inputs, "OutputBox", code_type=f"{code}_center_size", **attributes)


def yolo_box(channels, **attributes):
    inputs = {"X": real(2, channels, 3, 5), "ImgSize": np.array([[90, 170], [64, 48]], np.int32)}
    fixed = {"anchors": [10, 13, 33, 23], "class_num": 3, "downsample_ratio": 16}
    return op("yolo_box", inputs, "Boxes Scores", conf_thresh=0.4, **fixed, **attributes)


def nms(op_type, outputs, scale=1.0, **attributes):
    inputs = {"BBoxes": boxes(2, 40, scale=scale), "Scores": real(2, 4, 40, low=0, high=1)}
    defaults = {"score_threshold": 0.3, "nms_top_k": -1, "keep_top_k": -1}
    return op(op_type, inputs, outputs, **defaults | attributes)


def nms3(**attributes):
    return nms("multiclass_nms3", "Out Index NmsRoisNum", **attributes)


def matrix_nms(**attributes):
    return nms("matrix_nms", "Out Index RoisNum", **{"post_threshold": 0.2} | attributes)


CASES = {
    "prior_box": prior_box(),
    "prior_box_large": prior_box(max_sizes=[8.0, 30.0], flip=False, clip=False),
    "prior_box_ordered": prior_box(max_sizes=[8.0, 30.0], min_max_aspect_ratios_order=True),
    "prior_box_steps": prior_box(step_w=6.0, step_h=4.0, offset=0.25),
    "box_decode": box_coder("decode", real(2, 5, 4), real(5, 4, low=0.1, high=0.3)),
    "box_decode_rows": box_coder("decode", real(5, 3, 4), real(5, 4, low=0.1, high=0.3), axis=1),
    "box_decode_pixels": box_coder(
        "decode", real(5, 3, 4), axis=1, variance=VARIANCES, box_normalized=False
    ),
    "box_encode": box_coder("encode", boxes(3, seed=5), real(5, 4, low=0.1, high=0.3)),
    "box_encode_pixels": box_coder("encode", boxes(3, seed=5), box_normalized=False),
    "yolo_box": yolo_box(16),
    "yolo_box_unclipped": yolo_box(16, clip_bbox=False, scale_x_y=1.2),
    "yolo_box_iou_aware": yolo_box(18, iou_aware=True, iou_aware_factor=0.3),
    "nms": nms("multiclass_nms", "Out", keep_top_k=9),
    "nms_finds_nothing": nms("multiclass_nms", "Out", score_threshold=2.0),
    "nms2": nms("multiclass_nms2", "Out Index").meaning(replace(nms3(), slot="Out Index")),
    "nms3": nms3(),
    "nms3_limits": nms3(nms_top_k=7, keep_top_k=10, background_label=-1),
    "nms3_tightens": nms3(nms_threshold=0.8, nms_eta=0.9),
    "nms3_pixels": nms3(scale=9.0, normalized=False, background_label=2),
    "nms3_finds_nothing": nms3(score_threshold=2.0),
    "matrix_nms": matrix_nms(),
    "matrix_nms_gaussian": matrix_nms(use_gaussian=True, gaussian_sigma=1.5, nms_top_k=12),
    "matrix_nms_pixels": matrix_nms(scale=9.0, normalized=False, keep_top_k=10),
    "matrix_nms_finds_nothing": matrix_nms(post_threshold=2.0),
}
