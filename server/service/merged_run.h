/* One run for several decoded infer requests: joins their inputs, and cuts up the outputs. */
#ifndef SERVER_SERVICE_MERGED_RUN_H
#define SERVER_SERVICE_MERGED_RUN_H

#include "service/operation.h"

/* The items that a request would add to a batch, or 0 if it must run alone. */
size_t merged_run_items(const operation *member);

/* For two requests that have items. */
bool merged_run_can_share(const operation *member, const operation *other);

typedef struct merged_run {
    const operation *first;
    nns_named_tensor *inputs, *slices;
    size_t input_count;
    nns_result result;
    int64_t items, answered_items;
    uint64_t compute_ns;
} merged_run;

/*
 * Runs `first` and those that follow it through `next_in_batch`, until all are past their deadlines
 * or abandoned. A failure may be any one's. Either way, free `self`, before any member is ended.
 */
nns_status merged_run_start(merged_run *self, const operation *first, nns_worker *worker,
                            nns_error *err);

/* Writes a member's answer. Call it for each in turn, before the worker runs anything else. */
nns_status merged_run_answer(merged_run *self, operation *member, nns_error *err);

void merged_run_free(merged_run *self);

#endif
