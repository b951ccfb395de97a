#include "runtime/tally.h"

#include "ir/submodel.h"

#include <string.h>

/* A plan's first runs are cold, so no one of them should stand for many. */
#define ALWAYS_TIMED_RUNS 16
#define CLOCK_NS 40
#define RUN_NS_PER_CLOCK_NS 500

typedef struct nns_tally_row {
    nns_kernel_counter counter;
    struct nns_tally_row *next;
} row;

typedef struct nns_plan_usage {
    nns_tally *tally;
    _Atomic uint64_t started, finished, period;
    /* The rest is under the tally's lock. */
    uint64_t settled, timed;
    row **rows;             /* by step */
    nns_step_time *timings; /* a ring of runs */
} usage;

nns_status nns_tally_init(nns_tally *tally, const nns_layer *const *layers, size_t layer_count,
                          nns_error *err)
{
    *tally = (nns_tally){.layers = layers, .layer_count = layer_count};
    pthread_mutex_init(&tally->lock, NULL);
    tally->rows = NNS_NEW(&tally->region, row *, layer_count + 1, err);
    NNS_NEED(tally->rows, err);
    return NNS_OK;
}

void nns_tally_free(nns_tally *tally)
{
    pthread_mutex_destroy(&tally->lock);
    nns_region_free(&tally->region);
}

static row *find_row(nns_tally *tally, const nns_step_facts *facts, int first_layer, nns_error *err)
{
    size_t layer = facts->layers.count ? (size_t)(first_layer + facts->layers.items[0]->index)
                                       : tally->layer_count;
    row **link = &tally->rows[layer];
    while (*link && strcmp((*link)->counter.kernel, facts->name) != 0)
        link = &(*link)->next;
    if (*link)
        return *link;
    const nns_layer *named = layer < tally->layer_count ? tally->layers[layer] : NULL;
    const char *name = named ? named->name : "";
    if (named && nns_qualify_name(named, &name, &tally->region, err) != NNS_OK)
        return NULL;
    *link = NNS_NEW(&tally->region, row, 1, err);
    if (*link) {
        (*link)->counter.kernel = facts->name;
        (*link)->counter.layer = name;
        tally->row_count++;
    }
    return *link;
}

nns_status nns_tally_enrol(nns_tally *tally, nns_plan *plan, nns_error *err)
{
    size_t steps = plan->steps.count;
    usage *made = NNS_NEW(&plan->region, usage, 1, err);
    NNS_NEED(made, err);
    made->tally = tally;
    made->period = 1;
    made->rows = NNS_NEW(&plan->region, row *, steps, err);
    NNS_NEED(made->rows, err);
    made->timings = NNS_NEW(&plan->region, nns_step_time, steps * NNS_KEPT_TIMINGS, err);
    NNS_NEED(made->timings, err);

    bool found = true;
    pthread_mutex_lock(&tally->lock);
    for (size_t i = 0; i < steps && found; i++) {
        made->rows[i] = find_row(tally, &plan->steps.items[i].facts, plan->first_layer, err);
        found = made->rows[i] != NULL;
    }
    pthread_mutex_unlock(&tally->lock);
    NNS_NEED(found, err);
    plan->usage = made;
    return NNS_OK;
}

static nns_step_time *timing(const nns_plan *plan, uint64_t number)
{
    return plan->usage->timings + number % NNS_KEPT_TIMINGS * plan->steps.count;
}

/* Each run that was not timed counts as long as the latest that was. */
static void settle_locked(const nns_plan *plan)
{
    usage *u = plan->usage;
    uint64_t runs = atomic_load(&u->finished) - u->settled;
    const nns_step_time *latest = timing(plan, u->timed - 1);
    u->settled += runs;
    for (size_t i = 0; runs && i < plan->steps.count; i++) {
        nns_kernel_counter *counter = &u->rows[i]->counter;
        counter->calls += runs;
        counter->macs += runs * (uint64_t)plan->steps.items[i].facts.cost.macs;
        counter->ns += runs * (uint64_t)latest[i].ns;
    }
}

