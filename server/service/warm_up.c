#include "service/warm_up.h"

#include "util/fail.h"
#include "util/macros.h"

#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

/* Made-up input can be far larger than any real one, and must not hold up the start. */
#define LONGEST_MADE_UP_NS (30 * NS_PER_SECOND)
#define LONGEST_RECALL_NS (2 * NS_PER_SECOND)

/* A longer run hides its page faults, and on every worker at once would hold up the clients. */
#define LONGEST_SPREAD_RUN_NS (NS_PER_SECOND / 4)

/* A worker that has not come by then is busy, and so is warm. */
#define LONGEST_MEETING_NS (NS_PER_SECOND / 200)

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

static nns_status run(trial *self, nns_worker *worker, nns_error *err)
{
    nns_request request = {.inputs = self->inputs,
                           .input_count = nns_model_describe(self->model)->input_count,
                           .cancelled = should_stop,
                           .context = self};
    nns_result result;
    return nns_model_run(self->model, worker, &request, &result, err);
}

static void run_timed(void *context, nns_worker *worker)
{
    trial *self = context;
    uint64_t start_ns = nns_now_ns();
    self->err.status = run(self, worker, &self->err);
    self->took_ns = nns_now_ns() - start_ns;
}

typedef struct meeting {
    trial *trial;
    int expected;
    atomic_int arrived;
    sem_t everyone_came, left;
} meeting;

typedef struct guest {
    nns_job job;
    meeting *meeting;
} guest;

/* It keeps its worker until the other jobs have one, or the same worker would take them all. */
static void attend(nns_job *job, nns_worker *worker)
{
    meeting *self = CONTAINER_OF(job, guest, job)->meeting;
    if (atomic_fetch_add(&self->arrived, 1) + 1 == self->expected)
        for (int i = 0; i < self->expected; i++)
            sem_post(&self->everyone_came);
    uint64_t until_ns = nns_now_ns() + LONGEST_MEETING_NS;
    nns_error err;
    run(self->trial, worker, &err);
    sem_clockwait(
        &self->everyone_came, CLOCK_MONOTONIC,
        &(struct timespec){(time_t)(until_ns / NS_PER_SECOND), (long)(until_ns % NS_PER_SECOND)});
    sem_post(&self->left);
}

/* Each worker has its own arena, scratch memory, stack and heap. */
static void run_on_every_worker(nns_engine *engine, trial *proven)
{
    meeting all = {.trial = proven, .expected = nns_engine_settings(engine).threads};
    guest *guests = calloc((size_t)all.expected, sizeof *guests);
    if (!guests)
        return;
    sem_init(&all.everyone_came, 0, 0);
    sem_init(&all.left, 0, 0);
    for (int i = 0; i < all.expected; i++) {
        guests[i] = (guest){.job.run = attend, .meeting = &all};
        nns_engine_submit(engine, &guests[i].job);
    }
    for (int left = 0; left < all.expected;)
        left += sem_wait(&all.left) == 0;
    sem_destroy(&all.everyone_came);
    sem_destroy(&all.left);
    free(guests);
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
        run_on_every_worker(self->engine, next);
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
    for (size_t age = 0;
         shapes && !should_stop(&self->trial) && nns_model_recall_shapes(predecessor, age, shapes);
         age++) {
        nns_status status = warm_shapes(self, shapes, count);
        took_any |= status == NNS_OK || status == NNS_CANCELLED;
    }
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
