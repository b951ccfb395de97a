/* Operators that find elements by their values. */
#include "formats/onnx/lowering.h"

#include "formats/positions.h"
#include "ops/search.h"

static nns_value *top_k(nns_onnx_lowering *l)
{
    nns_top_k_attributes attributes = {nns_onnx_integer(l, "axis", -1),
                                       .smallest = !nns_onnx_flag(l, "largest", true)};
    /* Sorted results serve for unsorted ones too. */
    nns_onnx_use(l, "sorted");
    nns_value *k = nns_onnx_list(l, 1, NULL);
    k = k ? k : NNS_INTEGERS(l->b, nns_onnx_required_integer(l, "k"));
    nns_value **found = NNS_EMIT_ALL(l->b, &nns_op_top_k, &attributes, nns_onnx_input(l, 0), k);
    if (!found)
        return NULL;
    l->results[1] = found[1];
    return found[0];
}

static nns_value *nonzero(nns_onnx_lowering *l)
{
    return nns_emit_nonzero(l->b, nns_onnx_input(l, 0));
}

/* Input 0, flattened if the node names no axis. */
static nns_value *read_slices(nns_onnx_lowering *l, int64_t *axis)
{
    *axis = nns_onnx_integer(l, "axis", 0);
    nns_value *x = nns_onnx_input(l, 0);
    return nns_onnx_use(l, "axis") ? x : nns_emit_as_vector(l->b, x);
}

static nns_value *compress(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    int64_t axis;
    nns_value *x = read_slices(l, &axis);
    nns_value *kept = nns_emit_nonzero(b, nns_emit_as_vector(b, nns_onnx_input(l, 1)));
    return nns_emit_gather(b, x, nns_emit_squeeze(b, kept, 0), axis);
}

static nns_value *unique(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_unique_attributes attributes = {.sorted = nns_onnx_flag(l, "sorted", true)};
    nns_value *x = read_slices(l, &attributes.axis);
    nns_value **found = NNS_EMIT_ALL(b, &nns_op_unique, &attributes, x);
    if (!found)
        return NULL;
    l->results[1] = nns_emit_first(b, found[0], found[3], 0);
    l->results[2] = found[2];
    l->results[3] = nns_emit_first(b, found[1], found[3], 0);
    return nns_emit_gather(b, x, l->results[1], attributes.axis);
}

static nns_value *suppress(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_suppress_attributes attributes = {nns_onnx_bounded(l, "center_point_box", 0, 0, 1)};
    nns_value *most = nns_onnx_list(l, 2, NULL);
    nns_value **found =
        NNS_EMIT_ALL(b, &nns_op_suppress, &attributes, nns_onnx_input(l, 0), nns_onnx_input(l, 1),
                     most ? most : NNS_INTEGERS(b, 0), nns_onnx_input(l, 3), nns_onnx_input(l, 4));
    return found ? nns_emit_first(b, found[0], found[1], 0) : NULL;
}

const nns_onnx_rule nns_onnx_search_rules[] = {
    {"TopK", 1, top_k, 0, 1, 2, "0l"},
    {"NonZero", 9, nonzero, 0, 1, 1, "l"},
    {"Compress", 9, compress, 0, 2, 2, "0"},
    {"Unique", 11, unique, 0, 1, 1, "0lll"},
    {"NonMaxSuppression", 10, suppress, 0, 2, 5, "l"},
    {0},
};
