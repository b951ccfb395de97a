/* What images of ever new sizes do to plans and memory, and stopping while one is decoded. */
#include "support/unit.h"

#include "images/image_file.h"
#include "nets/runner.h"
#include "runtime/model.h"

#include <png.h>

#define WIDEST (4 * NNS_MAX_PLANS)

static void run_image_of_width(nns_model *network, nns_worker *worker, uint32_t width)
{
    static const uint8_t row[WIDEST];
    uint8_t file[1024] = {0};
    png_alloc_size_t size = sizeof file - WIDEST;
    png_image image = {.version = PNG_IMAGE_VERSION, .width = width, .height = 1};
    ck_assert(png_image_write_to_memory(&image, file, &size, 0, row, 0, NULL));
    nns_named_tensor input = {"image", {NNS_UINT8, SHAPE((int64_t)size + width), file}};
    nns_result result;
    nns_error err;
    must(nns_model_run(network, worker, &(nns_request){&input, .input_count = 1}, &result, &err),
         &err);
}

static nns_plan *only_plan(nns_program *program)
{
    nns_plan *plans[NNS_MAX_PLANS];
    ck_assert_uint_eq(nns_program_list_plans(program, 0, plans), 1);
    return plans[0];
}

static void run_many_sizes(void *context, nns_worker *worker)
{
    nns_model *network = context;
    nns_program *part = &network->info.parts[0].model->reading.program;
    run_image_of_width(network, worker, 1);
    nns_plan *first = only_plan(part);

    size_t halfway_bytes = 0;
    for (uint32_t width = 2; width <= WIDEST; width++) {
        run_image_of_width(network, worker, width);
        halfway_bytes = width == WIDEST / 2 ? nns_model_memory_bytes(network) : halfway_bytes;
    }

    nns_plan *last = only_plan(part);
    ck_assert_ptr_eq(last, first);
    ck_assert_uint_lt(nns_model_memory_bytes(network), halfway_bytes * 5 / 4);
    nns_named_shape shape;
    ck_assert(nns_model_recall_shapes(network, 0, &shape));
    ck_assert(!nns_model_recall_shapes(network, 1, &shape));
    nns_plan_release(first);
    nns_plan_release(last);
}

START_TEST(new_sizes_leave_the_model_its_one_plan)
{
    nns_engine *engine = start_engine(NNS_ISA_BEST, 1, false);
    nns_model *network;
    nns_error err;
    must(nns_model_load(engine, "examples/digit-image", &network, &err), &err);
    nns_engine_call(engine, run_many_sizes, network);
    nns_model_release(network);
    nns_engine_destroy(engine);
}

static bool stops_when_asked_again(void *times)
{
    return ++*(int *)times > 1;
}

START_TEST(decoding_can_be_stopped_midway)
{
    static uint8_t jpeg[1 << 16], pixels[1 << 20];
    FILE *photo = fopen("examples/photo/cat.jpg", "rbe");
    ck_assert_ptr_nonnull(photo);
    const nns_image_file files[] = {{jpeg, fread(jpeg, 1, sizeof jpeg, photo)}, nns_image_sample()};
    fclose(photo);
    for (size_t i = 0; i < NNS_COUNT(files); i++) {
        nns_budget budget = {.limit = SIZE_MAX};
        nns_interrupt interrupt = {stops_when_asked_again, &(int){0}};
        nns_decoding decoding = {files[i], .pixels = pixels, &budget, &interrupt};
        nns_error err;
        must(nns_image_measure(files[i], sizeof pixels / NNS_RGB, &decoding.size, &err), &err);
        ck_assert_int_eq(nns_image_decode(&decoding, &err), NNS_CANCELLED);
        ck_assert_uint_eq(budget.used, 0);
    }
}

Suite *test_suite(void)
{
    return suite_of("images", (const TTest *[]){new_sizes_leave_the_model_its_one_plan,
                                                decoding_can_be_stopped_midway, NULL});
}
