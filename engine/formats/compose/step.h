/*
 * What a type of step is written with. As with the builder, the first failure stays, and the loader
 * adds the step's position to it.
 */
#ifndef NNS_FORMATS_COMPOSE_STEP_H
#define NNS_FORMATS_COMPOSE_STEP_H

#include "formats/emit.h"

typedef struct nns_step nns_step;

/* A tensor of the network. Its type, rank and dimensions start unknown, and are learnt. */
typedef struct nns_flow {
    nns_tensor_info info;  /* without a name if it is a result that the step does not name */
    nns_tensor_info usual; /* for an input of the network, where nothing decides */
    const nns_step *writer, *first_reader, *last_reader;
    bool is_offered;           /* while parsing: it is an output, unless a step reads it */
    const nns_step *listed_by; /* the latest list of steps to take it as an operand */
} nns_flow;

#define NNS_MAX_STEP_ATTRIBUTES 8

typedef struct nns_step_type {
    const char *name;
    /* Says what it knows of its operands. It is called several times, as others learn more. */
    void (*describe)(nns_step *s);
    /* Returns the first result, and puts any others in `results`. */
    nns_value *(*lower)(nns_step *s);
    int min_inputs, max_inputs, max_outputs;
    bool takes_number; /* in place of one input: it becomes the attribute "value" */
    /* Any other is refused. Readers use the name before a "|", and files may use those after it. */
    const char *attributes[NNS_MAX_STEP_ATTRIBUTES];
} nns_step_type;

/* Each ends with a row of zeros, and is listed in parse.c. */
extern const nns_step_type nns_joining_steps[], nns_arithmetic_steps[], nns_result_steps[],
    nns_image_steps[];

struct nns_step {
    nns_builder *b;
    const nns_step_type *type; /* NULL for a list of steps */
    const char *name, *position;
    NNS_LIST(nns_attribute) attributes;
    NNS_LIST(nns_flow *) inputs, outputs; /* an operator or a model has all that it can give */
    nns_value **values, **results;        /* of those, while it is lowered */
    bool number_is_first;

    nns_found_part part; /* of a model */
    size_t site;         /* among the steps that are models */
    int tried_with;      /* so many known dimensions, when that last checked its inputs */
    size_t index, end;   /* among all steps, in order; a list's own lie between the two */
};

#define NNS_STEP_FAIL(s, ...) NNS_BUILDER_FAIL((s)->b, NNS_BAD_MODEL, __VA_ARGS__)

/* ---- attributes.c. A reader gives the fallback if the attribute is absent, or refused. ---- */

/* NULL if it is absent. The second fails then. */
const nns_attribute *nns_step_attribute(const nns_step *s, const char *name);
const nns_attribute *nns_step_require(nns_step *s, const char *name);

int64_t nns_step_integer(nns_step *s, const char *name, int64_t fallback, int64_t least,
                         int64_t most);
double nns_step_real(nns_step *s, const char *name, double fallback);
bool nns_step_flag(nns_step *s, const char *name, bool fallback);

/* An index into `choices`, which ends with NULL. Case is ignored. */
int nns_step_choice(nns_step *s, const char *name, const char *const *choices, int fallback);

/* These read at most `most` and count them; 0 if it is absent. One number is a list of one. */
size_t nns_step_integers(nns_step *s, const char *name, int64_t *integers, size_t most);
size_t nns_step_reals(nns_step *s, const char *name, double *reals, size_t most);

/* The attribute "axis". It is checked, and counted from the start, once x's rank is known. */
int64_t nns_step_axis(nns_step *s, const nns_flow *x, int64_t fallback);

/* ---- flows.c ---- */

#define NNS_SHAPE(...) ((nns_shape){NNS_COUNT(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define NNS_ANY_SHAPE ((nns_shape){.rank = NNS_RANK_UNKNOWN})

/* Every dimension is open. An unknown rank stays so. */
nns_shape nns_open_shape(int rank);

/* Adds to what is known of an operand, and fails if that differs. Open dimensions say nothing. */
void nns_step_expect(nns_step *s, nns_flow *flow, nns_dtype dtype, nns_shape shape);

/* What the operand is if it is an input of the network, and no step expects anything else. */
void nns_step_prefer(nns_flow *flow, nns_dtype dtype, nns_shape shape);

/* These three tell each of an input and a result what is known of the other. */
void nns_step_keep_shape(nns_step *s, nns_flow *input, nns_flow *result);
void nns_step_keep_type(nns_step *s, nns_flow *input, nns_flow *result);
/* As the last, but a quantized input gives FP32: read it with nns_step_real_input. */
void nns_step_keep_real_type(nns_step *s, nns_flow *input, nns_flow *result);

/* Fails unless it holds floats, or integers that stand for them. */
void nns_step_expect_reals(nns_step *s, const nns_flow *flow);

bool nns_is_quantized(const nns_tensor_info *info);

/* ---- scales.c ---- */

/* The input's value, dequantized if it is quantized. */
nns_value *nns_step_real_input(nns_step *s, size_t index);

/* The input's value as a model takes it: in the scale that it declares, or in real numbers. */
nns_value *nns_step_input_as(nns_step *s, size_t index, const nns_tensor_info *declared,
                             bool ties_away);

#endif
