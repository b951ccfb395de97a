#include "base/worker.h"

#include "base/integers.h"

#include <signal.h>
#include <string.h>
#include <time.h>

#define ARENA_IDLE_SECONDS 5
#define ARENA_GRAIN ((int64_t)64 << 10)
#define STACK_BYTES ((size_t)8 << 20)

static void wake_one(nns_pool *pool)
{
    nns_worker *sleeper = pool->sleepers;
    pool->sleepers = sleeper->next_sleeper;
    sleeper->sleeping = false;
    atomic_fetch_add(&pool->awake, 1);
    pthread_cond_signal(&sleeper->wake);
}

void nns_pool_call_for_help(nns_pool *pool, int count)
{
    if (atomic_load_explicit(&pool->awake, memory_order_relaxed) >= pool->cpus)
        return;
    pthread_mutex_lock(&pool->lock);
    while (pool->sleepers && count-- > 0 && atomic_load(&pool->awake) < pool->cpus)
        wake_one(pool);
    pthread_mutex_unlock(&pool->lock);
}

/* ---- A worker's memory ---- */

char *nns_worker_arena(nns_worker *worker, size_t bytes, nns_error *err)
{
    size_t rounded = (size_t)nns_round_up((int64_t)bytes + 1, ARENA_GRAIN);
    if (rounded > worker->arena.bytes) {
        nns_pages_unmap(worker->pool->budget, &worker->arena);
        if (nns_pages_map(worker->pool->budget, rounded, &worker->arena, err) != NNS_OK)
            return NULL;
    }
    worker->arena_lent = true;
    worker->arena_needed |= rounded > worker->arena.bytes / 4;
    return worker->arena.start;
}

nns_region *nns_worker_fresh_region(nns_worker *worker)
{
    nns_region_free(&worker->region);
    worker->region =
        nns_region_in(worker->pool->budget, worker->region_start, sizeof worker->region_start);
    return &worker->region;
}

static void shrink_if_unneeded(nns_worker *worker)
{
    uint64_t now = nns_now_ns();
    if (worker->arena_needed)
        worker->arena_needed_ns = now;
    else if (now - worker->arena_needed_ns >= ARENA_IDLE_SECONDS * UINT64_C(1000000000))
        nns_pages_unmap(worker->pool->budget, &worker->arena);
    worker->arena_needed = false;
}

void nns_pool_trim(nns_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < pool->threads; i++) {
        nns_worker *worker = &pool->workers[i];
        /* Only its own thread can know that a running job is not about to take the arena. */
        if (!worker->in_job ||
            (pthread_equal(worker->thread, pthread_self()) && !worker->arena_lent))
            nns_pages_unmap(pool->budget, &worker->arena);
    }
    pthread_mutex_unlock(&pool->lock);
}

/* ---- Jobs ---- */

void nns_pool_submit(nns_pool *pool, nns_job *job)
{
    job->next = NULL;
    pthread_mutex_lock(&pool->lock);
    *(pool->first_job ? &pool->last_job->next : &pool->first_job) = job;
    pool->last_job = job;
    /* A waiting job outranks helping, but a sleeper with a CPU of its own will do as well. */
    if (!pool->sleepers || atomic_load(&pool->awake) >= pool->cpus)
        atomic_store(&pool->helpers_wanted_for_jobs, true);
    if (pool->sleepers)
        wake_one(pool);
    pthread_mutex_unlock(&pool->lock);
}

static void run_first_job(nns_worker *worker)
{
    nns_pool *pool = worker->pool;
    nns_job *job = pool->first_job;
    pool->first_job = job->next;
    if (!pool->first_job && atomic_load(&pool->helpers_wanted_for_jobs))
        atomic_store(&pool->helpers_wanted_for_jobs, false);
    worker->helped_last = false;
    worker->in_job = true;
    worker->arena_lent = false;
    pthread_mutex_unlock(&pool->lock);

    job->run(job, worker);
    nns_region_free(&worker->region);
    shrink_if_unneeded(worker);

    pthread_mutex_lock(&pool->lock);
    worker->in_job = false;
}

