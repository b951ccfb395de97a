/*
 * A classifier reads only its first token, and a decoder only its last, so the work on each row
 * before that is done for one row alone. The wide nodes stay, for requests that ask for their
 * values.
 */
#include "passes/passes.h"

#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/reshape.h"
#include "ops/stride.h"
#include "passes/ranks.h"
#include "passes/rebuild.h"

/* An operand of one cell, which broadcasts, has the same first and last row, but no other. */
typedef struct demand {
    enum {
        NOTHING,
        FIRST_ROW,
        LAST_ROW,
        EVERYTHING
    } part;
    int axis; /* of a row: from the end, and never the last */
} demand;

static const demand everything = {EVERYTHING, 0};

/* The arrays go by the values that there were at first. */
typedef struct narrower {
    nns_graph *graph;
    nns_ranks ranks;
    demand *demands; /* of all a value's readers together */
    int *rows;       /* 1 + the value that holds only that row */
} narrower;

static bool is_row(demand d)
{
    return d.part == FIRST_ROW || d.part == LAST_ROW;
}

static bool read_integer(const narrower *n, int value, int64_t *integer)
{
    const nns_tensor *tensor = value == NNS_NONE ? NULL : &n->graph->values.items[value].constant;
    if (!tensor || !tensor->data || nns_shape_count(&tensor->shape) != 1 ||
        (tensor->dtype != NNS_INT32 && tensor->dtype != NNS_INT64))
        return false;
    *integer = nns_tensor_integer(tensor, 0);
    return true;
}

/* What a gather or a slice takes of its input. */
static demand picked_by(const narrower *n, const nns_node *node)
{
    const int *in = node->inputs;
    int64_t axis, index, end, step = 1;
    if (node->type == &nns_op_gather && read_integer(n, in[1], &index))
        axis = ((const nns_gather_attributes *)node->attributes)->axis;
    else if (node->type != &nns_op_slice || !read_integer(n, in[1], &index) ||
             !read_integer(n, in[2], &end) || !read_integer(n, in[3], &axis) ||
             (in[4] != NNS_NONE && !read_integer(n, in[4], &step)) || step != 1 ||
             (index ? end < INT32_MAX : end != 1))
        return everything;
    nns_rank rank = n->ranks.of[in[0]];
    axis -= axis >= 0 && rank.exact ? rank.least : 0;
    if ((index != 0 && index != -1) || axis >= -1 || axis < -rank.least ||
        n->graph->values.items[in[0]].steers_shapes)
        return everything;
    return (demand){index ? LAST_ROW : FIRST_ROW, (int)axis};
}

static bool treats_rows_apart(const narrower *n, const nns_node *node, int axis)
{
    if (node->type == &nns_op_binary) {
        const nns_binary_attributes *attributes = node->attributes;
        for (int i = 0; i < 2; i++)
            if (!n->ranks.of[node->inputs[i]].exact && n->ranks.of[node->inputs[i]].least < -axis)
                return false;
        return !attributes->aligned && !attributes->exact;
    }
    if (node->type == &nns_op_matmul) {
        const nns_matmul_attributes *attributes = node->attributes;
        nns_rank b = n->ranks.of[node->inputs[1]];
        return !attributes->transpose_a && !attributes->flatten_a_from && b.exact && b.least == 2;
    }
    if (node->type == &nns_op_layer_norm) {
        int64_t first = ((const nns_norm_attributes *)node->attributes)->axis;
        nns_rank x = n->ranks.of[node->inputs[0]];
        return first == -1 || (x.exact && first == x.least - 1);
    }
    return node->type == &nns_op_unary;
}

static bool is_narrowed(const narrower *n, const nns_node *node)
{
    demand d = n->demands[node->outputs[0]];
    return is_row(d) && treats_rows_apart(n, node, d.axis);
}

static demand demand_on(const narrower *n, const nns_node *node, int input)
{
    if (!is_narrowed(n, node))
        return input ? everything : picked_by(n, node);
    demand d = n->demands[node->outputs[0]];
    bool has_rows = node->type == &nns_op_binary ? n->ranks.of[node->inputs[input]].least >= -d.axis
                                                 : input == 0;
    return has_rows ? d : everything;
}

static void find_demands(const narrower *n)
{
    const nns_graph *graph = n->graph;
    for (int i = 0; i < graph->output_count; i++)
        n->demands[graph->outputs[i]] = everything;
    for (size_t at = graph->nodes.count; at-- > 0;) {
        const nns_node *node = &graph->nodes.items[at];
        bool is_read = false;
        for (int i = 0; i < node->output_count; i++)
            is_read |= n->demands[node->outputs[i]].part != NOTHING;
        for (int i = 0; i < node->input_count && is_read; i++) {
            if (node->inputs[i] == NNS_NONE)
                continue;
            demand *all = &n->demands[node->inputs[i]], own = demand_on(n, node, i);
            bool agree = all->part == NOTHING || (all->part == own.part && all->axis == own.axis);
            *all = agree ? own : everything;
        }
    }
}

