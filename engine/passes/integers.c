#include "passes/integers.h"

#include "ir/sources.h"
#include "passes/passes.h"

/* No sum or product of two dequantized tensors overflows with scales up to this. */
#define LARGEST_SCALE 0x1p40F

bool nns_read_scaling(const nns_matcher *m, const nns_node *node, bool several,
                      nns_scaling *scaling)
{
    if (!node || node->inputs[2] == NNS_NONE)
        return false;
    const nns_quantize_attributes *attributes = node->attributes;
    const nns_value *values = m->graph->values.items;
    nns_tensor scales = values[node->inputs[1]].constant, zeros = values[node->inputs[2]].constant;
    int64_t count = nns_shape_count(&scales.shape), zero_count = nns_shape_count(&zeros.shape);
    *scaling = (nns_scaling){node, scales, zeros, count, attributes->axis};
    bool usable = scales.data && zeros.data && scales.dtype == NNS_FP32 &&
                  (count == 1 || (count > 1 && several && values[node->inputs[0]].is_constant)) &&
                  scales.shape.rank <= 1 && !attributes->block_size &&
                  (zero_count == 1 || zero_count == count) &&
                  nns_check_quantized(zeros.dtype, "", &(nns_error){0}) == NNS_OK &&
                  (!nns_dtype_is_float(attributes->dtype) || attributes->dtype == NNS_FP32);
    for (int64_t i = 0; i < count && usable; i++) {
        float scale = ((const float *)scales.data)[i];
        usable = isnormal(scale) && scale > 0 && scale <= LARGEST_SCALE;
    }
    return usable;
}

bool nns_is_dequantized(const nns_matcher *m, int value, nns_scaling *scaling)
{
    return nns_read_scaling(m, nns_written_by(m, value, &nns_op_dequantize), false, scaling) &&
           nns_dtype_size(scaling->zeros.dtype) <= 2;
}

const nns_node *nns_sole_source(const nns_matcher *m, int value)
{
    return (size_t)value < m->value_count && m->uses[value] == 1 ? m->writers[value] : NULL;
}

static nns_status recognise(nns_matcher *m, nns_node *node, nns_error *err)
{
    NNS_TRY(nns_recognise_integer_product(m, node, err));
    return nns_recognise_quantize(m, node, err);
}

/* Whether the node, if it stayed, would have weights of its own to be expanded or packed. */
static bool holds_weights(const nns_graph *graph, const nns_node *node)
{
    return nns_is_integer_product(node) ||
           (node->type == &nns_op_dequantize && graph->values.items[node->inputs[0]].is_constant);
}

/* Of the nodes that no output needs, erases those that hold weights and what is made of them. */
static nns_status erase_spare_weights(nns_graph *graph, nns_region *scratch, nns_error *err)
{
    const bool *stays =
        nns_find_sources(graph, graph->outputs, (size_t)graph->output_count, scratch, err);
    NNS_NEED(stays, err);
    bool *erased = NNS_NEW(scratch, bool, graph->values.count, err);
    NNS_NEED(erased, err);
    for (size_t n = 0; n < graph->nodes.count; n++) {
        nns_node *node = &graph->nodes.items[n];
        bool goes = !stays[n] && holds_weights(graph, node);
        for (int i = 0; i < node->input_count && !stays[n]; i++)
            goes |= node->inputs[i] != NNS_NONE && erased[node->inputs[i]];
        for (int i = 0; i < node->output_count; i++)
            erased[node->outputs[i]] = goes;
        if (goes)
            node->type = NULL;
    }
    nns_graph_compact(graph);
    return NNS_OK;
}

static bool has_quantized_work(const nns_graph *graph)
{
    for (size_t n = 0; n < graph->nodes.count; n++)
        if (graph->nodes.items[n].type == &nns_op_dequantize ||
            nns_is_integer_product(&graph->nodes.items[n]))
            return true;
    return false;
}

nns_status nns_keep_to_integers(nns_graph *graph, bool keep_values, nns_error *err)
{
    if (!has_quantized_work(graph))
        return NNS_OK;
    NNS_TRY(nns_fold_constants(graph, keep_values, &nns_op_dequantize, err));
    NNS_TRY(nns_match(graph, nns_delay_dequantize, err));
    /* Again, for weights that are transposed only after their dequantize. */
    NNS_TRY(nns_fold_constants(graph, keep_values, &nns_op_dequantize, err));
    NNS_TRY(nns_match(graph, recognise, err));
    if (keep_values)
        return NNS_OK;
    nns_region scratch = {.budget = graph->region.budget};
    nns_status status = erase_spare_weights(graph, &scratch, err);
    nns_region_free(&scratch);
    return status == NNS_OK ? nns_bypass_identities(graph, err) : status;
}
