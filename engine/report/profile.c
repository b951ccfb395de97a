/* Gathers the times for a profile: from runs made for it, or from live traffic. */
#include "ir/control.h"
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
    size_t segment; /* the one that is running */
} profiler;

/* A loop's body may be planned anew in each iteration, and is still one place in the profile. */
static bool same_place(const nns_plan *a, const nns_plan *b)
{
    bool same = a->graph == b->graph && a->key.first_node == b->key.first_node &&
                a->steps.count == b->steps.count;
    for (size_t i = 0; same && a != b && i < a->steps.count; i++)
        same = strcmp(a->steps.items[i].facts.name, b->steps.items[i].facts.name) == 0;
    return same;
}

static nns_status begin_segment(nns_observer *observer, nns_plan *plan, nns_error *err)
{
    profiler *p = (profiler *)observer;
    nns_timings *timings = &p->timings;
    /* From the latest on, since it or the next is nearly always the one. */
    size_t count = timings->segments.count, tried = 0;
    while (tried < count && !same_place(timings->segments.items[p->segment].plan, plan)) {
        p->segment = (p->segment + 1) % count;
        tried++;
    }
    if (tried == count) {
        NNS_TRY(nns_timings_add(timings, plan, p->most_runs, err));
        p->segment = count;
    }
    nns_stopwatch_start(&p->stopwatch);
    return NNS_OK;
}

static void end_segment(nns_observer *observer, nns_plan *plan)
{
    profiler *p = (profiler *)observer;
    nns_timed_plan *segment = &p->timings.segments.items[p->segment];
    for (size_t i = 0; i < plan->steps.count; i++)
        segment->timings[p->timings.runs * plan->steps.count + i].ns += observer->notes[i].ns;
    if (!p->timings.runs)
        nns_timings_count(segment, plan, 1);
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
    while (++p->timings.runs < p->most_runs && (!max_ns || nns_now_ns() - start < max_ns));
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

/* The plan for this place that has run most often, retained; and the runs of all such plans. */
static nns_plan *busiest_from(nns_program *program, size_t first_node, uint64_t *all_runs)
{
    nns_plan *plans[NNS_MAX_PLANS], *busiest = NULL;
    size_t count = nns_program_list_plans(program, first_node, plans);
    uint64_t most = 0;
    *all_runs = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t runs = nns_plan_live_runs(plans[i]);
        *all_runs += runs;
        if (runs > most) {
            nns_plan_release(busiest);
            busiest = nns_plan_retain(plans[i]);
            most = runs;
        }
        nns_plan_release(plans[i]);
    }
    return busiest;
}

static nns_status add_live(nns_timings *timings, nns_plan *plan, uint64_t calls, nns_error *err)
{
    NNS_TRY(nns_timings_add(timings, plan, NNS_KEPT_TIMINGS, err));
    nns_timed_plan *segment = &timings->segments.items[timings->segments.count - 1];
    size_t runs = nns_plan_live_timings(plan, segment->timings);
    for (size_t i = 0; i < runs * plan->steps.count; i++)
        segment->timings[i].ns *= (float)calls;
    nns_timings_count(segment, plan, calls);
    timings->runs = timings->segments.count > 1 && timings->runs < runs ? timings->runs : runs;
    return NNS_OK;
}

/*
 * Times of different shapes do not mix, so the live profile is that of the commonest. A loop's body
 * counts as often as it has run for each of the `requests`, which is 0 for the model itself.
 */
static nns_status gather_live(nns_timings *timings, nns_program *program, uint64_t requests,
                              nns_error *err)
{
    bool is_body = requests > 0;
    for (size_t first_node = 0;;) {
        uint64_t runs;
        nns_plan *plan = busiest_from(program, first_node, &runs);
        if (!plan)
            return NNS_OK;
        requests = requests ? requests : runs;
        nns_status status =
            add_live(timings, plan, is_body && runs > requests ? runs / requests : 1, err);
        if (status == NNS_OK && plan->before_loop) {
            const nns_loop_node *loop = plan->graph->nodes.items[plan->next_node].attributes;
            status = gather_live(timings, &program->bodies[loop->body], requests, err);
        }
        bool last = plan->last;
        first_node = plan->next_node + plan->before_loop;
        nns_plan_release(plan);
        if (status != NNS_OK || last)
            return status;
    }
}

nns_status nns_model_live_profile(nns_model *model, nns_profile **profile, nns_error *err)
{
    NNS_TRY(nns_model_check_runnable(model, err));
    nns_timings timings = {.region.budget = &model->engine->budget};
    nns_status status = gather_live(&timings, &model->reading.program, 0, err);
    if (status == NNS_OK)
        status = nns_timings_report(model, &timings, profile, err);
    nns_timings_free(&timings);
    return status;
}
