#include "ops/lookup.h"

#include "ops/integer_map.h"
#include "ops/quantize.h"
#include "ops/rules.h"

static nns_status lookup_shape(const nns_call *call, nns_error *err)
{
    const nns_tensor *x = call->inputs[0], *table = call->inputs[1];
    NNS_TRY(nns_check_activations(x->dtype, err));
    nns_output_like_input(call)->dtype = table->dtype;
    nns_shape entries = {1, {1 << CHAR_BIT * nns_dtype_size(x->dtype)}};
    return nns_check_operand(table, "table", table->dtype, entries, err);
}

static nns_status lookup_reference(const nns_call *call, nns_error *err)
{
    (void)err;
    const nns_tensor *x = call->inputs[0];
    int64_t least = nns_integer_output_of(x->dtype, 0).low, count = nns_shape_count(&x->shape);
    for (int64_t i = 0; i < count; i++)
        nns_tensor_copy(call->outputs[0], i, call->inputs[1], nns_tensor_integer(x, i) - least, 1);
    return NNS_OK;
}

static nns_status lookup_select(nns_selection *s, nns_error *err)
{
    if (nns_dtype_size(s->call->inputs[1]->dtype) > sizeof(int32_t))
        return nns_select_reference(s, err);
    return nns_select_integer_map(s, &(nns_integer_map_problem){.map.function = NNS_MAP_LOOKUP},
                                  err);
}

const nns_op_type nns_op_lookup = {
    .name = "lookup",
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .shape = lookup_shape,
    .cost = nns_cost_of_output,
    .reference = lookup_reference,
    .select = lookup_select,
};
