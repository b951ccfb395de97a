#include "ops/gather.h"

#include "kernels/elementwise.h"
#include "ops/rules.h"
#include "ops/select.h"

/* ---- Gather ---- */

static nns_status gather_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;
    int axis;
    NNS_TRY(nns_check_integers(call->inputs[1], "indices", err));
    NNS_TRY(nns_axis_resolve(((const nns_gather_attributes *)call->attributes)->axis, x->rank,
                             &axis, err));
    if (x->rank - 1 + indices->rank > NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_INPUT, "the result would have %d axes; the most is %d",
                        x->rank - 1 + indices->rank, NNS_MAX_RANK);
    nns_shape *shape = &nns_output_like_input(call)->shape;
    shape->rank = axis;
    for (int i = 0; i < indices->rank; i++)
        shape->dims[shape->rank++] = indices->dims[i];
    for (int i = axis + 1; i < x->rank; i++)
        shape->dims[shape->rank++] = x->dims[i];
    return NNS_OK;
}

static nns_status gather_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *x = call->inputs[0], *indices = call->inputs[1];
    int axis = nns_axis_of(((const nns_gather_attributes *)call->attributes)->axis, x->shape.rank);
    nns_axis_split split = nns_split_at(&x->shape, axis);
    int64_t count = nns_shape_count(&indices->shape);
    for (int64_t run = 0; run < split.outer * count; run++) {
        int64_t index;
        NNS_TRY(nns_read_index(indices, run % count, &x->shape, axis, &index, err));
        int64_t source = run / count * split.length + index;
        nns_tensor_copy(call->outputs[0], run * split.inner, x, source * split.inner, split.inner);
    }
    return NNS_OK;
}

/* One known index picks a view. For the rest, the reference already copies whole rows. */
static nns_status gather_select(nns_selection *s, nns_error *err)
{
    const nns_tensor *x = s->call->inputs[0], *indices = s->call->inputs[1];
    int axis =
        nns_axis_of(((const nns_gather_attributes *)s->call->attributes)->axis, x->shape.rank);
    int64_t length = x->shape.dims[axis];
    bool single = indices->data && nns_shape_count(&indices->shape) == 1;
    int64_t index = single ? nns_tensor_integer(indices, 0) : length;
    if (index < -length || index >= length)
        return nns_select_reference(s, err);
    nns_view view;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &view, err));
    view = nns_view_slice(&view, axis, index < 0 ? index + length : index, 1);
    NNS_TRY(nns_select_reshape(s, &view, &s->call->outputs[0]->shape, err));
    nns_select_alias(s, 0, &view);
    return NNS_OK;
}

const nns_op_type nns_op_gather = {
    .name = "gather",
    .attributes_size = sizeof(nns_gather_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .shape = gather_shape,
    .reference = gather_reference,
    .select = gather_select,
};

/* ---- Tile ---- */

static nns_shape with_rank(const nns_shape *shape, int rank)
{
    nns_shape longer = {.rank = rank};
    for (int i = 0, added = rank - shape->rank; i < rank; i++)
        longer.dims[i] = i < added ? 1 : shape->dims[i - added];
    return longer;
}

static nns_status tile_shape(const nns_call *call, nns_error *err)
{
    nns_shape repeats, *shape = &nns_output_like_input(call)->shape;
    NNS_TRY(nns_read_list(call->inputs[1], "repeats", &repeats, err));
    if (!nns_shape_is_concrete(&repeats))
        return nns_fail(err, NNS_BAD_INPUT, "the repeats %s have a negative count",
                        nns_shape_format(&repeats).text);
    *shape = with_rank(shape, (int)nns_max(shape->rank, repeats.rank));
    repeats = with_rank(&repeats, shape->rank);
    for (int i = 0; i < shape->rank; i++)
        shape->dims[i] = nns_multiply_saturating(shape->dims[i], repeats.dims[i]);
    return NNS_OK;
}

static nns_status tile_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *out = call->outputs[0];
    nns_shape input = with_rank(&call->inputs[0]->shape, out->shape.rank);
    int64_t at[NNS_MAX_RANK] = {0}, index = 0;
    do {
        int64_t source = 0;
        for (int i = 0; i < input.rank; i++)
            source = source * input.dims[i] + at[i] % input.dims[i];
        nns_tensor_copy(out, index++, call->inputs[0], source, 1);
    } while (nns_index_next(at, out->shape.dims, out->shape.rank));
    return NNS_OK;
}

