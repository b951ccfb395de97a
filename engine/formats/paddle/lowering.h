/* What a lowering is, and how it reads its operator. See formats/builder.h for failures. */
#ifndef NNS_FORMATS_PADDLE_LOWERING_H
#define NNS_FORMATS_PADDLE_LOWERING_H

#include "formats/paddle/program.h"
#include "formats/positions.h"

typedef struct nns_paddle_lowering {
    nns_builder *b;
    const nns_paddle_program *program;
    nns_paddle_op *op;
    int variant; /* of the rule */
    const nns_tensor_info *outputs;
    size_t output_count;
    nns_value **results; /* one for each output; a lowering returns the first and sets any others */
    const char *refusal;
} nns_paddle_lowering;

#define NNS_PADDLE_MAX_SLOTS 8
#define NNS_PADDLE_HAS_BODY (-1) /* the variant of branches and loops */

typedef struct nns_paddle_rule {
    const char *type;
    nns_value *(*lower)(nns_paddle_lowering *l);
    int variant; /* tells apart the types that share a function */
    /*
     * Slots in the order that a summary shows. A plain name holds one variable; after "?" it holds
     * at most one, after "*" any number and after "+" at least one.
     */
    const char *inputs[NNS_PADDLE_MAX_SLOTS];
    const char *outputs; /* the same, parted by spaces; without those that only training reads */
} nns_paddle_rule;

/* A table for each family, ending in a row of zeros. */
extern const nns_paddle_rule nns_paddle_activation_rules[], nns_paddle_arithmetic_rules[],
    nns_paddle_fill_rules[], nns_paddle_index_rules[], nns_paddle_norm_rules[],
    nns_paddle_product_rules[], nns_paddle_reduce_rules[], nns_paddle_resize_rules[],
    nns_paddle_shape_rules[], nns_paddle_window_rules[], nns_paddle_recurrent_rules[],
    nns_paddle_detection_rules[], nns_paddle_select_rules[], nns_paddle_control_rules[],
    nns_paddle_array_rules[];

/* Makes the operator a placeholder, for lack of what the words name. The first reason counts. */
#define NNS_PADDLE_REFUSE(l, ...) NNS_BUILDER_REFUSE((l)->b, (l)->refusal, __VA_ARGS__)

/* Fails the load: Paddle would not run this operator either. */
#define NNS_PADDLE_REJECT(l, ...) NNS_BUILDER_FAIL((l)->b, NNS_BAD_MODEL, __VA_ARGS__)

/* NULL only if the rule lets the slot be empty. */
nns_value *nns_paddle_input(nns_paddle_lowering *l, const char *slot);
nns_value_list nns_paddle_inputs(nns_paddle_lowering *l, const char *slot);

/* What a variable holds now. One that nothing has written yet fails the load. */
nns_value *nns_paddle_required_value(nns_paddle_lowering *l, const char *name);

/* The same, but such a one is empty. */
nns_value *nns_paddle_value_of(nns_paddle_lowering *l, const char *name);

/*
 * Attributes that the lowering must know. One that names a tensor is read from it if it is a
 * constant, and is refused otherwise. Old files lack newer attributes: then `absent` is the value.
 */
int64_t nns_paddle_integer(nns_paddle_lowering *l, const char *name, int64_t absent);
bool nns_paddle_flag(nns_paddle_lowering *l, const char *name, bool absent);
double nns_paddle_real(nns_paddle_lowering *l, const char *name, double absent);
const char *nns_paddle_string(nns_paddle_lowering *l, const char *name, const char *absent);

/* An integer from `least` to `most`. Any other fails the load, and gives `least`. */
int64_t nns_paddle_bounded(nns_paddle_lowering *l, const char *name, int64_t absent, int64_t least,
                           int64_t most);

/* As nns_paddle_integer, but a constant in `slot` takes the attribute's place. */
int64_t nns_paddle_axis(nns_paddle_lowering *l, const char *slot, const char *name);

/* Numbers of any kind, or only integers. An absent attribute has none. */
nns_attribute nns_paddle_numbers(nns_paddle_lowering *l, const char *name);
nns_attribute nns_paddle_integers(nns_paddle_lowering *l, const char *name);

/* The index of a string among `choices`, which end in NULL. Absent, it is the first. */
int nns_paddle_choice(nns_paddle_lowering *l, const char *name, const char *const *choices);
#define NNS_PADDLE_CHOICE(l, name, ...)                                                            \
    nns_paddle_choice(l, name, (const char *const[]){__VA_ARGS__, NULL})

/* Whether a layout attribute says "NHWC" or its like. */
bool nns_paddle_is_channels_last(nns_paddle_lowering *l, const char *name);

/* A type by its code or name. An undefined type, or none, gives `absent`. */
nns_dtype nns_paddle_dtype(nns_paddle_lowering *l, const char *name, nns_dtype absent);

/*
 * A list of integers that may come at run time, as an INT64 vector: from the first of two slots
 * that is filled, or else from the attribute. Any of the names may be NULL.
 */
nns_value *nns_paddle_list(nns_paddle_lowering *l, const char *slot, const char *other_slot,
                           const char *name);

/* The tensor of one element in `slot`, as a scalar of a given type. NULL if the slot is empty. */
nns_value *nns_paddle_scalar_input(nns_paddle_lowering *l, const char *slot, nns_dtype dtype);

/* A number from the tensor in `slot`, or else from the attribute. False if only a run tells it. */
bool nns_paddle_known_real(nns_paddle_lowering *l, const char *slot, const char *name,
                           double absent, double *value);

/* The constant that the attributes "shape" and "values", under any of its names, spell out. */
nns_value *nns_paddle_listed_values(nns_paddle_lowering *l, nns_dtype dtype);

/* Sets the first results of the layer, and returns the very first. */
nns_value *nns_paddle_give(nns_paddle_lowering *l, nns_value *const *results, size_t count);

/* The type that the file declares for an input; FP32 if it declares none. */
nns_dtype nns_paddle_type_of(const nns_value *input);

#endif
