#include "ops/cumulate.h"

#include "ops/rules.h"

#include <math.h>

static nns_status cumulate_shape(const nns_call *call, nns_error *err)
{
    const nns_cumulate_attributes *attributes = call->attributes;
    if (attributes->cumulation == NNS_CUMULATE_LOG_SUM_EXP)
        NNS_TRY(nns_check_float(call->inputs[0], err));
    int64_t given = 0;
    int axis;
    NNS_TRY(nns_read_integer(call->inputs[1], "axis", &given, err));
    return nns_axis_resolve(given, nns_output_like_input(call)->shape.rank, &axis, err);
}

static double add_real(nns_cumulation cumulation, double total, double x)
{
    if (cumulation != NNS_CUMULATE_LOG_SUM_EXP)
        return cumulation == NNS_CUMULATE_SUM ? total + x : total * x;
    /* Equal infinities have no difference. */
    return total == x ? x + M_LN2 : fmax(total, x) + log1p(exp(-fabs(total - x)));
}

static void cumulate_reals(const nns_call *call, int64_t at, int64_t step, int64_t count)
{
    static const double identities[] = {
        [NNS_CUMULATE_PRODUCT] = 1, [NNS_CUMULATE_LOG_SUM_EXP] = -INFINITY};
    const nns_cumulate_attributes *attributes = call->attributes;
    double total = identities[attributes->cumulation];
    for (int64_t i = 0; i < count; i++, at += step) {
        double next = add_real(attributes->cumulation, total, nns_tensor_real(call->inputs[0], at));
        nns_tensor_set_real(call->outputs[0], at, attributes->exclusive ? total : next);
        total = next;
    }
}

static void cumulate_integers(const nns_call *call, int64_t at, int64_t step, int64_t count)
{
    const nns_cumulate_attributes *attributes = call->attributes;
    bool multiplies = attributes->cumulation == NNS_CUMULATE_PRODUCT;
    uint64_t total = multiplies;
    for (int64_t i = 0; i < count; i++, at += step) {
        uint64_t x = (uint64_t)nns_tensor_integer(call->inputs[0], at);
        uint64_t next = multiplies ? total * x : total + x;
        nns_tensor_set_integer(call->outputs[0], at,
                               (int64_t)(attributes->exclusive ? total : next));
        total = next;
    }
}

static nns_status cumulate_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *x = call->inputs[0];
    bool reverse = ((const nns_cumulate_attributes *)call->attributes)->reverse;
    int axis = nns_axis_of(nns_tensor_integer(call->inputs[1], 0), x->shape.rank);
    nns_axis_split split = nns_split_at(&x->shape, axis);
    int64_t step = reverse ? -split.inner : split.inner;
    for (int64_t line = 0; line < split.outer * split.inner; line++) {
        int64_t at = nns_line_start(&split, line) - (reverse ? (split.length - 1) * step : 0);
        if (nns_dtype_is_float(x->dtype))
            cumulate_reals(call, at, step, split.length);
        else
            cumulate_integers(call, at, step, split.length);
    }
    return NNS_OK;
}

const nns_op_type nns_op_cumulate = {
    .name = "cumulate",
    .attributes_size = sizeof(nns_cumulate_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = cumulate_shape,
    .cost = nns_cost_of_output,
    .reference = cumulate_reference,
};
