/* Operators that cut, repeat and pad. */
#include "formats/onnx/lowering.h"

#include "ops/gather.h"
#include "ops/stride.h"

static nns_value *slice(nns_onnx_lowering *l)
{
    nns_slice_attributes attributes = {.eager_backwards = true};
    return NNS_EMIT(l->b, &nns_op_slice, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_required_list(l, 1, "starts"), nns_onnx_required_list(l, 2, "ends"),
                    nns_onnx_list(l, 3, "axes"), nns_onnx_list(l, 4, NULL));
}

static nns_value *gather(nns_onnx_lowering *l)
{
    return nns_emit_gather(l->b, nns_onnx_input(l, 0), nns_onnx_list(l, 1, NULL),
                           nns_onnx_integer(l, "axis", 0));
}

static nns_value *expand(nns_onnx_lowering *l)
{
    return nns_emit_expand(l->b, nns_onnx_input(l, 0), nns_onnx_list(l, 1, NULL));
}

static nns_value *tile(nns_onnx_lowering *l)
{
    return NNS_EMIT(l->b, &nns_op_tile, NULL, nns_onnx_input(l, 0), nns_onnx_list(l, 1, NULL));
}

static nns_value *pad(nns_onnx_lowering *l)
{
    nns_pad_attributes attributes = {
        .mode = NNS_ONNX_CHOICE(l, "mode", "constant", "edge", "reflect", "wrap"),
        .value = nns_onnx_real(l, "value", 0),
    };
    return NNS_EMIT(l->b, &nns_op_pad, &attributes, nns_onnx_input(l, 0),
                    nns_onnx_required_list(l, 1, "pads"), nns_onnx_input(l, 2),
                    nns_onnx_list(l, 3, NULL));
}

/* Half of what an axis gains or loses, rounded toward zero, comes before it. */
static nns_value *center_crop_pad(nns_onnx_lowering *l)
{
    nns_builder *b = l->b;
    nns_value *x = nns_onnx_input(l, 0), *axes = nns_onnx_list(l, 2, "axes");
    nns_value *sizes = nns_emit_shape(b, x);
    nns_value *gain =
        nns_emit_binary(b, NNS_SUBTRACT, nns_emit_cast(b, nns_onnx_list(l, 1, NULL), NNS_INT64),
                        axes ? nns_emit_gather(b, sizes, axes, 0) : sizes);
    nns_value *before = nns_emit_binary(b, NNS_DIVIDE, gain, NNS_INTEGERS(b, 2));
    nns_value *pads[] = {before, nns_emit_binary(b, NNS_SUBTRACT, gain, before)};
    return NNS_EMIT(b, &nns_op_pad, NULL, x, nns_emit_concat(b, pads, NNS_COUNT(pads), 0), NULL,
                    axes);
}

const nns_onnx_rule nns_onnx_slice_rules[] = {
    {"Slice", 1, slice, 0, 1, 5, "0"},
    {"Gather", 1, gather, 0, 2, 2, "0"},
    {"Expand", 8, expand, 0, 2, 2, "0"},
    {"Tile", 6, tile, 0, 2, 2, "0"},
    {"Pad", 2, pad, 0, 1, 4, "0"},
    {"CenterCropPad", 18, center_crop_pad, 0, 2, 2, "0"},
    {0},
};
