#include "ops/within.h"

#include "ops/rules.h"

static nns_status within_shape(const nns_call *call, nns_error *err)
{
    const nns_within_attributes *attributes = call->attributes;
    NNS_TRY(nns_check_integers(call->inputs[0], attributes->what, err));
    nns_output_like_input(call);
    return nns_check_single(call->inputs[1], "bound", err);
}

static nns_status within_reference(const nns_call *call, nns_error *err)
{
    const nns_within_attributes *attributes = call->attributes;
    const nns_tensor *x = call->inputs[0];
    int64_t most = call->inputs[1] ? nns_tensor_integer(call->inputs[1], 0) : INT64_MAX;
    int64_t count = nns_shape_count(&x->shape), chunk[NNS_CHUNK];
    for (int64_t done = 0; done < count; done += NNS_CHUNK) {
        int64_t length = nns_min(NNS_CHUNK, count - done);
        nns_tensor_read_integers(x, done, 1, length, chunk);
        for (int64_t i = 0; i < length; i++)
            if (chunk[i] < attributes->least || chunk[i] > most)
                return nns_fail(err, NNS_BAD_INPUT, "the %s %" PRId64 " is %s %" PRId64,
                                attributes->what, chunk[i], chunk[i] > most ? "above" : "below",
                                chunk[i] > most ? most : attributes->least);
    }
    nns_tensor_copy(call->outputs[0], 0, x, 0, count);
    return NNS_OK;
}

const nns_op_type nns_op_within = {
    .name = "within",
    .attributes_size = sizeof(nns_within_attributes),
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = 1,
    .shape = within_shape,
    .reference = within_reference,
};
