/* ONNX asks for nodes in run order, but runtimes accept any, and so some tools write any. */
#include "formats/onnx/model.h"

/* What a name maps to, where it is not the index of the node that writes it. */
#define GIVEN INT_MAX

typedef enum progress {
    UNSEEN,
    WAITING,
    PLACED,
} progress;

typedef struct visit {
    progress progress;
    nns_name_list reads;
    size_t reads_seen;
    int waiter; /* the node that goes on once this one is placed */
} visit;

typedef struct ordering {
    nns_builder *b;
    nns_onnx_graph *graph;
    nns_names writers;
    visit *visits;
    nns_onnx_node *placed;
    size_t placed_count;
} ordering;

static nns_status define(ordering *o, const char *name, int writer)
{
    if (nns_names_get(&o->writers, name) != NNS_NONE)
        return nns_fail(o->b->err, NNS_BAD_MODEL, "'%s' is defined twice", name);
    return nns_names_set(&o->writers, &o->b->scratch, name, writer, o->b->err);
}

static nns_status define_all(ordering *o)
{
    const nns_onnx_graph *graph = o->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        NNS_TRY(define(o, graph->inputs.items[i].declared.name, GIVEN));
    for (size_t i = 0; i < graph->initializers.count; i++)
        NNS_TRY(define(o, graph->initializers.items[i].info.declared.name, GIVEN));
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const nns_name_list *outputs = &graph->nodes.items[n].outputs;
        for (size_t i = 0; i < outputs->count; i++)
            if (outputs->items[i])
                NNS_TRY(define(o, outputs->items[i], (int)n));
    }
    return NNS_OK;
}

/* A name that nothing here defines is captured, and counts as given from then on. */
static nns_status find_writer(ordering *o, const char *name, int *writer)
{
    *writer = name ? nns_names_get(&o->writers, name) : GIVEN;
    if (*writer != NNS_NONE)
        return NNS_OK;
    *writer = GIVEN;
    NNS_TRY(NNS_APPEND(&o->b->scratch, &o->graph->captures, o->b->err, name));
    return define(o, name, GIVEN);
}

static nns_status add_reads(nns_builder *b, nns_name_list *reads, const nns_name_list *names)
{
    for (size_t i = 0; i < names->count; i++)
        NNS_TRY(NNS_APPEND(&b->scratch, reads, b->err, names->items[i]));
    return NNS_OK;
}

static nns_status begin_visit(ordering *o, int index, int waiter)
{
    const nns_onnx_node *node = &o->graph->nodes.items[index];
    visit *v = &o->visits[index];
    *v = (visit){WAITING, .waiter = waiter};
    for (size_t i = 0; i < node->attributes.count; i++)
        if (node->attributes.items[i].graph)
            NNS_TRY(add_reads(o->b, &v->reads, &node->attributes.items[i].graph->captures));
    return add_reads(o->b, &v->reads, &node->inputs);
}

/* Depth first, with the chain of waiters for a stack: a graph may be any number of nodes deep. */
static nns_status place(ordering *o, int index)
{
    NNS_TRY(begin_visit(o, index, NNS_NONE));
    while (index != NNS_NONE) {
        visit *v = &o->visits[index];
        const nns_onnx_node *node = &o->graph->nodes.items[index];
        if (v->reads_seen == v->reads.count) {
            o->placed[o->placed_count++] = *node;
            v->progress = PLACED;
            index = v->waiter;
            continue;
        }
        const char *name = v->reads.items[v->reads_seen++];
        int writer;
        NNS_TRY(find_writer(o, name, &writer));
        if (writer == GIVEN || o->visits[writer].progress == PLACED)
            continue;
        if (o->visits[writer].progress == WAITING)
            return nns_fail(
                o->b->err, NNS_BAD_MODEL,
                "the graph has a cycle: layer '%s' (%s) reads '%s', which needs its result",
                node->name ? node->name : "", node->type, name);
        NNS_TRY(begin_visit(o, writer, index));
        index = writer;
    }
    return NNS_OK;
}

static nns_status order(ordering *o)
{
    nns_onnx_graph *graph = o->graph;
    NNS_TRY(define_all(o));
    for (size_t n = 0; n < graph->nodes.count; n++)
        if (o->visits[n].progress == UNSEEN)
            NNS_TRY(place(o, (int)n));
    graph->nodes.items = o->placed;
    graph->nodes.capacity = graph->nodes.count;
    int writer;
    for (size_t i = 0; i < graph->outputs.count; i++)
        NNS_TRY(find_writer(o, graph->outputs.items[i].declared.name, &writer));
    return NNS_OK;
}

void nns_onnx_order_graph(nns_builder *b, nns_onnx_graph *graph)
{
    ordering o = {.b = b, .graph = graph};
    o.visits = NNS_SCRATCH_NEW(b, visit, graph->nodes.count);
    o.placed = NNS_SCRATCH_NEW(b, nns_onnx_node, graph->nodes.count);
    if (o.visits && o.placed)
        order(&o);
}
