#include "formats/positions.h"

#include "ops/cumulate.h"
#include "ops/reshape.h"
#include "ops/scatter.h"
#include "ops/stride.h"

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
    nns_value *ones = NNS_EMIT(b, &nns_op_expand, NULL, nns_emit_scalar(b, NNS_INT64, 1), count);
    return NNS_EMIT(b, &nns_op_cumulate, &(nns_cumulate_attributes){.exclusive = true}, ones,
                    NNS_INTEGERS(b, 0));
}

nns_value *nns_emit_along(nns_builder *b, nns_value *vector, nns_value *x, int64_t axis)
{
    nns_value *ones = nns_emit_affine(b, nns_emit_shape(b, x), 0, 1);
    nns_value *shape = nns_emit_replace(b, ones, NNS_INTEGERS(b, axis), NNS_INTEGERS(b, -1));
    return NNS_EMIT(b, &nns_op_reshape, NULL, vector, shape);
}

nns_value *nns_emit_positions(nns_builder *b, nns_value *x, int64_t axis)
{
    return nns_emit_along(b, nns_emit_count_up(b, nns_emit_length(b, x, axis)), x, axis);
}
