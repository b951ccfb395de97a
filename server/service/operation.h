/* What can be asked of a model, from bytes to bytes. Routes and commands are thin over this. */
#ifndef SERVER_SERVICE_OPERATION_H
#define SERVER_SERVICE_OPERATION_H

#include "codec/body.h"
#include "codec/signature.h"
#include "report/requests.h"
#include "service/report_options.h"

#include <stdatomic.h>

/* What the caller sets is borrowed. Release the rest with operation_end, also after a failure. */
typedef struct operation {
    nns_engine *engine;
    nns_model *model;
    signature *signature; /* optional: the shapes and outputs that clients see */
    const char *model_name;
    const char *model_version;
    const atomic_bool *abandoned; /* optional: stops a run that has a deadline */
    const buffer *body;           /* an infer body, or NULL for made-up input */
    const char *body_name;        /* where the body came from, for messages; or NULL */
    body_kind body_kind;
    const report_options *report;
    uint64_t deadline_ns;                  /* 0 for none */
    bool live;                             /* traffic, which the kernel metrics count */
    const request_stats *requests;         /* for the live profile; else NULL */
    const struct operation *next_in_batch; /* of a merged run */

    buffer *out;
    size_t out_json_size; /* for INFER_JSON_SIZE_HEADER; 0 unless raw tensors follow */
    uint64_t decode_ns, compute_ns, encode_ns; /* of an inference */
    int64_t batch_size;    /* of an inference: its first input's first dimension */
    nns_state *next_state; /* of an inference, if `input` asks for it */

    nns_request input; /* the body's tensors, or made-up ones */
    infer_request decoded;
    nns_named_tensor *made_up;
} operation;

typedef nns_status operation_function(operation *self, nns_worker *worker, nns_error *err);

operation_function operation_infer;
operation_function operation_summary;
operation_function operation_profile;
operation_function operation_live_profile;

/* Fills `input` and `decoded`, unless that has been done. The functions above call it. */
nns_status operation_read_input(operation *self, nns_error *err);

/* Triton's parameter `timeout` of a decoded request: the longest wait in the queue, or 0. */
uint64_t operation_longest_wait_ns(const operation *self);

bool operation_is_overdue(const operation *self);

/* The last step of an inference: writes `result` to `out`. */
nns_status operation_answer(operation *self, const nns_result *result, nns_error *err);

/* Before operation_end: makes a lack of memory final if no retry could help. Returns the status. */
nns_status operation_judge_failure(const operation *self, nns_error *err);

/* Before operation_end: adds to a refusal what looks wrong with the inputs' shapes. */
void operation_advise(const operation *self, nns_error *err);

/* Frees what it has made, but for `out`. It may be called again. */
void operation_end(operation *self);

#endif
