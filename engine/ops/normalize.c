#include "ops/normalize.h"

#include "ir/shapes.h"
#include "kernels/rows.h"
#include "ops/chain.h"
#include "ops/rules.h"

#include <math.h>

static int axis_of(const nns_call *call)
{
    return nns_axis_of(((const nns_norm_attributes *)call->attributes)->axis,
                       call->inputs[0]->shape.rank);
}

/* Every input but the first has an element for each cell of the axis, or of all from it on. */
static nns_status check(const nns_call *call, bool to_last_axis, nns_error *err)
{
    const nns_tensor *x = nns_output_like_input(call);
    int axis;
    NNS_TRY(nns_check_float(x, err));
    NNS_TRY(nns_axis_resolve(((const nns_norm_attributes *)call->attributes)->axis, x->shape.rank,
                             &axis, err));
    int64_t count = nns_shape_product(&x->shape, axis, to_last_axis ? x->shape.rank : axis + 1);
    for (int i = 1; i < call->input_count; i++) {
        const nns_tensor *operand = call->inputs[i];
        if (operand && nns_shape_count(&operand->shape) != count)
            return nns_fail(err, NNS_BAD_INPUT, "expected %s at axis %d, but got shape %s",
                            nns_shape_format(&operand->shape).text, axis,
                            nns_shape_format(&x->shape).text);
    }
    return NNS_OK;
}

static nns_cost norm_cost(const nns_call *call)
{
    return (nns_cost){.operations = 4 * nns_cost_of_input(call).operations};
}

/* ---- Batch norm. A pass turns it into a multiply and an add, so it needs no fast path. ---- */

static nns_status batch_norm_shape(const nns_call *call, nns_error *err)
{
    return check(call, false, err);
}

static nns_status batch_norm_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *const *in = call->inputs;
    double epsilon = ((const nns_norm_attributes *)call->attributes)->epsilon;
    nns_axis_split split = nns_split_at(&in[0]->shape, axis_of(call));
    for (int64_t plane = 0; plane < split.outer * split.length; plane++) {
        int64_t c = plane % split.length;
        double scale = nns_tensor_real(in[1], c), bias = nns_tensor_real(in[2], c);
        double mean = nns_tensor_real(in[3], c);
        double deviation = sqrt(nns_tensor_real(in[4], c) + epsilon);
        for (int64_t i = plane * split.inner; i < (plane + 1) * split.inner; i++)
            nns_tensor_set_real(call->outputs[0], i,
                                (nns_tensor_real(in[0], i) - mean) / deviation * scale + bias);
    }
    return NNS_OK;
}

const nns_op_type nns_op_batch_norm = {
    .name = "batch_norm",
    .attributes_size = sizeof(nns_norm_attributes),
    .min_inputs = 5,
    .max_inputs = 5,
    .outputs = 1,
    .shape = batch_norm_shape,
    .cost = norm_cost,
    .reference = batch_norm_reference,
};

/* ---- Layer norm ---- */

static nns_status layer_norm_shape(const nns_call *call, nns_error *err)
{
    return check(call, true, err);
}

static nns_rows rows_of(const nns_call *call)
{
    const nns_shape *shape = &call->inputs[0]->shape;
    int64_t length = nns_shape_product(shape, axis_of(call), shape->rank);
    return (nns_rows){.count = nns_shape_product(shape, 0, axis_of(call)),
                      .length = length,
                      .in_stride = length,
                      .out_stride = length};
}

static nns_status layer_norm_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *x = call->inputs[0], *scale = call->inputs[1], *bias = call->inputs[2];
    double epsilon = ((const nns_norm_attributes *)call->attributes)->epsilon;
    nns_rows rows = rows_of(call);
    for (int64_t first = 0; first < rows.count * rows.length; first += rows.length) {
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < rows.length; i++)
            sum += nns_tensor_real(x, first + i);
        double mean = sum / (double)rows.length;
        for (int64_t i = 0; i < rows.length; i++)
            squares += pow(nns_tensor_real(x, first + i) - mean, 2);
        double deviation = sqrt(squares / (double)rows.length + epsilon);
        for (int64_t i = 0; i < rows.length; i++) {
            double y = (nns_tensor_real(x, first + i) - mean) / deviation;
            y = y * (scale ? nns_tensor_real(scale, i) : 1) + (bias ? nns_tensor_real(bias, i) : 0);
            nns_tensor_set_real(call->outputs[0], first + i, y);
        }
    }
    return NNS_OK;
}

static bool is_all_float32(const nns_call *call)
{
    for (int i = 0; i < 3; i++)
        if (call->inputs[i] && call->inputs[i]->dtype != NNS_FP32)
            return false;
    return true;
}

static int layer_norm_epilogue_axis(const nns_node *node, const nns_call *call)
{
    (void)node;
    int last = call->inputs[0]->shape.rank - 1;
    bool fast = is_all_float32(call) && !nns_call_is_empty(call);
    return fast && axis_of(call) == last ? last : NNS_NONE;
}

static nns_status layer_norm_select(nns_selection *s, nns_error *err)
{
    const nns_tensor *const *in = s->call->inputs;
    if (!is_all_float32(s->call))
        return nns_select_reference(s, err);
    nns_layer_norm_problem problem = {
        .kernels = nns_select_width(s, rows_of(s->call).length),
        .rows = rows_of(s->call),
        .epsilon = (float)((const nns_norm_attributes *)s->call->attributes)->epsilon,
    };
    nns_view views[NNS_LAYER_NORM_OUTPUT + NNS_CHAIN_MAX_OPERANDS] = {0};
    for (int i = 0; i < 3; i++)
        if (in[i])
            NNS_TRY(nns_select_input(s, i, nns_row_major(&in[i]->shape), &views[i], err));
    NNS_TRY(nns_select_epilogue(s, nns_row_major(&in[0]->shape), NNS_IN_REGISTERS_NOTHING,
                                &problem.epilogue, views + NNS_LAYER_NORM_OUTPUT, err));
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "f32_layer_norm", err),
        NNS_KERNEL(nns_run_layer_norm, problem),
        .operands = views,
        .operand_count = NNS_LAYER_NORM_OUTPUT + problem.epilogue.chain.operand_count,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_layer_norm = {
    .name = "layer_norm",
    .attributes_size = sizeof(nns_norm_attributes),
    .min_inputs = 1,
    .max_inputs = 3,
    .outputs = 1,
    .shape = layer_norm_shape,
    .cost = norm_cost,
    .reference = layer_norm_reference,
    .epilogue_axis = layer_norm_epilogue_axis,
    .select = layer_norm_select,
};
