#include "ops/reshape.h"

#include "ops/rules.h"
#include "ops/select.h"

static nns_status same_elements(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *x = call->inputs[0];
    nns_tensor_copy(call->outputs[0], 0, x, 0, nns_shape_count(&x->shape));
    return NNS_OK;
}

/* Whether it only merges groups of channels, in images that have their channels last. */
static bool merges_channels(const nns_view *x, const nns_shape *result)
{
    int inner = nns_view_inner_axis(x);
    bool merges = result->rank > 2 && x->shape.rank == result->rank + 1 &&
                  (inner == 1 || inner == 2) && x->shape.dims[0] == result->dims[0];
    for (int i = 2; i < result->rank && merges; i++)
        merges = x->shape.dims[i + 1] == result->dims[i];
    return merges;
}

static nns_status select_view(nns_selection *s, nns_error *err)
{
    nns_view view;
    NNS_TRY(nns_select_input(s, 0, NNS_ANY_LAYOUT, &view, err));
    const nns_shape *shape = &s->call->outputs[0]->shape;
    nns_view other = view;
    /*
     * A shuffle of channels needs a copy, and what follows will want them last again. Floats get
     * there sooner by two vector transposes.
     */
    if (nns_dtype_size(view.dtype) < sizeof(float) && !nns_view_reshape(&other, shape) &&
        merges_channels(&view, shape)) {
        NNS_TRY(nns_select_output(s, 0, NNS_CHANNELS_LAST, &other, err));
        nns_view_reshape(&other, &view.shape);
        return nns_select_copy(s, &other, &view, err);
    }
    NNS_TRY(nns_select_reshape(s, &view, shape, err));
    nns_select_alias(s, 0, &view);
    return NNS_OK;
}

#define SAME_ELEMENTS .outputs = 1, .reference = same_elements, .select = select_view

static nns_status identity_shape(const nns_call *call, nns_error *err)
{
    (void)err;
    nns_output_like_input(call);
    return NNS_OK;
}

const nns_op_type nns_op_identity = {
    .name = "identity",
    .min_inputs = 1,
    .max_inputs = 1,
    .shape = identity_shape,
    SAME_ELEMENTS,
};

static int64_t count_without_zeros(const nns_shape *shape)
{
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count = nns_multiply_saturating(count, nns_max(shape->dims[i], 1));
    return count;
}

static nns_status reshape_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *input = &call->inputs[0]->shape;
    nns_shape asked, *shape = &nns_output_like_input(call)->shape;
    NNS_TRY(nns_read_list(call->inputs[1], "shape", &asked, err));
    *shape = asked;
    int inferred = NNS_NONE;
    int64_t count = nns_shape_count(input), known = 1;
    bool valid = true, copies = !((const nns_reshape_attributes *)call->attributes)->zero_is_size;
    for (int i = 0; i < asked.rank && valid; i++) {
        if (copies && asked.dims[i] == 0 && i < input->rank)
            shape->dims[i] = input->dims[i];
        if (asked.dims[i] == -1 && inferred == NNS_NONE)
            inferred = i;
        else if (asked.dims[i] >= 0)
            known = nns_multiply_saturating(known, shape->dims[i]);
        else
            valid = false;
    }
    /* An empty batch keeps the size of its items. */
    if (copies && inferred != NNS_NONE && known == 0 && count == 0) {
        count = count_without_zeros(input);
        known = count_without_zeros(shape);
    }
    if (!valid || (inferred == NNS_NONE ? known != count : known == 0 || count % known))
        return nns_fail(err, NNS_BAD_INPUT, "shape %s cannot be reshaped to %s",
                        nns_shape_format(input).text, nns_shape_format(&asked).text);
    if (inferred != NNS_NONE)
        shape->dims[inferred] = count / known;
    return NNS_OK;
}

