#include "ops/integer_reduce.h"

#include "base/fixed_functions.h"
#include "kernels/integer_rows.h"
#include "ops/quantize.h"
#include "ops/reduce_rules.h"
#include "ops/rules.h"

static const nns_integer_reduce_attributes *attributes_of(const nns_call *call)
{
    return call->attributes;
}

static nns_status read_axes(const nns_call *call, unsigned *axes, nns_error *err)
{
    nns_shape list;
    NNS_TRY(nns_read_list(call->inputs[1], "axes", &list, err));
    *axes = 0;
    for (int i = 0; i < list.rank && call->inputs[0]->shape.rank; i++) {
        int axis;
        NNS_TRY(nns_axis_resolve(list.dims[i], call->inputs[0]->shape.rank, &axis, err));
        *axes |= 1U << axis;
    }
    return NNS_OK;
}

static nns_status reduce_shape(const nns_call *call, nns_error *err)
{
    unsigned axes;
    NNS_TRY(nns_check_activations(call->inputs[0]->dtype, err));
    NNS_TRY(read_axes(call, &axes, err));
    nns_drop_axes(&nns_output_like_input(call)->shape, axes, attributes_of(call)->reduce.keep_dims);
    return NNS_OK;
}

static nns_multiplier divided(nns_multiplier m, int64_t count)
{
    int shift = (int)nns_min(nns_min(nns_highest_bit(count), 32), 31 + m.exponent);
    return (nns_multiplier){(int32_t)(m.fraction * ((int64_t)1 << shift) / count),
                            m.exponent - shift};
}

static nns_integer_reduction describe(const nns_call *call, int64_t terms)
{
    const nns_integer_reduce_attributes *a = attributes_of(call);
    nns_reduction reduction = a->reduce.reduction;
    nns_dtype dtype = call->inputs[0]->dtype;
    if (reduction == NNS_REDUCE_MIN || reduction == NNS_REDUCE_MAX)
        return (nns_integer_reduction){reduction == NNS_REDUCE_MIN ? NNS_MINIMUM : NNS_MAXIMUM, 0,
                                       nns_multiplier_of(1), nns_integer_output_of(dtype, 0)};
    nns_integer_reduction how = {NNS_ADD, (int32_t)(-a->zero * terms),
                                 nns_multiplier_of(a->scale / a->output_scale),
                                 nns_integer_output_of(dtype, a->output_zero)};
    if (reduction == NNS_REDUCE_MEAN && terms)
        how.multiplier = divided(how.multiplier, terms);
    /* Each factor takes an equal part of the scaling, which keeps the product small. */
    if (reduction == NNS_REDUCE_PRODUCT) {
        how.function = NNS_MULTIPLY;
        how.multiplier = nns_multiplier_of(
            terms ? a->scale / pow(a->output_scale, 1 / (double)terms) : 1 / a->output_scale);
    }
    return how;
}

/* The terms of one result. */
typedef struct terms {
    const nns_tensor *x;
    nns_shape shape;
    int64_t strides[NNS_MAX_RANK], first;
} terms;

static int64_t result_of(const nns_integer_reduction *how, int32_t zero, const terms *t)
{
    nns_function function = how->function;
    int64_t total = function == NNS_MINIMUM   ? how->output.high
                    : function == NNS_MAXIMUM ? how->output.low
                                              : function == NNS_MULTIPLY;
    int64_t at[NNS_MAX_RANK] = {0}, count = nns_shape_count(&t->shape);
    for (int64_t i = 0; i < count; i++, nns_index_next(at, t->shape.dims, t->shape.rank)) {
        int64_t x =
            nns_tensor_integer(t->x, t->first + nns_index_offset(at, t->strides, t->shape.rank));
        if (function == NNS_MULTIPLY)
            total = i ? (int32_t)nns_rescale_short(total * (x - zero), how->multiplier) : x - zero;
        else if (function == NNS_ADD)
            total += x;
        else
            total = function == NNS_MINIMUM ? nns_min(total, x) : nns_max(total, x);
    }
    if (function == NNS_MULTIPLY)
        return nns_integer_result(&how->output, nns_rescale_short(total, how->multiplier));
    return nns_integer_reduction_result(how, (int32_t)total);
}

static nns_status reduce_reference(const nns_call *call, nns_error *err)
{
    unsigned axes;
    NNS_TRY(read_axes(call, &axes, err));
    nns_shape kept = call->inputs[0]->shape;
    terms t = {call->inputs[0], .shape = kept};
    nns_shape_strides(&kept, t.strides);
    nns_drop_axes(&kept, axes, true);
    nns_drop_axes(&t.shape, ~axes, true);
    nns_integer_reduction how = describe(call, nns_shape_count(&t.shape));
    int64_t at[NNS_MAX_RANK] = {0}, to = 0;
    do {
        t.first = nns_index_offset(at, t.strides, kept.rank);
        nns_tensor_set_integer(call->outputs[0], to++,
                               result_of(&how, attributes_of(call)->zero, &t));
    } while (nns_index_next(at, kept.dims, kept.rank));
    return NNS_OK;
}

static nns_status reduce_select(nns_selection *s, nns_error *err)
{
    if (attributes_of(s->call)->reduce.reduction == NNS_REDUCE_PRODUCT)
        return nns_select_reference(s, err);
    unsigned axes;
    nns_view views[2];
    nns_integer_reduce_problem problem = {0};
    NNS_TRY(read_axes(s->call, &axes, err));
    NNS_TRY(nns_select_terms(s, axes, &problem.terms, views, err));
    if (!problem.terms.terms)
        return NNS_OK;
    problem.how = describe(s->call, problem.terms.terms);
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "int_reduce", err),
        NNS_KERNEL(nns_run_integer_reduce, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_integer_reduce = {
    .name = "integer_reduce",
    .attributes_size = sizeof(nns_integer_reduce_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = reduce_shape,
    .cost = nns_cost_of_input,
    .reference = reduce_reference,
    .select = reduce_select,
};
