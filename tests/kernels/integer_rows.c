/* Cases for quantized tables, pools, softmax, reductions and resizing. */
#include "kernels/cases.h"

#include "base/fixed_functions.h"
#include "ops/integer_pool.h"
#include "ops/integer_reduce.h"
#include "ops/integer_resize.h"
#include "ops/integer_rows.h"
#include "ops/lookup.h"
#include "ops/quantize.h"

static const value *some_images(sketch *s, bool typical)
{
    if (typical)
        return integer_images(s, NNS_INT8, SHAPE(1, 64, 28, 28), 0);
    return random_integer_images(s, activation_type(s), size_up_to(s, 80));
}

static const value *table_for(sketch *s, const value *x, nns_dtype dtype)
{
    return stored(s, dtype, SHAPE(x->tensor.dtype == NNS_INT16 ? 65536 : 256));
}

const value *lookup(sketch *s, bool typical)
{
    const value *x = some_images(s, typical);
    nns_dtype dtype = typical ? NNS_INT8 : pick(s, 0, 3) ? activation_type(s) : NNS_INT32;
    return channels_last(s, OP(s, nns_op_lookup, NULL, x, spread(s, table_for(s, x, dtype))));
}

const value *integer_pool(sketch *s, bool typical)
{
    const value *x = some_images(s, typical);
    nns_integer_output range = nns_integer_output_of(x->tensor.dtype, 0);
    nns_integer_pool_attributes attributes = {
        {.window = square_window(2, 1), .size = {3, 3}}, range.low, range.high};
    if (!typical) {
        attributes.pool.average = pick(s, 0, 1);
        attributes.pool.window = random_window(s);
        attributes.low += (int32_t)pick(s, 0, 1) * 100;
        for (int i = 0; i < 2; i++)
            attributes.pool.size[i] = pick(s, 1, 4);
    }
    return channels_last(s, OP(s, nns_op_integer_pool, &attributes, x));
}

const value *integer_softmax(sketch *s, bool typical)
{
    int64_t length = typical ? 128 : size_up_to(s, 6000);
    int64_t rows = typical ? 128 : size_up_to(s, 2 + 20000 / length);
    nns_dtype dtype = typical ? NNS_INT8 : activation_type(s);
    const value *x = spread(s, typed_input(s, dtype, SHAPE(rows, length)));
    nns_integer_softmax how = {NNS_SOFTMAX_SERIES, nns_integer_output_of(dtype, 0)};
    const value *exponentials = table_for(s, x, NNS_INT32), *extra = NULL;
    int64_t count = exponentials->tensor.shape.dims[0];
    double step = (double)pick(s, 1, 30) / (double)count;
    for (int64_t i = 0; i < count; i++)
        nns_tensor_set_real(&exponentials->tensor, i, INT32_MAX * exp(-step * (double)i));
    if (dtype == NNS_INT16) {
        how.method = NNS_SOFTMAX_KNOTS;
        extra = spread(s, stored(s, NNS_INT16, SHAPE(NNS_KNOTS)));
    } else if (!typical && pick(s, 0, 1)) {
        how.method = NNS_SOFTMAX_LOGARITHM;
        extra = spread(s, table_for(s, x, NNS_INT32));
    }
    return OP(s, nns_op_integer_softmax, &how, x, exponentials, extra);
}

const value *integer_reduction(sketch *s, bool typical)
{
    static const nns_reduction reductions[] = {NNS_REDUCE_MEAN, NNS_REDUCE_SUM, NNS_REDUCE_MIN,
                                               NNS_REDUCE_MAX};
    static const nns_shape axes[] = {{2, {2, 3}}, {1, {1}}, {1, {2}}, {1, {3}}, {3, {1, 2, 3}}};
    const value *x = some_images(s, typical);
    nns_integer_reduce_attributes attributes = {.scale = 1};
    attributes.reduce.reduction = reductions[typical ? 0 : pick(s, 0, 3)];
    attributes.reduce.keep_dims = pick(s, 0, 1);
    attributes.output_scale = (double)pick(s, 1, 400) / 50;
    attributes.zero = (int32_t)pick(s, 0, 127);
    attributes.output_zero = (int32_t)pick(s, 0, 127);
    return OP(s, nns_op_integer_reduce, &attributes, x,
              integers(s, axes[typical ? 0 : pick(s, 0, NNS_COUNT(axes) - 1)]));
}

const value *integer_resize(sketch *s, bool typical)
{
    const value *x = some_images(s, typical);
    int64_t option = pick(s, 0, 2), height = typical ? 56 : pick(s, 1, 20);
    nns_integer_resizing how = {NNS_RESIZE_IN_INTEGERS, option == 1, option == 2};
    if (!typical && !pick(s, 0, 3))
        how.method = NNS_RESIZE_NEAREST_CELL;
    else if (x->tensor.dtype == NNS_UINT8)
        how.method = NNS_RESIZE_IN_FLOATS;
    const value *sizes = integers(s, SHAPE(height, typical ? 56 : size_up_to(s, 70)));
    return channels_last(s, OP(s, nns_op_integer_resize, &how, x, sizes));
}
