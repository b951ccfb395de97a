/*
 * The one worker pool. A worker runs whole jobs; while it has none, it helps a running job by
 * claiming tiles of that job's current kernel.
 */
#ifndef NNS_BASE_POOL_H
#define NNS_BASE_POOL_H

#include "base/region.h"

/* Each worker has this much, aligned, for the tile that it is computing. */
#define NNS_SCRATCH_BYTES ((size_t)256 << 10)

/* There is this much of it, for a kernel whose panels are twice as wide on AVX-512. */
#define NNS_WIDE_SCRATCH_BYTES (2 * NNS_SCRATCH_BYTES)

/* The most workers that share one kernel. */
#define NNS_MAX_TEAM 64

typedef struct nns_pool nns_pool;

/* No more than `cpus` workers are woken to help, since more would only take turns. */
nns_status nns_pool_create(nns_budget *budget, int threads, int cpus, nns_pool **pool,
                           nns_error *err);
void nns_pool_destroy(nns_pool *pool);
void nns_pool_submit(nns_pool *pool, nns_job *job);

/* Frees the arena of every worker that has no job, and the caller's if its job has not taken it. */
void nns_pool_trim(nns_pool *pool);

/* At least `bytes`, with any contents, until the job ends or asks again. NULL fills `err`. */
char *nns_worker_arena(nns_worker *worker, size_t bytes, nns_error *err);

/* An empty region, whose contents last until the job ends or asks again. */
nns_region *nns_worker_fresh_region(nns_worker *worker);

/* Between these two, idle workers may help. Outside, every tile runs on its owner. */
void nns_worker_begin_sharing(nns_worker *worker);
void nns_worker_end_sharing(nns_worker *worker);

/* While it shares: the kernels that follow are for no more workers than this, itself included. */
void nns_worker_limit_team(nns_worker *worker, int most);

/* How many of the pool's workers can run at once. */
int nns_worker_cpus(const nns_worker *worker);

#define NNS_OWNER_WAITS (-1)

/* What sharing has been like, for profiles. */
typedef struct nns_team_watch {
    uint64_t waited_ns; /* grows while the owner has no tile left and a helper still works */
    /* Optional. Called by a helper after its tiles, with its number; and by the owner after a wait.
     */
    void (*note)(struct nns_team_watch *watch, int helper, uint64_t start_ns, uint64_t end_ns);
} nns_team_watch;

/* Until sharing next ends. */
void nns_worker_watch(nns_worker *worker, nns_team_watch *watch);

/* How many workers may run its tiles now, itself included. */
int nns_worker_team_size(const nns_worker *worker);

typedef void nns_tile_function(const void *context, int64_t tile, void *scratch);

/*
 * Runs tiles 0 to count - 1, in any order and on any worker, and returns when all are done. Each
 * worker starts on an equal run of them, so they are best numbered as their outputs lie in memory.
 */
void nns_worker_run_tiles(nns_worker *worker, int64_t count, nns_tile_function *function,
                          const void *context);

#endif
