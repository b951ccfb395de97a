#include "ops/reduce.h"

#include "kernels/extremes.h"
#include "ops/reduce_rules.h"
#include "ops/rules.h"
#include "ops/select.h"

#include <math.h>

void nns_drop_axes(nns_shape *shape, unsigned axes, bool keep_dims)
{
    int rank = 0;
    for (int i = 0; i < shape->rank; i++)
        if (!(axes >> i & 1) || keep_dims)
            shape->dims[rank++] = axes >> i & 1 ? 1 : shape->dims[i];
    shape->rank = rank;
}

/* ---- Reduce ---- */

static nns_status reduced_axes(const nns_call *call, unsigned *axes, nns_error *err)
{
    /* A scalar counts as having one axis, as it does in the frameworks. */
    int rank = (int)nns_max(call->inputs[0]->shape.rank, 1);
    NNS_TRY(nns_read_axes(call->inputs[1], rank, axes, err));
    *axes = *axes ? *axes : ~0U;
    return NNS_OK;
}

static nns_status reduce_shape(const nns_call *call, nns_error *err)
{
    unsigned axes;
    NNS_TRY(reduced_axes(call, &axes, err));
    nns_drop_axes(&nns_output_like_input(call)->shape, axes,
                  ((const nns_reduce_attributes *)call->attributes)->keep_dims);
    return NNS_OK;
}

/* Kept in both kinds of number, since a double cannot hold every 64-bit integer. */
typedef struct total {
    double real;
    uint64_t integer;
} total;

static void accumulate(total *t, nns_reduction reduction, const nns_tensor *x, int64_t index)
{
    double real = nns_tensor_real(x, index);
    uint64_t integer = (uint64_t)nns_tensor_integer(x, index);
    if (reduction == NNS_REDUCE_PRODUCT) {
        *t = (total){t->real * real, t->integer * integer};
    } else if (reduction == NNS_REDUCE_SUM || reduction == NNS_REDUCE_MEAN) {
        *t = (total){t->real + real, t->integer + integer};
    } else {
        bool integer_is_less =
            x->dtype == NNS_UINT64 ? integer < t->integer : (int64_t)integer < (int64_t)t->integer;
        bool less = real == t->real ? integer_is_less : real < t->real;
        if (isnan(real) || (!isnan(t->real) && less == (reduction == NNS_REDUCE_MIN)))
            *t = (total){real, integer};
    }
}

/* The minimum, or the maximum, of no integers. */
static int64_t integer_limit(nns_dtype dtype, bool greatest)
{
    if (dtype < NNS_INT8)
        return greatest ? -1 : 0;
    int64_t most = INT64_MAX >> (64 - CHAR_BIT * nns_dtype_size(dtype));
    return greatest ? most : -most - 1;
}

static nns_status reduce_reference(const nns_call *call, nns_error *err)
{
    static const total identities[] = {
        [NNS_REDUCE_PRODUCT] = {1, 1},
        [NNS_REDUCE_MIN] = {INFINITY, INT64_MAX},
        [NNS_REDUCE_MAX] = {-INFINITY, (uint64_t)INT64_MIN},
    };
    nns_reduction reduction = ((const nns_reduce_attributes *)call->attributes)->reduction;
    const nns_tensor *x = call->inputs[0], *out = call->outputs[0];
    unsigned axes;
    NNS_TRY(reduced_axes(call, &axes, err));
    nns_shape kept = x->shape, reduced = x->shape;
    nns_drop_axes(&kept, axes, true);
    nns_drop_axes(&reduced, ~axes, true);
    int rank = x->shape.rank;
    int64_t count = nns_shape_count(&reduced), strides[NNS_MAX_RANK];
    nns_shape_strides(&x->shape, strides);

    int64_t at[NNS_MAX_RANK] = {0}, within[NNS_MAX_RANK] = {0}, index = 0;
    do {
        int64_t first = nns_index_offset(at, strides, rank);
        total t = identities[reduction];
        for (int64_t i = 0; i < count; i++, nns_index_next(within, reduced.dims, rank))
            accumulate(&t, reduction, x, first + nns_index_offset(within, strides, rank));
        if (reduction == NNS_REDUCE_MEAN)
            nns_tensor_set_real(out, index++, t.real / (double)count);
        else if (nns_dtype_is_float(out->dtype))
            nns_tensor_set_real(out, index++, t.real);
        else if (!count && (reduction == NNS_REDUCE_MIN || reduction == NNS_REDUCE_MAX))
            nns_tensor_set_integer(out, index++,
                                   integer_limit(out->dtype, reduction == NNS_REDUCE_MIN));
        else
            nns_tensor_set_integer(out, index++, (int64_t)t.integer);
    } while (nns_index_next(at, kept.dims, rank));
    return NNS_OK;
}

