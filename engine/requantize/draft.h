/*
 * A TFLite model while it is converted. Every tensor of the file keeps its index, so signatures
 * stay true, and has a form that is its home. An operator that wants another form gets a new
 * tensor: a constant of its own, or the result of a QUANTIZE or DEQUANTIZE.
 */
#ifndef NNS_REQUANTIZE_DRAFT_H
#define NNS_REQUANTIZE_DRAFT_H

#include "requantize/rules.h"

#define NNS_UNIT_SCALE (1.0F / 32768)

/* How integers, or floats, hold a tensor's real numbers. */
typedef struct nns_form {
    nns_dtype dtype; /* UNKNOWN: a constant just as the file has it */
    float scale;
    int64_t zero_point;
} nns_form;

#define NNS_FLOAT_FORM ((nns_form){.dtype = NNS_FP32})

/* A tensor of the file, and what is to become of it. */
typedef struct nns_operand {
    const nns_tflite_tensor *file;
    int index;
    /* Where its elements are, if it is a constant. Without data they are all real 0. */
    const nns_tflite_tensor *constant;
    const nns_quantization *meaning; /* the file's, or else its group's; or NULL */
    bool is_input, is_output;        /* of its subgraph */
    bool is_written;                 /* by an operator */
    bool is_never_negative;

    /* Tensors that must share a scale are a group, for which its root speaks. */
    struct nns_operand *parent;
    const nns_quantization *group_meaning;
    double reach; /* the largest magnitude that it must hold */
    bool has_unit_member;
    bool is_group_counted;

    nns_form wide; /* its form as an activation of the result */
    bool is_widened;
    bool has_home; /* a constant's first user chooses it */
    nns_form home;
    int copy; /* the latest tensor that holds it in another form, or NNS_NONE */
    nns_form copy_form;
} nns_operand;

typedef struct nns_draft_tensor {
    const nns_tflite_tensor *origin; /* which gives whatever is not set here; or NULL */
    const char *name;                /* of a tensor that is added */
    nns_dtype dtype;                 /* UNKNOWN keeps the origin's type, scales and data */
    nns_quantization quantization;
    bool is_vector; /* without an origin: of `length`, or else a scalar */
    int32_t length;
    const void *data;
    size_t size;
} nns_draft_tensor;

typedef struct nns_draft_operator {
    const nns_tflite_operator *origin; /* whose options it has; or NULL */
    int builtin, version;
    nns_tflite_indices inputs, outputs;
    const nns_attribute *options; /* the origin's with other values, or NULL */
    bool drops_intermediates;
} nns_draft_operator;

typedef struct nns_draft_subgraph {
    struct nns_draft *draft;
    const nns_tflite_subgraph *file;
    nns_operand *operands;
    NNS_LIST(nns_draft_tensor) tensors;
    NNS_LIST(nns_draft_operator) operators;
} nns_draft_subgraph;

typedef struct nns_draft {
    const nns_tflite_model *model;
    nns_dtype target; /* of activations: INT16, or FP32 for the model to measure against */
    nns_region *region;
    nns_error *err;
    const struct nns_draft *limits; /* for FP32: an INT16 draft to clamp as, or NULL */
    nns_draft_subgraph *subgraphs;
    size_t data_bytes;

    nns_requantize_counts counts;
    size_t treated[NNS_TFLITE_BUILTIN_COUNT][NNS_TREATMENT_COUNT];
    NNS_LIST(const char *) obstacles;
} nns_draft;

/* ---- The steps, in their order ---- */

nns_status nns_draft_begin(nns_draft *draft);
nns_status nns_draft_choose_scales(nns_draft *draft);
nns_status nns_draft_find_obstacles(nns_draft *draft);
nns_status nns_draft_rewrite(nns_draft *draft);
nns_status nns_draft_write(nns_draft *draft, const uint8_t **bytes, size_t *size);

/* ---- Operands ---- */

/* NULL if it is omitted or the list is shorter. */
nns_operand *nns_operand_at(const nns_draft_subgraph *subgraph, nns_tflite_indices indices,
                            size_t position);

/* Its inputs, and then its outputs. */
nns_operand *nns_operand_of(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op,
                            size_t position);

static inline size_t nns_operand_count(const nns_tflite_operator *op)
{
    return op->inputs.count + op->outputs.count;
}

/* Whether its type is one that the draft replaces. */
bool nns_operand_is_narrow(const nns_draft *draft, const nns_operand *operand);

/* The operand whose group holds all the activations of an operator with one scale; or NULL. */
nns_operand *nns_operator_anchor(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op,
                                 const nns_requantize_rule *rule);

/* The subgraph that an IF or a WHILE runs first or second; NULL if there is none. */
nns_draft_subgraph *nns_operator_callee(const nns_draft *draft, const nns_tflite_operator *op,
                                        size_t which);

/* Whether any of its operands changes. Operators on floats with int8 weights stay as they are. */
bool nns_operator_is_affected(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op);

/* Whether it is a DENSIFY whose output counts as a constant. */
bool nns_operator_is_folded(const nns_draft_subgraph *subgraph, const nns_tflite_operator *op);

/* ---- Forms ---- */

bool nns_form_equal(nns_form a, nns_form b);

/* The operand's integers as the file has them. */
nns_form nns_form_in_file(const nns_operand *operand);

/* Gives an operand's own tensor this form. */
nns_status nns_draft_settle(nns_draft_subgraph *subgraph, nns_operand *operand, nns_form form);

/* Each of these gives the index of a tensor that holds the operand. */
nns_status nns_draft_provide(nns_draft_subgraph *subgraph, nns_operand *operand, nns_form form,
                             int32_t *index);
nns_status nns_draft_provide_unchanged(nns_draft_subgraph *subgraph, nns_operand *operand,
                                       int32_t *index);
nns_status nns_draft_provide_weights(nns_draft_subgraph *subgraph, nns_operand *weights,
                                     int32_t *index);

/* For a product in INT16 or FP32. Without a `bias`, it is `channels` zeros. */
typedef struct nns_bias_use {
    nns_operand *bias;
    const nns_operand *input, *weights;
    int64_t channels;
    nns_form input_form;
    float output_scale; /* or 0, if the sums are not rescaled to an output */
} nns_bias_use;

nns_status nns_draft_provide_bias(nns_draft_subgraph *subgraph, const nns_bias_use *use,
                                  int32_t *index);

/* A tensor that an operator is yet to write. */
typedef struct nns_held {
    int32_t index;
    nns_form form;
} nns_held;

nns_status nns_draft_add_temporary(nns_draft_subgraph *subgraph, const nns_operand *like,
                                   nns_form form, nns_held *held);
nns_status nns_draft_add_unary(nns_draft_subgraph *subgraph, int builtin, int version, int32_t from,
                               int32_t to);

/* Clamps floats to what the int16 `range` holds. `clamped` becomes the tensor that it reads. */
nns_status nns_draft_add_clamp(nns_draft_subgraph *subgraph, const nns_operand *like,
                               nns_form range, nns_held *clamped);
nns_status nns_draft_convert(nns_draft_subgraph *subgraph, const nns_operand *like, nns_held from,
                             nns_held to);

#endif
