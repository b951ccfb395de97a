#include "runtime/roofline.h"

#include "base/system.h"
#include "kernels/back_ends.h"
#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

/* Many short trials and the best of them, since a busy machine only ever slows one down. */
#define TRIALS 12
#define ARITHMETIC_ROUNDS 20000
#define TRIAL_BYTES ((int64_t)4 << 20)

/* Sizes that lie in the first, second and third cache of common CPUs, and in memory. */
static const int64_t level_bytes[NNS_MEMORY_LEVELS] = {16 << 10, 128 << 10, 2 << 20, 64 << 20};

static nns_kernels best_kernels(void)
{
    nns_kernels kernels;
    nns_kernels_init(&kernels, nns_best_isa(NNS_ISA_BEST));
    return kernels;
}

static double per_ns(int64_t amount, uint64_t start)
{
    return (double)amount / (double)(nns_now_ns() - start + 1);
}

static double measure_arithmetic(bool on_bytes)
{
    nns_kernels kernels = best_kernels();
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        float sink = 1;
        uint64_t start = nns_now_ns();
        int64_t operations =
            (on_bytes ? kernels.spin_bytes : kernels.spin_arithmetic)(ARITHMETIC_ROUNDS, &sink);
        best = fmax(best, per_ns(operations, start));
    }
    return best;
}

static double measure_reading(const float *memory, int64_t bytes)
{
    nns_kernels kernels = best_kernels();
    int64_t passes = nns_divide_up(TRIAL_BYTES, bytes);
    double best = 0;
    for (int trial = 0; trial < (bytes > TRIAL_BYTES ? 2 : TRIALS); trial++) {
        uint64_t start = nns_now_ns();
        for (int64_t pass = 0; pass < passes; pass++)
            kernels.read_memory(memory, bytes / (int64_t)sizeof *memory);
        best = fmax(best, per_ns(passes * bytes, start));
    }
    return best;
}

double nns_roofline_operations_per_ns(nns_roofline *roofline, bool on_bytes)
{
    pthread_mutex_lock(&roofline->lock);
    if (!roofline->operations_per_ns[on_bytes])
        roofline->operations_per_ns[on_bytes] = measure_arithmetic(on_bytes);
    double limit = roofline->operations_per_ns[on_bytes];
    pthread_mutex_unlock(&roofline->lock);
    return limit;
}

static double read_level(nns_roofline *roofline, nns_budget *budget, int level)
{
    nns_error ignored;
    nns_pages pages;
    size_t bytes = (size_t)level_bytes[level];
    /* The smaller levels are too small to matter to the budget. */
    budget = level_bytes[level] > TRIAL_BYTES ? budget : NULL;
    if (!roofline->bytes_per_ns[level] &&
        nns_pages_map(budget, bytes, &pages, &ignored) == NNS_OK) {
        memset(pages.start, 0, bytes);
        roofline->bytes_per_ns[level] = measure_reading((float *)pages.start, level_bytes[level]);
        nns_pages_unmap(budget, &pages);
    }
    return roofline->bytes_per_ns[level];
}

double nns_roofline_bytes_per_ns(nns_roofline *roofline, nns_budget *budget, int64_t bytes)
{
    pthread_mutex_lock(&roofline->lock);
    double limit = 0;
    /* Where there is no memory to measure a level with, the one above it is still a limit. */
    for (int level = NNS_MEMORY_LEVELS - 1; level >= 0 && !limit; level--)
        if (bytes >= level_bytes[level] || level == 0)
            limit = read_level(roofline, budget, level);
    pthread_mutex_unlock(&roofline->lock);
    return limit ? limit : INFINITY;
}
