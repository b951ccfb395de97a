#include "passes/passes.h"

#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"

#include <math.h>

/* Where a node's output channels lie: in its weights, and in its output. */
typedef struct channels {
    int64_t groups, before, per_group, after; /* the weights' elements, nested in this order */
    int output_rank;                          /* 0 if only the input's rank can tell */
    bool last;                                /* the output's last axis, else its axis 1 */
} channels;

typedef struct folder {
    nns_graph *graph;
    nns_region scratch;
    int *uses;   /* by value, for those that the pass began with */
    int *reader; /* likewise: the last node that reads it */
} folder;

static const nns_tensor *float_constant(const nns_graph *graph, int value)
{
    const nns_tensor *tensor = &graph->values.items[value].constant;
    return tensor->data && tensor->dtype == NNS_FP32 && nns_shape_count(&tensor->shape) ? tensor
                                                                                        : NULL;
}

static bool find_channels(const nns_node *node, const nns_shape *weights, channels *c)
{
    const int64_t *dims = weights->dims;
    if (node->type == &nns_op_matmul) {
        const nns_matmul_attributes *attributes = node->attributes;
        *c = attributes->transpose_b ? (channels){1, 1, dims[0], dims[1], 0, true}
                                     : (channels){1, dims[0], dims[1], 1, 0, true};
        if (attributes->flatten_a_from > 0 && attributes->flatten_a_from < NNS_MAX_RANK)
            c->output_rank = (int)attributes->flatten_a_from + 1;
        return weights->rank == 2;
    }
    int64_t groups = ((const nns_conv_attributes *)node->attributes)->groups;
    if (weights->rank < 3 || groups < 1 || dims[0] % groups)
        return false;
    int64_t taps = nns_shape_product(weights, 2, weights->rank);
    *c = node->type == &nns_op_conv
             ? (channels){1, 1, dims[0], dims[1] * taps, weights->rank, false}
             : (channels){groups, dims[0] / groups, dims[1], taps, weights->rank, false};
    return true;
}

/* Whether the constant has one value, or one for each channel, and leaves the shape as it is. */
static bool follows_channels(const channels *c, const nns_binary_attributes *attributes,
                             const nns_shape *shape)
{
    int64_t count = nns_shape_count(shape), channel_count = c->groups * c->per_group;
    int rank = c->output_rank ? c->output_rank : 1;
    bool placed = attributes->aligned && shape->rank > 0;
    if (shape->rank > rank || (placed && !c->output_rank) ||
        (placed && (attributes->axis < -rank || attributes->axis >= rank)))
        return false;
    int first = nns_binary_first_axis(attributes, shape->rank, rank);
    int axis = (c->last ? rank - 1 : 1) - first;
    if (first + shape->rank > rank)
        return false;
    if (count == 1 && !attributes->exact)
        return true;
    return count == channel_count && axis >= 0 && axis < shape->rank && shape->dims[axis] == count;
}

typedef struct affine {
    double factor, term;
} affine;

static affine as_affine(nns_function function, double k, bool on_right)
{
    if (function == NNS_ADD)
        return (affine){1, k};
    if (function == NNS_SUBTRACT)
        return on_right ? (affine){1, -k} : (affine){-1, k};
    if (function == NNS_MULTIPLY)
        return (affine){k, 0};
    return (affine){function == NNS_DIVIDE && on_right ? 1 / k : NAN, 0};
}

/* What `reader` does to one channel of `value`. The factor is not finite if it cannot be folded. */
static affine effect_of(const nns_graph *graph, const nns_node *reader, int value,
                        const channels *c, int64_t channel)
{
    if (reader->type == &nns_op_unary) {
        const nns_unary_attributes *attributes = reader->attributes;
        return (affine){attributes->function == NNS_AFFINE ? attributes->alpha : NAN,
                        attributes->beta};
    }
    if (reader->type != &nns_op_binary)
        return (affine){NAN, 0};
    const nns_binary_attributes *attributes = reader->attributes;
    bool on_right = reader->inputs[0] == value;
    const nns_tensor *k = float_constant(graph, reader->inputs[on_right]);
    if (!k || !follows_channels(c, attributes, &k->shape))
        return (affine){NAN, 0};
    const float *values = k->data;
    return as_affine(attributes->function, values[nns_shape_count(&k->shape) == 1 ? 0 : channel],
                     on_right);
}

