#include "ops/scatter.h"

#include "ops/ranking.h"
#include "ops/rules.h"

#include <math.h>

static nns_status refuse_indices(const nns_call *call, nns_error *err)
{
    return nns_fail(err, NNS_BAD_INPUT, "indices of shape %s cannot address shape %s",
                    nns_shape_format(&call->inputs[1]->shape).text,
                    nns_shape_format(&call->inputs[0]->shape).text);
}

static nns_status shape_of_elements(const nns_call *call, int64_t given_axis, nns_shape *shape,
                                    nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape;
    int axis;
    NNS_TRY(nns_axis_resolve(given_axis, x->rank, &axis, err));
    *shape = call->inputs[1]->shape;
    bool fits = shape->rank == x->rank;
    for (int i = 0; i < x->rank && fits; i++)
        fits = i == axis || shape->dims[i] <= x->dims[i];
    return fits ? NNS_OK : refuse_indices(call, err);
}

static nns_status shape_of_blocks(const nns_call *call, int64_t shared, nns_shape *shape,
                                  nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape;
    *shape = call->inputs[1]->shape;
    if (shared < 0 || shared >= shape->rank)
        return refuse_indices(call, err);
    int64_t named = shared + shape->dims[--shape->rank];
    bool fits = named <= x->rank && shape->rank + x->rank - named <= NNS_MAX_RANK;
    for (int i = 0; i < shared && fits; i++)
        fits = shape->dims[i] == x->dims[i];
    for (int64_t i = named; i < x->rank && fits; i++)
        shape->dims[shape->rank++] = x->dims[i];
    return fits ? NNS_OK : refuse_indices(call, err);
}

/* The shape of what the indices name. Both operators' attributes start with the addressing. */
static nns_status addressed_shape(const nns_call *call, nns_shape *shape, nns_error *err)
{
    const nns_addressing *addressing = call->attributes;
    NNS_TRY(nns_check_integers(call->inputs[1], "indices", err));
    return (addressing->tuples ? shape_of_blocks : shape_of_elements)(call, addressing->axis, shape,
                                                                      err);
}

/* Told where in x some runs of addressed elements start. The first holds element number `nth`. */
typedef void visitor(const nns_call *call, int64_t nth, const int64_t *places, int64_t runs,
                     int64_t run_length);

static nns_status visit_elements(const nns_call *call, int64_t given_axis, visitor *visit,
                                 nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape, *shape = &call->inputs[1]->shape;
    int axis = nns_axis_of(given_axis, x->rank), last = x->rank - 1;
    int64_t strides[NNS_MAX_RANK], at[NNS_MAX_RANK] = {0}, places[NNS_CHUNK];
    nns_shape_strides(x, strides);
    int64_t index_stride = strides[axis], width = shape->dims[last], count = nns_shape_count(shape);
    strides[axis] = 0;
    for (int64_t row = 0; row < count; row += width, nns_index_next(at, shape->dims, last)) {
        int64_t start = nns_index_offset(at, strides, last);
        for (int64_t done = 0; done < width; done += NNS_CHUNK) {
            int64_t chunk = nns_min(NNS_CHUNK, width - done);
            NNS_TRY(nns_read_indices(call->inputs[1], row + done, chunk, x, axis, places, err));
            for (int64_t i = 0; i < chunk; i++)
                places[i] = start + (done + i) * strides[last] + places[i] * index_stride;
            visit(call, row + done, places, chunk, 1);
        }
    }
    return NNS_OK;
}

static nns_status visit_blocks(const nns_call *call, int64_t shared, visitor *visit, nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape, *shape = &call->inputs[1]->shape;
    int last = shape->rank - 1, named = (int)(shared + shape->dims[last]);
    int64_t block = nns_shape_product(x, named, x->rank);
    int64_t tuples = nns_shape_product(shape, 0, last);
    int64_t tuples_each = nns_shape_product(shape, (int)shared, last);
    for (int64_t tuple = 0, at = 0; tuple < tuples; tuple++) {
        int64_t place = tuple / tuples_each;
        for (int axis = (int)shared; axis < named; axis++) {
            int64_t index;
            NNS_TRY(nns_read_index(call->inputs[1], at++, x, axis, &index, err));
            place = place * x->dims[axis] + index;
        }
        visit(call, tuple * block, &(int64_t){place * block}, 1, block);
    }
    return NNS_OK;
}

static nns_status visit_addressed(const nns_call *call, visitor *visit, nns_error *err)
{
    const nns_addressing *addressing = call->attributes;
    return (addressing->tuples ? visit_blocks : visit_elements)(call, addressing->axis, visit, err);
}

/* ---- Pick ---- */

static nns_status pick_shape(const nns_call *call, nns_error *err)
{
    return addressed_shape(call, &nns_output_like_input(call)->shape, err);
}

static void copy_out(const nns_call *call, int64_t nth, const int64_t *places, int64_t runs,
                     int64_t run_length)
{
    const nns_tensor *x = call->inputs[0], *out = call->outputs[0];
    if (x->dtype == NNS_FP32 && run_length == 1) {
        for (int64_t i = 0; i < runs; i++)
            ((float *)out->data)[nth + i] = ((const float *)x->data)[places[i]];
        return;
    }
    for (int64_t i = 0; i < runs; i++)
        nns_tensor_copy(out, nth + i * run_length, x, places[i], run_length);
}

