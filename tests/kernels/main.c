/*
 * Checks every fast kernel against its reference, on each instruction set that the CPU has.
 *   kernel_harness [--draws PERCENT] check, on this share of the usual random draws
 *   kernel_harness --time            time each kernel, and its reference, at a typical size
 *   kernel_harness ... --only WORD   either of those, for the cases with this in their name
 *   kernel_harness --isa NAME ...    either of those, on this instruction set alone
 *   kernel_harness --gemm            time our matrix product beside OpenBLAS
 */
#include "kernels/cases.h"

#include "kernels/back_ends.h"
#include "nets/runner.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMED_RUNS 30

typedef struct engines {
    nns_engine *reference, *one_thread, *many_threads;
} engines;

typedef struct findings {
    int checked, used_kernel;
    double worst;
} findings;

/* False if the draw was no valid net. */
static bool draw(sketch *s, const kernel_case *c, uint64_t seed, bool typical)
{
    sketch_begin(s, seed);
    const value *output = c->build(s, typical);
    if (output)
        keep(s, output);
    return output != NULL;
}

static bool check_draw(const engines *e, const kernel_case *c, sketch *s, int seed, findings *f)
{
    runner expected, alone, shared;
    run_sketch(&expected, e->reference, s);
    run_sketch(&alone, e->one_thread, s);
    run_sketch(&shared, e->many_threads, s);
    double error = difference(&alone, &expected);
    bool same_bits = difference(&shared, &alone) == 0;
    f->checked++;
    f->used_kernel += strstr(alone.kernels, c->kernel) != NULL;
    f->worst = fmax(f->worst, error);
    if (error > c->tolerance || !same_bits)
        printf("%s, seed %d: error %.3g%s, in %s\n", c->name, seed, error,
               same_bits ? "" : ", and threads change the result", alone.kernels);
    runner_close(&expected);
    runner_close(&alone);
    runner_close(&shared);
    return error <= c->tolerance && same_bits;
}

/* These two are built on our own matrix product, and a set without one runs the same nets plainly.
 */
static bool has_kernel(const nns_engine *engine, const kernel_case *c)
{
    return engine->kernels.own_gemm || (c->build != patch_conv && c->build != pipeline);
}

/* Seed 0 is the typical size, which is large enough to be shared among threads. */
static bool check_case(const engines *e, const kernel_case *c, int percent)
{
    int draws = (int)((int64_t)c->draws * percent / 100);
    findings f = {0};
    bool passed = true;
    for (int seed = 0; seed <= draws && passed; seed++) {
        sketch s;
        if (draw(&s, c, (uint64_t)seed, seed == 0))
            passed = check_draw(e, c, &s, seed, &f);
        sketch_free(&s);
    }
    passed &= f.used_kernel * 2 > draws || !has_kernel(e->one_thread, c);
    printf("%-8s %-26s %5d nets, %5d on the kernel, worst error %.1e  %s\n",
           nns_isa_name(e->one_thread->settings.isa), c->name, f.checked, f.used_kernel, f.worst,
           passed ? "ok" : "FAILED");
    return passed;
}

static double least_us(nns_engine *engine, sketch *s, int runs)
{
    runner r;
    run_sketch(&r, engine, s);
    double least = INFINITY;
    for (int i = 0; i < runs; i++) {
        rerun_sketch(&r, s);
        least = fmin(least, (double)r.ns / 1e3);
    }
    runner_close(&r);
    return least;
}

static void time_case(const engines *e, const kernel_case *c)
{
    sketch s;
    draw(&s, c, 0, true);
    double fast = least_us(e->one_thread, &s, TIMED_RUNS), plain = least_us(e->reference, &s, 1);
    printf("%-8s %-26s %9.1f us, reference %10.1f us, %6.1fx\n",
           nns_isa_name(e->one_thread->settings.isa), c->name, fast, plain, plain / fast);
    sketch_free(&s);
}

int main(int argc, char **argv)
{
    const char *word = "";
    if (argc >= 3 && strcmp(argv[argc - 2], "--only") == 0) {
        word = argv[argc - 1];
        argc -= 2;
    }
    nns_isa only = NNS_ISA_BEST;
    if (argc >= 3 && strcmp(argv[1], "--isa") == 0 && nns_isa_from_name(argv[2], &only)) {
        argv[2] = argv[0];
        argv += 2;
        argc -= 2;
    }
    bool timing = argc == 2 && strcmp(argv[1], "--time") == 0;
    int percent = argc == 3 && strcmp(argv[1], "--draws") == 0 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (argc == 2 && strcmp(argv[1], "--gemm") == 0) {
        compare_with_openblas();
        return EXIT_SUCCESS;
    }
    if (argc > 1 && !timing && percent < 1) {
        fprintf(stderr,
                "usage: %s [--isa NAME] [--draws PERCENT | --time] [--only WORD] | --gemm\n",
                argv[0]);
        return 2;
    }

    int passed = 0, failed = 0;
    for (nns_isa isa = NNS_ISA_GENERIC; isa <= NNS_ISA_NEON; isa++) {
        if (nns_best_isa(isa) != isa || (only != NNS_ISA_BEST && isa != only))
            continue;
        engines e = {start_engine(isa, 1, true), start_engine(isa, 1, false),
                     start_engine(isa, 3, false)};
        for (const kernel_case *c = kernel_cases; c->name; c++) {
            if (!strstr(c->name, word))
                continue;
            if (timing)
                time_case(&e, c);
            else if (check_case(&e, c, percent ? percent : 100))
                passed++;
            else
                failed++;
        }
        nns_engine_destroy(e.reference);
        nns_engine_destroy(e.one_thread);
        nns_engine_destroy(e.many_threads);
    }
    if (!timing)
        printf("kernels: %d passed, %d failed\n", passed, failed);
    return failed || !(passed || timing) ? EXIT_FAILURE : EXIT_SUCCESS;
}
