/* steps.c is built for each instruction set, and in plain C for each number of lanes. */
#ifndef TESTS_VECTOR_LAYER_STEPS_H
#define TESTS_VECTOR_LAYER_STEPS_H

#include <stddef.h>
#include <stdint.h>

#define STEP_BYTES 1024
#define MOST_STEPS 512

typedef struct step_results {
    int count;
    struct {
        const char *name;
        char bytes[STEP_BYTES]; /* what a step does not write stays as it was */
    } steps[MOST_STEPS];
} step_results;

/* Runs every primitive on the STEP_BYTES of random bits that come before `edge`. */
typedef void steps_function(const char *edge, step_results *results);

steps_function run_steps_avx2, run_steps_avx512, run_steps_neon;
steps_function run_steps_generic, run_steps_plain8, run_steps_plain16;

#endif
