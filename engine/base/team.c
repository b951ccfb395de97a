/*
 * Shares a kernel's tiles. Each worker has a lane: the same fraction of the tiles in every kernel,
 * so the rows that it reads are mostly those that it wrote. Only a worker whose lane is empty takes
 * from the end of another's.
 */
#include "base/worker.h"

#include "base/integers.h"

#include <sched.h>

/* Waking a sleeper takes tens of microseconds. Between runs, a helper waits no longer than that. */
#define WAIT_FOR_KERNEL_NS 400000
#define WAIT_FOR_RUN_NS 50000
#define SPINS_BETWEEN_CHECKS 64
#define SPINS_BEFORE_YIELD 2000

/* Enough to balance the load, and few enough that claiming costs nothing. */
#define CLAIMS_PER_LANE 64

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* on most cores `yield` takes no time */
#endif
}

static bool is_empty(uint64_t range)
{
    return (uint32_t)range == range >> 32;
}

static bool has_tiles(nns_lane *lane)
{
    return !is_empty(atomic_load_explicit(&lane->unclaimed, memory_order_relaxed));
}

static bool claim(nns_lane *lane, bool from_front, int64_t *index)
{
    uint64_t range = atomic_load_explicit(&lane->unclaimed, memory_order_relaxed);
    while (!is_empty(range)) {
        uint64_t rest = from_front ? range + 1 : range - ((uint64_t)1 << 32);
        if (atomic_compare_exchange_weak(&lane->unclaimed, &range, rest)) {
            *index = (int64_t)(from_front ? (uint32_t)range : rest >> 32);
            return true;
        }
    }
    return false;
}

static void run_claim(nns_task task, int64_t index, nns_worker *worker)
{
    int64_t first = index * task.tiles_per_claim;
    int64_t end = nns_min(first + task.tiles_per_claim, task.count);
    for (int64_t tile = first; tile < end; tile++)
        task.function(task.context, tile, worker->scratch.start);
}

/* The runs that are being shared divide the CPUs among them. */
static int fair_team_size(const nns_pool *pool)
{
    int runs = atomic_load_explicit(&pool->sharing, memory_order_relaxed);
    return (int)nns_min(nns_divide_up(pool->cpus, nns_max(runs, 1)), NNS_MAX_TEAM);
}

/* ---- The owner ---- */

int nns_worker_cpus(const nns_worker *worker)
{
    return worker->pool->cpus;
}

void nns_worker_begin_sharing(nns_worker *worker)
{
    if (worker->pool->cpus == 1)
        return;
    atomic_store(&worker->cpu, sched_getcpu());
    atomic_store(&worker->sharing, true);
    atomic_fetch_add(&worker->pool->sharing, 1);
    nns_worker_limit_team(worker, NNS_MAX_TEAM);
}

void nns_worker_end_sharing(nns_worker *worker)
{
    worker->watch = NULL;
    worker->team_size = 1;
    if (!atomic_load_explicit(&worker->sharing, memory_order_relaxed))
        return;
    atomic_store(&worker->sharing, false);
    atomic_fetch_sub(&worker->pool->sharing, 1);
}

void nns_worker_limit_team(nns_worker *worker, int most)
{
    worker->team_size = (int)nns_min(most, fair_team_size(worker->pool));
}

int nns_worker_team_size(const nns_worker *worker)
{
    return worker->team_size;
}

void nns_worker_watch(nns_worker *worker, nns_team_watch *watch)
{
    worker->watch = watch;
}

static void fill_lanes(nns_worker *owner, const nns_task *task, int64_t claims)
{
    for (int i = task->lane_count - 1; i >= 0; i--) {
        nns_lane *lane = &owner->lanes[i];
        uint64_t first = (uint64_t)nns_divide_up(claims * i, task->lane_count);
        uint64_t end = (uint64_t)nns_divide_up(claims * (i + 1), task->lane_count);
        lane->task = *task;
        atomic_store_explicit(&lane->finished_by_helpers, 0, memory_order_relaxed);
        atomic_store_explicit(&lane->unclaimed, end << 32 | first, memory_order_release);
    }
}

/* Gives the number of claims that the owner has run itself. */
static int64_t empty_lanes(nns_worker *owner, const nns_task *task)
{
    int64_t claims = 0;
    for (int i = 0; i < task->lane_count; i++) {
        nns_lane *lane = &owner->lanes[i];
        for (int64_t index; claim(lane, !atomic_load(&lane->taken), &index); claims++) {
            int missing = task->lane_count - 1 - atomic_load(&owner->helpers);
            if (missing > 0)
                nns_pool_call_for_help(owner->pool, missing);
            run_claim(*task, index, owner);
        }
    }
    return claims;
}

static int64_t finished_by_helpers(nns_worker *owner, int lane_count)
{
    int64_t claims = 0;
    for (int i = 0; i < lane_count; i++)
        claims += atomic_load(&owner->lanes[i].finished_by_helpers);
    return claims;
}

static void await_helpers(nns_worker *owner, int lane_count, int64_t claims)
{
    if (finished_by_helpers(owner, lane_count) == claims)
        return;
    nns_team_watch *watch = owner->watch;
    uint64_t start_ns = watch ? nns_now_ns() : 0;
    for (int64_t spins = 0; finished_by_helpers(owner, lane_count) != claims; spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            relax();
        else
            sched_yield(); /* the helper may have lost its CPU to us */
    }
    if (!watch)
        return;
    uint64_t end_ns = nns_now_ns();
    watch->waited_ns += end_ns - start_ns;
    if (watch->note)
        watch->note(watch, NNS_OWNER_WAITS, start_ns, end_ns);
}

