/* Inputs for warming up, profiling and timing a model when the caller has none. */
#include "report/trial.h"

#include <string.h>

#define CHUNK 256

static size_t padded(size_t bytes)
{
    return (size_t)nns_round_up((int64_t)bytes, NNS_ALIGNMENT);
}

static void fill(const nns_tensor *tensor, uint64_t *state)
{
    int64_t count = nns_shape_count(&tensor->shape);
    bool is_float = nns_dtype_is_float(tensor->dtype);
    double chunk[CHUNK];
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t length = nns_min(CHUNK, count - done);
        for (int64_t i = 0; i < length; i++) {
            *state = *state * 6364136223846793005 + 1442695040888963407;
            /* Eight bits, which no float type rounds up to 1. */
            chunk[i] = is_float ? (double)(uint8_t)(*state >> 56) / 256 : 1;
        }
        nns_tensor_write_reals(tensor, done, 1, length, chunk);
    }
}

/* The array and the data are one allocation. */
static nns_status add_data(nns_model *model, const nns_named_tensor *bare,
                           nns_named_tensor **inputs, nns_error *err)
{
    size_t count = model->info.input_count, offset = padded(count * sizeof *bare);
    int64_t bytes = (int64_t)offset;
    for (size_t i = 0; i < count; i++)
        bytes = nns_add_saturating(bytes, (int64_t)padded(nns_tensor_bytes(&bare[i].tensor)));
    nns_named_tensor *made = nns_engine_alloc(model->engine, (size_t)bytes, err);
    if (!made)
        return nns_fail_within(err, "making up the inputs");
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        made[i] = bare[i];
        made[i].tensor.data = (char *)made + offset;
        offset += padded(nns_tensor_bytes(&bare[i].tensor));
        if (bare[i].tensor.data)
            memcpy(made[i].tensor.data, bare[i].tensor.data, nns_tensor_bytes(&bare[i].tensor));
        else
            fill(&made[i].tensor, &state);
    }
    *inputs = made;
    return NNS_OK;
}

nns_status nns_model_make_inputs(nns_model *model, const nns_named_shape *shapes,
                                 size_t shape_count, nns_named_tensor **inputs, nns_error *err)
{
    nns_region scratch = {.budget = &model->engine->budget};
    nns_named_tensor *bare;
    bool *assumed;
    nns_status status =
        nns_trial_inputs(model, shapes, shape_count, &scratch, &bare, &assumed, err);
    if (status == NNS_OK)
        status = add_data(model, bare, inputs, err);
    nns_region_free(&scratch);
    return status;
}
