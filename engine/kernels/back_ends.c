/* The Makefile defines NNS_BUILT_ and the name of each set in its ISAS. */
#include "kernels/back_ends.h"

#include "kernels/blas.h"

#include <pthread.h>

typedef struct back_end {
    nns_isa isa;
    bool (*cpu_runs)(void);
    void (*fill)(nns_kernels *kernels);
} back_end;

static bool any_cpu_runs(void)
{
    return true;
}

void nns_fill_generic(nns_kernels *kernels);

#ifdef NNS_BUILT_avx2
void nns_fill_avx2(nns_kernels *kernels);

static bool cpu_runs_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#endif

#ifdef NNS_BUILT_neon
#include <sys/auxv.h>

void nns_fill_neon(nns_kernels *kernels);
void nns_fill_integer_quads_neondot(nns_kernels *kernels);

static void fill_best_neon(nns_kernels *kernels)
{
    nns_fill_neon(kernels);
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        nns_fill_integer_quads_neondot(kernels);
}
#endif

#ifdef NNS_BUILT_avx512
void nns_fill_avx512(nns_kernels *kernels);

/* The builtin also asks whether the system saves these registers. */
static bool cpu_runs_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("fma");
}
#endif

/* The tests have its kernels in plain C too. */
#ifdef NNS_BUILT_plain512
void nns_fill_avx512(nns_kernels *kernels);
#endif

/* The best first. */
static const back_end back_ends[] = {
#ifdef NNS_BUILT_plain512
    {NNS_ISA_AVX512, any_cpu_runs, nns_fill_avx512},
#endif
#ifdef NNS_BUILT_avx512
    {NNS_ISA_AVX512, cpu_runs_avx512, nns_fill_avx512},
#endif
#ifdef NNS_BUILT_avx2
    {NNS_ISA_AVX2, cpu_runs_avx2, nns_fill_avx2},
#endif
#ifdef NNS_BUILT_neon
    {NNS_ISA_NEON, any_cpu_runs, fill_best_neon},
#endif
    {NNS_ISA_GENERIC, any_cpu_runs, nns_fill_generic},
};

static bool is_within(nns_isa isa, nns_isa cap)
{
    return cap == NNS_ISA_BEST || isa == cap || (isa == NNS_ISA_AVX2 && cap == NNS_ISA_AVX512);
}

static const back_end *best_back_end(nns_isa cap)
{
    const back_end *best = back_ends;
    while (best->isa != NNS_ISA_GENERIC && !(is_within(best->isa, cap) && best->cpu_runs()))
        best++;
    return best;
}

nns_isa nns_best_isa(nns_isa cap)
{
    return best_back_end(cap)->isa;
}

void nns_kernels_init(nns_kernels *kernels, nns_isa isa)
{
    *kernels = (nns_kernels){.isa = isa};
    nns_blas_fill(kernels);
    best_back_end(isa)->fill(kernels);
}

static nns_kernels half_width;

static void fill_half_width(void)
{
    nns_kernels_init(&half_width, nns_best_isa(NNS_ISA_AVX2));
}

/* Zen 4 runs a wide vector as two halves, empty or not, and gains about a tenth by it. */
static bool cpu_splits_vectors(void)
{
#ifdef __x86_64__
    return __builtin_cpu_is("amdfam19h");
#else
    return false;
#endif
}

const nns_kernels *nns_kernels_for(const nns_kernels *kernels, int64_t width)
{
    if (!kernels || kernels->isa != NNS_ISA_AVX512)
        return kernels;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_half_width);
    int64_t padded = nns_round_up(width, kernels->lanes);
    int64_t saved = padded - nns_round_up(width, half_width.lanes);
    bool is_thin = cpu_splits_vectors() ? width < kernels->lanes || saved * 10 >= padded
                                        : width <= half_width.lanes;
    return is_thin && half_width.isa == NNS_ISA_AVX2 ? &half_width : kernels;
}
