#include "kernels/cases.h"

#include "ops/concat.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/softmax.h"
#include "ops/stride.h"

#include <math.h>

#define MOST_VALUES 40
#define MOST_ELEMENTS 20000

typedef struct grower {
    sketch *s;
    const value *values[MOST_VALUES];
    int count;
} grower;

static const value *any_value(const grower *g)
{
    return g->values[pick(g->s, 0, g->count - 1)];
}

/* Mostly the latest, so that nets grow deep and there is something to fuse. */
static const value *recent_value(const grower *g)
{
    return pick(g->s, 0, 3) ? g->values[g->count - 1] : any_value(g);
}

static int64_t any_axis(const grower *g, const value *x)
{
    return pick(g->s, 0, 1) ? 1 : pick(g->s, 0, x->tensor.shape.rank - 1);
}

static const value *grow_conv(grower *g, const value *x)
{
    sketch *s = g->s;
    int64_t channels = x->tensor.shape.dims[1], size = pick(s, 0, 1) ? 1 : 3;
    int64_t stride = pick(s, 0, 7) ? 1 : 2;
    if (!pick(s, 0, 3))
        return conv(s, x, channels, 3, stride, channels);
    return conv(s, x, pick(s, 0, 1) ? channels : pick(s, 1, 20), size, stride, 1);
}

static const value *grow_constant_arithmetic(grower *g, const value *x)
{
    nns_shape shape = x->tensor.shape;
    int64_t axis = pick(g->s, 0, 4) ? any_axis(g, x) : -1;
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == axis ? shape.dims[i] : 1;
    nns_function function = (nns_function)pick(g->s, NNS_ADD, NNS_DIVIDE);
    const value *k = positive_weights(g->s, shape);
    bool swapped = function != NNS_DIVIDE && pick(g->s, 0, 1);
    return binary(g->s, function, swapped ? k : x, swapped ? x : k);
}

static const value *grow_join(grower *g, const value *x)
{
    for (int tries = 0; tries < 8; tries++) {
        const value *other = any_value(g), *third = any_value(g), *joined;
        nns_axis_attributes axis = {any_axis(g, x)};
        int64_t kind = pick(g->s, 0, 3);
        if (kind < 2)
            joined = binary(g->s, pick(g->s, 0, 3) ? NNS_ADD : NNS_MAXIMUM, other, x);
        else if (kind == 2)
            joined = OP(g->s, nns_op_concat, &axis, other, x);
        else
            joined = OP(g->s, nns_op_concat, &axis, x, other, third);
        if (joined)
            return joined;
    }
    return NULL;
}

static const value *grow_split(grower *g, const value *x)
{
    nns_axis_attributes axis = {any_axis(g, x)};
    int64_t size = x->tensor.shape.dims[axis.axis];
    if (size < 2)
        return NULL;
    const value *inputs[] = {x, integers(g->s, SHAPE(pick(g->s, 1, size - 1), -1))};
    const value *parts = add_op(g->s, &nns_op_split, &axis, inputs, 2, 2);
    g->values[g->count++] = &parts[0];
    return &parts[1];
}

static const value *grow_view(grower *g, const value *x)
{
    sketch *s = g->s;
    nns_shape order = SHAPE(0, 1, 2, 3), shape = x->tensor.shape;
    int64_t a = pick(s, 0, 3), b = pick(s, 0, 3);
    switch (pick(s, 0, 3)) {
    case 0:
        order.dims[a] = b;
        order.dims[b] = a;
        return OP(s, nns_op_transpose, NULL, x, integers(s, order));
    case 1:
        shape.dims[a] = x->tensor.shape.dims[b];
        shape.dims[b] = x->tensor.shape.dims[a];
        return OP(s, nns_op_reshape, NULL, x, integers(s, shape));
    case 2:
        shape.dims[a] = shape.dims[a] == 1 ? 3 : shape.dims[a];
        return OP(s, nns_op_expand, NULL, x, integers(s, shape));
    default:
        return OP(s, nns_op_slice, NULL, x, integers(s, SHAPE(b % 2 ? 0 : -1)),
                  integers(s, SHAPE(b % 2 ? INT64_MAX : INT64_MIN)), integers(s, SHAPE(a)),
                  integers(s, SHAPE(b % 2 ? 2 : -1)));
    }
}

