#include "ops/image_filters.h"
#include "ops/image_rules.h"
#include "ops/rules.h"

#include <math.h>

/* For each byte on either side, at the four taps of a cubic. */
#define RESIZING_OPERATIONS 8

/* The resized picture, and where it lies in a result that may have margins. */
typedef struct framing {
    nns_image_size picture, result;
    int64_t top, left;
} framing;

/* As Pillow's ImageOps.pad, whose halves go to the even number. */
static framing letterboxed(nns_image_size from, nns_image_size box)
{
    framing f = {box, .result = box};
    double height = (double)from.height, width = (double)from.width;
    if (from.width * box.height > box.width * from.height)
        f.picture.height = nns_max(lrint(height / width * (double)box.width), 1);
    else
        f.picture.width = nns_max(lrint(width / height * (double)box.height), 1);
    f.top = lrint((double)(box.height - f.picture.height) / 2);
    f.left = lrint((double)(box.width - f.picture.width) / 2);
    return f;
}

static framing framing_of(const nns_call *call)
{
    const nns_resize_image_attributes *how = call->attributes;
    nns_image_size from = nns_size_of_pixels(call->inputs[0]), to = how->size;
    if (how->fit == NNS_FIT_LETTERBOX)
        return letterboxed(from, to);
    if (how->fit == NNS_FIT_SHORTER_SIDE) {
        int64_t shorter = nns_min(from.height, from.width), side = how->size.height;
        to = (nns_image_size){from.height * side / shorter, from.width * side / shorter};
    }
    if (how->fit != NNS_FIT_HEIGHT)
        return (framing){to, .result = to};
    to.width = nns_min(nns_divide_up(from.width * to.height, from.height), how->size.width);
    int64_t padded = nns_min(nns_round_up(to.width, how->width_multiple), how->size.width);
    return (framing){to, .result = {to.height, padded}};
}

static nns_status resize_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(nns_check_pixels(call, err));
    nns_image_size size = framing_of(call).result;
    /* A sliver of a few bytes would otherwise grow to gigabytes by its shorter side. */
    if (nns_image_check_size(size, NNS_DEFAULT_MAX_PIXELS, err) != NNS_OK)
        return nns_fail_within(err, "once resized");
    nns_output_pixels(call, size);
    return NNS_OK;
}

static nns_cost resize_cost(const nns_call *call)
{
    int64_t bytes = nns_cost_of_input(call).operations + nns_cost_of_output(call).operations;
    return (nns_cost){.operations = RESIZING_OPERATIONS * bytes};
}

static nns_pixel_rows dense_rows(int64_t height, int64_t width)
{
    return (nns_pixel_rows){NULL, height, width, width * NNS_RGB};
}

static nns_status add_pass(nns_resample_problem *problem, nns_image_filter filter,
                           nns_resample_pass pass, nns_region *region, nns_error *err)
{
    pass.windows = pass.is_down
                       ? nns_filter_windows(filter, pass.in.height, pass.out.height, region, err)
                       : nns_filter_windows(filter, pass.in.width, pass.out.width, region, err);
    NNS_NEED(pass.windows, err);
    problem->passes[problem->pass_count++] = pass;
    return NNS_OK;
}

static nns_status pose_problem(const nns_call *call, int64_t in_stride, nns_region *region,
                               nns_resample_problem *problem, nns_error *err)
{
    const nns_resize_image_attributes *how = call->attributes;
    nns_image_size from = nns_size_of_pixels(call->inputs[0]);
    framing f = framing_of(call);
    nns_pixel_rows in = {NULL, from.height, from.width, in_stride};
    nns_pixel_rows out = {NULL, f.picture.height, f.picture.width, f.result.width * NNS_RGB};
    *problem = (nns_resample_problem){.offset = f.top * out.stride + f.left * NNS_RGB,
                                      .result_pixels = f.result.height * f.result.width,
                                      .fill = {how->fill[0], how->fill[1], how->fill[2]}};
    if (in.width == out.width || in.height == out.height)
        return add_pass(problem, how->filter,
                        (nns_resample_pass){in, out, .is_down = in.width == out.width}, region,
                        err);
    /* Each pass rounds, so their order shows in the pixels. This is Pillow's rule for it. */
    bool down_first = in.height - out.height > nns_max(2 * (in.width - out.width), 0);
    nns_pixel_rows between =
        down_first ? dense_rows(out.height, in.width) : dense_rows(in.height, out.width);
    NNS_TRY(add_pass(problem, how->filter, (nns_resample_pass){in, between, .is_down = down_first},
                     region, err));
    return add_pass(problem, how->filter, (nns_resample_pass){between, out, .is_down = !down_first},
                    region, err);
}

