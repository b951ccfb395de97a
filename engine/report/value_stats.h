/* The observer that sees every value of a run. */
#ifndef NNS_REPORT_VALUE_STATS_H
#define NNS_REPORT_VALUE_STATS_H

#include "runtime/model.h"

/* When the run first showed a NaN in a value, and an infinity, counted from 1; 0 for never. */
typedef struct nns_onset {
    uint64_t nan, infinity;
} nns_onset;

typedef struct nns_seen_value {
    nns_tensor tensor; /* as it first was, without data; no type if the run did not show it */
    nns_value_stats stats;
    nns_onset onset;
    uint64_t latest_run; /* of its graph */
} nns_seen_value;

/* It mirrors the model's described graph, or the body of a loop or a submodel in that. */
typedef struct nns_seen_graph {
    nns_seen_value *values;
    size_t value_count;
    struct nns_seen_graph *bodies;
    uint64_t runs;
    bool shapes_vary; /* from one run to another */
} nns_seen_graph;

/* Runs the request, and fills `seen` with memory from `region`. */
nns_status nns_observe_values(nns_model *model, nns_worker *worker, const nns_request *request,
                              nns_region *region, nns_seen_graph *seen, nns_error *err);

#endif
