/* Finds out whether requests to a model get the same answers in a batch as alone. */
#ifndef SERVER_SERVICE_BATCH_TRIAL_H
#define SERVER_SERVICE_BATCH_TRIAL_H

#include <nnservd.h>
#include <stdatomic.h>

/* Fails with the reason if they may not. Not for use from a job. */
nns_status batch_trial_run(nns_engine *engine, nns_model *model, const atomic_bool *cancelled,
                           nns_error *err);

#endif
