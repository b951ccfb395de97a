/* Operators that rank elements, or find, read and write them by other tensors. */
#include "formats/formulas.h"
#include "formats/paddle/lowering.h"

#include "ops/cumulate.h"
#include "ops/scatter.h"
#include "ops/search.h"

static nns_value *integer_of(nns_paddle_lowering *l, const char *slot, const char *name)
{
    return nns_paddle_input(l, slot) ? nns_paddle_list(l, slot, NULL, NULL)
                                     : NNS_INTEGERS(l->b, nns_paddle_integer(l, name, 1));
}

static nns_value *rank(nns_paddle_lowering *l, nns_top_k_attributes attributes, nns_value *count)
{
    nns_value *x = nns_paddle_input(l, "X");
    return nns_paddle_give(l, NNS_EMIT_ALL(l->b, &nns_op_top_k, &attributes, x, count), 2);
}

static nns_value *top_k(nns_paddle_lowering *l)
{
    nns_top_k_attributes attributes = {nns_paddle_integer(l, "axis", -1),
                                       .smallest = !nns_paddle_flag(l, "largest", true)};
    return rank(l, attributes, integer_of(l, "K", "k"));
}

static nns_value *argsort(nns_paddle_lowering *l)
{
    nns_top_k_attributes attributes = {nns_paddle_integer(l, "axis", -1),
                                       .smallest = !nns_paddle_flag(l, "descending", false)};
    return rank(l, attributes, nns_emit_length(l->b, nns_paddle_input(l, "X"), attributes.axis));
}

static nns_value *cumsum(nns_paddle_lowering *l)
{
    nns_cumulate_attributes attributes = {
        .exclusive = nns_paddle_flag(l, "exclusive", false),
        .reverse = nns_paddle_flag(l, "reverse", false),
    };
    nns_value *x = nns_paddle_input(l, "X");
    if (nns_paddle_flag(l, "flatten", false))
        x = nns_emit_as_vector(l->b, x);
    return NNS_EMIT(l->b, &nns_op_cumulate, &attributes, x,
                    NNS_INTEGERS(l->b, nns_paddle_integer(l, "axis", -1)));
}

static nns_value *where_index(nns_paddle_lowering *l)
{
    nns_value *coordinates = nns_emit_nonzero(l->b, nns_paddle_input(l, "Condition"));
    return nns_emit_transpose(l->b, coordinates, NNS_INTEGERS(l->b, 1, 0));
}

static nns_value *masked_select(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *mask = nns_paddle_input(l, "Mask");
    nns_value *x = nns_emit_expanded_like(b, nns_paddle_input(l, "X"), mask);
    nns_value *places =
        nns_emit_nonzero(b, nns_emit_as_vector(b, nns_emit_expanded_like(b, mask, x)));
    places = nns_emit_squeeze(b, places, 0);
    return nns_emit_gather(b, nns_emit_as_vector(b, x), places, 0);
}

static nns_value *gather_nd(nns_paddle_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_pick, &(nns_addressing){.tuples = true}, nns_paddle_input(l, "X"),
                    nns_paddle_input(l, "Index"));
}

static nns_value *take_along_axis(nns_paddle_lowering *l)
{
    nns_addressing addressing = {.axis = nns_paddle_integer(l, "Axis", 0)};
    return NNS_EMIT(l->b, &nns_op_pick, &addressing, nns_paddle_input(l, "Input"),
                    nns_paddle_input(l, "Index"));
}

static nns_value *index_put(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    nns_scatter_attributes attributes = {{.tuples = true},
                                         .reduces = nns_paddle_flag(l, "accumulate", false)};
    nns_value_list indices = nns_paddle_inputs(l, "indices");
    nns_value *x = nns_paddle_input(l, "x"), *widest = nns_paddle_input(l, "indices");
    for (size_t i = 0; i < indices.count; i++) {
        if (nns_paddle_type_of(indices.items[i]) == NNS_BOOL)
            NNS_PADDLE_REFUSE(l, "a mask for an index");
        widest = nns_emit_expanded_like(b, widest, indices.items[i]);
    }
    for (size_t i = 0; i < indices.count; i++) {
        nns_value *index =
            nns_emit_expanded_like(b, nns_emit_cast(b, indices.items[i], NNS_INT64), widest);
        indices.items[i] = nns_emit_unsqueeze(b, index, -1);
    }
    nns_value *tuples = nns_emit_concat(b, indices.items, indices.count, -1);
    nns_value *replaced = NNS_EMIT(b, &nns_op_pick, &attributes.addressing, x, tuples);
    return NNS_EMIT(b, &nns_op_scatter, &attributes, x, tuples,
                    nns_emit_expanded_like(b, nns_paddle_input(l, "value"), replaced));
}

static nns_value *one_hot(nns_paddle_lowering *l)
{
    nns_builder *b = l->b;
    if (nns_paddle_flag(l, "allow_out_of_range", false))
        NNS_PADDLE_REFUSE(l, "ids out of range");
    nns_dtype dtype = nns_paddle_dtype(l, "dtype", NNS_FP32);
    nns_value *ids = nns_emit_unsqueeze(b, nns_paddle_input(l, "X"), -1);
    nns_value *zeros =
        nns_emit_expand(b, nns_emit_scalar(b, dtype, 0), integer_of(l, "depth_tensor", "depth"));
    zeros = nns_emit_expanded_like(b, zeros, ids);
    return NNS_EMIT(b, &nns_op_scatter, &(nns_scatter_attributes){.addressing.axis = -1}, zeros,
                    ids, nns_emit_expanded_like(b, nns_emit_scalar(b, dtype, 1), ids));
}

static nns_value *triangle(nns_paddle_lowering *l)
{
    nns_value *x = nns_paddle_input(l, "X");
    nns_function side =
        nns_paddle_flag(l, "lower", l->variant) ? NNS_LESS_EQUAL : NNS_GREATER_EQUAL;
    nns_value *diagonal = NNS_INTEGERS(l->b, nns_paddle_integer(l, "diagonal", 0));
    return nns_emit_triangle(l->b, x, nns_paddle_type_of(x), side, diagonal);
}

const nns_paddle_rule nns_paddle_select_rules[] = {
    {"top_k", top_k, 0, {"X", "?K"}, "Out Indices"},
    {"top_k_v2", top_k, 0, {"X", "?K"}, "Out Indices"},
    {"argsort", argsort, 0, {"X"}, "Out Indices"},
    {"cumsum", cumsum, 0, {"X"}, "Out"},
    {"where_index", where_index, 0, {"Condition"}, "Out"},
    {"masked_select", masked_select, 0, {"X", "Mask"}, "Y"},
    {"gather_nd", gather_nd, 0, {"X", "Index"}, "Out"},
    {"take_along_axis", take_along_axis, 0, {"Input", "Index"}, "Result"},
    {"index_put", index_put, 0, {"x", "+indices", "value"}, "out"},
    {"one_hot_v2", one_hot, 0, {"X", "?depth_tensor"}, "Out"},
    {"tril_triu", triangle, true, {"X"}, "Out"},
    {"tril", triangle, true, {"X"}, "Out"},
    {"triu", triangle, false, {"X"}, "Out"},
    {0},
};