static int64_t bytes_between(const nns_resample_problem *problem)
{
    return problem->passes[1].in.height * problem->passes[1].in.stride;
}

static uint8_t resampled(const nns_resample_pass *pass, int64_t y, int64_t x, int channel)
{
    const nns_resample_window *window = &pass->windows[pass->is_down ? y : x];
    const nns_pixel_rows *in = &pass->in;
    int64_t first = 2 * window->first, sum = 1 << (NNS_WEIGHT_BITS - 1);
    int64_t end = nns_min(first + 2 * window->count, pass->is_down ? in->height : in->width);
    for (int64_t i = first; i < end; i++) {
        int64_t at = pass->is_down ? i * in->stride + x * NNS_RGB : y * in->stride + i * NNS_RGB;
        sum += (int64_t)nns_window_weight(window, i - first) * in->data[at + channel];
    }
    return (uint8_t)nns_min(nns_max(sum, 0) >> NNS_WEIGHT_BITS, UINT8_MAX);
}

static nns_status resize_plainly(const nns_call *call, nns_region *scratch, nns_error *err)
{
    nns_resample_problem problem;
    int64_t stride = nns_size_of_pixels(call->inputs[0]).width * NNS_RGB;
    NNS_TRY(pose_problem(call, stride, scratch, &problem, err));
    void *data[] = {call->outputs[0]->data, call->inputs[0]->data,
                    NNS_NEW(scratch, uint8_t, bytes_between(&problem), err)};
    NNS_NEED(data[2], err);
    nns_resample_pass passes[NNS_COUNT(problem.passes)];
    nns_resample_begin(&problem, data, passes);
    for (const nns_resample_pass *pass = passes; pass < passes + problem.pass_count; pass++) {
        for (int64_t y = 0; y < pass->out.height; y++) {
            NNS_TRY(nns_check_now_and_then(call, y, err));
            uint8_t *row = pass->out.data + y * pass->out.stride;
            for (int64_t i = 0; i < pass->out.width * NNS_RGB; i++)
                row[i] = resampled(pass, y, i / NNS_RGB, (int)(i % NNS_RGB));
        }
    }
    return NNS_OK;
}

static nns_status resize_reference(const nns_call *call, nns_error *err)
{
    nns_region scratch = {.budget = call->budget};
    nns_status status = resize_plainly(call, &scratch, err);
    nns_region_free(&scratch);
    return status;
}

static nns_status resize_select(nns_selection *s, nns_error *err)
{
    nns_view views[3];
    NNS_TRY(nns_select_pixels(s, views, err));
    nns_resample_problem problem;
    NNS_TRY(pose_problem(s->call, views[1].strides[0], s->region, &problem, err));
    problem.kernels = s->kernels;
    nns_shape between = {1, {nns_divide_up(bytes_between(&problem), sizeof(float))}};
    if (problem.pass_count > 1)
        NNS_TRY(nns_select_temporary(s, &between, &views[2], err));
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "u8_resample", err),
        NNS_KERNEL(nns_run_resample, problem),
        .operands = views,
        .operand_count = 1 + problem.pass_count,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_resize_image = {
    .name = "resize_image",
    .attributes_size = sizeof(nns_resize_image_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = resize_shape,
    .cost = resize_cost,
    .reference = resize_reference,
    .select = resize_select,
};
