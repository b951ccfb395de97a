#include "runtime/conversion.h"

#include "ops/quantize.h"

static nns_status convert(nns_tensor *tensor, const nns_op_type *type,
                          nns_quantize_attributes attributes, const nns_quantization *quantization,
                          nns_region *region, nns_error *err)
{
    nns_shape each = {1, {(int64_t)quantization->count}};
    nns_tensor scales = {NNS_FP32, each, (void *)quantization->scales};
    nns_tensor zeros = {NNS_INT64, each, (void *)quantization->zero_points};
    attributes.axis = quantization->axis;
    nns_tensor result = {0};
    nns_call call = {.attributes = &attributes,
                     .inputs = (const nns_tensor *[]){tensor, &scales, &zeros},
                     .input_count = 3,
                     .outputs = (nns_tensor *[]){&result},
                     .output_count = 1};
    NNS_TRY(type->shape(&call, err));
    size_t bytes;
    NNS_TRY(nns_shape_size(&result.shape, result.dtype, NULL, &bytes, err));
    result.data = nns_region_array(region, bytes, 1, err);
    NNS_NEED(result.data, err);
    if (nns_shape_count(&result.shape))
        NNS_TRY(type->reference(&call, err));
    *tensor = result;
    return NNS_OK;
}

nns_status nns_convert_to_quantized(nns_tensor *tensor, const nns_tensor_info *declared,
                                    bool ties_away, nns_region *region, nns_error *err)
{
    nns_quantize_attributes attributes = {.dtype = declared->dtype, .ties_away = ties_away};
    return convert(tensor, &nns_op_quantize, attributes, declared->quantization, region, err);
}

nns_status nns_convert_to_real(nns_tensor *tensor, const nns_quantization *quantization,
                               nns_region *region, nns_error *err)
{
    if (tensor->dtype == NNS_FP32)
        return NNS_OK;
    if (!nns_dtype_is_float(tensor->dtype)) {
        if (!quantization)
            return nns_fail(err, NNS_BAD_INPUT,
                            "it is %s with no scale, so it cannot be dequantized",
                            nns_dtype_name(tensor->dtype));
        return convert(tensor, &nns_op_dequantize, (nns_quantize_attributes){.dtype = NNS_FP32},
                       quantization, region, err);
    }
    size_t count;
    NNS_TRY(nns_shape_size(&tensor->shape, NNS_FP32, &count, NULL, err));
    float *reals = NNS_NEW(region, float, count, err);
    NNS_NEED(reals, err);
    for (size_t i = 0; i < count; i++)
        reals[i] = (float)nns_tensor_real(tensor, (int64_t)i);
    *tensor = (nns_tensor){NNS_FP32, tensor->shape, reals};
    return NNS_OK;
}
