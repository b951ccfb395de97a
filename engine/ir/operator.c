#include "ir/operator.h"

const nns_op_type nns_op_placeholder = {
    .name = "placeholder",
    .max_inputs = NNS_MANY,
    .outputs = NNS_MANY,
};

static nns_status check_operands(const nns_op *op, nns_error *err)
{
    const nns_op_type *type = op->type;
    if (op->input_count < type->min_inputs || op->input_count > type->max_inputs)
        return nns_fail(err, NNS_BAD_MODEL, "%s cannot take %d inputs", type->name,
                        op->input_count);
    if (type->outputs != NNS_MANY && op->output_count != type->outputs)
        return nns_fail(err, NNS_BAD_MODEL, "%s has %d outputs, not %d", type->name, type->outputs,
                        op->output_count);
    if (op->output_count == 0 && type != &nns_op_placeholder)
        return nns_fail(err, NNS_BAD_MODEL, "%s has no output", type->name);

    bool needs_all = type->max_inputs == NNS_MANY && type->min_inputs > 0;
    for (int i = 0; i < (needs_all ? op->input_count : type->min_inputs); i++)
        if (!op->inputs[i])
            return nns_fail(err, NNS_BAD_MODEL, "%s lacks its input %d", type->name, i);
    for (int i = 0; i < op->output_count; i++)
        if (!op->outputs[i])
            return nns_fail(err, NNS_BAD_MODEL, "%s lacks its output %d", type->name, i);
    return NNS_OK;
}

static const char **copy_names(nns_region *region, const char *const *names, int count,
                               nns_error *err)
{
    const char **copies = NNS_NEW(region, const char *, count, err);
    for (int i = 0; copies && i < count; i++) {
        copies[i] = names[i] ? nns_region_string(region, names[i], err) : NULL;
        if (names[i] && !copies[i])
            return NULL;
    }
    return copies;
}

nns_status nns_op_create(nns_region *region, const nns_op *description, nns_op **op, nns_error *err)
{
    NNS_TRY(check_operands(description, err));
    nns_op *made = nns_region_copy(region, description, sizeof *made, err);
    NNS_NEED(made, err);
    size_t size = made->type->attributes_size;
    made->attributes = made->attributes ? nns_region_copy(region, made->attributes, size, err)
                                        : nns_region_array(region, 1, size, err);
    NNS_NEED(made->attributes, err);
    made->inputs = copy_names(region, made->inputs, made->input_count, err);
    NNS_NEED(made->inputs, err);
    made->outputs = copy_names(region, made->outputs, made->output_count, err);
    NNS_NEED(made->outputs, err);
    *op = made;
    return NNS_OK;
}
