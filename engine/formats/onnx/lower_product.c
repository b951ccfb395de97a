/* Matrix products. */
#include "formats/onnx/lowering.h"

#include "ops/matmul.h"

static nns_value *matmul(nns_onnx_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_matmul, NULL, nns_onnx_input(l, 0), nns_onnx_input(l, 1));
}

/* Whether c is known to hold one value for each of the product's columns. */
static bool is_bias(const nns_tensor *c, const nns_tensor *weights, bool transposed)
{
    return c && weights && c->shape.rank == 1 && weights->shape.rank == 2 &&
           c->shape.dims[0] == weights->shape.dims[!transposed];
}

static nns_value *gemm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_matmul_attributes attributes = {
        .transpose_a = nns_onnx_flag(l, "transA", false),
        .transpose_b = nns_onnx_flag(l, "transB", false),
    };
    double alpha = nns_onnx_real(l, "alpha", 1), beta = nns_onnx_real(l, "beta", 1);
    nns_value *x = nns_onnx_input(l, 0), *weights = nns_onnx_input(l, 1);
    nns_value *c = beta == 0 ? NULL : nns_onnx_input(l, 2);
    if (c)
        c = nns_emit_affine(b, c, beta, 0);
    if (alpha == 1 &&
        is_bias(nns_onnx_constant(l, 2), nns_onnx_constant(l, 1), attributes.transpose_b))
        return NNS_EMIT(b, &nns_op_matmul, &attributes, x, weights, c);
    nns_value *y =
        nns_emit_affine(b, NNS_EMIT(b, &nns_op_matmul, &attributes, x, weights), alpha, 0);
    return nns_emit_plus(b, y, c);
}

const nns_onnx_rule nns_onnx_product_rules[] = {
    {"MatMul", 1, matmul, 0, 2, 2, "0"},
    {"Gemm", 1, gemm, 0, 2, 3, "0"},
    {0},
};