static void sleep_until_woken(nns_worker *worker)
{
    nns_pool *pool = worker->pool;
    worker->sleeping = true;
    nns_worker **link = &pool->sleepers;
    if (worker->helped_last && *link && !(*link)->helped_last)
        link = &(*link)->next_sleeper;
    worker->next_sleeper = *link;
    *link = worker;
    atomic_fetch_sub(&pool->awake, 1);
    while (worker->sleeping) {
        if (!worker->arena.start) {
            pthread_cond_wait(&worker->wake, &pool->lock);
            continue;
        }
        struct timespec due = {.tv_sec = (time_t)(worker->arena_needed_ns / 1000000000) +
                                         ARENA_IDLE_SECONDS + 1};
        if (pthread_cond_timedwait(&worker->wake, &pool->lock, &due) != 0)
            shrink_if_unneeded(worker);
    }
}

static void *work(void *argument)
{
    nns_worker *worker = argument;
    nns_pool *pool = worker->pool;
    pthread_setname_np(pthread_self(), "nnservd-worker");
    pthread_mutex_lock(&pool->lock);
    while (pool->first_job || !pool->stopping) {
        if (pool->first_job) {
            run_first_job(worker);
            continue;
        }
        if (atomic_load(&pool->sharing)) {
            pthread_mutex_unlock(&pool->lock);
            nns_worker_help(worker);
            pthread_mutex_lock(&pool->lock);
            worker->helped_last = true;
        }
        if (!pool->first_job && !pool->stopping)
            sleep_until_woken(worker);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static nns_status start_worker(nns_pool *pool, nns_error *err)
{
    nns_worker *worker = &pool->workers[pool->started];
    /* Scratch is as fixed a cost as the stack, and like it is outside the budget. */
    NNS_TRY(nns_pages_map(NULL, NNS_WIDE_SCRATCH_BYTES, &worker->scratch, err));

    sigset_t all_signals;
    sigfillset(&all_signals);
    sigdelset(&all_signals, SIGSEGV);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_attr_setsigmask_np(&attributes, &all_signals);
    failure = failure ? failure : pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    if (failure)
        return nns_fail(err, NNS_INTERNAL, "cannot start worker %d: %s", pool->started + 1,
                        strerrordesc_np(failure));
    pool->started++;
    return NNS_OK;
}

nns_status nns_pool_create(nns_budget *budget, int threads, int cpus, nns_pool **pool,
                           nns_error *err)
{
    size_t bytes = sizeof(nns_pool) + (size_t)threads * sizeof(nns_worker);
    nns_pool *made = nns_alloc(NULL, bytes, err);
    NNS_NEED(made, err);
    memset(made, 0, bytes);
    made->budget = budget;
    made->threads = threads;
    made->cpus = (int)nns_min(cpus, threads);
    made->awake = threads;
    pthread_mutex_init(&made->lock, NULL);

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    for (int i = 0; i < threads; i++) {
        made->workers[i].pool = made;
        made->workers[i].team_size = 1;
        pthread_cond_init(&made->workers[i].wake, &monotonic);
    }
    pthread_condattr_destroy(&monotonic);

    while (made->started < threads) {
        nns_status status = start_worker(made, err);
        if (status != NNS_OK) {
            nns_pool_destroy(made);
            return status;
        }
    }
    *pool = made;
    return NNS_OK;
}

void nns_pool_destroy(nns_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    while (pool->sleepers)
        wake_one(pool);
    pthread_mutex_unlock(&pool->lock);

    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    for (int i = 0; i < pool->threads; i++) {
        nns_pages_unmap(pool->budget, &pool->workers[i].arena);
        nns_pages_unmap(NULL, &pool->workers[i].scratch);
        pthread_cond_destroy(&pool->workers[i].wake);
    }
    pthread_mutex_destroy(&pool->lock);
    nns_free(pool);
}