void nns_tally_settle(nns_plan *plan)
{
    if (!plan->usage)
        return;
    pthread_mutex_lock(&plan->usage->tally->lock);
    settle_locked(plan);
    pthread_mutex_unlock(&plan->usage->tally->lock);
}

static nns_status begin_run(nns_observer *observer, nns_plan *plan, nns_error *err)
{
    (void)err;
    uint64_t number = atomic_fetch_add(&plan->usage->started, 1);
    observer->step = NULL;
    if (number < ALWAYS_TIMED_RUNS || number % atomic_load(&plan->usage->period) == 0)
        nns_stopwatch_start((nns_stopwatch *)observer);
    return NNS_OK;
}

static void end_run(nns_observer *observer, nns_plan *plan)
{
    usage *u = plan->usage;
    if (!observer->step) {
        atomic_fetch_add(&u->finished, 1);
        return;
    }
    size_t steps = plan->steps.count;
    uint64_t total = 1;
    for (size_t i = 0; i < steps; i++)
        total += (uint64_t)observer->notes[i].ns;
    atomic_store(&u->period, 1 + steps * CLOCK_NS * RUN_NS_PER_CLOCK_NS / total);

    pthread_mutex_lock(&u->tally->lock);
    if (u->timed)
        settle_locked(plan);
    memcpy(timing(plan, u->timed++), observer->notes, steps * sizeof *observer->notes);
    atomic_fetch_add(&u->finished, 1);
    settle_locked(plan);
    pthread_mutex_unlock(&u->tally->lock);
}

nns_stopwatch nns_tally_observer(void)
{
    return (nns_stopwatch){.observer = {.begin = begin_run, .end = end_run}};
}

uint64_t nns_plan_live_runs(const nns_plan *plan)
{
    return plan->usage ? atomic_load(&plan->usage->finished) : 0;
}

size_t nns_plan_live_timings(const nns_plan *plan, nns_step_time *timings)
{
    usage *u = plan->usage;
    size_t steps = plan->steps.count;
    pthread_mutex_lock(&u->tally->lock);
    size_t runs = u->timed < NNS_KEPT_TIMINGS ? u->timed : NNS_KEPT_TIMINGS;
    for (size_t i = 0; i < runs; i++)
        memcpy(timings + i * steps, timing(plan, u->timed - runs + i), steps * sizeof *timings);
    pthread_mutex_unlock(&u->tally->lock);
    return runs;
}

/* There are few kernel names, so a search among those already seen is quick. */
static void add_by_kernel(nns_kernel_counter *counters, size_t *count,
                          const nns_kernel_counter *one)
{
    size_t i = 0;
    while (i < *count && strcmp(counters[i].kernel, one->kernel) != 0)
        i++;
    if (i == *count)
        counters[(*count)++] = (nns_kernel_counter){.kernel = one->kernel};
    counters[i].calls += one->calls;
    counters[i].macs += one->macs;
    counters[i].ns += one->ns;
}

nns_status nns_tally_read(nns_tally *tally, bool by_layer, nns_kernel_counter **counters,
                          size_t *count, nns_error *err)
{
    pthread_mutex_lock(&tally->lock);
    nns_kernel_counter *made = nns_alloc(NULL, tally->row_count * sizeof *made, err);
    *count = 0;
    for (size_t layer = 0; made && layer <= tally->layer_count; layer++) {
        for (const row *r = tally->rows[layer]; r; r = r->next) {
            if (by_layer)
                made[(*count)++] = r->counter;
            else
                add_by_kernel(made, count, &r->counter);
        }
    }
    pthread_mutex_unlock(&tally->lock);
    NNS_NEED(made, err);
    *counters = made;
    return NNS_OK;
}
