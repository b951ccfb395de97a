/* Operators, and the one definition of each type that summary, planner and profile all read. */
#ifndef NNS_IR_OPERATOR_H
#define NNS_IR_OPERATOR_H

#include "base/interrupt.h"
#include "base/names.h"
#include "ir/tensor.h"

#include <limits.h>

struct nns_layer;
struct nns_node;
struct nns_preparation;
struct nns_selection;

/* What the rules of an operator see. */
typedef struct nns_call {
    const void *attributes;
    const nns_tensor *const *inputs; /* NULL where omitted; has at least `max_inputs` entries */
    int input_count;
    nns_tensor *const *outputs;
    int output_count;
    const nns_interrupt *interrupt; /* for a reference kernel whose work outgrows its operands */
    nns_budget *budget;             /* for one that needs memory beside them */
} nns_call;

typedef struct nns_cost {
    int64_t macs;       /* of convolutions and matrix products */
    int64_t operations; /* all other arithmetic */
} nns_cost;

#define NNS_MANY INT_MAX
#define NNS_INPUT(index) (1U << (index))

typedef struct nns_op_type {
    const char *name;
    size_t attributes_size;
    int min_inputs, max_inputs; /* those past the least may be omitted, unless there are NNS_MANY */
    int outputs;                /* a count, or NNS_MANY */
    unsigned value_inputs;      /* NNS_INPUT bits: those whose elements the shape rule reads */
    bool reads_only_shapes;     /* so its result is known once its inputs' shapes are */
    /* It counts what its inputs hold, and a later operator takes its size from that count. */
    bool counts_results;

    /* Checks attributes, types and shapes, and gives each output its type and shape. */
    nns_status (*shape)(const nns_call *call, nns_error *err);
    /* Optional. Without it, the operator only moves data. */
    nns_cost (*cost)(const nns_call *call);
    /* Plain loops over dense tensors, for every type. It defines the answer. */
    nns_status (*reference)(const nns_call *call, nns_error *err);
    const char *library; /* that does the work of `reference`, which is then not slow; or NULL */

    /* In place of the three above: the input that is the result, given input 0, or NNS_NONE. */
    int (*passes)(bool condition);

    /* The rest is the fast path, and optional: see ops/select.h. This packs weights, at load. */
    nns_status (*prepare)(struct nns_preparation *preparation, nns_error *err);
    bool packs_integers; /* and leaves the bias alone */
    /* The output's innermost axis if elementwise work can be fused after it, else NNS_NONE. */
    int (*epilogue_axis)(const struct nns_node *node, const nns_call *call);
    /* The axis of the output along which the inputs lie, so that they can be made in place. */
    int (*join_axis)(const nns_call *call);
    /* Picks kernels or views for these shapes. */
    nns_status (*select)(struct nns_selection *selection, nns_error *err);
} nns_op_type;

static inline bool nns_reads_value(const nns_op_type *type, int input)
{
    return input < (int)sizeof type->value_inputs * CHAR_BIT && type->value_inputs >> input & 1;
}

typedef struct nns_op {
    const nns_op_type *type;
    const void *attributes;
    const char *const *inputs; /* NULL where omitted */
    int input_count;
    const char *const *outputs;
    int output_count;
    const struct nns_layer *layer; /* what it stands for; NULL takes the enclosing net's */
} nns_op;

/* Checks the operand counts, and copies the names and attributes into `region`. */
nns_status nns_op_create(nns_region *region, const nns_op *description, nns_op **op,
                         nns_error *err);

/* Stands for a file's operator that the engine lacks. It takes any operands and has no rules. */
extern const nns_op_type nns_op_placeholder;

#endif