const nns_op_type nns_op_tile = {
    .name = "tile",
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = tile_shape,
    .reference = tile_reference,
};

/* ---- Pad ---- */

typedef struct margins {
    int64_t before[NNS_MAX_RANK], after[NNS_MAX_RANK];
} margins;

static nns_status read_margins(const nns_call *call, margins *m, nns_error *err)
{
    const nns_shape *shape = &call->inputs[0]->shape;
    const nns_tensor *pads = call->inputs[1], *listed = call->inputs[3];
    unsigned distinct;
    NNS_TRY(nns_check_integers(pads, "pads", err));
    NNS_TRY(nns_read_axes(listed, shape->rank, &distinct, err));
    int count = listed ? (int)nns_shape_count(&listed->shape) : shape->rank;
    if (nns_shape_count(&pads->shape) != 2 * count)
        return nns_fail(err, NNS_BAD_INPUT, "expected %d pads for shape %s, but got %" PRId64,
                        2 * count, nns_shape_format(shape).text, nns_shape_count(&pads->shape));
    *m = (margins){0};
    for (int i = 0; i < count; i++) {
        int axis = listed ? nns_axis_of(nns_tensor_integer(listed, i), shape->rank) : i;
        m->before[axis] = nns_tensor_integer(pads, i);
        m->after[axis] = nns_tensor_integer(pads, count + i);
    }
    return NNS_OK;
}

static int64_t cells_kept(const margins *m, const nns_shape *input, int axis)
{
    return input->dims[axis] + nns_min(m->before[axis], 0) + nns_min(m->after[axis], 0);
}

static nns_status pad_shape(const nns_call *call, nns_error *err)
{
    nns_shape *shape = &nns_output_like_input(call)->shape;
    bool repeats = ((const nns_pad_attributes *)call->attributes)->mode != NNS_PAD_CONSTANT;
    margins m;
    NNS_TRY(read_margins(call, &m, err));
    NNS_TRY(nns_check_same_type(call->inputs[0], call->inputs[2], err));
    NNS_TRY(nns_check_single(call->inputs[2], "padding", err));
    for (int i = 0; i < shape->rank; i++) {
        int64_t size = shape->dims[i], before = m.before[i], after = m.after[i];
        if (nns_min(before, after) < INT32_MIN || nns_max(before, after) > INT32_MAX ||
            size + before + after < 0 ||
            (repeats && cells_kept(&m, shape, i) <= 0 && size + before + after > 0))
            return nns_fail(err, NNS_BAD_INPUT,
                            "an axis of %" PRId64 " cannot be padded by %" PRId64 " and %" PRId64,
                            size, before, after);
        shape->dims[i] += before + after;
    }
    return NNS_OK;
}

int64_t nns_padded_cell(nns_pad_mode mode, int64_t place, int64_t size)
{
    if (place >= 0 && place < size)
        return place;
    if (mode == NNS_PAD_CONSTANT)
        return -1;
    if (mode == NNS_PAD_EDGE || size == 1)
        return nns_clamp(place, 0, size - 1);
    bool repeats_ends = mode == NNS_PAD_SYMMETRIC;
    int64_t period = mode == NNS_PAD_WRAP ? size : 2 * (size - !repeats_ends);
    int64_t phase = (place % period + period) % period;
    return phase < size ? phase : period - phase - repeats_ends;
}

static nns_status pad_reference(const nns_call *call, nns_error *err)
{
    const nns_pad_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0], *out = call->outputs[0];
    int64_t at[NNS_MAX_RANK] = {0}, index = 0;
    margins m;
    NNS_TRY(read_margins(call, &m, err));
    do {
        int64_t source = 0;
        for (int i = 0; i < x->shape.rank && source >= 0; i++) {
            int64_t cell = nns_padded_cell(attributes->mode, at[i] - nns_max(m.before[i], 0),
                                           cells_kept(&m, &x->shape, i));
            source = cell < 0 ? -1 : source * x->shape.dims[i] + cell - nns_min(m.before[i], 0);
        }
        if (source >= 0)
            nns_tensor_copy(out, index++, x, source, 1);
        else if (call->inputs[2])
            nns_tensor_copy(out, index++, call->inputs[2], 0, 1);
        else
            nns_tensor_set_real(out, index++, attributes->value);
    } while (nns_index_next(at, out->shape.dims, out->shape.rank));
    return NNS_OK;
}

