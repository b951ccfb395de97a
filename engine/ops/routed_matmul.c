#include "ops/routed_matmul.h"

#include "ops/rules.h"

static nns_status routed_shape(const nns_call *call, nns_error *err)
{
    const nns_shape *x = &call->inputs[0]->shape, *matrices = &call->inputs[1]->shape;
    const nns_shape *routes = &call->inputs[2]->shape;
    NNS_TRY(nns_check_float(call->inputs[0], err));
    NNS_TRY(nns_check_same_type(call->inputs[0], call->inputs[1], err));
    NNS_TRY(nns_check_integers(call->inputs[2], "routes", err));
    if (x->rank != 2 || matrices->rank != 3 || routes->rank != 2 ||
        matrices->dims[1] != x->dims[1] || routes->dims[0] != x->dims[0])
        return nns_fail(err, NNS_BAD_INPUT,
                        "rows %s, matrices %s and routes %s do not fit together",
                        nns_shape_format(x).text, nns_shape_format(matrices).text,
                        nns_shape_format(routes).text);
    nns_output_like_input(call)->shape =
        (nns_shape){3, {x->dims[0], routes->dims[1], matrices->dims[2]}};
    return NNS_OK;
}

static nns_cost routed_cost(const nns_call *call)
{
    return (nns_cost){.macs = nns_multiply_saturating(nns_shape_count(&call->outputs[0]->shape),
                                                      call->inputs[0]->shape.dims[1])};
}

static nns_status routed_reference(const nns_call *call, nns_error *err)
{
    const nns_tensor *x = call->inputs[0], *matrices = call->inputs[1], *routes = call->inputs[2];
    int64_t depth = x->shape.dims[1], columns = matrices->shape.dims[2];
    for (int64_t route = 0; route < nns_shape_count(&routes->shape); route++) {
        NNS_TRY(nns_check_now_and_then(call, route, err));
        int64_t matrix, row = route / routes->shape.dims[1];
        NNS_TRY(nns_read_index(routes, route, &matrices->shape, 0, &matrix, err));
        for (int64_t column = 0; column < columns; column += NNS_CHUNK) {
            double sums[NNS_CHUNK] = {0}, weights[NNS_CHUNK];
            int64_t count = nns_min(NNS_CHUNK, columns - column);
            for (int64_t k = 0; k < depth; k++) {
                double factor = nns_real_at(x, row * depth + k);
                nns_tensor_read_reals(matrices, (matrix * depth + k) * columns + column, 1, count,
                                      weights);
                for (int64_t i = 0; i < count; i++)
                    sums[i] += factor * weights[i];
            }
            nns_tensor_write_reals(call->outputs[0], route * columns + column, 1, count, sums);
        }
    }
    return NNS_OK;
}

const nns_op_type nns_op_routed_matmul = {
    .name = "routed_matmul",
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 1,
    .shape = routed_shape,
    .cost = routed_cost,
    .reference = routed_reference,
};
