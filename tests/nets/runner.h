/* Runs a complete net on an engine, in an arena that is first filled with NaN. */
#ifndef TESTS_NETS_RUNNER_H
#define TESTS_NETS_RUNNER_H

#include "nets/sketch.h"
#include "runtime/engine.h"

typedef struct runner {
    nns_engine *engine;
    nns_program program;
    nns_region region;

    /* Of the latest run. */
    nns_tensor *outputs;
    size_t output_count;
    int segments;
    char kernels[2048]; /* "name:implementation " for each step */
    uint64_t ns;
} runner;

nns_engine *start_engine(nns_isa isa, int threads, bool no_optimize);

nns_status runner_open(runner *r, nns_engine *engine, const nns_net *net, nns_error *err);
void runner_close(runner *r);

/* `inputs` go by the net's order. */
nns_status runner_run(runner *r, const nns_tensor *inputs, nns_error *err);

/* Completes the sketch if need be, opens it and runs it on its own inputs, or ends the program. */
void run_sketch(runner *r, nns_engine *engine, sketch *s);
void rerun_sketch(runner *r, const sketch *s);

/*
 * The largest difference between the outputs, as a share of the largest expected magnitude.
 * Infinite if their types or shapes differ, or the places of what is not finite.
 */
double difference(const runner *actual, const runner *expected);

#endif
