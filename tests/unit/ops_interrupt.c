/* A run must be able to stop in any reference kernel whose work outgrows its operands. */
#include "support/unit.h"

#include "nets/sketch.h"
#include "ops/attention.h"
#include "ops/detections.h"
#include "ops/determinant.h"
#include "ops/integer_product.h"
#include "ops/recurrent.h"
#include "ops/routed_matmul.h"
#include "ops/rules.h"
#include "ops/sample.h"
#include "ops/search.h"

#define BOXES 1000
#define MANY (NNS_CHUNK + 2)
#define MOST_OPERANDS 8

static bool always(void *context)
{
    (void)context;
    return true;
}

/* Operands without data are zeros. */
static void assert_stops(const nns_op_type *type, const void *attributes, nns_tensor *operands)
{
    nns_error err;
    nns_region region = {0};
    const nns_tensor *inputs[MOST_OPERANDS] = {0};
    nns_tensor results[MOST_OPERANDS] = {0}, *outputs[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++) {
        if (operands[i].dtype && !operands[i].data)
            operands[i].data = nns_region_array(&region, nns_tensor_bytes(&operands[i]), 1, &err);
        inputs[i] = operands[i].dtype ? &operands[i] : NULL;
        outputs[i] = &results[i];
    }
    nns_call call = {attributes, inputs, type->max_inputs, outputs, .output_count = type->outputs};
    ASSERT_OK(type->shape(&call, &err));
    for (int i = 0; i < type->outputs; i++)
        results[i].data = nns_region_array(&region, nns_tensor_bytes(&results[i]), 1, &err);

    ASSERT_OK(type->reference(&call, &err));
    call.interrupt = &(nns_interrupt){always, NULL};
    ck_assert_msg(type->reference(&call, &err) == NNS_CANCELLED, "%s ran on", type->name);
    ck_assert_ptr_nonnull(strstr(err.message, "stopped"));
    nns_region_free(&region);
}

#define ASSERT_STOPS(type, attributes, ...)                                                        \
    assert_stops(&(type), attributes, (nns_tensor[MOST_OPERANDS]){__VA_ARGS__})
#define ZEROS(type, ...) ((nns_tensor){.dtype = (type), .shape = SHAPE(__VA_ARGS__)})

/* It takes quadratic time on boxes that lie apart. */
START_TEST(every_kind_of_suppression_can_be_stopped)
{
    static float corners[BOXES][4], ones[BOXES];
    for (int i = 0; i < BOXES; i++) {
        memcpy(corners[i], (float[]){2 * (float)i, 0, 2 * (float)i + 1, 1}, sizeof corners[i]);
        ones[i] = 1;
    }
    nns_tensor boxes = {NNS_FP32, SHAPE(1, BOXES, 4), corners};
    nns_tensor scores = {NNS_FP32, SHAPE(1, 1, BOXES), ones};
    nns_tensor most = {.dtype = NNS_INT64, .data = &(int64_t){BOXES}};
    ASSERT_STOPS(nns_op_suppress, &(nns_suppress_attributes){0}, boxes, scores, most);
    for (nns_suppression kind = NNS_SUPPRESS_DROP; kind <= NNS_SUPPRESS_GAUSSIAN_DECAY; kind++) {
        nns_detections_attributes attributes = {kind, .background = -1, .most_per_class = -1,
                                                .most_per_image = -1};
        ASSERT_STOPS(nns_op_detections, &attributes, boxes, scores);
    }
}
END_TEST

START_TEST(products_can_be_stopped)
{
    nns_integer_product_attributes plain = {0};
    ASSERT_STOPS(nns_op_matmul, &plain.matmul, ZEROS(NNS_FP16, MANY, 2), ZEROS(NNS_FP16, 2, 2));
    ASSERT_STOPS(nns_op_integer_matmul, &plain, ZEROS(NNS_INT8, MANY, 2, 2), ZEROS(NNS_INT8, 2, 2));
    ASSERT_STOPS(nns_op_routed_matmul, NULL, ZEROS(NNS_FP32, MANY, 2), ZEROS(NNS_FP32, 1, 2, 2),
                 ZEROS(NNS_INT64, MANY, 1));
    ASSERT_STOPS(nns_op_attention, &(nns_attention_attributes){0}, ZEROS(NNS_FP64, MANY, 2),
                 ZEROS(NNS_FP64, 2, 2), ZEROS(NNS_FP64, 2, 2));
    ASSERT_STOPS(nns_op_determinant, NULL, ZEROS(NNS_FP32, MANY, MANY));
    ASSERT_STOPS(nns_op_determinant, NULL, ZEROS(NNS_FP32, MANY, 2, 2));
    nns_cell cell = {.kind = NNS_CELL_SIMPLE};
    ASSERT_STOPS(nns_op_recurrent, &cell, ZEROS(NNS_FP64, MANY, 1, 2), ZEROS(NNS_FP64, 2, 2));
}
END_TEST

START_TEST(windows_can_be_stopped)
{
    nns_tensor image = ZEROS(NNS_FP32, 1, 1, MANY, 2), filter = ZEROS(NNS_FP32, 1, 1, 2, 2);
    nns_integer_product_attributes plain = {.conv = {square_window(1, 0), .groups = 1}};
    ASSERT_STOPS(nns_op_conv, &plain.conv, image, filter);
    ASSERT_STOPS(nns_op_conv_transpose, &plain.conv, image, filter);
    ASSERT_STOPS(nns_op_integer_conv, &plain, ZEROS(NNS_INT8, 1, 1, MANY, 2),
                 ZEROS(NNS_INT8, 1, 1, 2, 2));
    nns_pool_attributes pool = {.window = plain.conv.window, .size = {2, 2}};
    ASSERT_STOPS(nns_op_pool, &pool, image);
    nns_region_pool_attributes regions = {.size = {2, 2}, .scale = 1};
    ASSERT_STOPS(nns_op_region_pool, &regions, image, ZEROS(NNS_FP32, MANY, 4),
                 ZEROS(NNS_INT64, MANY));
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("interrupts",
                    (const TTest *[]){every_kind_of_suppression_can_be_stopped,
                                      products_can_be_stopped, windows_can_be_stopped, NULL});
}
