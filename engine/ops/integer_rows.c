#include "ops/integer_rows.h"

#include "base/fixed_functions.h"
#include "base/inverse_root.h"
#include "kernels/integer_rows.h"
#include "ops/quantize.h"
#include "ops/rules.h"
#include "ops/select.h"
#include "ops/softmax.h"

static nns_status rows_shape(const nns_call *call, nns_error *err)
{
    int axis;
    NNS_TRY(nns_check_activations(call->inputs[0]->dtype, err));
    return nns_axis_resolve(-1, nns_output_like_input(call)->shape.rank, &axis, err);
}

static int64_t row_length(const nns_tensor *x)
{
    return x->shape.dims[x->shape.rank - 1];
}

/* ---- Softmax ---- */

static nns_status softmax_shape(const nns_call *call, nns_error *err)
{
    const nns_integer_softmax *how = call->attributes;
    const nns_tensor *extra = call->inputs[NNS_SOFTMAX_EXTRA];
    NNS_TRY(rows_shape(call, err));
    NNS_TRY(nns_check_activations(how->output.dtype, err));
    call->outputs[0]->dtype = how->output.dtype;
    nns_shape table = {1, {1 << CHAR_BIT * nns_dtype_size(call->inputs[0]->dtype)}};
    NNS_TRY(nns_check_operand(call->inputs[NNS_SOFTMAX_EXPONENTIALS], "exponentials", NNS_INT32,
                              table, err));
    if (!extra && how->method != NNS_SOFTMAX_SERIES)
        return nns_fail(err, NNS_BAD_MODEL, "its second table is missing");
    if (how->method == NNS_SOFTMAX_KNOTS)
        return nns_check_operand(extra, "knots", NNS_INT16, (nns_shape){1, {NNS_KNOTS}}, err);
    return nns_check_operand(extra, "exponents", NNS_INT32, table, err);
}

static nns_cost softmax_cost(const nns_call *call)
{
    return nns_op_softmax.cost(call);
}

static nns_status softmax_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_integer_softmax *how = call->attributes;
    const nns_tensor *x = call->inputs[0], *extra = call->inputs[NNS_SOFTMAX_EXTRA];
    const int32_t *exponentials = call->inputs[NNS_SOFTMAX_EXPONENTIALS]->data;
    for (int64_t first = 0; first < nns_shape_count(&x->shape); first += row_length(x)) {
        int64_t end = first + row_length(x), largest = INT16_MIN, sum = 0;
        for (int64_t i = first; i < end; i++)
            largest = nns_max(largest, nns_tensor_integer(x, i));
        for (int64_t i = first; i < end; i++)
            sum += nns_shift_rounding(exponentials[largest - nns_tensor_integer(x, i)],
                                      nns_softmax_dropped_bits(how));
        nns_softmax_row row =
            nns_softmax_row_of(how, exponentials, extra ? extra->data : NULL, sum);
        for (int64_t i = first; i < end; i++)
            nns_tensor_set_integer(
                call->outputs[0], i,
                nns_softmax_result(how, &row, largest - nns_tensor_integer(x, i)));
    }
    return NNS_OK;
}

static nns_status softmax_select(nns_selection *s, nns_error *err)
{
    const nns_tensor *x = s->call->inputs[0];
    int axis = x->shape.rank - 1;
    nns_view views[NNS_SOFTMAX_INPUTS + 1];
    NNS_TRY(nns_select_input(s, 0, (nns_layout){.inner_axis = axis}, &views[0], err));
    for (int i = 1; i < NNS_SOFTMAX_INPUTS; i++)
        NNS_TRY(nns_select_input(s, i, (nns_layout){.packed = true}, &views[i], err));
    nns_view *out = &views[NNS_SOFTMAX_INPUTS];
    NNS_TRY(nns_select_output(s, 0, (nns_layout){.inner_axis = axis}, out, err));
    nns_integer_softmax_problem problem = {
        .kernels = nns_select_width(s, row_length(x)),
        .how = *(const nns_integer_softmax *)s->call->attributes,
        .rows = {.count = nns_shape_count(&x->shape) / row_length(x),
                 .length = row_length(x),
                 .in = {.dtype = x->dtype, .row_stride = nns_view_row_stride(&views[0], axis)},
                 .out = {.dtype = out->dtype, .row_stride = nns_view_row_stride(out, axis)}},
    };
    nns_kernel_choice choice = {
        .implementation = nns_select_name(s, "int_softmax", err),
        NNS_KERNEL(nns_run_integer_softmax, problem),
        .operands = views,
        .operand_count = NNS_SOFTMAX_INPUTS + 1,
    };
    return nns_select_kernel(s, &choice, err);
}

const nns_op_type nns_op_integer_softmax = {
    .name = "integer_softmax",
    .attributes_size = sizeof(nns_integer_softmax),
    .min_inputs = 2,
    .max_inputs = NNS_SOFTMAX_INPUTS,
    .outputs = 1,
    .shape = softmax_shape,
    .cost = softmax_cost,
    .reference = softmax_reference,
    .select = softmax_select,
};

/* ---- Rows of length 1 ---- */

static int32_t byte_at(const nns_tensor *x, int64_t index)
{
    return x->dtype == NNS_INT8 ? ((const int8_t *)x->data)[index]
                                : ((const uint8_t *)x->data)[index];
}

static nns_status unit_rows_shape(const nns_call *call, nns_error *err)
{
    NNS_TRY(rows_shape(call, err));
    if (call->inputs[0]->dtype == NNS_INT16)
        return nns_fail(err, NNS_UNSUPPORTED, "expected integers of 8 bits, but got INT16");
    return NNS_OK;
}

/* TFLite makes room for the seven bits in the exponent for INT8, and in x for UINT8. */
static nns_status unit_rows_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *x = call->inputs[0];
    int64_t zero = ((const nns_integer_unit_rows_attributes *)call->attributes)->zero;
    int64_t count = nns_shape_count(&x->shape), length = row_length(x);
    int in_exponent = x->dtype == NNS_INT8 ? 7 : 0;
    nns_integer_output output = nns_integer_output_of(x->dtype, x->dtype == NNS_INT8 ? 0 : 128);
    uint8_t *out = call->outputs[0]->data;
    for (int64_t first = 0; first < count; first += length) {
        int64_t squares = 0;
        for (int64_t i = first; i < first + length; i++)
            squares += (byte_at(x, i) - zero) * (byte_at(x, i) - zero);
        nns_multiplier inverse = nns_inverse_root((int32_t)nns_min(squares, INT32_MAX));
        inverse.exponent += in_exponent;
        for (int64_t i = first; i < first + length; i++) {
            int32_t raised = (int32_t)((byte_at(x, i) - zero) * (128 >> in_exponent));
            out[i] = (uint8_t)nns_integer_result(&output, nns_rescale_twice(raised, inverse));
        }
    }
    return NNS_OK;
}

const nns_op_type nns_op_integer_unit_rows = {
    .name = "integer_unit_rows",
    .attributes_size = sizeof(nns_integer_unit_rows_attributes),
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .shape = unit_rows_shape,
    .cost = nns_cost_of_input,
    .reference = unit_rows_reference,
};