/* Whether each margin is a known constant, or a single stretch of the input. */
static bool has_simple_margins(const nns_call *call, const margins *m)
{
    const nns_shape *shape = &call->inputs[0]->shape;
    bool repeats = ((const nns_pad_attributes *)call->attributes)->mode != NNS_PAD_CONSTANT;
    for (int i = 0; i < shape->rank; i++)
        if (nns_min(m->before[i], m->after[i]) < 0 ||
            (repeats && nns_max(m->before[i], m->after[i]) >= shape->dims[i]))
            return false;
    return !call->inputs[2] || call->inputs[2]->data;
}

static nns_status select_fill(nns_selection *s, const nns_view *margin, nns_error *err)
{
    int order[NNS_MAX_RANK];
    nns_view_order(margin, order);
    nns_batches axes;
    NNS_TRY(nns_select_batches(s, margin, 1, margin->shape.rank, order, &axes, err));
    nns_fill_problem problem = {
        .copy = nns_copy_problem_for(s->kernels, (int64_t)nns_dtype_size(margin->dtype), axes)};
    nns_tensor element = {.dtype = margin->dtype, .data = problem.element};
    if (s->call->inputs[2])
        nns_tensor_copy(&element, 0, s->call->inputs[2], 0, 1);
    else
        nns_tensor_set_real(&element, 0, ((const nns_pad_attributes *)s->call->attributes)->value);
    nns_kernel_choice choice = {
        .implementation = "fill",
        NNS_KERNEL(nns_run_fill, problem),
        .operands = margin,
        .operand_count = 1,
    };
    return nns_select_kernel(s, &choice, err);
}

/* Writes `count` cells beside what is `done`, from `place` on; its own first cell is place 0. */
static nns_status select_margin(nns_selection *s, const nns_view *done, int axis, int64_t place,
                                int64_t count, nns_error *err)
{
    nns_pad_mode mode = ((const nns_pad_attributes *)s->call->attributes)->mode;
    if (count == 0)
        return NNS_OK;
    nns_view margin = nns_view_slice(done, axis, place, count);
    if (mode == NNS_PAD_CONSTANT)
        return select_fill(s, &margin, err);
    int64_t size = done->shape.dims[axis], first = nns_padded_cell(mode, place, size);
    nns_view source = nns_view_slice(done, axis, first, count);
    source.strides[axis] *= count > 1 ? nns_padded_cell(mode, place + 1, size) - first : 1;
    return nns_select_copy(s, &margin, &source, err);
}

/* The input goes in the middle, which then grows by one axis at a time. */
static nns_status pad_select(nns_selection *s, nns_error *err)
{
    margins m;
    NNS_TRY(read_margins(s->call, &m, err));
    if (!has_simple_margins(s->call, &m))
        return nns_select_reference(s, err);
    nns_view x, done;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &x, err));
    NNS_TRY(nns_select_output(s, 0, (nns_layout){nns_view_inner_axis(&x), false}, &done, err));
    for (int i = 0; i < x.shape.rank; i++)
        done = nns_view_slice(&done, i, m.before[i], x.shape.dims[i]);
    NNS_TRY(nns_select_copy(s, &done, &x, err));
    for (int i = 0; i < x.shape.rank; i++) {
        NNS_TRY(select_margin(s, &done, i, -m.before[i], m.before[i], err));
        NNS_TRY(select_margin(s, &done, i, x.shape.dims[i], m.after[i], err));
        done = nns_view_slice(&done, i, -m.before[i], s->call->outputs[0]->shape.dims[i]);
    }
    return NNS_OK;
}

const nns_op_type nns_op_pad = {
    .name = "pad",
    .attributes_size = sizeof(nns_pad_attributes),
    .min_inputs = 2,
    .max_inputs = 4,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1) | NNS_INPUT(3),
    .shape = pad_shape,
    .reference = pad_reference,
    .select = pad_select,
};
