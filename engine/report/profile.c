/* Gathers the times for a profile: from runs made for it, or from live traffic. */
#include "report/timings.h"
#include "runtime/request.h"

#include <string.h>

/* One run plans and touches the arena; the next ones warm the caches, if they are quick. */
#define WARM_UP_RUNS 3
#define WARM_UP_NS 100000000

typedef struct profiler {
    nns_stopwatch stopwatch;
    nns_timings timings;
    size_t most_runs;
    size_t segment; /* within the run */
} profiler;

static nns_status begin_segment(nns_observer *observer, nns_plan *plan, nns_error *err)
{
    profiler *p = (profiler *)observer;
    nns_timings *timings = &p->timings;
    if (!timings->runs)
        NNS_TRY(nns_timings_add(timings, plan, p->most_runs, err));
    /* An evicted plan is made again the same, so only a fault of ours can trip this. */
    if (p->segment >= timings->segments.count ||
        timings->segments.items[p->segment].plan->steps.count != plan->steps.count)
        return nns_fail(err, NNS_INTERNAL, "one input ran in two different ways");
    nns_stopwatch_start(&p->stopwatch);
    return NNS_OK;
}

static void end_segment(nns_observer *observer, nns_plan *plan)
{
    profiler *p = (profiler *)observer;
    size_t steps = plan->steps.count;
    memcpy(p->timings.segments.items[p->segment].timings + p->timings.runs * steps, observer->notes,
           steps * sizeof *observer->notes);
    p->segment = plan->last ? 0 : p->segment + 1;
    p->timings.runs += plan->last;
}

static nns_status time_runs(profiler *p, nns_execution execution, nns_worker *worker,
                            uint64_t max_ns, nns_error *err)
{
    nns_named_tensor *outputs;
    uint64_t start = nns_now_ns();
    for (int i = 0; i < WARM_UP_RUNS && (i == 0 || nns_now_ns() - start < WARM_UP_NS); i++)
        NNS_TRY(nns_execute(&execution, worker, &outputs, err));
    execution.observer = &p->stopwatch.observer;
    do
        NNS_TRY(nns_execute(&execution, worker, &outputs, err));
    while (p->timings.runs < p->most_runs && (!max_ns || nns_now_ns() - start < max_ns));
    return NNS_OK;
}

nns_status nns_model_profile(nns_model *model, nns_worker *worker, const nns_request *request,
                             int runs, uint64_t max_ns, nns_profile **profile, nns_error *err)
{
    if (runs < 1 || runs > NNS_MAX_PROFILE_RUNS)
        return nns_fail(err, NNS_BAD_INPUT, "expected 1 to %d runs, but got %d",
                        NNS_MAX_PROFILE_RUNS, runs);
    profiler p = {.stopwatch.observer = {.begin = begin_segment, .end = end_segment},
                  .timings.region.budget = &model->engine->budget,
                  .most_runs = (size_t)runs};
    nns_binding binding;
    nns_status status = nns_bind(&binding, model, request, false, err);
    if (status == NNS_OK)
        status = time_runs(&p, binding.execution, worker, max_ns, err);
    if (status == NNS_OK)
        status = nns_timings_report(model, &p.timings, profile, err);
    nns_timings_free(&p.timings);
    nns_unbind(&binding);
    return status;
}

static nns_plan *busiest_from(nns_plan *const *plans, size_t count, size_t first_node)
{
    nns_plan *busiest = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t runs = nns_plan_live_runs(plans[i]);
        if (plans[i]->key.first_node == first_node && runs > most) {
            busiest = plans[i];
            most = runs;
        }
    }
    return busiest;
}

/* Times of different shapes do not mix, so the live profile is that of the commonest. */
static nns_status gather_live(nns_timings *timings, nns_plan *const *plans, size_t count,
                              nns_error *err)
{
    for (nns_plan *plan = busiest_from(plans, count, 0); plan;
         plan = plan->last ? NULL : busiest_from(plans, count, plan->next_node)) {
        NNS_TRY(nns_timings_add(timings, plan, NNS_KEPT_TIMINGS, err));
        size_t added = timings->segments.count - 1;
        size_t runs = nns_plan_live_timings(plan, timings->segments.items[added].timings);
        timings->runs = added && timings->runs < runs ? timings->runs : runs;
    }
    return NNS_OK;
}

nns_status nns_model_live_profile(nns_model *model, nns_profile **profile, nns_error *err)
{
    NNS_TRY(nns_model_check_runnable(model, err));
    nns_plan *plans[NNS_MAX_PLANS];
    size_t count = nns_program_list_plans(&model->reading.program, plans);
    nns_timings timings = {.region.budget = &model->engine->budget};
    nns_status status = gather_live(&timings, plans, count, err);
    for (size_t i = 0; i < count; i++)
        nns_plan_release(plans[i]);
    if (status == NNS_OK)
        status = nns_timings_report(model, &timings, profile, err);
    nns_timings_free(&timings);
    return status;
}
