/*
 * What a lowering is, and how it reads its node. See formats/builder.h for failures.
 *
 * Types are always known. FP16 and BF16 are computed in FP32: a lowering gets such inputs widened
 * and gives FP32 results, which are narrowed for it unless it declares them narrow already. Ranks
 * are often not known: do without them.
 *
 * An attribute that the lowering does not read, or an output that it does not set, refuses the
 * node.
 */
#ifndef NNS_FORMATS_ONNX_LOWERING_H
#define NNS_FORMATS_ONNX_LOWERING_H

#include "formats/emit.h"
#include "formats/onnx/model.h"
#include "ops/conv.h"

typedef struct nns_onnx_lowering {
    nns_builder *b;
    nns_onnx_model *model;
    nns_onnx_node *node;
    int64_t opset; /* of the node's domain */
    int variant;   /* of the rule */
    size_t input_count, output_count;
    nns_value **stored;  /* the inputs in the file's own types; NULL where omitted */
    nns_value **widened; /* those that nns_onnx_input has had to widen */
    /* These two have room for all the rule's outputs. A lowering returns the first result. */
    nns_value **results;
    nns_dtype *types; /* in the file's terms; the rule fills them, and a lowering may change them */
    const char *refusal;
    const nns_quantization *quantization; /* of the first result */
    bool keeps_shape;  /* that result has the first input's, so weights keep a known rank */
    bool takes_packed; /* else an input of fewer than 8 bits is refused */
} nns_onnx_lowering;

typedef struct nns_onnx_rule {
    const char *type; /* outside the default domain, in full: "com.microsoft.Gelu" */
    int64_t since;    /* the oldest opset whose meaning the lowering knows */
    nns_value *(*lower)(nns_onnx_lowering *l);
    int variant;                /* tells apart the types that share a function */
    int min_inputs, max_inputs; /* the first `min_inputs` are there; the most may be NNS_MANY */
    /*
     * A letter for the type of each output: a digit for that input's type, 'b' BOOL, 'i' INT32,
     * 'l' INT64 or 'f' FP32. A '+' at the end repeats the last letter any number of times.
     */
    const char *outputs;
} nns_onnx_rule;

/* A table for each family, ending in a row of zeros. rules.c lists them, and ends in NULL. */
extern const nns_onnx_rule *const nns_onnx_families[];
const nns_onnx_rule *nns_onnx_find_rule(const char *domain, const char *type);

/* Makes the node a placeholder, for lack of what the words name. The first reason counts. */
#define NNS_ONNX_REFUSE(l, ...) NNS_BUILDER_REFUSE((l)->b, (l)->refusal, __VA_ARGS__)

/* Fails the load: the node breaks ONNX's own rules. */
#define NNS_ONNX_REJECT(l, ...) NNS_BUILDER_FAIL((l)->b, NNS_BAD_MODEL, __VA_ARGS__)

bool nns_onnx_has_input(const nns_onnx_lowering *l, size_t index);

/* NULL if it is omitted, or past the node's last. */
nns_value *nns_onnx_input(nns_onnx_lowering *l, size_t index);

/* The same, but an omitted one fails the load. */
nns_value *nns_onnx_required_input(nns_onnx_lowering *l, size_t index);

/* All `input_count` of them, none omitted. NULL on failure. */
nns_value **nns_onnx_inputs(nns_onnx_lowering *l);

/* The type of what nns_onnx_input gives, so never FP16 or BF16. */
nns_dtype nns_onnx_type(const nns_onnx_lowering *l, size_t index);

/* NNS_RANK_UNKNOWN unless the input is a constant or the file describes it. */
int nns_onnx_rank(const nns_onnx_lowering *l, size_t index);

/* An input's elements if the file stores them, in the file's type; else NULL. */
const nns_tensor *nns_onnx_constant(const nns_onnx_lowering *l, size_t index);

/* The bits that an input has in the file, if they are fewer than 8; else 0. */
int nns_onnx_input_bits(const nns_onnx_lowering *l, size_t index);

/* Whether the node names this output. */
bool nns_onnx_wants(const nns_onnx_lowering *l, size_t output);

/* Makes an operator's results, one for each output, the node's. Returns the first. */
nns_value *nns_onnx_take_results(nns_onnx_lowering *l, nns_value *const *results);

/* FP32 for the types of half precision, and any other type as it is. */
nns_dtype nns_onnx_working_type(nns_dtype dtype);

/* Finds an attribute and counts it as read. NULL if the node has none of that name. */
const nns_onnx_attribute *nns_onnx_use(nns_onnx_lowering *l, const char *name);

/* One of the wrong kind fails the load. */
int64_t nns_onnx_integer(nns_onnx_lowering *l, const char *name, int64_t absent);
int64_t nns_onnx_required_integer(nns_onnx_lowering *l, const char *name);
bool nns_onnx_flag(nns_onnx_lowering *l, const char *name, bool absent);
double nns_onnx_real(nns_onnx_lowering *l, const char *name, double absent);
const char *nns_onnx_string(nns_onnx_lowering *l, const char *name, const char *absent);

/* An integer from `least` to `most`. Any other fails the load, and gives `least`. */
int64_t nns_onnx_bounded(nns_onnx_lowering *l, const char *name, int64_t absent, int64_t least,
                         int64_t most);

/* An absent attribute has no elements. */
nns_attribute nns_onnx_integers(nns_onnx_lowering *l, const char *name);
nns_attribute nns_onnx_reals(nns_onnx_lowering *l, const char *name);
nns_attribute nns_onnx_strings(nns_onnx_lowering *l, const char *name);

/* The index of a string among `choices`, which end in NULL. Absent, it is the first. */
int nns_onnx_choice(nns_onnx_lowering *l, const char *name, const char *const *choices);
#define NNS_ONNX_CHOICE(l, name, ...)                                                              \
    nns_onnx_choice(l, name, (const char *const[]){__VA_ARGS__, NULL})

/* A type by its code, in the file's terms. One that the engine lacks is refused. */
nns_dtype nns_onnx_dtype(nns_onnx_lowering *l, const char *name, nns_dtype absent);

/*
 * Sizes or axes, as a tensor of integers: the input, or else the attribute that older opsets have
 * in its place. `name` may be NULL. NULL if the node has neither.
 */
nns_value *nns_onnx_list(nns_onnx_lowering *l, size_t index, const char *name);
nns_value *nns_onnx_required_list(nns_onnx_lowering *l, size_t index, const char *name);

/* An input of one element, as a scalar. NULL if it is omitted. */
nns_value *nns_onnx_scalar_input(nns_onnx_lowering *l, size_t index);

/* An attribute with one integer for each of `count` axes. If it is absent, each is `absent`. */
void nns_onnx_per_axis(nns_onnx_lowering *l, const char *name, int count, int64_t absent,
                       int64_t *values);

/* Reads auto_pad, pads, strides and dilations. More than NNS_MAX_SPATIAL axes are refused. */
nns_window nns_onnx_window(nns_onnx_lowering *l, int64_t rank);

/* Reads the attributes of a convolution whose weights are that input. */
nns_conv_attributes nns_onnx_conv_attributes(nns_onnx_lowering *l, size_t weights_input);

/* What the rule for another type makes of the node's attributes, and of these inputs. */
nns_value *nns_onnx_lower_as(nns_onnx_lowering *l, const char *domain, const char *type,
                             nns_value **inputs, size_t count);

#endif
