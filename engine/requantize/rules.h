/* What each operator needs to work on int16 activations in TFLite. */
#ifndef NNS_REQUANTIZE_RULES_H
#define NNS_REQUANTIZE_RULES_H

#include "formats/tflite/model.h"

typedef enum nns_role {
    NNS_ROLE_ACTIVATION = 'a', /* or a constant that stands for one */
    NNS_ROLE_WEIGHTS = 'w',
    NNS_ROLE_BIAS = 'b',
    NNS_ROLE_STATE = 's',
    NNS_ROLE_INTEGERS = '-', /* taken as they are: an axis, a shape, indices, a condition */
} nns_role;

enum {
    NNS_RULE_ONE_SCALE = 1 << 0,      /* for all its activations, as it moves or compares them */
    NNS_RULE_UNIT_OUTPUT = 1 << 1,    /* its output's scale must be 1/32768 */
    NNS_RULE_NEVER_NEGATIVE = 1 << 2, /* whatever its inputs */
    NNS_RULE_KEEPS_SIGN = 1 << 3,     /* not negative, unless an input is */
    NNS_RULE_RELAYS = 1 << 4,         /* its outputs were made by operators elsewhere */
};

typedef struct nns_requantize_rule {
    const char *roles; /* of its inputs; the last one repeats */
    nns_treatment treatment;
    int version; /* of the operator, from which on it takes int16 */
    unsigned traits;
} nns_requantize_rule;

/* NULL if the operator cannot be converted. */
const nns_requantize_rule *nns_requantize_rule_of(const nns_tflite_subgraph *subgraph,
                                                  const nns_tflite_operator *op);

nns_role nns_role_of(const nns_requantize_rule *rule, size_t input);

#endif
