from tests.paddle.case import op, real, weight


def product(op_type, x, y, **attributes):
    return op(op_type, {"X": x, "Y": y}, **attributes)


def fc(bias, **attributes):
    inputs = {"Input": real(2, 3, 4), "W": weight(12, 5)}
    return op("fc", inputs | ({"Bias": bias} if bias else {}), **attributes)


CASES = {
    "mul": product("mul", real(3, 4), weight(4, 5)),
    "mul_flattens_x": product("mul", real(2, 3, 2, 2), weight(12, 5)),
    "mul_keeps_two_axes": product("mul", real(2, 3, 4), weight(4, 5), x_num_col_dims=2),
    "mul_flattens_y": product("mul", real(2, 3, 4), weight(2, 6, 5, 2), y_num_col_dims=2),
    "matmul_alpha": product("matmul", real(2, 3, 4), weight(4, 5), alpha=0.25),
    "matmul_transposed": product(
        "matmul", real(2, 4, 3), real(2, 5, 4), transpose_X=True, transpose_Y=True
    ),
    "matmul_v2_transposed_x": product("matmul_v2", real(4, 3), weight(4, 5), trans_x=True),
    "matmul_v2_transposed_y": product("matmul_v2", real(3, 4), weight(5, 4), trans_y=True),
    "matmul_v2_broadcast": product("matmul_v2", real(2, 1, 3, 4), real(5, 4, 6)),
    "matmul_v2_vector_first": product("matmul_v2", real(4), real(2, 4, 3)),
    "matmul_v2_vector_last": product("matmul_v2", real(2, 3, 4), weight(4)),
    "matmul_v2_vectors": product("matmul_v2", real(4), real(4, seed=1)),
    "bmm": product("bmm", real(2, 3, 4), real(2, 4, 5)),
    "fc": fc(None),
    "fc_bias_relu": fc(weight(5), activation_type="relu"),
    "fc_bias_as_row": fc(weight(1, 5)),
}
