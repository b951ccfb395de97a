#include "runtime/engine.h"

#include "base/system.h"
#include "kernels/back_ends.h"

#include <semaphore.h>

/* As for one tensor, so that sums of sizes which each fit the budget cannot overflow. */
#define MAX_BUDGET_BYTES ((size_t)1 << 46)

static void reclaim(void *context)
{
    nns_engine *engine = context;
    pthread_mutex_lock(&engine->lock);
    for (nns_evictable *e = engine->evictables; e; e = e->next)
        nns_program_evict_plans(e->program);
    pthread_mutex_unlock(&engine->lock);
    nns_pool_trim(engine->pool);
}

void nns_engine_add_evictable(nns_engine *engine, nns_evictable *evictable)
{
    pthread_mutex_lock(&engine->lock);
    evictable->next = engine->evictables;
    engine->evictables = evictable;
    pthread_mutex_unlock(&engine->lock);
}

void nns_engine_remove_evictable(nns_engine *engine, nns_evictable *evictable)
{
    pthread_mutex_lock(&engine->lock);
    nns_evictable **link = &engine->evictables;
    while (*link && *link != evictable)
        link = &(*link)->next;
    if (*link)
        *link = evictable->next;
    pthread_mutex_unlock(&engine->lock);
}

nns_status nns_engine_create(const nns_engine_options *options, nns_engine **engine, nns_error *err)
{
    nns_engine_options settings = *options;
    if (settings.threads < 0 || settings.threads > NNS_MAX_THREADS)
        return nns_fail(err, NNS_BAD_INPUT, "expected at most %d threads, but got %d",
                        NNS_MAX_THREADS, settings.threads);
    int cpus = (int)nns_min(nns_system_cpus(), NNS_MAX_THREADS);
    settings.threads = settings.threads ? settings.threads : cpus;
    settings.isa = nns_best_isa(settings.isa);
    if (!settings.max_memory_bytes)
        settings.max_memory_bytes = nns_system_memory() / 4 * 3;
    if (settings.max_memory_bytes > MAX_BUDGET_BYTES)
        settings.max_memory_bytes = MAX_BUDGET_BYTES;

    nns_engine *made = nns_alloc(NULL, sizeof *made, err);
    NNS_NEED(made, err);
    *made = (nns_engine){
        .settings = settings,
        .cpus = (int)nns_min(cpus, settings.threads),
        .budget = {.limit = settings.max_memory_bytes, .reclaim = reclaim, .context = made},
        .roofline.lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    nns_kernels_init(&made->kernels, settings.isa);
    nns_status status = nns_pool_create(&made->budget, settings.threads, cpus, &made->pool, err);
    if (status == NNS_OK)
        *engine = made;
    else
        nns_free(made);
    return status;
}

void nns_engine_destroy(nns_engine *engine)
{
    if (!engine)
        return;
    nns_pool_destroy(engine->pool);
    nns_free(engine);
}

nns_engine_options nns_engine_settings(const nns_engine *engine)
{
    return engine->settings;
}

size_t nns_engine_memory_used(const nns_engine *engine)
{
    return atomic_load(&engine->budget.used);
}

void *nns_engine_alloc(nns_engine *engine, size_t bytes, nns_error *err)
{
    return nns_alloc(&engine->budget, bytes, err);
}

void nns_engine_submit(nns_engine *engine, nns_job *job)
{
    nns_pool_submit(engine->pool, job);
}

typedef struct blocking_call {
    nns_job job;
    void (*function)(void *context, nns_worker *worker);
    void *context;
    sem_t done;
} blocking_call;

static void run_call(nns_job *job, nns_worker *worker)
{
    blocking_call *call = (blocking_call *)job;
    call->function(call->context, worker);
    sem_post(&call->done);
}

void nns_engine_call(nns_engine *engine, void (*function)(void *context, nns_worker *worker),
                     void *context)
{
    blocking_call call = {.job.run = run_call, .function = function, .context = context};
    sem_init(&call.done, 0, 0);
    nns_engine_submit(engine, &call.job);
    while (sem_wait(&call.done) != 0)
        continue; /* a signal came */
    sem_destroy(&call.done);
}
