/*
 * What a lowering is, and how it reads its operator. See formats/builder.h for failures.
 *
 * The file declares every type, and those are checked. Its shapes of computed tensors are only what
 * the converter saw, and are empty where it knew no rank: do without them where that is possible.
 */
#ifndef NNS_FORMATS_TFLITE_LOWERING_H
#define NNS_FORMATS_TFLITE_LOWERING_H

#include "formats/emit.h"
#include "formats/tflite/model.h"
#include "ops/conv.h"
#include "ops/pool.h"

typedef struct nns_tflite_loader {
    nns_builder *b;
    nns_tflite_model model;
    bool *is_open; /* for each subgraph: it is being lowered, so a call to it is a cycle */
    int depth;
    int64_t work_left, weight_bytes_left; /* so that calls and shared buffers cannot blow up */
    /* What each variable holds now. Calls, branches and loops carry all of these. */
    nns_value_list variables;
    struct nns_tflite_state *state;
    nns_value *gate_tables[2][2][16]; /* made once: by the fields of nns_tflite_gate_function */
} nns_tflite_loader;

/* One call of a subgraph. */
typedef struct nns_tflite_frame {
    const nns_tflite_subgraph *subgraph;
    nns_value **values; /* of each tensor; NULL until it is written or, if constant, first read */
} nns_tflite_frame;

/* Which operators a table of rules takes. */
typedef enum nns_tflite_domain {
    /* Those that give a quantized tensor, or take one and no float. */
    NNS_TFLITE_QUANTIZED,
    /* All others. A quantized input, as dynamic-range models have, reaches the lowering as FP32. */
    NNS_TFLITE_PLAIN,
    /* Either, as they are, unless a table of the two above has a rule. */
    NNS_TFLITE_ANY,
} nns_tflite_domain;

typedef struct nns_tflite_lowering {
    nns_builder *b;
    nns_tflite_loader *loader;
    nns_tflite_frame *frame;
    const nns_tflite_operator *op;
    nns_tflite_domain domain; /* these two are the rule's */
    int variant;
    size_t input_count, output_count;
    nns_value **inputs;  /* in the file's own types; NULL where omitted */
    nns_value **results; /* one for each output. A lowering returns the first. */
    const char *refusal;
} nns_tflite_lowering;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads best in this order. */
typedef struct nns_tflite_rule {
    nns_tflite_builtin builtin;
    nns_value *(*lower)(nns_tflite_lowering *l);
    int variant;                /* tells apart the operators that share a function */
    int min_inputs, max_inputs; /* the first `min_inputs` are there; the most may be NNS_MANY */
    /*
     * A letter for the type that each output must be declared with: a digit for that input's type,
     * 'b' BOOL, 'f' FP32, or '*' for any, which the lowering then gives or refuses. A '+' at the
     * end repeats the last letter any number of times, or not at all.
     */
    const char *outputs;
} nns_tflite_rule;

/* A table ends in a row of zeros. rules.c lists the tables, and ends likewise. */
typedef struct nns_tflite_family {
    const nns_tflite_rule *rules;
    nns_tflite_domain domain;
} nns_tflite_family;

extern const nns_tflite_family nns_tflite_families[];
const nns_tflite_rule *nns_tflite_find_rule(int builtin, nns_tflite_domain domain);

/* Makes the operator a placeholder, for lack of what the words name. The first reason counts. */
#define NNS_TFLITE_REFUSE(l, ...) NNS_BUILDER_REFUSE((l)->b, (l)->refusal, __VA_ARGS__)

/* Fails the load: the operator breaks TFLite's own rules. */
#define NNS_TFLITE_REJECT(l, ...) NNS_BUILDER_FAIL((l)->b, NNS_BAD_MODEL, __VA_ARGS__)

static inline bool nns_tflite_stopped(const nns_tflite_lowering *l)
{
    return l->refusal || nns_builder_failed(l->b);
}

/* ---- Operands. Each is NULL if it is omitted, or past the operator's last. ---- */

nns_value *nns_tflite_input(nns_tflite_lowering *l, size_t index);

/* The same, for sizes or axes: those do not count as parameters. */
nns_value *nns_tflite_list(nns_tflite_lowering *l, size_t index);

/* An input as FP32, whether it is quantized or a float of another width. */
nns_value *nns_tflite_dequantized(nns_tflite_lowering *l, size_t index);