/* `node` lacks only its output, which is used as `like` is. */
static nns_status add_node(nns_graph *graph, nns_node node, int like, int *output, nns_error *err)
{
    NNS_TRY(nns_graph_add_twin(graph, like, output, err));
    node.outputs = output;
    node.output_count = 1;
    return nns_append_node(graph, node, err);
}

static nns_status add_list(nns_graph *graph, int64_t entry, int *list, nns_error *err)
{
    return nns_add_list(graph, &entry, 1, list, err);
}

/* `end` is a value. */
static nns_status cut(nns_graph *graph, const nns_node *reader, int axis, int64_t start, int end,
                      int *value, nns_error *err)
{
    static const nns_slice_attributes attributes = {0};
    int inputs[] = {*value, NNS_NONE, end, NNS_NONE, NNS_NONE};
    NNS_TRY(add_list(graph, start, &inputs[1], err));
    NNS_TRY(add_list(graph, axis, &inputs[3], err));
    nns_node slice = {&nns_op_slice, &attributes, inputs, NNS_COUNT(inputs),
                      .layers = reader->layers};
    return add_node(graph, slice, inputs[0], value, err);
}

static nns_status cut_row(nns_graph *graph, const nns_node *reader, demand d, int *value,
                          nns_error *err)
{
    int end;
    NNS_TRY(add_list(graph, d.part == FIRST_ROW ? 1 : INT64_MAX, &end, err));
    return cut(graph, reader, d.axis, d.part == FIRST_ROW ? 0 : -1, end, value, err);
}

static nns_status add_narrow_copy(const narrower *n, const nns_node *node, nns_error *err)
{
    int inputs[3], row;
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = node->inputs[i];
        demand d = inputs[i] == NNS_NONE ? everything : demand_on(n, node, i);
        if (is_row(d) && n->rows[inputs[i]])
            inputs[i] = n->rows[inputs[i]] - 1;
        else if (is_row(d))
            NNS_TRY(cut_row(n->graph, node, d, &inputs[i], err));
    }
    nns_node narrow = *node;
    narrow.inputs = inputs;
    NNS_TRY(add_node(n->graph, narrow, node->outputs[0], &row, err));
    n->rows[node->outputs[0]] = 1 + row;
    return NNS_OK;
}

/*
 * Single rows fit each other even where their tensors do not. So the row is cut to the wide value's
 * length: that changes nothing and runs nothing, but makes every plan check the wide shapes.
 */
static nns_status read_row(const narrower *n, const nns_node *picker, int axis, nns_error *err)
{
    static const nns_gather_attributes attributes = {0};
    int wide = picker->inputs[0], shape_and_axis[2], length;
    nns_node shape = {&nns_op_shape, NULL, &wide, 1, .layers = picker->layers};
    NNS_TRY(add_node(n->graph, shape, wide, &shape_and_axis[0], err));
    NNS_TRY(add_list(n->graph, axis, &shape_and_axis[1], err));
    nns_node gather = {&nns_op_gather, &attributes, shape_and_axis, 2, .layers = picker->layers};
    NNS_TRY(add_node(n->graph, gather, wide, &length, err));
    picker->inputs[0] = n->rows[wide] - 1;
    return cut(n->graph, picker, axis, 0, length, &picker->inputs[0], err);
}

static nns_status visit(void *context, nns_node node, nns_error *err)
{
    const narrower *n = context;
    nns_graph *graph = n->graph;
    demand d = picked_by(n, &node), all = is_row(d) ? n->demands[node.inputs[0]] : everything;
    if (is_row(all) && all.part == d.part && all.axis == d.axis && n->rows[node.inputs[0]])
        NNS_TRY(read_row(n, &node, d.axis, err));
    /* The wide node comes first, so that an error has the shapes that the user knows. */
    NNS_TRY(NNS_APPEND(&graph->region, &graph->nodes, err, node));
    return is_narrowed(n, &node) ? add_narrow_copy(n, &node, err) : NNS_OK;
}

static nns_status narrow(nns_graph *graph, nns_region *scratch, nns_error *err)
{
    narrower n = {.graph = graph};
    NNS_TRY(nns_find_ranks(graph, scratch, &n.ranks, err));
    NNS_NEED(n.demands = NNS_NEW(scratch, demand, graph->values.count, err), err);
    NNS_NEED(n.rows = NNS_NEW(scratch, int, graph->values.count, err), err);
    find_demands(&n);
    return nns_rebuild_nodes(graph, visit, &n, scratch, err);
}

nns_status nns_narrow_to_rows(nns_graph *graph, nns_error *err)
{
    nns_region scratch = {.budget = graph->region.budget};
    nns_status status = narrow(graph, &scratch, err);
    nns_region_free(&scratch);
    return status;
}