static nns_status pick_reference(const nns_call *call, nns_error *err)
{
    return visit_addressed(call, copy_out, err);
}

const nns_op_type nns_op_pick = {
    .name = "pick",
    .attributes_size = sizeof(nns_addressing),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .shape = pick_shape,
    .reference = pick_reference,
};

/* ---- Scatter ---- */

/* What the output's element lacks to go on with a mean. */
typedef struct running_mean {
    int64_t updates;
    union {
        double unrounded;
        int64_t remainder;
    };
} running_mean;

static nns_status scatter_shape(const nns_call *call, nns_error *err)
{
    const nns_scatter_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0], *updates = call->inputs[2];
    nns_shape expected;
    NNS_TRY(addressed_shape(call, &expected, err));
    NNS_TRY(nns_check_same_type(x, updates, err));
    if (!nns_shape_equal(&expected, &updates->shape))
        return nns_fail(err, NNS_BAD_INPUT, "expected updates of shape %s, but got %s",
                        nns_shape_format(&expected).text, nns_shape_format(&updates->shape).text);
    nns_output_like_input(call);
    bool averages = attributes->reduces && attributes->reduction == NNS_REDUCE_MEAN;
    int64_t means = averages ? nns_shape_count(&x->shape) : 0;
    nns_output_as(call, 1, NNS_INT64,
                  (nns_shape){2, {means, sizeof(running_mean) / sizeof(int64_t)}});
    return NNS_OK;
}

static nns_cost scatter_cost(const nns_call *call)
{
    bool reduces = ((const nns_scatter_attributes *)call->attributes)->reduces;
    return (nns_cost){.operations = reduces ? nns_shape_count(&call->inputs[2]->shape) : 0};
}

static __int128 whole_number(const nns_tensor *tensor, int64_t index)
{
    int64_t bits = nns_tensor_integer(tensor, index);
    return tensor->dtype == NNS_UINT64 ? (__int128)(uint64_t)bits : bits;
}

/* Neither kind of number overflows. Integers round down. */
static void average_in(const nns_call *call, int64_t nth, int64_t place)
{
    const nns_tensor *out = call->outputs[0], *updates = call->inputs[2];
    running_mean *mean = (running_mean *)call->outputs[1]->data + place;
    int64_t before = ++mean->updates, count = before + 1;
    if (nns_dtype_is_float(out->dtype)) {
        double so_far = before == 1 ? nns_tensor_real(out, place) : mean->unrounded;
        mean->unrounded =
            so_far / (double)count * (double)before + nns_tensor_real(updates, nth) / (double)count;
        nns_tensor_set_real(out, place, mean->unrounded);
        return;
    }
    __int128 sum = whole_number(out, place) * before + mean->remainder + whole_number(updates, nth);
    mean->remainder = (int64_t)((sum % count + count) % count);
    nns_tensor_set_integer(out, place, (int64_t)((sum - mean->remainder) / count));
}

static void reduce_in(const nns_call *call, nns_reduction reduction, int64_t nth, int64_t place)
{
    const nns_tensor *out = call->outputs[0], *updates = call->inputs[2];
    if (reduction == NNS_REDUCE_MEAN) {
        average_in(call, nth, place);
    } else if (reduction == NNS_REDUCE_MIN || reduction == NNS_REDUCE_MAX) {
        bool is_less = nns_order_key(updates, nth) < nns_order_key(out, place);
        bool wins = is_less == (reduction == NNS_REDUCE_MIN) && !isnan(nns_tensor_real(out, place));
        if (wins || isnan(nns_tensor_real(updates, nth)))
            nns_tensor_copy(out, place, updates, nth, 1);
    } else {
        nns_tensor_accumulate(out, place, updates, nth, reduction == NNS_REDUCE_PRODUCT);
    }
}

static void update(const nns_call *call, int64_t nth, const int64_t *places, int64_t runs,
                   int64_t run_length)
{
    const nns_scatter_attributes *attributes = call->attributes;
    for (int64_t run = 0; run < runs; run++, nth += run_length) {
        if (!attributes->reduces)
            nns_tensor_copy(call->outputs[0], places[run], call->inputs[2], nth, run_length);
        for (int64_t i = 0; i < run_length && attributes->reduces; i++)
            reduce_in(call, attributes->reduction, nth + i, places[run] + i);
    }
}

static nns_status scatter_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *x = call->inputs[0];
    nns_tensor_copy(call->outputs[0], 0, x, 0, nns_shape_count(&x->shape));
    nns_tensor_clear(call->outputs[1]);
    return visit_addressed(call, update, err);
}

const nns_op_type nns_op_scatter = {
    .name = "scatter",
    .attributes_size = sizeof(nns_scatter_attributes),
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 2,
    .shape = scatter_shape,
    .cost = scatter_cost,
    .reference = scatter_reference,
};
