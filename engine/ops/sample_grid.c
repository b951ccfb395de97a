#include "ops/rules.h"
#include "ops/sample.h"

/* ---- Grid sample ---- */

static nns_status grid_sample_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape, *grid = &call->inputs[1]->shape;
    NNS_TRY(nns_window_check_input(x->rank - 2, x, err));
    NNS_TRY(nns_check_float(call->inputs[1], err));
    if (grid->rank != x->rank || grid->dims[0] != x->dims[0] ||
        grid->dims[grid->rank - 1] != x->rank - 2)
        return nns_fail(err, NNS_BAD_INPUT, "a grid of shape %s does not fit images of shape %s",
                        nns_shape_format(grid).text, nns_shape_format(x).text);
    nns_shape *shape = &nns_output_like_input(call)->shape;
    for (int axis = 2; axis < x->rank; axis++)
        shape->dims[axis] = grid->dims[axis - 1];
    return NNS_OK;
}

/* In single precision, as the runtimes do it: the nearest cell depends on the rounding. */
static float to_cells(const nns_grid_attributes *attributes, float coordinate, int64_t size)
{
    return attributes->aligns_corners ? (coordinate + 1) / 2 * (float)(size - 1)
                                      : ((coordinate + 1) * (float)size - 1) / 2;
}

static nns_status grid_sample_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_grid_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0], *out = call->outputs[0];
    int axes = x->shape.rank - 2;
    int64_t channels = x->shape.dims[1], cells = nns_shape_product(&x->shape, 2, axes + 2);
    int64_t points = nns_shape_product(&out->shape, 2, axes + 2);
    for (int64_t i = 0; i < x->shape.dims[0] * points; i++) {
        float point[NNS_MAX_SPATIAL];
        for (int axis = 0; axis < axes; axis++) {
            float given = (float)nns_tensor_real(call->inputs[1], (i + 1) * axes - 1 - axis);
            point[axis] = to_cells(attributes, given, x->shape.dims[2 + axis]);
        }
        nns_stencil stencil;
        nns_stencil_place(&stencil, &x->shape, point, attributes->filter, attributes->border);
        for (int64_t first = i / points * channels, plane = first; plane < first + channels;
             plane++)
            nns_tensor_set_real(out, plane * points + i % points,
                                nns_stencil_apply(&stencil, x, plane * cells));
    }
    return NNS_OK;
}

const nns_op_type nns_op_grid_sample = {
    .name = "grid_sample",
    .attributes_size = sizeof(nns_grid_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .shape = grid_sample_shape,
    .cost = nns_cost_of_output,
    .reference = grid_sample_reference,
};

/* ---- Affine grid ---- */

static nns_status affine_grid_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *matrices = &call->inputs[0]->shape;
    nns_shape images;
    NNS_TRY(nns_check_float(call->inputs[0], err));
    NNS_TRY(nns_read_list(call->inputs[1], "size", &images, err));
    int axes = images.rank - 2;
    if (axes < 1 || !nns_shape_equal(matrices, &(nns_shape){3, {images.dims[0], axes, axes + 1}}))
        return nns_fail(err, NNS_BAD_INPUT, "matrices of shape %s do not fit images of shape %s",
                        nns_shape_format(matrices).text, nns_shape_format(&images).text);
    nns_shape *shape = &nns_output_like_input(call)->shape;
    shape->rank = images.rank;
    for (int i = 1; i < images.rank; i++)
        shape->dims[i] = i <= axes ? images.dims[i + 1] : axes;
    return NNS_OK;
}

static double from_cells(const nns_grid_attributes *attributes, int64_t cell, int64_t size)
{
    return attributes->aligns_corners ? (double)(2 * cell) / (double)nns_max(size - 1, 1) - 1
                                      : (double)(2 * cell + 1) / (double)size - 1;
}

static nns_status affine_grid_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *out = call->outputs[0];
    int axes = out->shape.rank - 2;
    int64_t at[NNS_MAX_RANK] = {0}, index = 0;
    do {
        double row[NNS_MAX_RANK];
        nns_tensor_read_reals(call->inputs[0], (at[0] * axes + at[axes + 1]) * (axes + 1), 1,
                              axes + 1, row);
        double sum = row[axes];
        for (int i = 0; i < axes; i++)
            sum += row[i] * from_cells(call->attributes, at[axes - i], out->shape.dims[axes - i]);
        nns_tensor_set_real(out, index++, sum);
    } while (nns_index_next(at, out->shape.dims, out->shape.rank));
    return NNS_OK;
}

const nns_op_type nns_op_affine_grid = {
    .name = "affine_grid",
    .attributes_size = sizeof(nns_grid_attributes),
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .value_inputs = NNS_INPUT(1),
    .shape = affine_grid_shape,
    .cost = nns_cost_of_output,
    .reference = affine_grid_reference,
};
