/* Builds nets for tests, with seeded values, and knows each value's shape as it goes. */
#ifndef TESTS_NETS_SKETCH_H
#define TESTS_NETS_SKETCH_H

#include "ir/net.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/pool.h"

#define SHAPE(...) ((nns_shape){NNS_COUNT(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

typedef struct value {
    const char *name;
    nns_tensor tensor; /* with data for inputs and constants */
} value;

/* It must stay in place. Running out of memory ends the program. */
typedef struct sketch {
    nns_region region;
    nns_net *net;
    uint64_t seed;
    int named;
    NNS_LIST(const value *) inputs;
    nns_error err; /* why the latest operator was refused */
} sketch;

void sketch_begin(sketch *s, uint64_t seed);
void sketch_free(sketch *s);

/* Ends the program with the message, unless the status is NNS_OK. */
void must(nns_status status, const nns_error *err);

/* From `low` to `high`, both included. */
int64_t pick(sketch *s, int64_t low, int64_t high);

/* Values from -1 to 1, times the scale. */
const value *typed_input(sketch *s, nns_dtype dtype, nns_shape shape);
const value *input(sketch *s, nns_shape shape);
const value *weights(sketch *s, nns_shape shape, double scale);
const value *positive_weights(sketch *s, nns_shape shape);

/* The dimensions of `list`, as a constant. */
const value *integers(sketch *s, nns_shape list);

/* Adds an operator, and gives its outputs; or NULL if its shape rule refuses these inputs. */
const value *add_op(sketch *s, const nns_op_type *type, const void *attributes,
                    const value *const *inputs, int input_count, int output_count);

#define OP(s, type, attributes, ...)                                                               \
    add_op(s, &(type), attributes, (const value *[]){__VA_ARGS__},                                 \
           NNS_COUNT(((const value *[]){__VA_ARGS__})), 1)

const value *unary(sketch *s, nns_function function, double alpha, double beta, const value *x);
const value *binary(sketch *s, nns_function function, const value *a, const value *b);
const value *relu(sketch *s, const value *x);
const value *batch_norm(sketch *s, const value *x);

/* The same on both axes. */
nns_window square_window(int64_t stride, int64_t padding);
const value *conv(sketch *s, const value *x, int64_t channels, int64_t size, int64_t stride,
                  int64_t groups);

void keep(sketch *s, const value *output);

#endif
