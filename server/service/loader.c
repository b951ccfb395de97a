#include "service/loader.h"

#include "util/log.h"

/* Made-up input can be far larger than any real one, and must not hold up the start. */
#define LONGEST_WARM_UP_NS (30 * NS_PER_SECOND)

typedef struct warm_up {
    loader *owner;
    uint64_t deadline_ns;
    nns_status status;
    nns_error err;
} warm_up;

static bool should_stop(void *context)
{
    const warm_up *self = context;
    return atomic_load(&self->owner->cancelled) || nns_now_ns() >= self->deadline_ns;
}

static void run_warm_up(void *context, nns_worker *worker)
{
    warm_up *self = context;
    nns_model *model = self->owner->model;
    nns_named_tensor *inputs;
    self->status = nns_model_make_inputs(model, NULL, 0, &inputs, &self->err);
    if (self->status != NNS_OK)
        return;

    self->deadline_ns = nns_now_ns() + LONGEST_WARM_UP_NS;
    nns_request request = {.inputs = inputs,
                           .input_count = nns_model_describe(model)->input_count,
                           .cancelled = should_stop,
                           .context = self};
    nns_result result;
    self->status = nns_model_run(model, worker, &request, &result, &self->err);
    nns_free(inputs);
}

static void load(uv_work_t *work)
{
    loader *self = work->data;
    const served_model *served = self->current;
    nns_error *outcome = &self->outcome;
    if (nns_model_load(self->engine, served->path, &self->model, outcome) != NNS_OK) {
        self->model = NULL;
        return;
    }
    if (nns_model_check_runnable(self->model, outcome) != NNS_OK)
        return;
    if (batching_prepare(&self->batching, self->engine, self->model, served->name, self->settings,
                         &served->config, outcome) != NNS_OK)
        return;
    *outcome = (nns_error){.status = NNS_OK};

    /* Some good models refuse made-up input, so a failure here only warns. */
    warm_up trial = {.owner = self};
    nns_engine_call(self->engine, run_warm_up, &trial);
    if (trial.status != NNS_OK && !atomic_load(&self->cancelled))
        log_warning("model '%s' version %s: the warm-up on made-up input failed: %s", served->name,
                    served->version, trial.err.message);
}

static void load_next(loader *self, uv_loop_t *loop, served_model *next);

static void put_in_place(uv_work_t *work, int status)
{
    (void)status;
    loader *self = work->data;
    served_model *served = self->current;
    served->model = self->model;
    served->batching = self->batching;
    served->loading = false;
    served->ready = self->outcome.status == NNS_OK;
    served->why_not_ready = self->outcome;
    self->on_model(self, served);
    load_next(self, work->loop, TAILQ_NEXT(served, link));
}

static void load_next(loader *self, uv_loop_t *loop, served_model *next)
{
    self->current = next;
    if (next && !atomic_load(&self->cancelled))
        uv_queue_work(loop, &self->work, load, put_in_place);
    else if (self->on_end)
        self->on_end(self);
}

void loader_start(loader *self, uv_loop_t *loop, repository *models)
{
    self->work.data = self;
    load_next(self, loop, TAILQ_FIRST(models));
}

void loader_cancel(loader *self)
{
    atomic_store(&self->cancelled, true);
}

void loader_log_failure(const served_model *served)
{
    log_error("model '%s' version %s is not ready: %s: %s", served->name, served->version,
              served->path, served->why_not_ready.message);
}
