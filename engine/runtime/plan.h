/*
 * A plan: the kernels that run one segment of a graph for given input shapes, and where in the
 * arena each tensor lies. A segment ends before a loop, a submodel, or a node whose shape depends
 * on what was computed.
 * Plans are immutable and shared, and hold offsets into the arena, never addresses.
 */
#ifndef NNS_RUNTIME_PLAN_H
#define NNS_RUNTIME_PLAN_H

#include "base/gaps.h"
#include "ir/graph.h"
#include "ir/view.h"
#include "kernels/kernels.h"
#include "runtime/sharing.h"

#define NNS_IN_ARENA (-1)
#define NNS_AT_CONSTANT (-2)

typedef struct nns_address {
    int source;     /* one of the two above, or the index of an input of the segment */
    size_t offset;  /* in bytes */
    void *constant; /* NULL for an omitted operand */
} nns_address;

typedef struct nns_stage_facts {
    const nns_layer *layer; /* that does its main work */
    nns_cost cost;
} nns_stage_facts;

/* What observers say of a step. */
typedef struct nns_step_facts {
    const char *name; /* static */
    const char *implementation;
    nns_layer_list layers;
    NNS_LIST(nns_shape) input_shapes;
    NNS_LIST(nns_shape) output_shapes;
    nns_cost cost;
    NNS_LIST(nns_stage_facts) stages; /* of a pipeline */
    double spared;                    /* as in nns_kernel_choice */
    bool multiplies_bytes;
    int64_t bytes_moved;
    int64_t live_bytes, live_tensors; /* once the outputs exist, before the inputs are let go */
} nns_step_facts;

typedef enum nns_step_kind {
    NNS_STEP_KERNEL,
    NNS_STEP_REFERENCE,
    NNS_STEP_PROBE, /* runs nothing: it shows a value to the observer */
} nns_step_kind;

typedef struct nns_step {
    nns_step_kind kind;
    int operand_count;
    int workers; /* the most that it is worth */
    nns_address *operands;
    nns_kernel_function *run;
    const void *problem;
    const nns_node *node;      /* for a reference step */
    const nns_tensor *tensors; /* likewise: each input and output, without data */
    int probed_value;
    const nns_view *probed_view;
    nns_step_facts facts;
    nns_gap *storages; /* of the operands, in the arena; only for runtime/fences.h */
} nns_step;

/* A value that enters or leaves a segment. */
typedef struct nns_port {
    int value;
    nns_tensor tensor;
} nns_port;

/* Plans for equal keys are the same. Of an input's data, only what steers shapes counts. */
typedef struct nns_plan_key {
    size_t first_node;
    const nns_port *inputs;
    size_t input_count;
    const int *wanted; /* the values that the whole run must give */
    size_t wanted_count;
    bool probes; /* fuse nothing, leave out nothing, and show every value */
    /*
     * A later segment is asked for with this in place of inputs: by value, what the earlier ones
     * have left, or NULL. Its plan's own key lists only those that it looked at, absent ones
     * without a type, so that the values which pass it by cost it nothing.
     */
    const nns_tensor *const *handed_over;
} nns_plan_key;

/* An operand's address and, for a reference kernel, its tensor and a pointer to that. */
#define NNS_FRAME_BYTES_PER_OPERAND (2 * sizeof(void *) + sizeof(nns_tensor))

typedef struct nns_plan {
    nns_region region;
    const nns_graph *graph;
    nns_plan_key key;
    NNS_LIST(nns_step) steps;

    /* The wanted values, in order, if this segment is the last. Else what it makes for later ones.
     */
    NNS_LIST(nns_port) outputs;
    nns_address *output_addresses;
    size_t next_node;
    bool last;
    bool before_body; /* the executor runs that node, and the next segment starts after it */

    /* With more than one part, its steps are not run: the plan for a part is, for each in turn. */
    int64_t items, parts;

    /* The arena starts with room for the executor: a step's operands, and the observer's notes. */
    size_t arena_bytes, notes_offset;
    int64_t input_bytes, input_tensors, output_bytes;
    int64_t left_bytes, left_tensors; /* live at its end: outputs, and inputs that are read again */

    /* A network's plan for one of its parts is a copy of that model's, up to here. */
    struct nns_plan *lender;
    int first_layer; /* where the layers that its steps name start, in the running model's table */

    /* The parts that change. */
    atomic_int references;
    nns_sharing sharing;
    struct nns_plan_usage *usage;
    struct nns_plan *older; /* in its program's cache, under that one's lock */
} nns_plan;

/*
 * The planner's tables, by node and by value. The segments of one run share them, in their order,
 * so that each costs only its own size. It starts without tables; free its region.
 */
typedef struct nns_worksheet {
    nns_region region;
    int cpus; /* that a run can use */
    struct nns_plan_tables *tables;
} nns_worksheet;

/* With no `kernels`, the plan has reference kernels only. Free it by its region. */
nns_status nns_plan_create(const nns_graph *graph, const nns_kernels *kernels,
                           const nns_plan_key *key, nns_worksheet *worksheet, nns_plan **plan,
                           nns_error *err);

static inline nns_sharing *nns_plan_sharing(nns_plan *plan)
{
    return plan->lender ? &plan->lender->sharing : &plan->sharing;
}

/* Where the executor's room ends. */
static inline size_t nns_plan_first_storage(const nns_plan *plan)
{
    size_t end = plan->notes_offset + plan->steps.count * sizeof(uint64_t);
    return (size_t)nns_round_up((int64_t)end, NNS_ALIGNMENT);
}

/* Whether each part gets its own share of this input, and not all of it. */
bool nns_plan_cuts(const nns_plan *plan, const nns_tensor *input);

bool nns_plan_matches(const nns_plan *plan, const nns_plan_key *key);

#endif
