/*
 * What the targets that load a model share. Their input has up to three parts, between borders:
 *
 * 1. The model's file, so that any model is an input as it stands.
 * 2. The file "params" beside it: Paddle's parameters, or ONNX's external data.
 * 3. The trial: a byte for the kernels, one for the report, one for the size of open dimensions,
 *    and the rest for the inputs' elements, in a cycle.
 */
#ifndef TESTS_FUZZ_TARGETS_MODEL_H
#define TESTS_FUZZ_TARGETS_MODEL_H

#include "fuzz/support/target.h"

typedef struct fuzz_trial {
    nns_model *model;
    nns_worker *worker;
    uint8_t report;
    nns_request *request; /* NULL if the model cannot run, or would take long */
} fuzz_trial;

/* Loads and summarizes the model, and calls `use` if it loads. Then the budget must be empty. */
void fuzz_with_model(fuzz_bytes input, void (*use)(const fuzz_trial *trial));

/* Likewise, but the first part is a net.json, and the second the model that it knows as "part". */
void fuzz_with_network(fuzz_bytes input, void (*use)(const fuzz_trial *trial));

#endif
