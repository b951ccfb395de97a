/* Each primitive of each vector layer that this CPU runs, against plain C with as many lanes. */
#include "support/unit.h"

#include "kernels/back_ends.h"
#include "vector_layer/steps.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DRAWS 200

static const struct {
    nns_isa isa;
    steps_function *fast, *plain;
} layers[] = {
#ifdef NNS_BUILT_avx2
    {NNS_ISA_AVX2, run_steps_avx2, run_steps_plain8},
#endif
#ifdef NNS_BUILT_avx512
    {NNS_ISA_AVX512, run_steps_avx512, run_steps_plain16},
#endif
#ifdef NNS_BUILT_neon
    {NNS_ISA_NEON, run_steps_neon, run_steps_generic},
#endif
    {NNS_ISA_BEST, NULL, NULL},
};

static void compare(size_t layer, const char *edge)
{
    static step_results fast, plain;
    memset(&fast, 0x5a, sizeof fast);
    memset(&plain, 0x5a, sizeof plain);
    layers[layer].fast(edge, &fast);
    layers[layer].plain(edge, &plain);
    ck_assert_int_eq(fast.count, plain.count);
    for (int i = 0; i < fast.count; i++)
        if (memcmp(fast.steps[i].bytes, plain.steps[i].bytes, STEP_BYTES) != 0)
            ck_abort_msg("%s: %s", nns_isa_name(layers[layer].isa), fast.steps[i].name);
}

/* The inputs end where a page does that cannot be read. */
START_TEST(primitives_give_the_bits_of_plain_c)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages != MAP_FAILED);
    char *edge = pages + page;
    ck_assert_int_eq(mprotect(edge, page, PROT_NONE), 0);
    unsigned short state[3] = {1, 2, 3};
    for (int draw = 0; draw < DRAWS; draw++) {
        for (char *byte = edge - STEP_BYTES; byte < edge; byte++)
            *byte = (char)(nrand48(state) >> 8);
        for (size_t i = 0; layers[i].fast; i++)
            if (nns_best_isa(layers[i].isa) == layers[i].isa)
                compare(i, edge);
    }
    munmap(pages, 2 * page);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("vector_layer", (const TTest *[]){primitives_give_the_bits_of_plain_c, NULL});
}
