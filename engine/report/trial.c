#include "report/trial.h"

#include "images/image_file.h"
#include "report/survey.h"

/*
 * A common image and a short sequence come first. Then sizes for strided networks and frames of
 * sound, and last an empty cache of keys and values, which is all that fits a mask of one length.
 */
static const nns_trial TRIALS[] = {
    {224, 16, false},   {224, 16, true},   {256, 256, false},    {256, 256, true},
    {640, 1024, false}, {640, 1024, true}, {1024, 16000, false}, {0, 16, false},
};

/* An image's sizes come from its bytes, so a file is the sample, whatever length was asked for. */
static nns_status try_shapes(const nns_model *model, const nns_named_shape *shapes,
                             size_t shape_count, const nns_trial *trial, nns_named_tensor *inputs,
                             bool *assumed, nns_error *err)
{
    NNS_TRY(nns_model_input_shapes(model, shapes, shape_count, trial, inputs, assumed, err));
    nns_image_file sample = nns_image_sample();
    for (size_t i = 0; i < model->info.input_count; i++)
        if (model->info.inputs[i].is_file)
            inputs[i].tensor =
                (nns_tensor){NNS_UINT8, {1, {(int64_t)sample.size}}, (void *)sample.bytes};
    return NNS_OK;
}

/* How many values have no shape because a rule refuses the inputs. */
static nns_status count_lost(const nns_model *model, const nns_named_tensor *inputs, size_t *lost,
                             nns_error *err)
{
    nns_region scratch = {.budget = &model->engine->budget};
    nns_survey survey = {.model = model, .notes = &scratch, .scratch = &scratch};
    nns_status status = nns_survey_run(&survey, inputs, err);
    *lost = 0;
    if (status == NNS_OK && survey.was_refused && survey.macs == NNS_COST_UNKNOWN)
        for (size_t i = 0; i < survey.values.count; i++)
            *lost += survey.values.items[i].tensor.dtype == NNS_DTYPE_UNKNOWN;
    nns_region_free(&scratch);
    return status;
}

nns_status nns_trial_inputs(const nns_model *model, const nns_named_shape *shapes,
                            size_t shape_count, nns_region *region, nns_named_tensor **inputs,
                            bool **assumed, nns_error *err)
{
    size_t count = model->info.input_count;
    NNS_NEED(*inputs = NNS_NEW(region, nns_named_tensor, count, err), err);
    NNS_NEED(*assumed = NNS_NEW(region, bool, count, err), err);
    NNS_TRY(try_shapes(model, shapes, shape_count, TRIALS, *inputs, *assumed, err));
    size_t best = 0, least_lost = 0;
    for (size_t i = 0; i < count; i++)
        least_lost = (*assumed)[i] ? SIZE_MAX : least_lost;

    for (size_t i = 0; i < NNS_COUNT(TRIALS) && least_lost; i++) {
        size_t lost;
        if (try_shapes(model, shapes, shape_count, &TRIALS[i], *inputs, *assumed, err) != NNS_OK)
            continue; /* too large for these inputs */
        NNS_TRY(count_lost(model, *inputs, &lost, err));
        best = lost < least_lost ? i : best;
        least_lost = lost < least_lost ? lost : least_lost;
    }
    return try_shapes(model, shapes, shape_count, &TRIALS[best], *inputs, *assumed, err);
}
