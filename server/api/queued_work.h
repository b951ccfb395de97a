/* A call that waits in a model's queue, and what a worker does for it. */
#ifndef SERVER_API_QUEUED_WORK_H
#define SERVER_API_QUEUED_WORK_H

#include "api/call.h"
#include "api/query.h"
#include "service/sequence_turn.h"

typedef struct queued_route {
    operation_function *function;
    const option *query;
    query_rule query_rule;
    bool is_predict;
    bool reads_body;
    bool runs_model;
    bool advances_state;
    const char *third_content_type;
} queued_route;

typedef struct queued_call {
    task task;
    call call;
    queued_route route;
    report_options report;
    operation operation;
    request_stats requests;
    sequence_turn turn;
    int64_t run_items; /* of the run that it stands for in the metrics */
    nns_status status;
    nns_error err;
} queued_call;

static inline queued_call *queued_call_of(const task *queued)
{
    return queued ? CONTAINER_OF(queued, queued_call, task) : NULL;
}

/* The task's `prepare`, `can_share_run` and `run`. */
void queued_decode(task *queued);
bool queued_can_share_run(const task *queued, const task *other);
bool queued_run(task *running, nns_worker *worker);

/* Not for a step of a sequence: its later requests would miss it. */
void queued_allow_abandoning(queued_call *self);

/* Gives up its turn in a sequence, and frees its tensors. It may be called again. */
void queued_end_work(queued_call *self);

#endif
