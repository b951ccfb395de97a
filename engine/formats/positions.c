#include "formats/positions.h"

#include "ops/range.h"
#include "ops/scatter.h"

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
