/* Turns a summary's list of operators into a tree of modules. */
#include "report/outline.h"
#include "report/summary.h"
#include "report/survey.h"

/* The computed tensors that enter a module, or those that leave it. */
typedef struct edge {
    nns_names values;
    NNS_LIST(nns_tensor_info) tensors;
    NNS_LIST(nns_value_stats) stats;
} edge;

typedef struct crossing {
    const char *value;
    const nns_tensor_info *tensor;
    const nns_value_stats *stats; /* NULL if nothing was run */
} crossing;

typedef struct grouper {
    nns_kept_summary *kept;
    nns_region *region;
    nns_region scratch;
    nns_outline outline;
    nns_names writers;      /* the root writes the model's inputs */
    edge *inputs, *outputs; /* by module, from 1 */
} grouper;

static nns_status add_to_edge(grouper *g, edge *edges, int node, const crossing *c, nns_error *err)
{
    if (node <= g->outline.root)
        return NNS_OK;
    edge *e = &edges[node - g->outline.root];
    if (nns_names_get(&e->values, c->value) != NNS_NONE)
        return NNS_OK;
    NNS_TRY(nns_names_set(&e->values, &g->scratch, c->value, 0, err));
    NNS_TRY(NNS_APPEND(g->region, &e->tensors, err, *c->tensor));
    return c->stats ? NNS_APPEND(g->region, &e->stats, err, *c->stats) : NNS_OK;
}

/* On its way to a reader, a tensor leaves and enters every module that holds only one of the two.
 */
static nns_status follow(grouper *g, int reader, crossing c, nns_error *err)
{
    const nns_outline_node *nodes = g->outline.nodes.items;
    int writer = c.value ? nns_names_get(&g->writers, c.value) : NNS_NONE;
    if (writer == NNS_NONE ||
        (writer != g->outline.root && !g->kept->entries[writer]->activation_bytes))
        return NNS_OK;
    while (writer != reader) {
        bool leaves = nodes[writer].depth > nodes[reader].depth;
        int *node = leaves ? &writer : &reader;
        NNS_TRY(add_to_edge(g, leaves ? g->outputs : g->inputs, *node, &c, err));
        *node = nodes[*node].parent;
    }
    return NNS_OK;
}

static const nns_value_stats *stats_at(const nns_value_stats *stats, size_t index)
{
    return stats ? &stats[index] : NULL;
}

static nns_status find_edges(grouper *g, nns_error *err)
{
    const nns_import *import = g->kept->import;
    const nns_summary *summary = &g->kept->summary;
    const nns_op *net = &import->net->op;
    size_t modules = g->outline.nodes.count - import->layer_count;
    NNS_NEED(g->inputs = NNS_NEW(&g->scratch, edge, 2 * modules, err), err);
    g->outputs = g->inputs + modules;
    NNS_TRY(nns_index_writers(import, &g->scratch, &g->writers, err));
    for (int i = 0; i < net->input_count; i++)
        NNS_TRY(nns_names_set(&g->writers, &g->scratch, net->inputs[i], g->outline.root, err));

    for (size_t i = 0; i < import->layer_count; i++) {
        const nns_layer_summary *entry = g->kept->entries[i];
        for (size_t j = 0; j < entry->input_count; j++) {
            crossing c = {import->layers[i]->inputs[j].value, &entry->inputs[j],
                          stats_at(entry->input_stats, j)};
            NNS_TRY(follow(g, (int)i, c, err));
        }
    }
    for (size_t i = 0; i < import->output_count; i++) {
        crossing c = {net->outputs[i], &summary->model.outputs[i],
                      stats_at(summary->output_stats, i)};
        NNS_TRY(follow(g, g->outline.root, c, err));
    }
    return NNS_OK;
}

static void describe_module(const grouper *g, int node, nns_layer_summary *entry)
{
    const edge *inputs = &g->inputs[node - g->outline.root];
    const edge *outputs = &g->outputs[node - g->outline.root];
    entry->name = g->outline.nodes.items[node].name;
    entry->type = "module";
    entry->inputs = inputs->tensors.items;
    entry->input_count = inputs->tensors.count;
    entry->input_stats = inputs->stats.items;
    entry->outputs = outputs->tensors.items;
    entry->output_count = outputs->tensors.count;
    entry->output_stats = outputs->stats.items;
    for (const nns_layer_summary *part = entry->layers; part < entry->layers + entry->layer_count;
         part++) {
        entry->parameters += part->parameters;
        entry->parameter_bytes += part->parameter_bytes;
        entry->shared_parameters += part->shared_parameters;
        entry->macs = nns_add_cost(entry->macs, part->macs);
        entry->activation_bytes = nns_add_cost(entry->activation_bytes, part->activation_bytes);
        entry->grouped += part->grouped ? part->grouped : 1;
    }
}

static nns_status fill_entry(const grouper *g, int node, nns_layer_summary *entry, nns_error *err)
{
    const nns_outline_node *nodes = g->outline.nodes.items;
    if (node < g->outline.root)
        *entry = *g->kept->entries[node];
    if (!nodes[node].child_count)
        return NNS_OK;
    nns_layer_summary *parts = NNS_NEW(g->region, nns_layer_summary, nodes[node].child_count, err);
    NNS_NEED(parts, err);
    entry->layers = parts;
    entry->layer_count = nodes[node].child_count;
    for (int child = nodes[node].first_child; child != NNS_NONE; child = nodes[child].next_sibling)
        NNS_TRY(fill_entry(g, child, parts++, err));
    if (node > g->outline.root)
        describe_module(g, node, entry);
    return NNS_OK;
}

static nns_status group(grouper *g, nns_error *err)
{
    nns_kept_summary *kept = g->kept;
    NNS_TRY(
        nns_outline_build(kept->import, kept->modules, g->region, &g->scratch, &g->outline, err));
    NNS_TRY(find_edges(g, err));
    nns_layer_summary top = {0};
    NNS_TRY(fill_entry(g, g->outline.root, &top, err));
    kept->summary.layers = top.layers;
    kept->summary.layer_count = top.layer_count;
    return NNS_OK;
}

nns_status nns_summary_group(nns_summary *summary, nns_error *err)
{
    grouper g = {.kept = (nns_kept_summary *)summary, .region = nns_report_region(summary)};
    g.scratch.budget = g.region->budget;
    nns_status status = group(&g, err);
    nns_region_free(&g.scratch);
    return status;
}
