#include "ops/image_rules.h"
#include "ops/rules.h"

/* For each byte, about what a JPEG's codes, cosine transform and colours take. */
#define DECODING_OPERATIONS 20

static nns_status check_file(const nns_tensor *file, nns_error *err)
{
    if (file->dtype != NNS_UINT8 || file->shape.rank != 1)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected an image's file, as a UINT8 vector, but got %s %s",
                        nns_dtype_name(file->dtype), nns_shape_format(&file->shape).text);
    return NNS_OK;
}

static nns_image_file file_in(const nns_call *call)
{
    return (nns_image_file){call->inputs[0]->data, nns_tensor_bytes(call->inputs[0])};
}

static nns_status measure_shape(const nns_call *call, nns_error *err)
{
    nns_output_as(call, 0, NNS_INT64, (nns_shape){1, {2}});
    return check_file(call->inputs[0], err);
}

static nns_status measure_reference(const nns_call *call, nns_error *err)
{
    const nns_measure_image_attributes *attributes = call->attributes;
    nns_image_size size;
    NNS_TRY(nns_image_measure(file_in(call), attributes->max_pixels, &size, err));
    int64_t *sides = call->outputs[0]->data;
    sides[0] = size.height;
    sides[1] = size.width;
    return NNS_OK;
}

const nns_op_type nns_op_measure_image = {
    .name = "measure_image",
    .attributes_size = sizeof(nns_measure_image_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .counts_results = true,
    .shape = measure_shape,
    .cost = nns_cost_of_output,
    .reference = measure_reference,
    .library = "libjpeg_libpng",
};

static nns_status decode_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(check_file(call->inputs[0], err));
    NNS_TRY(nns_check_operand(call->inputs[1], "the size", NNS_INT64, (nns_shape){1, {2}}, err));
    const int64_t *sides = call->inputs[1]->data;
    nns_output_pixels(call, (nns_image_size){sides[0], sides[1]});
    return NNS_OK;
}

static nns_cost decode_cost(const nns_call *call)
{
    return (nns_cost){.operations = DECODING_OPERATIONS * nns_cost_of_output(call).operations};
}

static nns_status decode_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *pixels = call->outputs[0];
    nns_decoding decoding = {file_in(call), nns_size_of_pixels(pixels), pixels->data, call->budget,
                             call->interrupt};
    return nns_image_decode(&decoding, err);
}

const nns_op_type nns_op_decode_image = {
    .name = "decode_image",
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = decode_shape,
    .cost = decode_cost,
    .reference = decode_reference,
    .library = "libjpeg_libpng",
};
