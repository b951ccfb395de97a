#include "nets/sketch.h"

#include "ops/normalize.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void must(nns_status status, const nns_error *err)
{
    if (status != NNS_OK) {
        fprintf(stderr, "failed: %s\n", err->message);
        exit(EXIT_FAILURE);
    }
}

static void *made(sketch *s, void *memory)
{
    if (!memory) {
        fprintf(stderr, "failed: %s\n", s->err.message);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void sketch_begin(sketch *s, uint64_t seed)
{
    *s = (sketch){.seed = seed};
    s->net = made(s, nns_net_create(&s->region, &s->err));
}

void sketch_free(sketch *s)
{
    nns_region_free(&s->region);
}

int64_t pick(sketch *s, int64_t low, int64_t high)
{
    uint64_t bits = s->seed += 0x9e3779b97f4a7c15;
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93;
    return low + (int64_t)(bits >> 16) % (high - low + 1);
}

static value *new_values(sketch *s, int count)
{
    value *values = made(s, NNS_NEW(&s->region, value, count, &s->err));
    for (int i = 0; i < count; i++)
        values[i].name = made(s, nns_region_format(&s->region, &s->err, "v%d", s->named++));
    return values;
}

static void fill(sketch *s, const nns_tensor *tensor, double scale, double offset)
{
    int64_t count = nns_shape_count(&tensor->shape);
    for (int64_t i = 0; i < count; i++)
        nns_tensor_set_real(tensor, i, (double)pick(s, -100000, 100000) / 1e5 * scale + offset);
}

const value *typed_input(sketch *s, nns_dtype dtype, nns_shape shape)
{
    value *x = new_values(s, 1);
    x->tensor = (nns_tensor){dtype, shape, NULL};
    /* An allocation of its own, so that AddressSanitizer sees a kernel that reads past it. */
    x->tensor.data = made(s, nns_alloc(NULL, nns_tensor_bytes(&x->tensor), &s->err));
    must(nns_region_adopt(&s->region, x->tensor.data, &s->err), &s->err);
    fill(s, &x->tensor, nns_dtype_is_float(dtype) ? 1 : 100, 0);
    must(nns_net_declare_input(s->net, x->name, &s->err), &s->err);
    must(NNS_APPEND(&s->region, &s->inputs, &s->err, x), &s->err);
    return x;
}

const value *input(sketch *s, nns_shape shape)
{
    return typed_input(s, NNS_FP32, shape);
}

static value *constant(sketch *s, nns_dtype dtype, nns_shape shape)
{
    value *x = new_values(s, 1);
    x->tensor = (nns_tensor){dtype, shape, NULL};
    must(nns_net_add_constant(s->net, x->name, &x->tensor, dtype == NNS_FP32, &s->err), &s->err);
    return x;
}

const value *weights(sketch *s, nns_shape shape, double scale)
{
    const value *x = constant(s, NNS_FP32, shape);
    fill(s, &x->tensor, scale, 0);
    return x;
}

const value *positive_weights(sketch *s, nns_shape shape)
{
    const value *x = constant(s, NNS_FP32, shape);
    fill(s, &x->tensor, 0.5, 1);
    return x;
}

const value *integers(sketch *s, nns_shape list)
{
    const value *x = constant(s, NNS_INT64, SHAPE(list.rank));
    nns_tensor_write_integers(&x->tensor, 0, 1, list.rank, list.dims);
    return x;
}

const value *add_op(sketch *s, const nns_op_type *type, const void *attributes,
                    const value *const *inputs, int input_count, int output_count)
{
    enum {
        MOST = 16
    };
    const nns_tensor *in[MOST] = {0};
    nns_tensor *out[MOST];
    const char *input_names[MOST] = {0}, *output_names[MOST];
    value *results = new_values(s, output_count);
    for (int i = 0; i < input_count; i++) {
        in[i] = inputs[i] ? &inputs[i]->tensor : NULL;
        input_names[i] = inputs[i] ? inputs[i]->name : NULL;
    }
    for (int i = 0; i < output_count; i++) {
        out[i] = &results[i].tensor;
        output_names[i] = results[i].name;
    }
    nns_op description = {type,         attributes,   input_names, input_count,
                          output_names, output_count, NULL};
    nns_op *op;
    must(nns_op_create(&s->region, &description, &op, &s->err), &s->err);
    if (type->shape(&(nns_call){op->attributes, in, input_count, out, .output_count = output_count},
                    &s->err))
        return NULL;
    must(nns_net_add(s->net, op, &s->err), &s->err);
    return results;
}

const value *unary(sketch *s, nns_function function, double alpha, double beta, const value *x)
{
    nns_unary_attributes attributes = {function, alpha, beta};
    return OP(s, nns_op_unary, &attributes, x);
}

const value *binary(sketch *s, nns_function function, const value *a, const value *b)
{
    return OP(s, nns_op_binary, &(nns_binary_attributes){.function = function}, a, b);
}

const value *relu(sketch *s, const value *x)
{
    return unary(s, NNS_CLAMP, 0, INFINITY, x);
}

const value *batch_norm(sketch *s, const value *x)
{
    nns_shape channels = SHAPE(x->tensor.shape.dims[1]);
    const value *scale = weights(s, channels, 1), *bias = weights(s, channels, 1);
    const value *mean = weights(s, channels, 1), *variance = positive_weights(s, channels);
    nns_norm_attributes attributes = {.axis = 1, .epsilon = 1e-3};
    return OP(s, nns_op_batch_norm, &attributes, x, scale, bias, mean, variance);
}

nns_window square_window(int64_t stride, int64_t padding)
{
    return (nns_window){.rank = 2,
                        .strides = {stride, stride},
                        .dilations = {1, 1},
                        .pads_before = {padding, padding},
                        .pads_after = {padding, padding}};
}

const value *conv(sketch *s, const value *x, int64_t channels, int64_t size, int64_t stride,
                  int64_t groups)
{
    int64_t inputs = x->tensor.shape.dims[1] / groups;
    nns_conv_attributes attributes = {.window = square_window(stride, size / 2), .groups = groups};
    return OP(
        s, nns_op_conv, &attributes, x,
        weights(s, SHAPE(channels, inputs, size, size), 2 / sqrt((double)(inputs * size * size))));
}

void keep(sketch *s, const value *output)
{
    must(output ? NNS_OK : NNS_BAD_MODEL, &s->err);
    must(nns_net_declare_output(s->net, output ? output->name : "", &s->err), &s->err);
}
