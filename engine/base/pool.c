#include "base/pool.h"

#include "base/integers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <time.h>

/* Waking a sleeper takes about this long, so a helper waits no longer for the next kernel. */
#define SPIN_NS 60000
#define SPINS_BETWEEN_CHECKS 32
#define SPINS_BEFORE_YIELD 2000
#define ARENA_IDLE_SECONDS 5
#define ARENA_GRAIN ((int64_t)64 << 10)
#define STACK_BYTES ((size_t)8 << 20)

typedef struct task {
    nns_tile_function *function;
    const void *context;
    int64_t count;
    int64_t tiles_per_claim;
} task;

struct nns_worker {
    nns_pool *pool;
    pthread_t thread;
    pthread_cond_t wake;
    nns_worker *next_sleeper;
    bool sleeping, in_job; /* under the pool's lock */
    bool sharing;

    nns_pages scratch;
    nns_pages arena;
    bool arena_lent;   /* to this job */
    bool arena_needed; /* by this job, for more than a quarter of its size */
    uint64_t arena_needed_ns;
    nns_region region;
    alignas(NNS_ALIGNMENT) char region_start[4096];

    /* The first unclaimed index, and above it the end. A claim makes `task` safe to read. */
    alignas(NNS_ALIGNMENT) _Atomic uint64_t unclaimed;
    task task;
    nns_team_watch *watch;
    alignas(NNS_ALIGNMENT) _Atomic int64_t finished_by_helpers;
};

struct nns_pool {
    nns_budget *budget;
    int threads, started, cpus;
    pthread_mutex_t lock;
    nns_job *first_job, *last_job;
    nns_worker *sleepers; /* a stack, so that the one with the warmest caches wakes first */
    bool stopping;
    atomic_bool jobs_waiting;
    atomic_int awake;
    atomic_int sharing;
    nns_worker workers[];
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* on most cores `yield` takes no time */
#endif
}

/* ---- Tiles ---- */

/*
 * The owner claims from the front and helpers from the back, so from one layer to the next each
 * core tends to keep its part of the image.
 */
static bool claim(nns_worker *owner, bool from_front, int64_t *index)
{
    uint64_t range = atomic_load_explicit(&owner->unclaimed, memory_order_relaxed);
    for (;;) {
        uint32_t first = (uint32_t)range, end = (uint32_t)(range >> 32);
        if (first == end)
            return false;
        uint64_t rest = from_front ? range + 1 : range - ((uint64_t)1 << 32);
        if (atomic_compare_exchange_weak(&owner->unclaimed, &range, rest)) {
            *index = from_front ? first : end - 1;
            return true;
        }
    }
}

static void run_claim(const task *work, int64_t index, nns_worker *worker)
{
    int64_t first = index * work->tiles_per_claim;
    int64_t end = nns_min(first + work->tiles_per_claim, work->count);
    for (int64_t tile = first; tile < end; tile++)
        work->function(work->context, tile, worker->scratch.start);
}

static void wake_one(nns_pool *pool)
{
    nns_worker *sleeper = pool->sleepers;
    pool->sleepers = sleeper->next_sleeper;
    sleeper->sleeping = false;
    atomic_fetch_add(&pool->awake, 1);
    pthread_cond_signal(&sleeper->wake);
}

static void call_for_help(nns_pool *pool, int64_t wanted)
{
    if (atomic_load_explicit(&pool->awake, memory_order_relaxed) >= nns_min(pool->cpus, wanted + 1))
        return;
    pthread_mutex_lock(&pool->lock);
    while (pool->sleepers && wanted-- > 0 && atomic_load(&pool->awake) < pool->cpus)
        wake_one(pool);
    pthread_mutex_unlock(&pool->lock);
}

int nns_worker_team_size(const nns_worker *worker)
{
    return worker->sharing ? worker->pool->cpus : 1;
}

void nns_worker_watch(nns_worker *worker, nns_team_watch *watch)
{
    worker->watch = watch;
}

static void note_wait(nns_team_watch *watch, uint64_t start_ns)
{
    uint64_t end_ns = nns_now_ns();
    watch->waited_ns += end_ns - start_ns;
    if (watch->note)
        watch->note(watch, NNS_OWNER_WAITS, start_ns, end_ns);
}