/* What the file declares. */
const nns_tflite_tensor *nns_tflite_input_tensor(const nns_tflite_lowering *l, size_t index);
const nns_tflite_tensor *nns_tflite_output_tensor(const nns_tflite_lowering *l, size_t index);
const nns_tflite_tensor *nns_tflite_intermediate(const nns_tflite_lowering *l, size_t index);

/* NNS_DTYPE_UNKNOWN where omitted. */
nns_dtype nns_tflite_input_type(const nns_tflite_lowering *l, size_t index);
nns_dtype nns_tflite_output_type(const nns_tflite_lowering *l, size_t index);

/* An input's elements if the file stores them; else NULL. */
const nns_tensor *nns_tflite_constant(const nns_tflite_lowering *l, size_t index);

/* A stored input of one integer, such as an axis. A computed one is refused, and gives 0. */
int64_t nns_tflite_fixed_integer(nns_tflite_lowering *l, size_t index, const char *what);

/* Makes an operator's results, one for each output, the layer's. Returns the first. */
nns_value *nns_tflite_take_results(nns_tflite_lowering *l, nns_value *const *results);

/* x, as the type that an output is declared with: for indices and sizes. */
nns_value *nns_tflite_as_output(nns_tflite_lowering *l, size_t index, nns_value *x);

/* Whether an input and the first output are both quantized, and not alike. */
bool nns_tflite_is_rescaled(const nns_tflite_lowering *l, size_t index);

/* The element that stands for 0 in the first output. */
double nns_tflite_stored_zero(const nns_tflite_lowering *l);

/* An input [axes, 2] of cells before and after each axis, as nns_op_pad lists them. */
nns_value *nns_tflite_edges(nns_tflite_lowering *l, size_t index);

/* ---- Options, by the schema's names: see options.c. One that the operator lacks is 0. ---- */

int64_t nns_tflite_integer(const nns_tflite_lowering *l, const char *name); /* or flag or enum */
double nns_tflite_real(const nns_tflite_lowering *l, const char *name);

/* One outside the bounds fails the load, and gives `least`. */
int64_t nns_tflite_bounded(nns_tflite_lowering *l, const char *name, int64_t least, int64_t most);

/* What the fused activation clamps to, in real numbers. One that is no clamp is refused. */
typedef struct nns_tflite_bounds {
    double low, high; /* infinite where there is none */
} nns_tflite_bounds;
nns_tflite_bounds nns_tflite_fused_bounds(nns_tflite_lowering *l);

/* x, which is not quantized, clamped to those. */
nns_value *nns_tflite_activate(nns_tflite_lowering *l, nns_value *x);

/* ---- Operands in the engine's layout, for any type. Images go back by nns_emit_channels_last. */

typedef struct nns_tflite_conv {
    nns_value *x, *weights, *bias;
    nns_conv_attributes attributes;
} nns_tflite_conv;

/* Of CONV_2D, DEPTHWISE_CONV_2D or CONV_3D for nns_op_conv; of the transposed ones for theirs. */
nns_tflite_conv nns_tflite_conv_operands(nns_tflite_lowering *l);

nns_pool_attributes nns_tflite_pool_attributes(nns_tflite_lowering *l);

/* FULLY_CONNECTED's input, shaped so that its product with the transposed weights is the result. */
nns_value *nns_tflite_dense_input(nns_tflite_lowering *l);

/* Counts a tensor that loading makes against the model's allowance, and fails past that. */
void nns_tflite_spend_on_weight(nns_tflite_loader *loader, const nns_tflite_tensor *tensor);

/* ---- Subgraphs ---- */

/* The one that an option names. NULL, and a failed load, unless it has such an interface. */
const nns_tflite_subgraph *nns_tflite_callee(nns_tflite_lowering *l, const char *option,
                                             size_t inputs, size_t outputs);

/*
 * Adds a subgraph's layers to the builder's current scope, and returns its outputs, or NULL on
 * failure. `arguments` has a value for each input; the model's own subgraph has NULL.
 */
nns_value **nns_tflite_add_subgraph(nns_tflite_loader *loader, const nns_tflite_subgraph *subgraph,
                                    nns_value *const *arguments);

/* As that, but as a part of the layer that is being emitted, with its layers nested in it. */
nns_value **nns_tflite_call(nns_tflite_lowering *l, const nns_tflite_subgraph *subgraph,
                            nns_value *const *arguments);

#endif
