/* Operators that work element by element, with NumPy's broadcasting. */
#ifndef NNS_OPS_ELEMENTWISE_H
#define NNS_OPS_ELEMENTWISE_H

#include "base/functions.h"
#include "ir/operator.h"

/* (x) */
extern const nns_op_type nns_op_unary;

typedef struct nns_unary_attributes {
    nns_function function;
    double alpha, beta;
} nns_unary_attributes;

/* The function's value, for operators that hold an activation. */
double nns_unary_real(const nns_unary_attributes *attributes, double x);

/* (a, b), of one type. */
extern const nns_op_type nns_op_binary;

typedef struct nns_binary_attributes {
    nns_function function;
    bool aligned; /* the operand of lower rank starts at `axis`, not at NumPy's place */
    int64_t axis;
    bool exact; /* each axis of b must equal the axis of a that it lies on */
} nns_binary_attributes;

/* (condition, if_true, if_false) */
extern const nns_op_type nns_op_where;

/* (x) */
extern const nns_op_type nns_op_cast;

/* (x): the same bits as another type of that width. As BOOL, any bit that is set gives 1. */
extern const nns_op_type nns_op_bit_cast;

typedef struct nns_cast_attributes {
    nns_dtype dtype;
} nns_cast_attributes;

/* The axis of a binary operator's result on which an operand's first axis lies. */
int nns_binary_first_axis(const nns_binary_attributes *attributes, int operand_rank,
                          int result_rank);

#endif
