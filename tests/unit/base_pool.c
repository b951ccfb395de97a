#include "support/unit.h"

#include "base/pool.h"

#include <sched.h>
#include <semaphore.h>
#include <time.h>

#define TILES 1000
#define JOBS 64

static nns_error err;

typedef struct tiled_job {
    nns_job job;
    int visits[TILES];
    atomic_int inside;
    atomic_bool met;
    sem_t done;
} tiled_job;

static void count_visit(const void *context, int64_t tile, void *scratch)
{
    (void)scratch;
    ((tiled_job *)context)->visits[tile]++;
}

static void visit_in_rounds(nns_job *job, nns_worker *worker)
{
    nns_worker_begin_sharing(worker);
    for (int count = TILES; count > 0; count -= 20)
        nns_worker_run_tiles(worker, count, count_visit, job);
    nns_worker_end_sharing(worker);
}

START_TEST(every_tile_of_every_job_runs_once)
{
    static tiled_job jobs[JOBS];
    nns_pool *pool;
    ASSERT_OK(nns_pool_create(NULL, 5, 5, &pool, &err));
    for (int i = 0; i < JOBS; i++) {
        jobs[i].job.run = visit_in_rounds;
        nns_pool_submit(pool, &jobs[i].job);
    }
    nns_pool_destroy(pool);
    for (int i = 0; i < JOBS * TILES; i++)
        if (jobs[i / TILES].visits[i % TILES] != (TILES - i % TILES + 19) / 20)
            ck_abort_msg("job %d, tile %d", i / TILES, i % TILES);
}
END_TEST

/* A tile waits a second for the other to be under way too. */
static void meet(const void *context, int64_t tile, void *scratch)
{
    (void)tile;
    (void)scratch;
    tiled_job *job = (tiled_job *)context;
    if (atomic_fetch_add(&job->inside, 1) == 1)
        job->met = true;
    for (uint64_t end_ns = nns_now_ns() + 1000000000; !job->met && nns_now_ns() < end_ns;)
        sched_yield();
    atomic_fetch_sub(&job->inside, 1);
}

/* A call for help wakes only a worker that sleeps, and a busy machine may delay its start. */
static void need_a_helper(nns_job *job, nns_worker *worker)
{
    for (int tries = 0; tries < 20 && !((tiled_job *)job)->met; tries++) {
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
        nns_worker_begin_sharing(worker);
        nns_worker_run_tiles(worker, 2, meet, job);
        nns_worker_end_sharing(worker);
    }
    sem_post(&((tiled_job *)job)->done);
}

START_TEST(an_idle_worker_helps)
{
    static tiled_job job = {.job.run = need_a_helper};
    nns_pool *pool;
    ASSERT_OK(nns_pool_create(NULL, 2, 2, &pool, &err));
    sem_init(&job.done, 0, 0);
    nns_pool_submit(pool, &job.job);
    sem_wait(&job.done);
    ck_assert(job.met);
    nns_pool_destroy(pool);
}
END_TEST

static void visit_with_teams(nns_job *job, nns_worker *worker)
{
    for (int run = 0; run < 20; run++) {
        nns_worker_begin_sharing(worker);
        for (int most = 1; most <= 10; most++) {
            nns_worker_limit_team(worker, most);
            nns_worker_run_tiles(worker, TILES, count_visit, job);
        }
        nns_worker_end_sharing(worker);
    }
    sem_post(&((tiled_job *)job)->done);
}

/* Helpers come and go, and move between the two runs, as the teams grow and shrink. */
START_TEST(teams_of_every_size_run_each_tile_once)
{
    static tiled_job jobs[2];
    nns_pool *pool;
    ASSERT_OK(nns_pool_create(NULL, 16, 8, &pool, &err));
    for (int i = 0; i < 2; i++) {
        jobs[i].job.run = visit_with_teams;
        sem_init(&jobs[i].done, 0, 0);
        nns_pool_submit(pool, &jobs[i].job);
    }
    for (int i = 0; i < 2; i++)
        sem_wait(&jobs[i].done);
    nns_pool_destroy(pool);
    for (int i = 0; i < 2 * TILES; i++)
        ck_assert_int_eq(jobs[i / TILES].visits[i % TILES], 200);
}
END_TEST

static void take_arena(nns_job *job, nns_worker *worker)
{
    nns_error ignored;
    nns_worker_arena(worker, 1 << 20, &ignored);
    sem_post(&((tiled_job *)job)->done);
}

START_TEST(an_idle_worker_gives_its_arena_back)
{
    static tiled_job job = {.job.run = take_arena};
    nns_budget budget = {.limit = 4 << 20};
    nns_pool *pool;
    ASSERT_OK(nns_pool_create(&budget, 1, 1, &pool, &err));
    sem_init(&job.done, 0, 0);
    nns_pool_submit(pool, &job.job);
    sem_wait(&job.done);
    ck_assert_uint_ge(budget.used, 1 << 20);
    for (int polls = 0; polls < 600 && budget.used; polls++)
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    ck_assert_uint_eq(budget.used, 0);
    nns_pool_destroy(pool);
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("pool",
                    (const TTest *[]){every_tile_of_every_job_runs_once, an_idle_worker_helps,
                                      teams_of_every_size_run_each_tile_once,
                                      an_idle_worker_gives_its_arena_back, NULL});
}
