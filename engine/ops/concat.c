#include "ops/concat.h"

#include "ops/rules.h"
#include "ops/select.h"

static int axis_of(const nns_call *call)
{
    return nns_axis_of(((const nns_axis_attributes *)call->attributes)->axis,
                       call->inputs[0]->shape.rank);
}

static nns_status resolve_axis(const nns_call *call, int *axis, nns_error *err)
{
    return nns_axis_resolve(((const nns_axis_attributes *)call->attributes)->axis,
                            call->inputs[0]->shape.rank, axis, err);
}

/* Copies between a part and its place in the whole, `start` cells along the axis. */
static void copy_part(const nns_tensor *whole, const nns_tensor *part, int axis, int64_t start,
                      bool into_whole)
{
    nns_axis_split split = nns_split_at(&whole->shape, axis);
    int64_t run = part->shape.dims[axis] * split.inner;
    for (int64_t block = 0; run && block < split.outer; block++) {
        int64_t place = (block * split.length + start) * split.inner;
        if (into_whole)
            nns_tensor_copy(whole, place, part, block * run, run);
        else
            nns_tensor_copy(part, block * run, whole, place, run);
    }
}

/* ---- Concat ---- */

static nns_status concat_shape(const nns_call *call, nns_error *err)
{
    int axis;
    NNS_TRY(resolve_axis(call, &axis, err));
    nns_shape *shape = &nns_output_like_input(call)->shape;
    int64_t length = 0;
    for (int i = 0; i < call->input_count; i++) {
        const nns_tensor *part = call->inputs[i];
        NNS_TRY(nns_check_same_type(call->inputs[0], part, err));
        shape->dims[axis] = part->shape.dims[axis];
        if (!nns_shape_equal(shape, &part->shape))
            return nns_fail(err, NNS_BAD_INPUT, "shapes %s and %s cannot be joined on axis %d",
                            nns_shape_format(&call->inputs[0]->shape).text,
                            nns_shape_format(&part->shape).text, axis);
        length = nns_add_saturating(length, part->shape.dims[axis]);
    }
    shape->dims[axis] = length;
    return NNS_OK;
}

static nns_status concat_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    int axis = axis_of(call);
    int64_t start = 0;
    for (int i = 0; i < call->input_count; start += call->inputs[i++]->shape.dims[axis])
        copy_part(call->outputs[0], call->inputs[i], axis, start, true);
    return NNS_OK;
}

/* Parts that their kernels wrote in place need no copy. */
static nns_status concat_select(nns_selection *s, nns_error *err)
{
    int axis = axis_of(s->call);
    nns_view whole, part;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &part, err));
    NNS_TRY(nns_select_output(s, 0, (nns_layout){nns_view_inner_axis(&part), false}, &whole, err));
    int64_t start = 0;
    for (int i = 0; i < s->call->input_count; i++, start += part.shape.dims[axis]) {
        NNS_TRY(nns_select_input(s, i, NNS_ANY_LAYOUT, &part, err));
        nns_view place = nns_view_slice(&whole, axis, start, part.shape.dims[axis]);
        if (!nns_view_same(&place, &part))
            NNS_TRY(nns_select_copy(s, &place, &part, err));
    }
    return NNS_OK;
}

const nns_op_type nns_op_concat = {
    .name = "concat",
    .attributes_size = sizeof(nns_axis_attributes),
    .min_inputs = 1,
    .max_inputs = NNS_MANY,
    .outputs = 1,
    .shape = concat_shape,
    .reference = concat_reference,
    .join_axis = axis_of,
    .select = concat_select,
};

/* ---- Split ---- */

static nns_status split_shape(const nns_call *call, nns_error *err)
{
    const nns_tensor *x = call->inputs[0], *sizes = call->inputs[1];
    int axis, parts = call->output_count;
    NNS_TRY(resolve_axis(call, &axis, err));
    if (sizes)
        NNS_TRY(nns_check_integers(sizes, "sizes", err));
    bool valid = !sizes || nns_shape_count(&sizes->shape) == parts;
    int64_t left = x->shape.dims[axis], *inferred = NULL;
    for (int i = 0; i < parts && valid; i++) {
        *call->outputs[i] = (nns_tensor){.dtype = x->dtype, .shape = x->shape};
        int64_t *size = &call->outputs[i]->shape.dims[axis];
        *size = sizes ? nns_tensor_integer(sizes, i) : *size / parts;
        if (*size == -1 && !inferred)
            inferred = size;
        else if (*size >= 0 && *size <= left)
            left -= *size;
        else
            valid = false;
    }
    if (!valid || (left && !inferred))
        return nns_fail(err, NNS_BAD_INPUT, "axis %d of shape %s does not split into %d parts %s",
                        axis, nns_shape_format(&x->shape).text, parts,
                        sizes ? "of the given sizes" : "of one size");
    if (inferred)
        *inferred = left;
    return NNS_OK;
}

static nns_status split_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    int axis = axis_of(call);
    int64_t start = 0;
    for (int i = 0; i < call->output_count; start += call->outputs[i++]->shape.dims[axis])
        copy_part(call->inputs[0], call->outputs[i], axis, start, false);
    return NNS_OK;
}

static nns_status split_select(nns_selection *s, nns_error *err)
{
    int axis = axis_of(s->call);
    nns_view whole;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &whole, err));
    int64_t start = 0;
    for (int i = 0; i < s->call->output_count; i++) {
        nns_view part = nns_view_slice(&whole, axis, start, s->call->outputs[i]->shape.dims[axis]);
        nns_select_alias(s, i, &part);
        start += part.shape.dims[axis];
    }
    return NNS_OK;
}

const nns_op_type nns_op_split = {
    .name = "split",
    .attributes_size = sizeof(nns_axis_attributes),
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = NNS_MANY,
    .value_inputs = NNS_INPUT(1),
    .shape = split_shape,
    .reference = split_reference,
    .select = split_select,
};
