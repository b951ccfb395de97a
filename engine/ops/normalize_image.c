#include "kernels/pixel_table.h"
#include "ops/image_rules.h"
#include "ops/rules.h"

int nns_normalized_channels(const nns_normalize_image_attributes *how)
{
    return how->channels == NNS_CHANNELS_GREY ? 1 : NNS_RGB;
}

nns_shape nns_normalized_shape(const nns_normalize_image_attributes *how, nns_image_size size)
{
    int64_t channels = nns_normalized_channels(how);
    return how->channels_last ? (nns_shape){4, {1, size.height, size.width, channels}}
                              : (nns_shape){4, {1, channels, size.height, size.width}};
}

static int source_of(const nns_normalize_image_attributes *how, int channel)
{
    return how->channels == NNS_CHANNELS_BGR ? NNS_RGB - 1 - channel : channel;
}

static float normalized(const nns_normalize_image_attributes *how, int channel, int level)
{
    return ((float)level / UINT8_MAX - how->mean[channel]) / how->std[channel];
}

static nns_status normalize_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(nns_check_pixels(call, err));
    nns_output_as(call, 0, NNS_FP32,
                  nns_normalized_shape(call->attributes, nns_size_of_pixels(call->inputs[0])));
    return NNS_OK;
}

static nns_status normalize_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_normalize_image_attributes *how = call->attributes;
    const uint8_t *pixel = call->inputs[0]->data;
    float *out = call->outputs[0]->data;
    int64_t count = nns_shape_count(&call->inputs[0]->shape) / NNS_RGB;
    int channels = nns_normalized_channels(how);
    for (int64_t i = 0; i < count; i++, pixel += NNS_RGB)
        for (int c = 0; c < channels; c++)
            out[how->channels_last ? i * channels + c : c * count + i] =
                normalized(how, c, channels == 1 ? nns_grey_of(pixel) : pixel[source_of(how, c)]);
    return NNS_OK;
}

static nns_status normalize_select(nns_selection *s, nns_error *err)
{
    const nns_normalize_image_attributes *how = s->call->attributes;
    nns_image_size size = nns_size_of_pixels(s->call->inputs[0]);
    nns_view views[2];
    NNS_TRY(nns_select_pixels(s, views, err));
    nns_pixel_table_problem problem = {
        .in = {NULL, size.height, size.width, views[1].strides[0]},
        .channels = nns_normalized_channels(how),
        .channel_stride = how->channels_last ? 1 : size.height * size.width,
        .pixel_stride = how->channels_last ? nns_normalized_channels(how) : 1,
    };
    for (int c = 0; c < problem.channels; c++) {
        problem.sources[c] = source_of(how, c);
        for (int level = 0; level <= UINT8_MAX; level++)
            problem.tables[c][level] = normalized(how, c, level);
    }
    nns_kernel_choice choice = {
        .implementation = "u8_table",
        NNS_KERNEL(nns_run_pixel_table, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_normalize_image = {
    .name = "normalize_image",
    .attributes_size = sizeof(nns_normalize_image_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = normalize_shape,
    .cost = nns_cost_of_output,
    .reference = normalize_reference,
    .select = normalize_select,
};
