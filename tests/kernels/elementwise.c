/* Cases for elementwise functions and for copies. */
#include "kernels/cases.h"

#include "kernels/kernels.h"
#include "ops/stride.h"

#include <math.h>

static nns_function vector_function(sketch *s)
{
    for (;;) {
        nns_function function = (nns_function)pick(s, 0, NNS_FUNCTION_COUNT - 1);
        if (nns_chain_supports(function))
            return function;
    }
}

/* One function over a wide range, with every kind of special value among its inputs. */
const value *one_function(sketch *s, bool typical)
{
    static const float specials[] = {0, -0.0F, NAN, INFINITY, -INFINITY, 1e-30F, -80, 88.5F, 200};
    const value *x = input(s, SHAPE(typical ? 65536 : size_up_to(s, 300)));
    if (typical)
        return unary(s, NNS_GELU, 0, 0, x);
    nns_function chosen = vector_function(s);
    float *data = x->tensor.data, range = (float)(1 << pick(s, 0, 4));
    for (int64_t i = 0; i < x->tensor.shape.dims[0]; i++)
        data[i] *= range;
    if (pick(s, 0, 1))
        data[0] = specials[pick(s, 0, NNS_COUNT(specials) - 1)];
    if (chosen < NNS_FIRST_BINARY)
        return unary(s, chosen, 0.25, 0.5, x);
    const value *other = pick(s, 0, 1) ? input(s, x->tensor.shape) : weights(s, (nns_shape){0}, 1);
    return pick(s, 0, 1) ? binary(s, chosen, x, other) : binary(s, chosen, other, x);
}

/* Long enough to pass a chain's limits, with operands that broadcast. */
const value *chain(sketch *s, bool typical)
{
    if (typical) {
        const value *x = images(s, SHAPE(1, 96, 40, 40), false);
        const value *gated = binary(s, NNS_MULTIPLY, x, input(s, SHAPE(1, 96, 1, 1)));
        return channels_last(s, binary(s, NNS_ADD, x, gated));
    }
    static const nns_function tame[] = {NNS_ADD,     NNS_SUBTRACT, NNS_MULTIPLY, NNS_MAXIMUM,
                                        NNS_MINIMUM, NNS_PRELU,    NNS_TANH,     NNS_ABS};
    const value *x =
        pick(s, 0, 1) ? input(s, random_shape(s, 0)) : random_images(s, pick(s, 1, 20));
    const value *earlier = x;
    for (int64_t steps = pick(s, 1, 16); steps > 0; steps--) {
        nns_function chosen = tame[pick(s, 0, NNS_COUNT(tame) - 1)];
        nns_shape shape = x->tensor.shape;
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = pick(s, 0, 1) ? shape.dims[i] : 1;
        const value *other = pick(s, 0, 2) ? input(s, shape) : earlier;
        earlier = pick(s, 0, 1) ? x : earlier;
        x = chosen < NNS_FIRST_BINARY ? unary(s, chosen, 0, 0, x) : binary(s, chosen, other, x);
    }
    return x;
}

const value *transpose(sketch *s, bool typical)
{
    if (typical)
        return channels_last(s, input(s, SHAPE(1, 3, 224, 224)));
    static const nns_dtype types[] = {NNS_FP32, NNS_INT32, NNS_INT16, NNS_INT8};
    int64_t channels = 1 + size_up_to(s, pick(s, 0, 1) ? 300 : 8), height = pick(s, 1, 20);
    const value *x =
        typed_input(s, types[pick(s, 0, 3)], SHAPE(2, channels, height, 1 + size_up_to(s, 70)));
    return channels_last(s, x);
}

/* Elements of every size, read backwards and with gaps. */
const value *strided_copy(sketch *s, bool typical)
{
    static const nns_dtype types[] = {NNS_INT8, NNS_FP16, NNS_FP32, NNS_INT64};
    const value *x = typical
                         ? input(s, SHAPE(256, 512))
                         : typed_input(s, types[pick(s, 0, 3)], SHAPE(9, 9 + size_up_to(s, 9000)));
    int64_t step = typical ? 1 : pick(s, 1, 3);
    bool backwards = !typical && pick(s, 0, 1);
    return OP(s, nns_op_slice, NULL, x, integers(s, SHAPE(backwards ? -2 : 1)),
              integers(s, SHAPE(backwards ? INT64_MIN : INT64_MAX)), integers(s, SHAPE(1)),
              integers(s, SHAPE(backwards ? -step : step)));
}
