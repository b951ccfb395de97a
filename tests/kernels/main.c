/*
 * Checks every fast kernel against its reference, on each instruction set that the CPU has.
 *   kernel_harness [--draws PERCENT] check, on this share of the usual random draws
 *   kernel_harness --small ...       check, without the typical size, which an emulator finds slow
 *   kernel_harness --time            time each kernel, and its reference, at a typical size
 *   kernel_harness ... --only WORD   either of those, for the cases with this in their name
 *   kernel_harness --isa NAME ...    either of those, on this instruction set alone
 *   kernel_harness --gemm            time our matrix product beside OpenBLAS
 */
#include "kernels/cases.h"

#include "kernels/back_ends.h"
#include "nets/runner.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMED_RUNS 30

typedef struct options {
    const char *word;
    nns_isa isa;
    int percent, small, timing, gemm;
} options;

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

/* These two need our own matrix product. A set without one runs the same nets plainly. */
static bool has_kernel(const nns_engine *engine, const kernel_case *c)
{
    return engine->kernels.own_gemm || (c->build != patch_conv && c->build != pipeline);
}

#define HANDFUL 6

/* Seed 0 is the typical size, which is large enough to be shared among threads. */
static bool check_case(const engines *e, const kernel_case *c, const options *o)
{
    int draws = (int)((int64_t)c->draws * o->percent / 100);
    findings f = {0};
    bool passed = true;
    for (int seed = o->small; seed <= draws + o->small && passed; seed++) {
        sketch s;
        if (draw(&s, c, (uint64_t)seed, seed == 0))
            passed = check_draw(e, c, &s, seed, &f);
        sketch_free(&s);
    }
    /* Most draws must reach the kernel. Of a handful, chance decides how many do. */
    int least = draws < HANDFUL ? 1 : draws / 2 + 1;
    passed &= f.used_kernel >= least || !has_kernel(e->one_thread, c);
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

static bool read_options(int argc, char **argv, options *o)
{
    const struct option known[] = {
        {"draws", required_argument, NULL, 'd'},
        {"isa", required_argument, NULL, 'i'},
        {"only", required_argument, NULL, 'o'},
        {"small", no_argument, &o->small, 1},
        {"time", no_argument, &o->timing, 1},
        {"gemm", no_argument, &o->gemm, 1},
        {0},
    };
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == 'd')
            o->percent = (int)strtol(optarg, NULL, 10);
        else if (letter == 'o')
            o->word = optarg;
        else if (letter && !(letter == 'i' && nns_isa_from_name(optarg, &o->isa)))
            return false;
    }
    return optind == argc && o->percent > 0;
}

int main(int argc, char **argv)
{
    options o = {.word = "", .isa = NNS_ISA_BEST, .percent = 100};
    if (!read_options(argc, argv, &o)) {
        fprintf(
            stderr,
            "usage: %s [--isa NAME] [--only WORD] [--draws PERCENT] [--small | --time | --gemm]\n",
            argv[0]);
        return 2;
    }
    if (o.gemm) {
        compare_with_openblas();
        return EXIT_SUCCESS;
    }

    int passed = 0, failed = 0;
    for (nns_isa isa = NNS_ISA_GENERIC; isa <= NNS_ISA_NEON; isa++) {
        if (nns_best_isa(isa) != isa || (o.isa != NNS_ISA_BEST && isa != o.isa))
            continue;
        engines e = {start_engine(isa, 1, true), start_engine(isa, 1, false),
                     start_engine(isa, 3, false)};
        for (const kernel_case *c = kernel_cases; c->name; c++) {
            if (!strstr(c->name, o.word))
                continue;
            if (o.timing)
                time_case(&e, c);
            else if (check_case(&e, c, &o))
                passed++;
            else
                failed++;
        }
        nns_engine_destroy(e.reference);
        nns_engine_destroy(e.one_thread);
        nns_engine_destroy(e.many_threads);
    }
    if (!o.timing)
        printf("kernels: %d passed, %d failed\n", passed, failed);
    return failed || !(passed || o.timing) ? EXIT_FAILURE : EXIT_SUCCESS;
}