void nns_worker_run_tiles(nns_worker *worker, int64_t count, nns_tile_function *function,
                          const void *context)
{
    if (!worker->sharing || count < 2) {
        run_claim(&(task){function, context, count, count}, 0, worker);
        return;
    }
    /* Enough claims to balance the load, and few enough that claiming costs nothing. */
    int64_t tiles_per_claim = nns_divide_up(count, 32 * (int64_t)worker->pool->cpus);
    int64_t claims = nns_divide_up(count, tiles_per_claim);
    worker->task = (task){function, context, count, tiles_per_claim};
    atomic_store_explicit(&worker->finished_by_helpers, 0, memory_order_relaxed);
    atomic_store_explicit(&worker->unclaimed, (uint64_t)claims << 32, memory_order_release);
    call_for_help(worker->pool, claims - 1);

    for (int64_t index; claim(worker, true, &index); claims--)
        run_claim(&worker->task, index, worker);
    bool is_timed = worker->watch && atomic_load(&worker->finished_by_helpers) != claims;
    uint64_t start_ns = is_timed ? nns_now_ns() : 0;
    for (int64_t spins = 0; atomic_load(&worker->finished_by_helpers) != claims; spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            relax();
        else
            sched_yield(); /* the helper may have lost its CPU to us */
    }
    if (is_timed)
        note_wait(worker->watch, start_ns);
}

static bool help_once(nns_worker *helper)
{
    nns_pool *pool = helper->pool;
    for (int i = 0; i < pool->threads; i++) {
        nns_worker *owner = &pool->workers[i];
        int64_t index;
        if (claim(owner, false, &index)) {
            bool is_noted = owner->watch && owner->watch->note;
            uint64_t start_ns = is_noted ? nns_now_ns() : 0;
            run_claim(&owner->task, index, helper);
            if (is_noted)
                owner->watch->note(owner->watch, (int)(helper - pool->workers), start_ns,
                                   nns_now_ns());
            atomic_fetch_add(&owner->finished_by_helpers, 1);
            return true;
        }
    }
    return false;
}

/* A waiting job outranks helping. */
static void help(nns_worker *helper)
{
    nns_pool *pool = helper->pool;
    uint64_t idle_since = 0;
    for (unsigned spins = 1; atomic_load(&pool->sharing) && !atomic_load(&pool->jobs_waiting);
         spins++) {
        if (help_once(helper)) {
            idle_since = 0;
        } else if (spins % SPINS_BETWEEN_CHECKS) {
            relax();
        } else if (!idle_since) {
            idle_since = nns_now_ns();
        } else if (nns_now_ns() - idle_since > SPIN_NS) {
            return;
        }
    }
}

void nns_worker_begin_sharing(nns_worker *worker)
{
    worker->sharing = worker->pool->cpus > 1;
    if (worker->sharing)
        atomic_fetch_add(&worker->pool->sharing, 1);
}

void nns_worker_end_sharing(nns_worker *worker)
{
    if (worker->sharing)
        atomic_fetch_sub(&worker->pool->sharing, 1);
    worker->sharing = false;
    worker->watch = NULL;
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
    atomic_store(&pool->jobs_waiting, true);
    if (pool->sleepers)
        wake_one(pool);
    pthread_mutex_unlock(&pool->lock);
}

static void run_first_job(nns_worker *worker)
{
    nns_pool *pool = worker->pool;
    nns_job *job = pool->first_job;
    pool->first_job = job->next;
    atomic_store(&pool->jobs_waiting, pool->first_job != NULL);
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
    worker->next_sleeper = pool->sleepers;
    pool->sleepers = worker;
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
            help(worker);
            pthread_mutex_lock(&pool->lock);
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
    NNS_TRY(nns_pages_map(NULL, NNS_SCRATCH_BYTES, &worker->scratch, err));

    sigset_t all_signals;
    sigfillset(&all_signals);
    sigdelset(&all_signals, SIGSEGV);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all_signals);
    int failure = pthread_create(&worker->thread, &attributes, work, worker);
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
