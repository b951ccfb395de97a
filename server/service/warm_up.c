#include "service/warm_up.h"

#include "service/every_worker.h"
#include "service/operation.h"
#include "service/tensor_bytes.h"
#include "util/fail.h"

#include <stdio.h>
#include <stdlib.h>

/* Made-up input can be far larger than any real one, and must not hold up the start. */
#define LONGEST_MADE_UP_NS (30 * NS_PER_SECOND)
#define LONGEST_RECALL_NS (2 * NS_PER_SECOND)

/* A longer run hides its page faults, and on every worker at once would hold up the clients. */
#define LONGEST_SPREAD_RUN_NS (NS_PER_SECOND / 4)

/* For the plan of a shape that no warm-up could know, and for a body as large as a usual image. */
#define WORKER_HEAP_BYTES (512 << 10)
#define LOOP_HEAP_BYTES (1 << 20)
#define LEAST_PAGE_BYTES 4096

typedef struct trial {
    nns_model *model;
    const atomic_bool *cancelled;
    uint64_t deadline_ns;
    nns_named_tensor *inputs;
    uint64_t took_ns;
    nns_error err;
} trial;

static bool should_stop(void *context)
{
    const trial *self = context;
    return atomic_load(self->cancelled) || nns_now_ns() >= self->deadline_ns;
}

static void run_timed(void *context, nns_worker *worker)
{
    trial *self = context;
    nns_request request = {.inputs = self->inputs,
                           .input_count = nns_model_describe(self->model)->input_count,
                           .cancelled = should_stop,
                           .context = self};
    nns_result result;
    uint64_t start_ns = nns_now_ns();
    self->err.status = nns_model_run(self->model, worker, &request, &result, &self->err);
    self->took_ns = nns_now_ns() - start_ns;
}

/* An infer body with binary tensors. Returns the size of its JSON. */
static size_t write_body(buffer *body, const nns_named_tensor *inputs, size_t count)
{
    json_t *list = json_array();
    for (const nns_named_tensor *input = inputs; input < inputs + count; input++) {
        const nns_tensor *tensor = &input->tensor;
        json_t *entry = json_of_tensor_info(&(nns_tensor_info){
            .name = input->name, .dtype = tensor->dtype, .shape = tensor->shape});
        json_t *size = json_pack("{sI}", "binary_data_size", (json_int_t)tensor_bytes(tensor));
        list = json_with_item(list, json_with_member(entry, "parameters", size));
    }
    json_write(body,
               json_pack("{so s{sb}}", "inputs", list, "parameters", "binary_data_output", true));
    size_t json_size = body->size;
    for (const nns_named_tensor *input = inputs; input < inputs + count; input++)
        if (tensor_bytes(&input->tensor) > 0)
            buffer_append(body, input->tensor.data, tensor_bytes(&input->tensor));
    return json_size;
}

static void infer_copy(const void *request, nns_worker *worker)
{
    nns_error err;
    operation work = *(const operation *)request;
    buffer answer = {.engine = work.engine};
    work.out = &answer;
    operation_infer(&work, worker, &err);
    operation_end(&work);
    buffer_free(&answer);
}

/* Each worker has its own arena, scratch memory, stack, heap and caches, for the codecs too. */
static void spread(nns_engine *engine, const trial *proven)
{
    buffer body = {.engine = engine};
    char json_size[24];
    snprintf(json_size, sizeof json_size, "%zu",
             write_body(&body, proven->inputs, nns_model_describe(proven->model)->input_count));
    if (body.status == NNS_OK)
        call_on_every_worker(engine, infer_copy,
                             &(operation){.engine = engine,
                                          .model = proven->model,
                                          .model_name = "",
                                          .model_version = "",
                                          .abandoned = proven->cancelled,
                                          .deadline_ns = proven->deadline_ns,
                                          .body = &body,
                                          .body_kind.json_size = json_size,
                                          .report = &(report_options){.format = REPORT_JSON}});
    buffer_free(&body);
}

typedef struct warming {
    nns_engine *engine;
    trial trial;
    uint64_t slowest_spread_ns;
} warming;

/* An arena that has served the slowest shape will mostly do for the others. */
static nns_status warm_shapes(warming *self, const nns_named_shape *shapes, size_t count)
{
    trial *next = &self->trial;
    TRY(nns_model_make_inputs(next->model, shapes, count, &next->inputs, &next->err));
    nns_engine_call(self->engine, run_timed, next);
    if (next->err.status == NNS_OK && next->took_ns > self->slowest_spread_ns &&
        next->took_ns < LONGEST_SPREAD_RUN_NS) {
        self->slowest_spread_ns = next->took_ns;
        spread(self->engine, next);
    }
    nns_free(next->inputs);
    return next->err.status;
}

/* Whether the model took any of them. Those of another interface simply fail. */
static bool warm_recalled(warming *self, nns_model *predecessor)
{
    size_t count = nns_model_describe(predecessor)->input_count;
    nns_named_shape *shapes = calloc(count + 1, sizeof *shapes);
    bool took_any = false;
    self->trial.deadline_ns = nns_now_ns() + LONGEST_RECALL_NS;
    size_t age = 0;
    for (;
         shapes && !should_stop(&self->trial) && nns_model_recall_shapes(predecessor, age, shapes);
         age++) {
        nns_status status = warm_shapes(self, shapes, count);
        took_any |= status == NNS_OK || status == NNS_CANCELLED;
    }
    /* The latest is the likeliest to come next, so it is the one to leave in the caches. */
    self->slowest_spread_ns = 0;
    if (age > 1 && !should_stop(&self->trial) && nns_model_recall_shapes(predecessor, 0, shapes))
        warm_shapes(self, shapes, count);
    free(shapes);
    return took_any;
}

nns_status warm_up(nns_engine *engine, nns_model *model, nns_model *predecessor,
                   const atomic_bool *cancelled, nns_error *err)
{
    warming self = {.engine = engine, .trial = {.model = model, .cancelled = cancelled}};
    if (predecessor && warm_recalled(&self, predecessor))
        return NNS_OK;
    self.trial.deadline_ns = nns_now_ns() + LONGEST_MADE_UP_NS;
    nns_status status = warm_shapes(&self, NULL, 0);
    *err = self.trial.err;
    return status;
}

/* Twice, since the C library maps the first block of a new size, and keeps only the later ones. */
static void touch_heap(size_t bytes)
{
    for (int round = 0; round < 2; round++) {
        volatile char *block = malloc(bytes);
        for (size_t i = 0; block && i < bytes; i += LEAST_PAGE_BYTES)
            block[i] = 0;
        free((void *)block);
    }
}

static void touch_worker_heap(const void *context, nns_worker *worker)
{
    (void)context;
    (void)worker;
    touch_heap(WORKER_HEAP_BYTES);
}

static void touch_loop_heap(void *context)
{
    (void)context;
    touch_heap(LOOP_HEAP_BYTES);
}

void warm_up_heaps(nns_engine *engine, loop_caller *loop)
{
    loop_call(loop, touch_loop_heap, NULL);
    call_on_every_worker(engine, touch_worker_heap, NULL);
}
