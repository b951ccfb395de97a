/* What steps learn from each other about the types and shapes of a network's tensors. */
#include "formats/compose/step.h"

nns_shape nns_open_shape(int rank)
{
    nns_shape shape = {.rank = rank};
    for (int i = 0; i < rank; i++)
        shape.dims[i] = -1;
    return shape;
}

bool nns_is_quantized(const nns_tensor_info *info)
{
    return info->quantization && !nns_dtype_is_float(info->dtype);
}

static bool merge_shape(nns_shape *known, const nns_shape *shape)
{
    if (shape->rank < 0)
        return true;
    nns_shape merged = known->rank < 0 ? nns_open_shape(shape->rank) : *known;
    if (merged.rank != shape->rank)
        return false;
    for (int i = 0; i < shape->rank; i++) {
        if (merged.dims[i] >= 0 && shape->dims[i] >= 0 && merged.dims[i] != shape->dims[i])
            return false;
        merged.dims[i] = nns_max(merged.dims[i], shape->dims[i]);
    }
    *known = merged;
    return true;
}

static void refuse(nns_step *s, const nns_flow *flow, const char *what, const char *known,
                   const char *expected)
{
    const char *name = flow->info.name ? flow->info.name : "";
    if (flow->writer == s)
        NNS_STEP_FAIL(s, "it gives '%s' the %s %s, but %s needs %s", name, what, expected,
                      flow->first_reader ? flow->first_reader->position : "it", known);
    else
        NNS_STEP_FAIL(s, "'%s' has %s %s, but this step needs %s", name, what, known, expected);
}

void nns_step_expect(nns_step *s, nns_flow *flow, nns_dtype dtype, nns_shape shape)
{
    nns_tensor_info *known = &flow->info;
    if (nns_builder_failed(s->b))
        return;
    if (known->dtype == NNS_DTYPE_UNKNOWN)
        known->dtype = dtype;
    if (dtype != NNS_DTYPE_UNKNOWN && dtype != known->dtype)
        refuse(s, flow, "type", nns_dtype_name(known->dtype), nns_dtype_name(dtype));
    else if (!merge_shape(&known->shape, &shape))
        refuse(s, flow, "shape", nns_shape_format(&known->shape).text,
               nns_shape_format(&shape).text);
}

void nns_step_prefer(nns_flow *flow, nns_dtype dtype, nns_shape shape)
{
    if (flow->usual.dtype == NNS_DTYPE_UNKNOWN)
        flow->usual.dtype = dtype;
    merge_shape(&flow->usual.shape, &shape);
}

void nns_step_keep_shape(nns_step *s, nns_flow *input, nns_flow *result)
{
    nns_step_expect(s, input, NNS_DTYPE_UNKNOWN, result->info.shape);
    nns_step_expect(s, result, NNS_DTYPE_UNKNOWN, input->info.shape);
}

static void share_type(nns_step *s, nns_flow *input, nns_flow *result)
{
    nns_step_expect(s, input, result->info.dtype, NNS_ANY_SHAPE);
    nns_step_expect(s, result, input->info.dtype, NNS_ANY_SHAPE);
}

void nns_step_keep_type(nns_step *s, nns_flow *input, nns_flow *result)
{
    share_type(s, input, result);
    /* Scales along an axis would have to follow that axis. */
    if (nns_is_quantized(&input->info) && input->info.quantization->count == 1)
        result->info.quantization = input->info.quantization;
}

void nns_step_keep_real_type(nns_step *s, nns_flow *input, nns_flow *result)
{
    if (nns_is_quantized(&input->info))
        nns_step_expect(s, result, NNS_FP32, NNS_ANY_SHAPE);
    else
        share_type(s, input, result);
}

void nns_step_expect_reals(nns_step *s, const nns_flow *flow)
{
    nns_dtype dtype = flow->info.dtype;
    if (dtype != NNS_DTYPE_UNKNOWN && !nns_dtype_is_float(dtype) && !flow->info.quantization)
        NNS_STEP_FAIL(s, "'%s' has type %s, but this step needs floats: cast it first",
                      flow->info.name, nns_dtype_name(dtype));
}
