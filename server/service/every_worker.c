#include "service/every_worker.h"

#include "util/macros.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* A worker that has not come by then is busy. */
#define LONGEST_MEETING_NS (NS_PER_SECOND / 200)

typedef struct meeting {
    worker_function *function;
    const void *context;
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
    self->function(self->context, worker);
    sem_clockwait(
        &self->everyone_came, CLOCK_MONOTONIC,
        &(struct timespec){(time_t)(until_ns / NS_PER_SECOND), (long)(until_ns % NS_PER_SECOND)});
    sem_post(&self->left);
}

void call_on_every_worker(nns_engine *engine, worker_function *function, const void *context)
{
    meeting all = {
        .function = function, .context = context, .expected = nns_engine_settings(engine).threads};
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