/* Takes the only reader of the node's output into `effects`, if that is affine. */
static nns_status absorb_reader(folder *f, nns_node *node, const channels *c, affine *effects,
                                bool *absorbed, nns_error *err)
{
    int value = node->outputs[0];
    int64_t count = c->groups * c->per_group;
    *absorbed = false;
    if (f->uses[value] != 1 || f->reader[value] == NNS_NONE)
        return NNS_OK;
    nns_node *reader = &f->graph->nodes.items[f->reader[value]];
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(effect_of(f->graph, reader, value, c, i).factor))
            return NNS_OK;
    for (int64_t i = 0; i < count; i++) {
        affine next = effect_of(f->graph, reader, value, c, i);
        effects[i] =
            (affine){effects[i].factor * next.factor, effects[i].term * next.factor + next.term};
    }
    node->outputs[0] = reader->outputs[0];
    reader->type = NULL;
    *absorbed = true;
    return nns_layers_add(&node->layers, reader, &f->graph->region, err);
}

static nns_status scale_weights(folder *f, nns_node *node, const channels *c, const affine *effects,
                                nns_error *err)
{
    int old = node->inputs[1];
    nns_tensor scaled = f->graph->values.items[old].constant;
    const float *in = scaled.data;
    bool in_place = !nns_is_shared(in) && !f->graph->values.items[old].pinned;
    if (!in_place)
        NNS_TRY(nns_graph_add_constant(f->graph, &scaled, &node->inputs[1], err));
    float *out = scaled.data;
    for (int64_t block = 0; block < c->groups * c->before; block++) {
        const affine *of_group = effects + block / c->before * c->per_group;
        for (int64_t i = 0; i < c->per_group; i++)
            for (int64_t j = 0; j < c->after; j++)
                *out++ = (float)(*in++ * of_group[i].factor);
    }
    if (!in_place)
        nns_graph_end_use(f->graph, f->uses, old);
    return NNS_OK;
}

static nns_status apply(folder *f, nns_node *node, const channels *c, const affine *effects,
                        nns_error *err)
{
    nns_tensor bias = {.dtype = NNS_FP32, .shape = {1, {c->groups * c->per_group}}};
    if (node->inputs[2] == NNS_NONE)
        node->invented_inputs |= NNS_INPUT(2);
    NNS_TRY(nns_graph_add_constant(f->graph, &bias, &node->inputs[2], err));
    bool scales = false;
    for (int64_t i = 0; i < bias.shape.dims[0]; i++) {
        ((float *)bias.data)[i] = (float)effects[i].term;
        scales |= effects[i].factor != 1;
    }
    return scales ? scale_weights(f, node, c, effects, err) : NNS_OK;
}

static nns_status fold_after(folder *f, nns_node *node, nns_error *err)
{
    const nns_tensor *weights = float_constant(f->graph, node->inputs[1]);
    channels c;
    if (!weights || !find_channels(node, &weights->shape, &c))
        return NNS_OK;
    /* Weights are packed with their bias, so each use of tied ones would get its own copy. */
    if (f->uses[node->inputs[1]] > 1)
        return NNS_OK;
    int64_t count = c.groups * c.per_group;
    const nns_tensor *bias = NULL;
    if (node->inputs[2] != NNS_NONE) {
        bias = float_constant(f->graph, node->inputs[2]);
        if (!bias || nns_shape_count(&bias->shape) != count)
            return NNS_OK;
    }
    affine *effects = NNS_NEW(&f->scratch, affine, count, err);
    NNS_NEED(effects, err);
    for (int64_t i = 0; i < count; i++)
        effects[i] = (affine){1, bias ? nns_tensor_real(bias, i) : 0};

    int output = node->outputs[0];
    for (bool absorbed = true; absorbed;)
        NNS_TRY(absorb_reader(f, node, &c, effects, &absorbed, err));
    return node->outputs[0] == output ? NNS_OK : apply(f, node, &c, effects, err);
}

static nns_status fold_all(folder *f, nns_error *err)
{
    nns_graph *graph = f->graph;
    f->uses = nns_graph_count_uses(graph, &f->scratch, err);
    NNS_NEED(f->uses, err);
    f->reader = NNS_NEW(&f->scratch, int, graph->values.count, err);
    NNS_NEED(f->reader, err);
    for (size_t value = 0; value < graph->values.count; value++)
        f->reader[value] = NNS_NONE;
    for (size_t n = 0; n < graph->nodes.count; n++)
        for (int i = 0; i < graph->nodes.items[n].input_count; i++)
            if (graph->nodes.items[n].inputs[i] != NNS_NONE)
                f->reader[graph->nodes.items[n].inputs[i]] = (int)n;

    for (size_t n = 0; n < graph->nodes.count; n++) {
        nns_node *node = &graph->nodes.items[n];
        if (node->type == &nns_op_conv || node->type == &nns_op_conv_transpose ||
            node->type == &nns_op_matmul)
            NNS_TRY(fold_after(f, node, err));
    }
    nns_graph_compact(graph);
    return NNS_OK;
}

nns_status nns_fold_into_weights(nns_graph *graph, nns_error *err)
{
    folder f = {.graph = graph, .scratch.budget = graph->region.budget};
    nns_status status = fold_all(&f, err);
    nns_region_free(&f.scratch);
    return status;
}
