#include "formats/formats.h"
#include "support/unit.h"

#define DEMO "examples/digits"

static nns_error err;

START_TEST(models_are_told_by_name)
{
    const char *const models[] = {DEMO,
                                  "a/b.pdmodel",
                                  "b.onnx",
                                  "b.tflite",
                                  "__model__",
                                  "a/model",
                                  "examples/digits/digits.json"};
    const char *const others[] = {"examples", "b.pdiparams", "._b.pdmodel", "model/b",
                                  "examples/digits/seven.json"};
    for (size_t i = 0; i < NNS_COUNT(models); i++)
        ck_assert_msg(nns_model_is_at(models[i]), "%s", models[i]);
    for (size_t i = 0; i < NNS_COUNT(others); i++)
        ck_assert_msg(!nns_model_is_at(others[i]), "%s", others[i]);
}
END_TEST

#define ONNX_CASE(name) "/usr/share/libonnx-testdata/data/node/test_" name

static nns_status import_model(nns_budget *budget, const char *path)
{
    nns_region region = {.budget = budget};
    const char *folder, *program;
    nns_files *files = NULL;
    nns_import import;
    nns_status status = nns_format_locate(&region, path, &folder, &program, &err);
    if (status == NNS_OK)
        status = nns_files_open(budget, folder, &files, &err);
    if (status == NNS_OK)
        status = nns_format_import(&region, files, program, NULL, &import, &err);
    nns_files_close(files);
    nns_region_free(&region);
    return status;
}

/* The step is less than what the smallest allocation is charged, so each in turn is refused. */
START_TEST(every_lack_of_memory_is_reported_and_leaks_nothing)
{
    const char *const paths[] = {DEMO,
                                 ONNX_CASE("loop11"),
                                 ONNX_CASE("scan_sum"),
                                 ONNX_CASE("if"),
                                 ONNX_CASE("qlinearconv"),
                                 ONNX_CASE("dynamicquantizelinear"),
                                 ONNX_CASE("layer_normalization_default_axis"),
                                 ONNX_CASE("mod_mixed_sign_float16")};
    for (size_t i = 0; i < NNS_COUNT(paths); i++) {
        nns_status status = NNS_NO_MEMORY;
        for (size_t limit = 0; nns_is_memory_failure(status); limit += NNS_ALIGNMENT) {
            nns_budget budget = {.limit = limit};
            status = import_model(&budget, paths[i]);
            ck_assert_uint_eq(budget.used, 0);
        }
        ASSERT_OK(status);
    }
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("import",
                    (const TTest *[]){models_are_told_by_name,
                                      every_lack_of_memory_is_reported_and_leaks_nothing, NULL});
}
