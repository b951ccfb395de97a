/* Runs a model, its conversion and its float forms on the same real numbers. */
#ifndef NNS_REQUANTIZE_MEASURE_H
#define NNS_REQUANTIZE_MEASURE_H

#include "formats/tflite/model.h"

enum {
    NNS_MEASURED_CLAMPED, /* float, which the others are compared with */
    NNS_MEASURED_UNCLAMPED,
    NNS_MEASURED_BEFORE,
    NNS_MEASURED_AFTER,
    NNS_MEASURED_COUNT,
};

typedef struct nns_measurement {
    nns_model *models[NNS_MEASURED_COUNT]; /* with the same inputs and outputs */
    nns_worker *worker;
    const nns_request *sample;        /* or NULL */
    const nns_tflite_subgraph *entry; /* of the original, for the ranges of its inputs */
    nns_region *scratch;

    nns_requantized_end *outputs; /* get their errors */
    int samples;
    int failed_model; /* after a failure: which one was running, or NNS_NONE */
} nns_measurement;

nns_status nns_measure(nns_measurement *m, nns_error *err);

#endif
