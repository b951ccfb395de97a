/* Replays each input with which a fuzzer once found a fault. A target aborts on a fault. */
#include "support/unit.h"

#include "fuzz/support/target.h"

#include <glob.h>
#include <stdio.h>

#define FINDS "tests/fuzz/finds/"
#define LARGEST_FIND_BYTES 32768

static const fuzz_target *const TARGETS[] = {&fuzz_paddle,     &fuzz_onnx,     &fuzz_tflite,
                                             &fuzz_requantize, &fuzz_requests, &fuzz_settings,
                                             &fuzz_images,     &fuzz_networks, NULL};

static glob_t finds;

static const fuzz_target *target_of(const char *path)
{
    const char *folder = path + strlen(FINDS);
    const fuzz_target *const *target = TARGETS;
    while (*target && strncmp(folder, (*target)->name, strcspn(folder, "/")) != 0)
        target++;
    return *target;
}

START_TEST(there_are_finds)
{
    ck_assert_msg(finds.gl_pathc > 0, "found nothing in " FINDS);
}

START_TEST(the_fault_is_gone)
{
    static uint8_t bytes[LARGEST_FIND_BYTES + 1];
    const char *path = finds.gl_pathv[_i];
    FILE *file = fopen(path, "rbe");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    ck_assert_uint_le(size, LARGEST_FIND_BYTES);
    const fuzz_target *target = target_of(path);
    ck_assert_ptr_nonnull(target);
    target->run((fuzz_bytes){bytes, size});
}

/* Each find is a case of its own, so that a failure names the file. */
Suite *test_suite(void)
{
    Suite *suite = suite_of("fuzz finds", (const TTest *[]){there_are_finds, NULL});
    glob(FINDS "*/*", 0, NULL, &finds);
    for (int i = 0; i < (int)finds.gl_pathc; i++) {
        TCase *find = tcase_create(finds.gl_pathv[i]);
        tcase_add_loop_test(find, the_fault_is_gone, i, i + 1);
        suite_add_tcase(suite, find);
    }
    return suite;
}
