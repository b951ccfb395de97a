/* Greedy CTC decoding: a path through the classes, without its repeats and then its blanks. */
#ifndef NNS_OPS_COLLAPSE_H
#define NNS_OPS_COLLAPSE_H

#include "ir/operator.h"

/* (scores [..., time, classes]; path [..., time], INT64) */
extern const nns_op_type nns_op_collapse;

enum {
    NNS_COLLAPSE_TOKENS,  /* [..., time], INT64. Cells past a line's length hold -1. */
    NNS_COLLAPSE_LENGTHS, /* [...], INT64 */
    NNS_COLLAPSE_SCORES,  /* [...], FP32: the mean of the tokens' scores, or 0 */
    NNS_COLLAPSE_LONGEST, /* [1], INT64 */
    NNS_COLLAPSE_OUTPUTS,
};

typedef struct nns_collapse_attributes {
    int64_t blank; /* a negative one counts from the last class */
} nns_collapse_attributes;

#endif
