/* Cases for what works along rows of floats. */
#include "kernels/cases.h"

#include "ops/normalize.h"
#include "ops/reduce.h"
#include "ops/softmax.h"

#include <math.h>

const value *softmax(sketch *s, bool typical)
{
    const value *x = input(s, typical ? SHAPE(12, 128, 128) : random_shape(s, 1));
    if (typical)
        return OP(s, nns_op_softmax, &(nns_softmax_attributes){.axis = -1}, x);
    nns_softmax_attributes attributes = {pick(s, 0, x->tensor.shape.rank - 1), !pick(s, 0, 2)};
    return OP(s, nns_op_softmax, &attributes, unary(s, NNS_AFFINE, 16, pick(s, 0, 1) ? 0 : -8, x));
}

const value *layer_norm(sketch *s, bool typical)
{
    nns_shape shape = typical ? SHAPE(128, 384) : random_shape(s, 1);
    nns_norm_attributes attributes = {typical ? 1 : pick(s, 0, shape.rank - 1), 1e-3};
    nns_shape row = SHAPE(nns_shape_product(&shape, (int)attributes.axis, shape.rank));
    const value *x = input(s, shape), *scale = pick(s, 0, 3) ? weights(s, row, 1) : NULL;
    return OP(s, nns_op_layer_norm, &attributes, x, scale,
              pick(s, 0, 3) ? weights(s, row, 1) : NULL);
}

const value *arg_extreme(sketch *s, bool typical)
{
    static const nns_dtype types[] = {NNS_INT8, NNS_UINT8, NNS_INT16, NNS_FP32};
    nns_shape shape = typical ? SHAPE(64, 64, 21) : random_shape(s, 1);
    const value *x = typed_input(s, types[pick(s, 0, 3)], shape);
    nns_tensor_set_real(&x->tensor, pick(s, 0, nns_shape_count(&shape) - 1), NAN);
    nns_arg_extreme_attributes attributes = {typical ? 2 : pick(s, 0, shape.rank - 1),
                                             pick(s, 0, 1), pick(s, 0, 1), pick(s, 0, 1)};
    return OP(s, nns_op_arg_extreme, &attributes, x);
}
