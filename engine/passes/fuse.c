#include "passes/fuse.h"

#include "ops/chain.h"

/* What a value's readers have in common: none seen yet, one open group, or nothing. */
enum {
    UNREAD = 0,
    MANY_GROUPS = -1,
};

typedef struct group {
    int steps, binary_steps;
    bool open; /* every node in it is elementwise */
} group;

typedef struct fuser {
    const nns_shapes *shapes;
    nns_fusion *fusions;
    int first;
    group *groups; /* by last node, from `first` on */
    int *readers;  /* by value: 1 + the last node of the group that alone reads it */
} fuser;

static bool is_elementwise(const nns_node *node, const nns_call *call)
{
    return nns_chain_takes(node, call) && !nns_call_is_empty(call);
}

static bool can_lead(const fuser *f, int n, int last)
{
    const nns_node *nodes = f->shapes->graph->nodes.items;
    const nns_op_type *type = nodes[n].type;
    int axis =
        type->epilogue_axis ? type->epilogue_axis(&nodes[n], &f->shapes->calls[n]) : NNS_NONE;
    for (int m = f->fusions[last].first; m != NNS_NONE && axis != NNS_NONE; m = f->fusions[m].next)
        if (!nns_chain_fits_rows(&nodes[m], &f->shapes->calls[m], axis))
            return false;
    return axis != NNS_NONE;
}

static bool can_join(const fuser *f, int n, int last)
{
    const nns_node *node = &f->shapes->graph->nodes.items[n];
    const nns_call *calls = f->shapes->calls;
    const group *g = &f->groups[last - f->first];
    if (!g->open || !nns_shape_equal(&calls[n].outputs[0]->shape, &calls[last].outputs[0]->shape))
        return false;
    if (!is_elementwise(node, &calls[n]))
        return can_lead(f, n, last);
    /* A chain has at most one operand more than it has binary steps. */
    return g->steps < NNS_CHAIN_MAX_STEPS &&
           g->binary_steps + node->input_count <= NNS_CHAIN_MAX_OPERANDS;
}

static void visit(fuser *f, int n, const bool *kept)
{
    const nns_node *node = &f->shapes->graph->nodes.items[n];
    int output = node->outputs[0], last = f->readers[output] - 1;
    if (node->output_count > 1 || kept[output] || last < 0 || !can_join(f, n, last))
        last = n;
    f->fusions[n].next = f->fusions[last].first;
    f->fusions[last].first = n;

    group *g = &f->groups[last - f->first];
    g->open = is_elementwise(node, &f->shapes->calls[n]);
    g->steps++;
    g->binary_steps += node->input_count - 1;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == NNS_NONE)
            continue;
        int *readers = &f->readers[node->inputs[i]];
        *readers = *readers == UNREAD || *readers == last + 1 ? last + 1 : MANY_GROUPS;
    }
}

/* From the back, so that a node's readers are all grouped by the time it is seen. */
nns_status nns_fuse(const nns_shapes *shapes, int first, int end, const bool *runs,
                    const bool *kept, int *readers, nns_fusion *fusions, nns_error *err)
{
    fuser f = {.shapes = shapes, .fusions = fusions, .first = first};
    f.readers = readers;
    f.groups = NNS_NEW(shapes->scratch, group, end - first, err);
    NNS_NEED(f.groups, err);
    for (int n = end - 1; n >= first; n--) {
        fusions[n] = (nns_fusion){NNS_NONE, NNS_NONE};
        if (runs[n])
            visit(&f, n, kept);
    }
    return NNS_OK;
}
