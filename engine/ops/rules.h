/* What the shape rules and reference kernels of several operators share. */
#ifndef NNS_OPS_RULES_H
#define NNS_OPS_RULES_H

#include "ir/operator.h"

/* Reference kernels convert this many elements at a time. */
#define NNS_CHUNK 256

/* A shape rule's first step where the output is like the first input. */
nns_tensor *nns_output_like_input(const nns_call *call);

void nns_output_as(const nns_call *call, int output, nns_dtype dtype, nns_shape shape);

/* As nns_tensor_real, for inner loops: the common type costs no call. */
static inline double nns_real_at(const nns_tensor *tensor, int64_t index)
{
    return tensor->dtype == NNS_FP32 ? ((const float *)tensor->data)[index]
                                     : nns_tensor_real(tensor, index);
}

/* For a loop with long turns: asks, once in NNS_CHUNK of them, whether the run is to stop. */
static inline nns_status nns_check_now_and_then(const nns_call *call, int64_t turn, nns_error *err)
{
    return (turn + 1) % NNS_CHUNK ? NNS_OK : nns_interrupt_check(call->interrupt, err);
}

/* Fills a tensor with zeros, and returns its data. */
void *nns_tensor_clear(const nns_tensor *tensor);

/* Adds an element of `from` to one of `to`, or multiplies by it. Integers wrap. */
void nns_tensor_accumulate(const nns_tensor *to, int64_t at, const nns_tensor *from, int64_t index,
                           bool multiplies);

/* Costs of one operation for each element. */
nns_cost nns_cost_of_output(const nns_call *call);
nns_cost nns_cost_of_input(const nns_call *call);

/* A tensor as `outer` blocks of `length` runs of `inner` elements, around one axis. */
typedef struct nns_axis_split {
    int64_t outer, length, inner;
} nns_axis_split;

nns_axis_split nns_split_at(const nns_shape *shape, int axis);

/* The first element of one of the outer * inner lines along the axis. */
static inline int64_t nns_line_start(const nns_axis_split *split, int64_t line)
{
    return line / split->inner * split->length * split->inner + line % split->inner;
}

/* For an axis that nns_axis_resolve has accepted. */
int nns_axis_of(int64_t axis, int rank);

/* `what` names the operand in the message. */
nns_status nns_check_float(const nns_tensor *tensor, nns_error *err);
nns_status nns_check_same_type(const nns_tensor *a, const nns_tensor *b, nns_error *err);
nns_status nns_check_integers(const nns_tensor *tensor, const char *what, nns_error *err);

/* An omitted operand passes. */
nns_status nns_check_operand(const nns_tensor *tensor, const char *what, nns_dtype dtype,
                             nns_shape shape, nns_error *err);

/* These two take one element, at any rank. An omitted operand passes, and leaves `value` alone. */
nns_status nns_check_single(const nns_tensor *tensor, const char *what, nns_error *err);
nns_status nns_read_integer(const nns_tensor *tensor, const char *what, int64_t *value,
                            nns_error *err);

/* Read indices along an axis of `shape`. A negative one counts from the end. */
nns_status nns_read_index(const nns_tensor *indices, int64_t at, const nns_shape *shape, int axis,
                          int64_t *index, nns_error *err);
nns_status nns_read_indices(const nns_tensor *indices, int64_t first, int64_t count,
                            const nns_shape *shape, int axis, int64_t *resolved, nns_error *err);

/* Reads a list of at most NNS_MAX_RANK integers into `list->dims`. NULL is an empty list. */
nns_status nns_read_list(const nns_tensor *tensor, const char *what, nns_shape *list,
                         nns_error *err);

/* Reads a list of different axes, as a bit for each. */
nns_status nns_read_axes(const nns_tensor *tensor, int rank, unsigned *axes, nns_error *err);

/* NumPy's rule, for shapes that end at the same axis. */
nns_status nns_broadcast(const nns_shape *a, const nns_shape *b, nns_shape *result, nns_error *err);

/* Strides that read a dense `operand`, whose first axis lies on `first_axis`, over `rank` axes. */
void nns_broadcast_strides(const nns_shape *operand, int first_axis, int rank, int64_t *strides);

#endif