const nns_op_type nns_op_reshape = {
    .name = "reshape",
    .attributes_size = sizeof(nns_reshape_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .value_inputs = NNS_INPUT(1),
    .shape = reshape_shape,
    SAME_ELEMENTS,
};

static nns_status flatten_shape(const nns_call *call, nns_error *err)
{
    const nns_flatten_attributes *attributes = call->attributes;
    nns_shape *shape = &nns_output_like_input(call)->shape;
    if (shape->rank == 0)
        *shape = (nns_shape){1, {1}};
    int first, last;
    NNS_TRY(nns_axis_resolve(attributes->first, shape->rank, &first, err));
    NNS_TRY(nns_axis_resolve(attributes->last, shape->rank, &last, err));
    if (first > last)
        return nns_fail(err, NNS_BAD_INPUT, "cannot flatten from axis %d back to axis %d", first,
                        last);
    shape->dims[first] = nns_shape_product(shape, first, last + 1);
    for (int i = last + 1; i < shape->rank; i++)
        shape->dims[i - (last - first)] = shape->dims[i];
    shape->rank -= last - first;
    return NNS_OK;
}

const nns_op_type nns_op_flatten = {
    .name = "flatten",
    .attributes_size = sizeof(nns_flatten_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .shape = flatten_shape,
    SAME_ELEMENTS,
};

static nns_status squeeze_shape(const nns_call *call, nns_error *err)
{
    nns_shape *shape = &nns_output_like_input(call)->shape;
    unsigned axes;
    NNS_TRY(nns_read_axes(call->inputs[1], (int)nns_max(shape->rank, 1), &axes, err));
    bool strict = ((const nns_squeeze_attributes *)call->attributes)->strict;
    for (int i = 0; strict && i < shape->rank; i++)
        if (axes >> i & 1 && shape->dims[i] != 1)
            return nns_fail(err, NNS_BAD_INPUT, "cannot squeeze axis %d of shape %s", i,
                            nns_shape_format(shape).text);
    int rank = 0;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] != 1 || (axes && !(axes >> i & 1)))
            shape->dims[rank++] = shape->dims[i];
    shape->rank = rank;
    return NNS_OK;
}

const nns_op_type nns_op_squeeze = {
    .name = "squeeze",
    .attributes_size = sizeof(nns_squeeze_attributes),
    .min_inputs = 1,
    .max_inputs = 2,
    .value_inputs = NNS_INPUT(1),
    .shape = squeeze_shape,
    SAME_ELEMENTS,
};

static nns_status unsqueeze_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *input = &call->inputs[0]->shape;
    int64_t rank = input->rank + nns_shape_count(&call->inputs[1]->shape);
    if (rank > NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_INPUT,
                        "the result would have %" PRId64 " axes; the most is %d", rank,
                        NNS_MAX_RANK);
    unsigned axes;
    NNS_TRY(nns_read_axes(call->inputs[1], (int)rank, &axes, err));
    nns_shape *shape = &nns_output_like_input(call)->shape;
    shape->rank = (int)rank;
    for (int i = 0, old = 0; i < rank; i++)
        shape->dims[i] = axes >> i & 1 ? 1 : input->dims[old++];
    return NNS_OK;
}

const nns_op_type nns_op_unsqueeze = {
    .name = "unsqueeze",
    .min_inputs = 2,
    .max_inputs = 2,
    .value_inputs = NNS_INPUT(1),
    .shape = unsqueeze_shape,
    SAME_ELEMENTS,
};

static nns_status shape_shape(const nns_call *call, nns_error *err)
{
    (void)err;
    call->outputs[0]->dtype = NNS_INT64;
    call->outputs[0]->shape = (nns_shape){1, {call->inputs[0]->shape.rank}};
    return NNS_OK;
}

static nns_status shape_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_shape *shape = &call->inputs[0]->shape;
    nns_tensor_write_integers(call->outputs[0], 0, 1, shape->rank, shape->dims);
    return NNS_OK;
}

const nns_op_type nns_op_shape = {
    .name = "shape",
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .reads_only_shapes = true,
    .shape = shape_shape,
    .reference = shape_reference,
};
