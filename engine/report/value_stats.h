/* The observer that sees every value of a run. */
#ifndef NNS_REPORT_VALUE_STATS_H
#define NNS_REPORT_VALUE_STATS_H

#include "runtime/model.h"

typedef struct nns_seen_value {
    nns_tensor tensor; /* without data; no type if the run did not show it */
    nns_value_stats stats;
} nns_seen_value;

/* Runs the request. `seen` has a zeroed entry for each value of the model's described graph. */
nns_status nns_observe_values(nns_model *model, nns_worker *worker, const nns_request *request,
                              nns_seen_value *seen, nns_error *err);

#endif
