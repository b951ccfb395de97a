/* What the two halves of the pool share: pool.c runs jobs, and team.c the tiles of a kernel. */
#ifndef NNS_BASE_WORKER_H
#define NNS_BASE_WORKER_H

#include "base/pool.h"

#include <pthread.h>
#include <stdalign.h>

/* CPUs fetch cache lines in pairs, so what different cores write lies this far apart. */
#define NNS_APART 128

typedef struct nns_task {
    nns_tile_function *function;
    const void *context;
    int64_t count, tiles_per_claim;
    nns_team_watch *watch;
    int lane_count;
} nns_task;

/* One worker's part of a kernel. It is one cache line, which tells a helper all that it needs. */
typedef struct nns_lane {
    /* The first unclaimed index, and above it the end. A claim makes `task` safe to read. */
    _Atomic uint64_t unclaimed;
    nns_task task;
    atomic_int finished_by_helpers;
    atomic_bool taken; /* by a helper, which then keeps it from kernel to kernel */
    char padding[NNS_APART - NNS_ALIGNMENT];
} nns_lane;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by the cores that write them */
struct nns_worker {
    nns_pool *pool;
    pthread_t thread;
    pthread_cond_t wake;
    nns_worker *next_sleeper;
    bool sleeping, in_job, helped_last; /* under the pool's lock */

    nns_pages scratch;
    nns_pages arena;
    bool arena_lent;   /* to this job */
    bool arena_needed; /* by this job, for more than a quarter of its size */
    uint64_t arena_needed_ns;
    int team_size;
    nns_team_watch *watch;
    nns_region region;
    alignas(NNS_ALIGNMENT) char region_start[4096];

    /* What its helpers read while they wait. */
    atomic_int helpers, cpu;
    atomic_bool sharing;
    char padding[NNS_APART - 2 * sizeof(atomic_int) - sizeof(atomic_bool)];
    alignas(NNS_ALIGNMENT) nns_lane lanes[NNS_MAX_TEAM]; /* the first is its own */
};

struct nns_pool {
    nns_budget *budget;
    int threads, started, cpus;
    pthread_mutex_t lock;
    nns_job *first_job, *last_job;
    nns_worker *sleepers; /* the one with the warmest arena first */
    bool stopping;
    atomic_bool helpers_wanted_for_jobs;
    atomic_int awake;
    alignas(NNS_ALIGNMENT) atomic_int sharing;
    nns_worker workers[];
};

/* Wakes up to `count` sleepers, as long as each has a CPU. */
void nns_pool_call_for_help(nns_pool *pool, int count);

/* Runs other workers' tiles, until there are no more or a job is waiting. */
void nns_worker_help(nns_worker *helper);

#endif
