/* The fused operators that ONNX Runtime's optimizers write, other than attention. */
#include "formats/formulas.h"
#include "formats/onnx/heads.h"

#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/reduce.h"

#include <math.h>

#define EPSILON 1e-12F

static nns_value *add_input(nns_onnx_lowering *l, nns_value *x, size_t input)
{
    return nns_emit_plus(l->b, x, nns_onnx_input(l, input));
}

static nns_value *lower_as(nns_onnx_lowering *l, const char *type)
{
    return nns_onnx_find_rule(NNS_ONNX_DOMAIN, type)->lower(l);
}

/* ---- Activations ---- */

static nns_value *gelu(nns_onnx_lowering *l)
{
    return nns_emit_unary(l->b, (nns_function)l->variant, add_input(l, nns_onnx_input(l, 0), 1), 0,
                          0);
}

static nns_value *quick_gelu(nns_onnx_lowering *l)
{
    return nns_emit_unary(l->b, NNS_SWISH, nns_onnx_input(l, 0), nns_onnx_real(l, "alpha", 1.702F),
                          0);
}

/* ---- Products ---- */

/* `parameters` are the activation's own, in their order. */
static nns_value *activate(nns_onnx_lowering *l, nns_value *x, const double *parameters,
                           size_t count)
{
    static const struct {
        nns_function function;
        size_t parameters;
        double alpha, beta;
    } ACTIVATIONS[] = {
        {NNS_AFFINE, 0, 1, 0},       {NNS_CLAMP, 0, 0, INFINITY}, {NNS_TANH, 0, 0, 0},
        {NNS_SIGMOID, 0, 0, 0},      {NNS_LEAKY_RELU, 1, 0, 0},   {NNS_CLAMP, 2, 0, 0},
        {NNS_HARD_SIGMOID, 2, 0, 0},
    };
    int index = NNS_ONNX_CHOICE(l, "activation", "", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip",
                                "HardSigmoid");
    size_t needed = ACTIVATIONS[index].parameters;
    if (count < needed) {
        NNS_ONNX_REJECT(l, "the activation needs %zu parameters, but has %zu", needed, count);
        return NULL;
    }
    return nns_emit_unary(l->b, ACTIVATIONS[index].function, x,
                          needed > 0 ? parameters[0] : ACTIVATIONS[index].alpha,
                          needed > 1 ? parameters[1] : ACTIVATIONS[index].beta);
}

static nns_value *fused_conv(nns_onnx_lowering *l)
{
    nns_attribute parameters = nns_onnx_reals(l, "activation_params");
    return activate(l, add_input(l, lower_as(l, "Conv"), 3), parameters.reals, parameters.count);
}

static nns_value *fused_gemm(nns_onnx_lowering *l)
{
    double parameters[2];
    size_t count = 0;
    if (nns_onnx_use(l, "activation_alpha"))
        parameters[count++] = nns_onnx_real(l, "activation_alpha", 0);
    if (count && nns_onnx_use(l, "activation_beta"))
        parameters[count++] = nns_onnx_real(l, "activation_beta", 0);
    return activate(l, lower_as(l, "Gemm"), parameters, count);
}

/* An operand whose rows are its first axis, as exporters of sequence-first attention leave it. */
static nns_value *batch_first(nns_onnx_lowering *l, size_t input, const char *attribute)
{
    nns_value *x = nns_onnx_input(l, input);
    return nns_onnx_flag(l, attribute, false) ? nns_emit_first_axis_moved(l->b, x, -2) : x;
}

static nns_value *fused_matmul(nns_onnx_lowering *l)
{
    nns_matmul_attributes attributes = {
        .transpose_a = nns_onnx_flag(l, "transA", false),
        .transpose_b = nns_onnx_flag(l, "transB", false),
    };
    nns_value *y = NNS_EMIT(l->b, &nns_op_matmul, &attributes, batch_first(l, 0, "transBatchA"),
                            batch_first(l, 1, "transBatchB"));
    return nns_emit_affine(l->b, y, nns_onnx_real(l, "alpha", 1), 0);
}

/* ---- Normalizations ---- */

