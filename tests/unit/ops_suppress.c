/* Suppression takes quadratic time on boxes that lie apart, so a run must be able to stop in it. */
#include "support/unit.h"

#include "ops/detections.h"
#include "ops/search.h"

#define BOXES 1000
#define MOST_OUTPUTS NNS_DETECTIONS_OUTPUTS

static bool always(void *context)
{
    (void)context;
    return true;
}

static void assert_stops(const nns_op_type *type, const void *attributes)
{
    static float corners[BOXES][4], scores[BOXES];
    for (int i = 0; i < BOXES; i++) {
        memcpy(corners[i], (float[]){2 * (float)i, 0, 2 * (float)i + 1, 1}, sizeof corners[i]);
        scores[i] = 1;
    }
    const nns_tensor *inputs[5] = {&(nns_tensor){NNS_FP32, {3, {1, BOXES, 4}}, corners},
                                   &(nns_tensor){NNS_FP32, {3, {1, 1, BOXES}}, scores},
                                   &(nns_tensor){.dtype = NNS_INT64, .data = &(int64_t){BOXES}}};
    nns_tensor results[MOST_OUTPUTS] = {0}, *outputs[MOST_OUTPUTS];
    for (int i = 0; i < MOST_OUTPUTS; i++)
        outputs[i] = &results[i];
    nns_call call = {attributes, inputs, type->max_inputs, outputs, .output_count = type->outputs};
    nns_error err;
    nns_region region = {0};
    ASSERT_OK(type->shape(&call, &err));
    for (int i = 0; i < type->outputs; i++)
        results[i].data = nns_region_array(&region, nns_tensor_bytes(&results[i]), 1, &err);

    ASSERT_OK(type->reference(&call, &err));
    call.interrupt = &(nns_interrupt){always, NULL};
    ASSERT_FAILS(type->reference(&call, &err), NNS_CANCELLED, "stopped");
    nns_region_free(&region);
}

START_TEST(every_kind_of_suppression_can_be_stopped)
{
    assert_stops(&nns_op_suppress, &(nns_suppress_attributes){0});
    for (nns_suppression kind = NNS_SUPPRESS_DROP; kind <= NNS_SUPPRESS_GAUSSIAN_DECAY; kind++)
        assert_stops(&nns_op_detections,
                     &(nns_detections_attributes){kind, .background = -1, .most_per_class = -1,
                                                  .most_per_image = -1});
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("suppression",
                    (const TTest *[]){every_kind_of_suppression_can_be_stopped, NULL});
}
