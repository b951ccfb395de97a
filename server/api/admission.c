#include "api/admission.h"

size_t admission_bytes(size_t held_bytes)
{
    return held_bytes > BUFFER_LARGEST_UNCHARGED ? held_bytes : 0;
}

task_terms admission_terms(const call *routed, size_t body_bytes)
{
    const served_model *served = routed->served;
    return (task_terms){
        .max_waiting = (size_t)max_queue_of(served->name, routed->api->settings, &served->config),
        .bytes = admission_bytes(body_bytes),
        .longest_wait_ns = served->config.queue_timeout_ns,
        .max_batch = routed->traffic ? (size_t)served->batching.max_batch : 0,
        .batch_delay_ns = served->batching.delay_ns,
    };
}

void admission_check(const call *self, uint64_t declared_size)
{
    task_terms terms = admission_terms(self, declared_size);
    http_request *request = self->request;
    if (scheduler_admit(self->api->scheduler, &self->served->queue, &terms, &request->refusal) !=
        NNS_OK)
        request->refusal_status = HTTP_UNAVAILABLE;
}
