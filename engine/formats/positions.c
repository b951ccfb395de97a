#include "formats/positions.h"

#include "ops/range.h"
#include "ops/scatter.h"
#include "ops/search.h"
#include "ops/stride.h"
#include "ops/within.h"

nns_value *nns_emit_length(nns_builder *b, nns_value *x, int64_t axis)
{
    return nns_emit_gather(b, nns_emit_shape(b, x), NNS_INTEGERS(b, axis), 0);
}

nns_value *nns_emit_replace(nns_builder *b, nns_value *vector, nns_value *places, nns_value *values)
{
    return NNS_EMIT(b, &nns_op_scatter, NULL, vector, places, values);
}

nns_value *nns_emit_count_up(nns_builder *b, nns_value *count)
{
    return NNS_EMIT(b, &nns_op_range, NULL, NNS_INTEGERS(b, 0), count, NNS_INTEGERS(b, 1));
}

nns_value *nns_emit_along(nns_builder *b, nns_value *vector, nns_value *x, int64_t axis)
{
    nns_value *ones = nns_emit_affine(b, nns_emit_shape(b, x), 0, 1);
    nns_value *shape = nns_emit_replace(b, ones, NNS_INTEGERS(b, axis), NNS_INTEGERS(b, -1));
    return nns_emit_reshape(b, vector, shape);
}

nns_value *nns_emit_positions(nns_builder *b, nns_value *x, int64_t axis)
{
    return nns_emit_along(b, nns_emit_count_up(b, nns_emit_length(b, x, axis)), x, axis);
}

nns_value *nns_emit_diagonals(nns_builder *b, nns_value *x)
{
    nns_value *rows = nns_emit_positions(b, x, -2);
    return nns_emit_binary(b, NNS_SUBTRACT, nns_emit_positions(b, x, -1), rows);
}

nns_value *nns_emit_first(nns_builder *b, nns_value *x, nns_value *count, int64_t axis)
{
    return NNS_EMIT(b, &nns_op_slice, NULL, x, NNS_INTEGERS(b, 0), count, NNS_INTEGERS(b, axis));
}

nns_value *nns_emit_nonzero(nns_builder *b, nns_value *x)
{
    nns_value **found = NNS_EMIT_ALL(b, &nns_op_nonzero, NULL, x);
    return found ? nns_emit_first(b, found[0], found[1], 1) : NULL;
}

nns_value *nns_emit_reversed_sequences(nns_builder *b, nns_value *x, nns_value *lengths,
                                       int64_t time_axis, int64_t batch_axis)
{
    nns_value *steps = nns_emit_positions(b, x, time_axis);
    lengths = nns_emit_within(b, "length", lengths, 0, nns_emit_length(b, x, time_axis));
    lengths = nns_emit_along(b, lengths, x, batch_axis);
    nns_value *mirrored =
        nns_emit_binary(b, NNS_SUBTRACT, lengths, nns_emit_affine(b, steps, 1, 1));
    nns_value *sources =
        nns_emit_where(b, nns_emit_binary(b, NNS_LESS, steps, lengths), mirrored, steps);
    sources = nns_emit_expanded_like(b, sources, x);
    return NNS_EMIT(b, &nns_op_pick, &(nns_addressing){.axis = time_axis}, x, sources);
}

nns_value *nns_emit_first_axis_moved(nns_builder *b, nns_value *x, int64_t axis)
{
    nns_value *others = nns_emit_range_of(b, nns_emit_axes_of(b, x), 1, NNS_MAX_RANK);
    int64_t cut = axis == -1 ? NNS_MAX_RANK : axis + (axis < 0);
    nns_value *order[] = {nns_emit_range_of(b, others, 0, cut), NNS_INTEGERS(b, 0),
                          nns_emit_range_of(b, others, cut, NNS_MAX_RANK)};
    return nns_emit_transpose(b, x, nns_emit_concat(b, order, NNS_COUNT(order), 0));
}

nns_value *nns_emit_within(nns_builder *b, const char *what, nns_value *integers, int64_t least,
                           nns_value *most)
{
    nns_within_attributes attributes = {what, least};
    return NNS_EMIT(b, &nns_op_within, &attributes, integers, most);
}