/* The scale and then the bias are the inputs from `scale` on. */
static nns_value *normalize(nns_onnx_lowering *l, nns_value *x, size_t scale)
{
    nns_norm_attributes attributes = {.axis = -1, .epsilon = nns_onnx_real(l, "epsilon", EPSILON)};
    return NNS_EMIT(l->b, &nns_op_layer_norm, &attributes, x, nns_onnx_required_input(l, scale),
                    nns_onnx_input(l, scale + 1));
}

/* The bias is added first, so that it can move into the product before it. */
static nns_value *add_skip(nns_onnx_lowering *l, size_t bias)
{
    return l->results[3] = add_input(l, add_input(l, nns_onnx_input(l, 0), bias), 1);
}

static nns_value *skip_layer_norm(nns_onnx_lowering *l)
{
    return normalize(l, add_skip(l, 4), 2);
}

static nns_value *skip_rms_norm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = add_skip(l, 3);
    double epsilon = nns_onnx_real(l, "epsilon", EPSILON);
    x = nns_emit_binary(b, NNS_MULTIPLY, x,
                        nns_emit_inverse_rms(b, x, NNS_INTEGERS(b, -1), epsilon));
    return nns_emit_binary(b, NNS_MULTIPLY, x, nns_onnx_input(l, 2));
}

static nns_value *rms_norm(nns_onnx_lowering *l)
{
    return lower_as(l, "RMSNormalization");
}

/* How many tokens of each sequence the mask keeps; without a mask, zeros. */
static nns_value *count_tokens(nns_onnx_lowering *l, nns_value *mask)
{
    nns_builder *b = l->b;
    if (!mask) {
        nns_value *batch = nns_emit_length(b, nns_onnx_input(l, 0), 0);
        return nns_emit_expand(b, nns_emit_scalar(b, NNS_INT32, 0), batch);
    }
    nns_value *kept = nns_emit_binary(b, NNS_EQUAL, mask, nns_emit_scalar(b, NNS_INT32, 1));
    kept = nns_emit_cast(b, kept, NNS_INT32);
    return nns_emit_reduce(b, NNS_REDUCE_SUM, kept, NNS_INTEGERS(b, 1), false);
}

static nns_value *embed_layer_norm(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_onnx_bounded(l, "mask_index_type", 0, 0, 1); /* whether the counts will be used */
    nns_value *tokens = nns_onnx_input(l, 0), *segments = nns_onnx_input(l, 1);
    nns_value *positions = nns_onnx_input(l, 8);
    if (!positions)
        positions = nns_heads_positions(b, tokens, 1);
    nns_value *sum = nns_emit_gather(b, nns_onnx_required_input(l, 2), tokens, 0);
    sum = nns_emit_binary(b, NNS_ADD, sum,
                          nns_emit_gather(b, nns_onnx_required_input(l, 3), positions, 0));
    if (segments)
        sum = nns_emit_binary(b, NNS_ADD, sum,
                              nns_emit_gather(b, nns_onnx_required_input(l, 4), segments, 0));
    l->results[1] = count_tokens(l, nns_onnx_input(l, 7));
    l->results[2] = sum;
    return normalize(l, sum, 5);
}

const nns_onnx_rule nns_onnx_microsoft_rules[] = {
    {"com.microsoft.Gelu", 1, gelu, NNS_GELU, 1, 1, "0"},
    {"com.microsoft.BiasGelu", 1, gelu, NNS_GELU, 2, 2, "0"},
    {"com.microsoft.FastGelu", 1, gelu, NNS_GELU_TANH, 1, 2, "0"},
    {"com.microsoft.QuickGelu", 1, quick_gelu, 0, 1, 1, "0"},
    {"com.microsoft.FusedConv", 1, fused_conv, 0, 2, 4, "0"},
    {"com.microsoft.FusedGemm", 1, fused_gemm, 0, 2, 3, "0"},
    {"com.microsoft.FusedMatMul", 1, fused_matmul, 0, 2, 2, "0"},
    {"com.microsoft.SkipLayerNormalization", 1, skip_layer_norm, 0, 3, 5, "0ff0"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, skip_rms_norm, 0, 3, 4, "0ff0"},
    {"com.microsoft.EmbedLayerNormalization", 1, embed_layer_norm, 0, 1, 9, "2i2"},
    /* ONNX Runtime keeps this one in the default domain. */
    {"SimplifiedLayerNormalization", 1, rms_norm, 0, 2, 2, "1f"},
    {0},
};
