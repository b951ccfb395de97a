#include "ops/search.h"

#include "ops/ranking.h"
#include "ops/rules.h"

/* ---- Top k ---- */

static nns_status top_k_shape(const nns_call *call, nns_error *err)
{
    const nns_top_k_attributes *attributes = call->attributes;
    nns_shape *shape = &nns_output_like_input(call)->shape;
    int axis;
    int64_t k = 0;
    NNS_TRY(nns_axis_resolve(attributes->axis, shape->rank, &axis, err));
    NNS_TRY(nns_read_integer(call->inputs[1], "count", &k, err));
    if (k < 0 || k > shape->dims[axis])
        return nns_fail(err, NNS_BAD_INPUT,
                        "cannot take %" PRId64 " elements from axis %d of shape %s", k, axis,
                        nns_shape_format(shape).text);
    shape->dims[axis] = k;
    nns_output_as(call, 1, NNS_INT64, *shape);
    nns_ranking_space(call->outputs[2], nns_shape_count(shape) ? k : 0);
    return NNS_OK;
}

static nns_status top_k_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_top_k_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0];
    int axis = nns_axis_of(attributes->axis, x->shape.rank);
    nns_axis_split in = nns_split_at(&x->shape, axis);
    nns_axis_split out = nns_split_at(&call->outputs[0]->shape, axis);
    int64_t *indices = call->outputs[1]->data;
    for (int64_t line = 0; line < in.outer * in.inner; line++) {
        int64_t from = nns_line_start(&in, line), to = nns_line_start(&out, line);
        nns_ranking ranking = nns_ranking_start(call->outputs[2]);
        nns_ranking_offer_line(&ranking, x, from, in.inner, in.length, !attributes->smallest);
        nns_ranking_finish(&ranking);
        for (int64_t i = 0; i < out.length; i++, to += out.inner) {
            indices[to] = ranking.items[i].index;
            nns_tensor_copy(call->outputs[0], to, x, from + indices[to] * in.inner, 1);
        }
    }
    return NNS_OK;
}

const nns_op_type nns_op_top_k = {
    .name = "top_k",
    .attributes_size = sizeof(nns_top_k_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 3,
    .value_inputs = NNS_INPUT(1),
    .shape = top_k_shape,
    .cost = nns_cost_of_input,
    .reference = top_k_reference,
};

/* ---- Nonzero ---- */

static nns_status nonzero_shape(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_shape *x = &call->inputs[0]->shape;
    nns_output_as(call, 0, NNS_INT64, (nns_shape){2, {nns_max(x->rank, 1), nns_shape_count(x)}});
    nns_output_as(call, 1, NNS_INT64, (nns_shape){1, {1}});
    return NNS_OK;
}

static nns_status nonzero_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *x = call->inputs[0];
    int64_t *coordinates = nns_tensor_clear(call->outputs[0]);
    int64_t bound = nns_shape_count(&x->shape), count = 0, at[NNS_MAX_RANK] = {0};
    for (int64_t i = 0; i < bound; i++, nns_index_next(at, x->shape.dims, x->shape.rank)) {
        if (nns_tensor_real(x, i) == 0)
            continue;
        for (int axis = 0; axis < x->shape.rank; axis++)
            coordinates[axis * bound + count] = at[axis];
        count++;
    }
    nns_tensor_set_integer(call->outputs[1], 0, count);
    return NNS_OK;
}

const nns_op_type nns_op_nonzero = {
    .name = "nonzero",
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 2,
    .counts_results = true,
    .shape = nonzero_shape,
    .cost = nns_cost_of_input,
    .reference = nonzero_reference,
};

/* ---- Unique ---- */

static nns_status unique_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape;
    int axis;
    NNS_TRY(nns_axis_resolve(((const nns_unique_attributes *)call->attributes)->axis, x->rank,
                             &axis, err));
    for (int i = 0; i < 4; i++)
        nns_output_as(call, i, NNS_INT64, (nns_shape){1, {i < 3 ? x->dims[axis] : 1}});
    nns_ranking_space(call->outputs[4], x->dims[axis]);
    return NNS_OK;
}

typedef struct slices {
    const nns_tensor *x;
    nns_axis_split split;
} slices;

static int compare_slices(const void *context, int64_t a, int64_t b)
{
    const slices *s = context;
    for (int64_t line = 0; line < s->split.outer * s->split.inner; line++) {
        int64_t start = nns_line_start(&s->split, line);
        uint64_t of_a = nns_order_key(s->x, start + a * s->split.inner);
        uint64_t of_b = nns_order_key(s->x, start + b * s->split.inner);
        if (of_a != of_b)
            return of_a < of_b ? -1 : 1;
    }
    return 0;
}

static nns_status unique_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_unique_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0];
    slices s = {x, nns_split_at(&x->shape, nns_axis_of(attributes->axis, x->shape.rank))};
    int64_t lines = s.split.outer * s.split.inner, length = s.split.length;
    nns_ranking ranking = nns_ranking_start(call->outputs[4]);
    ranking.compare = lines > 1 ? compare_slices : NULL;
    ranking.context = &s;
    for (int64_t i = 0; i < length; i++)
        nns_ranking_offer(&ranking, lines ? nns_order_key(x, i * s.split.inner) : 0, i);
    nns_ranking_finish(&ranking);

    /* Each slice first names its group's first slice, which both orders of numbering meet first. */
    int64_t *groups = call->outputs[2]->data;
    for (int64_t i = 0, first = 0; i < length; i++) {
        int64_t slice = ranking.items[i].index;
        if (i == 0 || compare_slices(&s, first, slice))
            first = slice;
        groups[slice] = first;
    }
    int64_t *firsts = nns_tensor_clear(call->outputs[0]), count = 0;
    int64_t *sizes = nns_tensor_clear(call->outputs[1]);
    for (int64_t i = 0; i < length; i++) {
        int64_t slice = attributes->sorted ? ranking.items[i].index : i, first = groups[slice];
        if (first == slice)
            firsts[count] = slice;
        groups[slice] = first == slice ? count++ : groups[first];
        sizes[groups[slice]]++;
    }
    nns_tensor_set_integer(call->outputs[3], 0, count);
    return NNS_OK;
}

const nns_op_type nns_op_unique = {
    .name = "unique",
    .attributes_size = sizeof(nns_unique_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 5,
    .counts_results = true,
    .shape = unique_shape,
    .cost = nns_cost_of_input,
    .reference = unique_reference,
};
