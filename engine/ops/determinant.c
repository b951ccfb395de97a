#include "ops/determinant.h"

#include "ops/rules.h"

#include <math.h>

static nns_status determinant_shape(const nns_call *call, nns_error *err)
{
    nns_shape *shape = &nns_output_like_input(call)->shape;
    NNS_TRY(nns_check_float(call->inputs[0], err));
    if (shape->rank < 2 || shape->dims[shape->rank - 1] != shape->dims[shape->rank - 2])
        return nns_fail(err, NNS_BAD_INPUT, "expected square matrices, but got shape %s",
                        nns_shape_format(shape).text);
    shape->rank -= 2;
    int64_t n = nns_shape_count(shape) ? shape->dims[shape->rank] : 0;
    nns_output_as(call, 1, NNS_FP64, (nns_shape){2, {n, n}});
    return NNS_OK;
}

static nns_cost determinant_cost(const nns_call *call)
{
    int64_t n = call->outputs[1]->shape.dims[0];
    return (nns_cost){.operations =
                          nns_multiply_saturating(nns_cost_of_input(call).operations, 2 * n) / 3};
}

/* Gaussian elimination with partial pivoting. It spoils the matrix. */
static nns_status eliminate(const nns_call *call, double *matrix, int64_t n, double *determinant,
                            nns_error *err)
{
    double product = 1, *end = matrix + n * n;
    for (int64_t k = 0; k < n; k++) {
        NNS_TRY(nns_check_now_and_then(call, k, err));
        double *top = matrix + k * n, *pivot = top;
        for (double *row = top + n; row < end; row += n)
            if (fabs(row[k]) > fabs(pivot[k]))
                pivot = row;
        for (int64_t j = k; j < n; j++) {
            double displaced = top[j];
            top[j] = pivot[j];
            pivot[j] = displaced;
        }
        product *= pivot == top ? top[k] : -top[k];
        for (double *row = top + n; row < end && top[k] != 0; row += n) {
            double factor = row[k] / top[k];
            for (int64_t j = k + 1; j < n; j++)
                row[j] -= factor * top[j];
        }
    }
    *determinant = product;
    return NNS_OK;
}

static nns_status determinant_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *out = call->outputs[0], *space = call->outputs[1];
    int64_t n = space->shape.dims[0], count = nns_shape_count(&out->shape);
    for (int64_t i = 0; i < count; i++) {
        NNS_TRY(nns_check_now_and_then(call, i, err));
        nns_tensor_read_reals(call->inputs[0], i * n * n, 1, n * n, space->data);
        double determinant = 1;
        if (n)
            NNS_TRY(eliminate(call, space->data, n, &determinant, err));
        nns_tensor_set_real(out, i, determinant);
    }
    return NNS_OK;
}

const nns_op_type nns_op_determinant = {
    .name = "determinant",
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 2,
    .shape = determinant_shape,
    .cost = determinant_cost,
    .reference = determinant_reference,
};
