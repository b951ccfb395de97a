/* Nests the layer table of a part in the network's, so that reports see one model. */
#include "formats/compose/network.h"
#include "ir/submodel.h"

typedef struct nester {
    nns_builder *b;
    const nns_step *step;
    nns_names ends; /* the part's inputs and outputs, to their places among the step's operands */
} nester;

static nns_status index_ends(nester *n)
{
    const nns_import *part = n->step->part.import;
    const nns_op *net = &part->net->op;
    for (size_t i = 0; i < part->output_count; i++)
        NNS_TRY(nns_names_set(&n->ends, &n->b->scratch, net->outputs[i],
                              (int)(part->input_count + i), n->b->err));
    for (size_t i = 0; i < part->input_count; i++)
        NNS_TRY(nns_names_set(&n->ends, &n->b->scratch, net->inputs[i], (int)i, n->b->err));
    return NNS_OK;
}

/* An input or output of the part is the network's own value, and not one more. */
static const char *rename_value(const nester *n, const char *value)
{
    const nns_step *s = n->step;
    int end = nns_names_get(&n->ends, value), inputs = (int)s->inputs.count;
    if (end == NNS_NONE)
        return nns_region_format(n->b->region, n->b->err, "%s" NNS_SUBMODEL_SUFFIX, value, s->site);
    const nns_value *own = end < inputs ? s->values[end] : s->results[end - inputs];
    return nns_region_string(n->b->region, own->name, n->b->err);
}

static nns_status copy_operands(const nester *n, const nns_layer_operand **operands, size_t count)
{
    nns_error *err = n->b->err;
    nns_layer_operand *copies =
        nns_region_copy(n->b->region, *operands, count * sizeof *copies, err);
    NNS_NEED(*operands = copies, err);
    for (size_t i = 0; i < count; i++)
        if (copies[i].value)
            NNS_NEED(copies[i].value = rename_value(n, copies[i].value), err);
    return NNS_OK;
}

nns_status nns_step_nest_layers(const nns_step *s)
{
    nns_builder *b = s->b;
    const nns_import *part = s->part.import;
    size_t first = b->layers.count;
    nns_layer *holder = (nns_layer *)b->layers.items[first - 1];
    holder->part = part;
    nester n = {b, .step = s};
    NNS_TRY(index_ends(&n));
    nns_layer *copies = NNS_NEW(b->region, nns_layer, part->layer_count, b->err);
    NNS_NEED(copies, b->err);
    for (size_t i = 0; i < part->layer_count; i++) {
        nns_layer *copy = &copies[i];
        *copy = *part->layers[i];
        copy->index = (int)(first + i);
        copy->parent = copy->parent ? &copies[copy->parent->index] : holder;
        NNS_TRY(copy_operands(&n, &copy->inputs, copy->input_count));
        NNS_TRY(copy_operands(&n, &copy->outputs, copy->output_count));
        NNS_TRY(NNS_APPEND(b->region, &b->layers, b->err, copy));
    }
    return NNS_OK;
}