static const value *grow_matmul(grower *g, const value *x)
{
    int64_t depth = x->tensor.shape.dims[3];
    nns_matmul_attributes attributes = {.transpose_b = true};
    if (pick(g->s, 0, 1))
        return OP(g->s, nns_op_matmul, &attributes, x,
                  weights(g->s, SHAPE(pick(g->s, 1, 20), depth), 1 / sqrt((double)depth)));
    const value *bounded = unary(g->s, NNS_TANH, 0, 0, x);
    return unary(g->s, NNS_AFFINE, 1 / (double)depth, 0,
                 OP(g->s, nns_op_matmul, &attributes, x, bounded));
}

static const value *grow(grower *g)
{
    sketch *s = g->s;
    const value *x = recent_value(g);
    nns_pool_attributes pool = {pick(s, 0, 1), square_window(1, 1), {3, 3}, .adaptive = false};
    nns_pool_attributes global = {true, square_window(1, 0), {1, 1}, .adaptive = true};
    nns_reduce_attributes mean = {NNS_REDUCE_MEAN, true};
    switch (pick(s, 0, 17)) {
    case 0:
    case 1:
    case 2:
    case 3:
        return grow_conv(g, x);
    case 4:
        return batch_norm(s, x);
    case 5:
        return grow_constant_arithmetic(g, x);
    case 6:
        return relu(s, x);
    case 7:
        return unary(s, pick(s, 0, 1) ? NNS_HARD_SWISH : NNS_SIN, 0.5, 0.5, x);
    case 8:
        return grow_split(g, x);
    case 9:
    case 10:
        return grow_view(g, x);
    case 11:
        return OP(s, nns_op_pool, pick(s, 0, 2) ? &pool : &global, x);
    case 12:
        return grow_matmul(g, x);
    case 13:
        return pick(s, 0, 1)
                   ? OP(s, nns_op_softmax, &(nns_softmax_attributes){.axis = any_axis(g, x)}, x)
                   : OP(s, nns_op_reduce, &mean, x, integers(s, SHAPE(any_axis(g, x))));
    default:
        return grow_join(g, x);
    }
}

static const value *typical_block(sketch *s)
{
    const value *x = relu(s, batch_norm(s, conv(s, input(s, SHAPE(1, 3, 96, 96)), 24, 3, 2, 1)));
    const value *wide = relu(s, batch_norm(s, conv(s, x, 144, 1, 1, 1)));
    wide = relu(s, batch_norm(s, conv(s, wide, 144, 3, 1, 144)));
    return binary(s, NNS_ADD, x, batch_norm(s, conv(s, wide, 24, 1, 1, 1)));
}

const value *random_net(sketch *s, bool typical)
{
    if (typical)
        return typical_block(s);
    nns_shape shape = {.rank = 4};
    for (int i = 0; i < 4; i++)
        shape.dims[i] = pick(s, 1, i == 0 ? 2 : 10);
    grower g = {s, {input(s, shape)}, 1};
    for (int64_t steps = pick(s, 2, 24); steps > 0 && g.count + 2 <= MOST_VALUES; steps--) {
        const value *grown = grow(&g);
        if (grown && nns_shape_count(&grown->tensor.shape) <= MOST_ELEMENTS)
            g.values[g.count++] = grown;
    }
    for (int i = 0; i < g.count - 1; i++)
        if (!pick(s, 0, 7))
            keep(s, g.values[i]);
    return g.values[g.count - 1];
}
