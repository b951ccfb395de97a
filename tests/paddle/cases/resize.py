from tests.paddle.case import each, floats, ints, op, real

IMAGE = real(2, 3, 5, 10)

MAPPINGS = {
    "corners": {"align_corners": True},
    "half_pixel": {"align_corners": False, "align_mode": 0},
    "asymmetric": {"align_corners": False, "align_mode": 1},
}


def resize(op_type, x=IMAGE, inputs=None, **attributes):
    attributes = MAPPINGS["half_pixel"] | attributes
    method = op_type.partition("_")[0]
    return op(op_type, {"X": x, **(inputs or {})}, interp_method=method, **attributes)


def sizings(op_type):
    is_v2 = op_type.endswith("_v2")
    return {
        "up": {"out_h": 8, "out_w": 23},
        "down": {"out_h": 3, "out_w": 4},
        "one_row": {"out_h": 1, "out_w": 7},
        "scale": {"scale": [1.5, 2.25] if is_v2 else 1.5, "out_h": -1, "out_w": -1},
    }


TYPES = ["nearest_interp", "nearest_interp_v2", "bilinear_interp", "bilinear_interp_v2"]

CASES = {
    **{
        f"{op_type}_{mapping_name}_{sizing_name}": resize(op_type, **mapping, **sizing)
        for op_type in TYPES
        for mapping_name, mapping in MAPPINGS.items()
        for sizing_name, sizing in sizings(op_type).items()
    },
    **{
        f"{op_type}_{slot}": resize(op_type, inputs={slot: operand}, out_h=2, out_w=2)
        for op_type in TYPES
        for slot, operand in {
            "OutSize": ints(7, 12),
            "SizeTensor": each(7, 12),
            "Scale": floats(1.5),
        }.items()
    },
    "interp_size_list_wins": resize(
        "bilinear_interp_v2", inputs={"SizeTensor": each(7, 12), "OutSize": ints(3, 3)}
    ),
    "interp_scale_rounds_as_a_float": resize("bilinear_interp_v2", scale=[1.4, 0.7]),
    "interp_nhwc": resize("bilinear_interp_v2", data_layout="NHWC", scale=[2.0, 3.0]),
    "interp_linear": resize("linear_interp_v2", real(2, 3, 7), out_w=12),
    "interp_trilinear": resize("trilinear_interp_v2", real(1, 2, 3, 4, 5), scale=[2.0, 1.5, 2.0]),
    "interp_nearest_3d": resize(
        "nearest_interp_v2", real(1, 2, 3, 4, 5), out_d=5, out_h=3, out_w=9
    ),
}