/* False unless the terms of each result lie one stride apart, as the kernel can read them. */
static bool find_terms(const nns_view *x, unsigned axes, nns_reduce_problem *problem)
{
    int order[NNS_MAX_RANK];
    nns_view_order(x, order);
    nns_batch_axis room[NNS_MAX_RANK];
    nns_batches terms = {.axes = room};
    for (int i = 0; i < x->shape.rank; i++)
        if (axes >> order[i] & 1)
            room[terms.rank++] = (nns_batch_axis){x->shape.dims[order[i]], {x->strides[order[i]]}};
    nns_batches_simplify(&terms);
    problem->terms = terms.rank ? room[0].size : 1;
    problem->term_stride = terms.rank ? room[0].strides[0] : 1;
    int inner = nns_view_inner_axis(x);
    return terms.rank <= 1 &&
           (problem->term_stride == 1 ||
            (!(axes >> inner & 1) && x->strides[inner] == 1 && x->shape.dims[inner] > 1));
}

/* The first term of each result, in the output's shape. */
static nns_view first_terms(const nns_view *x, unsigned axes, const nns_shape *output)
{
    nns_view first = *x;
    nns_drop_axes(&first.shape, axes, true);
    nns_view_reshape(&first, output);
    return first;
}

nns_status nns_select_terms(nns_selection *s, unsigned axes, nns_reduce_problem *problem,
                            nns_view *views, nns_error *err)
{
    nns_view whole;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &whole, err));
    if (!find_terms(&whole, axes, problem))
        NNS_TRY(nns_select_input(s, 0, nns_row_major(&s->call->inputs[0]->shape), &whole, err));
    if (!find_terms(&whole, axes, problem)) {
        problem->terms = 0;
        return nns_select_reference(s, err);
    }
    views[1] = first_terms(&whole, axes, &s->call->outputs[0]->shape);
    nns_layout layout = {.inner_axis = nns_view_inner_axis(&views[1])};
    NNS_TRY(nns_select_output(s, 0, layout, &views[0], err));
    int order[NNS_MAX_RANK];
    nns_view_order(&views[0], order);
    nns_batches results;
    NNS_TRY(nns_select_batches(s, views, 2, views[0].shape.rank, order, &results, err));
    nns_reduce_tile(problem, results);
    problem->kernels = nns_select_width(s, problem->term_stride == 1 ? problem->terms
                                                                     : problem->grid.columns.size);
    views[1] = whole;
    return NNS_OK;
}