static void share_tiles(nns_worker *owner, nns_task task)
{
    task.lane_count = (int)nns_min(owner->team_size, task.count);
    task.tiles_per_claim = nns_divide_up(task.count, CLAIMS_PER_LANE * (int64_t)task.lane_count);
    int64_t claims = nns_divide_up(task.count, task.tiles_per_claim);
    int cpu = sched_getcpu();
    if (atomic_load(&owner->cpu) != cpu)
        atomic_store(&owner->cpu, cpu);
    fill_lanes(owner, &task, claims);
    await_helpers(owner, task.lane_count, claims - empty_lanes(owner, &task));
}

void nns_worker_run_tiles(nns_worker *worker, int64_t count, nns_tile_function *function,
                          const void *context)
{
    if (worker->team_size > 1 && count > 1)
        share_tiles(worker, (nns_task){function, context, count, .watch = worker->watch});
    else
        for (int64_t tile = 0; tile < count; tile++)
            function(context, tile, worker->scratch.start);
}

/* ---- A helper ---- */

static bool is_wanted_for_job(const nns_worker *helper)
{
    return atomic_load_explicit(&helper->pool->helpers_wanted_for_jobs, memory_order_relaxed);
}

/* Runs all of its own lane, or the last claim of another. Gives the number of lanes, or 0. */
static int help_in(nns_worker *helper, nns_lane *lane, bool is_own)
{
    int64_t index;
    if (!claim(lane, is_own, &index))
        return 0;
    const nns_task task = lane->task;
    bool is_noted = task.watch && task.watch->note;
    uint64_t start_ns = is_noted ? nns_now_ns() : 0;
    int claims = 0;
    do {
        run_claim(task, index, helper);
        claims++;
    } while (is_own && !is_wanted_for_job(helper) && claim(lane, true, &index));
    if (is_noted)
        task.watch->note(task.watch, (int)(helper - helper->pool->workers), start_ns, nns_now_ns());
    atomic_fetch_add(&lane->finished_by_helpers, claims);
    return task.lane_count;
}

static bool help_with_kernel(nns_worker *helper, nns_worker *owner, int own)
{
    int lane_count = help_in(helper, &owner->lanes[own], true);
    /* The lane before its own comes first: the end of that borders on the rows that it has. */
    for (int step = 1; step < lane_count; step++) {
        nns_lane *other = &owner->lanes[(own + lane_count - step) % lane_count];
        while (has_tiles(other) && !has_tiles(&owner->lanes[own]) && !is_wanted_for_job(helper))
            help_in(helper, other, false);
    }
    return lane_count > 0;
}

/* The scheduler likes to wake a thread on its waker's CPU, where the two would take turns. */
static void leave_cpu_of(const nns_worker *owner)
{
    int cpu = sched_getcpu();
    cpu_set_t allowed;
    if (cpu < 0 || cpu != atomic_load(&owner->cpu) ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

/* A lane with a lower number has become free, or another run has the better claim to a helper. */
static bool should_move(const nns_worker *owner, int own)
{
    const nns_pool *pool = owner->pool;
    return own > atomic_load(&owner->helpers) || own >= fair_team_size(pool) ||
           (atomic_load(&pool->sharing) && !atomic_load(&owner->sharing));
}

/* True if it should look for another lane. */
static bool keep_lane(nns_worker *helper, nns_worker *owner, int own)
{
    uint64_t idle_since = 0;
    leave_cpu_of(owner);
    for (unsigned spins = 1; !is_wanted_for_job(helper); spins++) {
        if (help_with_kernel(helper, owner, own)) {
            idle_since = 0;
            continue;
        }
        relax();
        if (spins % SPINS_BETWEEN_CHECKS)
            continue;
        if (should_move(owner, own))
            return true;
        uint64_t now = nns_now_ns();
        idle_since = idle_since ? idle_since : now;
        if (now - idle_since >
            (atomic_load(&owner->sharing) ? WAIT_FOR_KERNEL_NS : WAIT_FOR_RUN_NS))
            break;
        leave_cpu_of(owner);
    }
    return false;
}

/* The number of the lane that it has taken, or 0. */
static int take_lane(nns_worker *owner)
{
    int team_size = atomic_load(&owner->sharing) ? fair_team_size(owner->pool) : 0;
    for (int i = 1; i < team_size; i++) {
        atomic_bool *taken = &owner->lanes[i].taken;
        if (!atomic_load(taken) && !atomic_exchange(taken, true)) {
            atomic_fetch_add(&owner->helpers, 1);
            return i;
        }
    }
    return 0;
}

void nns_worker_help(nns_worker *helper)
{
    nns_pool *pool = helper->pool;
    for (int i = 0; i < pool->threads; i++) {
        nns_worker *owner = &pool->workers[i];
        int own = take_lane(owner);
        if (!own)
            continue;
        bool moves = keep_lane(helper, owner, own);
        atomic_fetch_sub(&owner->helpers, 1);
        atomic_store(&owner->lanes[own].taken, false);
        if (!moves)
            return;
        i = -1;
    }
}
