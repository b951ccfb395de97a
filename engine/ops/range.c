#include "ops/range.h"

#include "ops/rules.h"

#include <math.h>

/* Both counts stop at INT64_MAX, which no size check accepts. */
static int64_t count_integers(int64_t start, int64_t limit, int64_t step)
{
    if (step > 0 ? limit <= start : limit >= start)
        return 0;
    uint64_t sign = step > 0 ? 1 : UINT64_MAX;
    uint64_t whole_steps =
        (sign * ((uint64_t)limit - (uint64_t)start) - 1) / (sign * (uint64_t)step);
    return whole_steps < INT64_MAX ? (int64_t)whole_steps + 1 : INT64_MAX;
}

static int64_t count_reals(double start, double limit, double step)
{
    double count = ceil((limit - start) / step);
    return count <= 0 ? 0 : count < 0x1p62 ? (int64_t)count : INT64_MAX;
}

static nns_status range_shape(const nns_call *call, nns_error *err)
{
    static const char *const NAMES[] = {"start", "limit", "step"};
    const nns_tensor *const *in = call->inputs;
    for (int i = 0; i < 3; i++) {
        NNS_TRY(nns_check_same_type(in[0], in[i], err));
        NNS_TRY(nns_check_single(in[i], NAMES[i], err));
    }
    if (nns_tensor_real(in[2], 0) == 0)
        return nns_fail(err, NNS_BAD_INPUT, "the step is 0");
    int64_t count = nns_dtype_is_float(in[0]->dtype)
                        ? count_reals(nns_tensor_real(in[0], 0), nns_tensor_real(in[1], 0),
                                      nns_tensor_real(in[2], 0))
                        : count_integers(nns_tensor_integer(in[0], 0), nns_tensor_integer(in[1], 0),
                                         nns_tensor_integer(in[2], 0));
    nns_output_like_input(call)->shape = (nns_shape){1, {count}};
    return NNS_OK;
}

static nns_status range_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *start = call->inputs[0], *step = call->inputs[2], *out = call->outputs[0];
    if (nns_dtype_is_float(out->dtype)) {
        double first = nns_tensor_real(start, 0), by = nns_tensor_real(step, 0);
        for (int64_t i = 0; i < out->shape.dims[0]; i++)
            nns_tensor_set_real(out, i, first + (double)i * by);
        return NNS_OK;
    }
    uint64_t next = (uint64_t)nns_tensor_integer(start, 0),
             by = (uint64_t)nns_tensor_integer(step, 0);
    for (int64_t i = 0; i < out->shape.dims[0]; i++, next += by)
        nns_tensor_set_integer(out, i, (int64_t)next);
    return NNS_OK;
}

const nns_op_type nns_op_range = {
    .name = "range",
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 1,
    .value_inputs = NNS_INPUT(0) | NNS_INPUT(1) | NNS_INPUT(2),
    .shape = range_shape,
    .reference = range_reference,
};