static nns_status reduce_select(nns_selection *s, nns_error *err)
{
    nns_reduction reduction = ((const nns_reduce_attributes *)s->call->attributes)->reduction;
    nns_reduce_problem problem = {.function = NNS_ADD};
    if (reduction == NNS_REDUCE_MIN || reduction == NNS_REDUCE_MAX)
        problem.function = reduction == NNS_REDUCE_MIN ? NNS_MINIMUM : NNS_MAXIMUM;
    if (s->call->inputs[0]->dtype != NNS_FP32 || reduction == NNS_REDUCE_PRODUCT)
        return nns_select_reference(s, err);
    unsigned axes;
    nns_view views[2];
    NNS_TRY(reduced_axes(s->call, &axes, err));
    NNS_TRY(nns_select_terms(s, axes, &problem, views, err));
    if (!problem.terms)
        return NNS_OK;
    problem.divisor = reduction == NNS_REDUCE_MEAN ? (float)problem.terms : 1;
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "f32_reduce", err),
        NNS_KERNEL(nns_run_reduce, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_reduce = {
    .name = "reduce",
    .attributes_size = sizeof(nns_reduce_attributes),
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = reduce_shape,
    .cost = nns_cost_of_input,
    .reference = reduce_reference,
    .select = reduce_select,
};

/* ---- The index of an extreme ---- */

static nns_status arg_extreme_shape(const nns_call *call, nns_error *err)
{
    const nns_arg_extreme_attributes *attributes = call->attributes;
    nns_tensor *out = nns_output_like_input(call);
    int axis;
    NNS_TRY(nns_axis_resolve(attributes->axis, out->shape.rank, &axis, err));
    if (out->shape.dims[axis] == 0)
        return nns_fail(err, NNS_BAD_INPUT, "axis %d of shape %s has no element to choose", axis,
                        nns_shape_format(&out->shape).text);
    out->dtype = NNS_INT64;
    nns_drop_axes(&out->shape, 1U << axis, attributes->keep_dims);
    return NNS_OK;
}

static bool is_below(const nns_tensor *x, int64_t a, int64_t b)
{
    if (x->dtype == NNS_UINT64)
        return (uint64_t)nns_tensor_integer(x, a) < (uint64_t)nns_tensor_integer(x, b);
    if (x->dtype == NNS_INT64)
        return nns_tensor_integer(x, a) < nns_tensor_integer(x, b);
    return nns_tensor_real(x, a) < nns_tensor_real(x, b);
}

static nns_status arg_extreme_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_arg_extreme_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0];
    nns_axis_split split = nns_split_at(&x->shape, nns_axis_of(attributes->axis, x->shape.rank));
    for (int64_t line = 0; line < split.outer * split.inner; line++) {
        int64_t first = nns_line_start(&split, line);
        int64_t step = attributes->last ? -split.inner : split.inner;
        int64_t best = attributes->last ? first + (split.length - 1) * split.inner : first;
        for (int64_t i = best, left = split.length; left > 0; i += step, left--)
            if (attributes->smallest ? is_below(x, i, best) : is_below(x, best, i))
                best = i;
        nns_tensor_set_integer(call->outputs[0], line, (best - first) / split.inner);
    }
    return NNS_OK;
}

static nns_status arg_extreme_select(nns_selection *s, nns_error *err)
{
    const nns_arg_extreme_attributes *attributes = s->call->attributes;
    const nns_shape *shape = &s->call->inputs[0]->shape, *result = &s->call->outputs[0]->shape;
    if (!nns_extremes_take(s->call->inputs[0]->dtype))
        return nns_select_reference(s, err);
    int axis = nns_axis_of(attributes->axis, shape->rank);
    nns_view views[2];
    NNS_TRY(nns_select_input(s, 0, (nns_layout){.inner_axis = axis}, &views[1], err));
    NNS_TRY(nns_select_output(s, 0, nns_row_major(result), &views[0], err));
    nns_extremes_problem problem = {views[1].dtype,       nns_shape_count(result),
                                    shape->dims[axis],    nns_view_row_stride(&views[1], axis),
                                    attributes->smallest, attributes->last};
    nns_kernel_choice choice = {
        .implementation = "scan",
        NNS_KERNEL(nns_run_extremes, problem),
        .operands = views,
        .operand_count = 2,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_arg_extreme = {
    .name = "arg_extreme",
    .attributes_size = sizeof(nns_arg_extreme_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = arg_extreme_shape,
    .cost = nns_cost_of_input,
    .reference = arg_extreme_reference,
    .select = arg_extreme_select,
};
