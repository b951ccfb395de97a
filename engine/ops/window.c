#include "ops/window.h"

/* With this bound, and that on tensors, no arithmetic on a window can overflow. */
#define MAX_EXTENT 65535

static nns_status check_range(const char *what, int64_t value, int64_t least, nns_error *err)
{
    if (value < least || value > MAX_EXTENT)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected a %s between %" PRId64 " and %d, but got %" PRId64, what, least,
                        MAX_EXTENT, value);
    return NNS_OK;
}

nns_window nns_window_for(const nns_window *window, const nns_shape *input)
{
    nns_window fitted = *window;
    fitted.rank = window->rank ? window->rank : (int)nns_max(input->rank - 2, 1);
    return fitted;
}

nns_status nns_window_check_input(int rank, const nns_shape *input, nns_error *err)
{
    if (rank < 1 || rank > NNS_MAX_SPATIAL)
        return nns_fail(err, NNS_UNSUPPORTED, "a window cannot have %d axes", rank);
    if (input->rank != rank + 2)
        return nns_fail(err, NNS_BAD_INPUT, "expected an input of rank %d, but got shape %s",
                        rank + 2, nns_shape_format(input).text);
    if (nns_shape_product(input, 2, input->rank) == 0)
        return nns_fail(err, NNS_BAD_INPUT, "expected an image with cells, but got shape %s",
                        nns_shape_format(input).text);
    return NNS_OK;
}

nns_status nns_window_check(const nns_window *window, const int64_t *sizes, const nns_shape *input,
                            nns_error *err)
{
    NNS_TRY(nns_window_check_input(window->rank, input, err));
    for (int i = 0; i < window->rank; i++) {
        NNS_TRY(check_range("window size", sizes[i], 1, err));
        NNS_TRY(check_range("stride", window->strides[i], 1, err));
        NNS_TRY(check_range("dilation", window->dilations[i], 1, err));
        NNS_TRY(check_range("padding", window->pads_before[i], 0, err));
        NNS_TRY(check_range("padding", window->pads_after[i], 0, err));
    }
    return NNS_OK;
}

void nns_window_share_padding(nns_padding padding, int64_t total, nns_window_axis *axis)
{
    axis->pad_before = (total + (padding == NNS_PADDING_SAME_LOWER)) / 2;
    axis->pad_after = total - axis->pad_before;
}

nns_window_axes nns_window_place(const nns_window *window, const int64_t *sizes,
                                 const nns_shape *input)
{
    nns_window_axes axes;
    for (int at = 0; at < NNS_MAX_SPATIAL; at++) {
        nns_window_axis *axis = &axes.at[at];
        int i = at - (NNS_MAX_SPATIAL - window->rank);
        if (i < 0) {
            *axis =
                (nns_window_axis){.input = 1, .output = 1, .size = 1, .stride = 1, .dilation = 1};
            continue;
        }
        *axis = (nns_window_axis){.input = input->dims[2 + i],
                                  .size = sizes[i],
                                  .stride = window->strides[i],
                                  .dilation = window->dilations[i],
                                  .pad_before = window->pads_before[i],
                                  .pad_after = window->pads_after[i]};
        if (window->padding != NNS_PADDING_EXPLICIT) {
            int64_t last = (nns_divide_up(axis->input, axis->stride) - 1) * axis->stride;
            nns_window_share_padding(window->padding,
                                     nns_max(last + nns_window_reach(axis) - axis->input, 0), axis);
        }
        int64_t room = nns_window_room(axis);
        axis->output = room < 0 ? 0 : room / axis->stride + 1;
    }
    return axes;
}

nns_status nns_window_output(const nns_window_axes *axes, const nns_tensor *input, int64_t channels,
                             nns_tensor *output, nns_error *err)
{
    int rank = input->shape.rank;
    output->dtype = input->dtype;
    output->shape = (nns_shape){rank, {input->shape.dims[0], channels}};
    for (int i = 2; i < rank; i++) {
        const nns_window_axis *axis = &axes->at[NNS_MAX_SPATIAL - (rank - i)];
        if (axis->output < 1)
            return nns_fail(err, NNS_BAD_INPUT,
                            "an input of shape %s is too small on axis %d for a window of %" PRId64
                            " with padding %" PRId64 " and %" PRId64,
                            nns_shape_format(&input->shape).text, i, nns_window_reach(axis),
                            axis->pad_before, axis->pad_after);
        output->shape.dims[i] = axis->output;
    }
    return NNS_OK;
}
