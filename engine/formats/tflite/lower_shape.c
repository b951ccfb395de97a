/* Operators that read, change or fill shapes, and that join tensors. */
#include "base/fixed_point.h"
#include "formats/tflite/lowering.h"
#include "ops/gather.h"
#include "ops/range.h"
#include "ops/reshape.h"
#include "ops/stride.h"

static nns_value *listed_option(nns_tflite_lowering *l, const char *name)
{
    const nns_attribute *list = nns_tflite_find_option(l->op, name);
    return nns_emit_integers(l->b, list->integers, list->count);
}

static nns_value *reshape(nns_tflite_lowering *l)
{
    const nns_tflite_tensor *operand = nns_tflite_input_tensor(l, 1);
    const nns_attribute *option = nns_tflite_find_option(l->op, "new_shape");
    nns_value *shape = nns_tflite_list(l, 1);
    /* Old files have the option, and [0] in it for a scalar. */
    if (!operand || (operand->data && operand->shape.rank != 1))
        shape = option->count == 1 && !option->integers[0] ? nns_emit_integers(l->b, NULL, 0)
                                                           : listed_option(l, "new_shape");
    return nns_emit_reshape(l->b, l->inputs[0], shape);
}

static nns_value *squeeze(nns_tflite_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_squeeze, &(nns_squeeze_attributes){.strict = true}, l->inputs[0],
                    listed_option(l, "squeeze_dims"));
}

/* Those that are one operator of ours, of (x, list). */
static nns_value *by_list(nns_tflite_lowering *l)
{
    static const nns_op_type *const TYPES[NNS_TFLITE_BUILTIN_COUNT] = {
        [NNS_TFLITE_EXPAND_DIMS] = &nns_op_unsqueeze,
        [NNS_TFLITE_TRANSPOSE] = &nns_op_transpose,
        [NNS_TFLITE_TILE] = &nns_op_tile,
        [NNS_TFLITE_BROADCAST_TO] = &nns_op_expand,
    };
    return NNS_EMIT(l->b, TYPES[l->op->code->builtin], NULL, l->inputs[0], nns_tflite_list(l, 1));
}

static nns_value *shape(nns_tflite_lowering *l)
{
    return nns_tflite_as_output(l, 0, nns_emit_shape(l->b, l->inputs[0]));
}

static nns_value *rank(nns_tflite_lowering *l)
{
    nns_value *count = nns_emit_shape(l->b, nns_emit_shape(l->b, l->inputs[0]));
    return nns_tflite_as_output(l, 0, nns_emit_squeeze(l->b, count, 0));
}

static nns_value *broadcast_shapes(nns_tflite_lowering *l)
{
    nns_value *cells = nns_emit_scalar(l->b, NNS_BOOL, 0);
    for (size_t i = 0; i < l->input_count; i++)
        cells = nns_emit_expand(l->b, cells, nns_tflite_list(l, i));
    return nns_tflite_as_output(l, 0, nns_emit_shape(l->b, cells));
}

static nns_value *fill(nns_tflite_lowering *l)
{
    return nns_emit_expand(l->b, l->inputs[1], nns_tflite_list(l, 0));
}

static nns_value *zeros_like(nns_tflite_lowering *l)
{
    nns_value *zero = nns_emit_scalar(l->b, nns_tflite_input_type(l, 0), 0);
    return nns_emit_expanded_like(l->b, zero, l->inputs[0]);
}

static nns_value *range(nns_tflite_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_range, NULL, nns_tflite_list(l, 0), nns_tflite_list(l, 1),
                    nns_tflite_list(l, 2));
}

/* An input in the output's scale. Only a concatenation of UINT8 may have another, in TFLite. */
static nns_value *joined_part(nns_tflite_lowering *l, size_t index)
{
    nns_builder *b = l->b;
    if (!l->inputs[index]) {
        NNS_TFLITE_REJECT(l, "it lacks its input %zu", index);
        return NULL;
    }
    if (!nns_tflite_is_rescaled(l, index))
        return l->inputs[index];
    const nns_tensor_info *part = &nns_tflite_input_tensor(l, index)->info;
    const nns_quantization *from = part->quantization;
    const nns_quantization *to = nns_tflite_output_tensor(l, 0)->info.quantization;
    if (part->dtype != NNS_UINT8 || l->op->code->builtin != NNS_TFLITE_CONCATENATION)
        NNS_TFLITE_REFUSE(l, "tensor '%s' in another scale than the output", part->name);
    nns_value *table = nns_builder_add_constant(b, NNS_UINT8, &(nns_shape){1, {UINT8_MAX + 1}});
    float scale = from->scales[0] * (1 / to->scales[0]);
    float offset = (float)-from->zero_points[0] * scale;
    for (int q = 0; table && q <= UINT8_MAX; q++) {
        int64_t steps = nns_round_real((float)q * scale + offset, true);
        nns_tensor_set_integer(&table->constant, q,
                               nns_clamp(steps + to->zero_points[0], 0, UINT8_MAX));
    }
    return nns_emit_gather(b, table, nns_emit_cast(b, l->inputs[index], NNS_INT32), 0);
}

/* The variant says whether the parts lie along a new axis. */
static nns_value *join(nns_tflite_lowering *l)
{
    nns_builder *b = l->b;
    int64_t axis = nns_tflite_integer(l, "axis");
    if (nns_tflite_integer(l, "fused_activation_function"))
        NNS_TFLITE_REFUSE(l, "a fused activation");
    nns_value **parts = NNS_SCRATCH_NEW(b, nns_value *, l->input_count);
    for (size_t i = 0; parts && i < l->input_count && !nns_tflite_stopped(l); i++)
        parts[i] = l->variant ? nns_emit_unsqueeze(b, joined_part(l, i), axis) : joined_part(l, i);
    return nns_emit_concat(b, parts, l->input_count, axis);
}

const nns_tflite_rule nns_tflite_shape_rules[] = {
    {NNS_TFLITE_RESHAPE, reshape, 0, 1, 2, "0"},
    {NNS_TFLITE_SQUEEZE, squeeze, 0, 1, 1, "0"},
    {NNS_TFLITE_EXPAND_DIMS, by_list, 0, 2, 2, "0"},
    {NNS_TFLITE_TRANSPOSE, by_list, 0, 2, 2, "0"},
    {NNS_TFLITE_TILE, by_list, 0, 2, 2, "0"},
    {NNS_TFLITE_BROADCAST_TO, by_list, 0, 2, 2, "0"},
    {NNS_TFLITE_SHAPE, shape, 0, 1, 1, "*"},
    {NNS_TFLITE_RANK, rank, 0, 1, 1, "*"},
    {NNS_TFLITE_BROADCAST_ARGS, broadcast_shapes, 0, 2, 2, "0"},
    {NNS_TFLITE_FILL, fill, 0, 2, 2, "1"},
    {NNS_TFLITE_ZEROS_LIKE, zeros_like, 0, 1, 1, "0"},
    {NNS_TFLITE_RANGE, range, 0, 3, 3, "0"},
    {NNS_TFLITE_CONCATENATION, join, false, 1, NNS_MANY, "0"},
    {NNS_TFLITE_PACK, join, true, 1, NNS_MANY, "0"},
    {0},
};
