/* Gathers the times for a profile from runs that are made for it. */
#include "ir/control.h"
#include "report/timings.h"
#include "runtime/request.h"

#include <string.h>

/* One run plans and touches the arena; the next ones warm the caches, if they are quick. */
#define WARM_UP_RUNS 3
#define WARM_UP_NS 100000000

/* These bound a profile's memory. */
#define MOST_TIMES 4000000
#define MOST_SPANS 20000
#define SPANS_PER_NODE_AND_CPU 32

typedef struct profiler {
    nns_stopwatch stopwatch;
    nns_timings timings;
    size_t most_runs;
    size_t segment;    /* the one that is running, or ran last */
    uint64_t ended_ns; /* when that ended; 0 at the start of a run */
    bool is_traced;    /* only the last run is, since that slows the helpers a little */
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

static void trace_step(nns_observer *observer, const nns_step *step, void *const *data)
{
    profiler *p = (profiler *)observer;
    uint64_t start_ns = p->stopwatch.last_ns;
    nns_stopwatch_step(observer, step, data);
    nns_span_log_own(&p->timings.log, false, start_ns, p->stopwatch.last_ns);
    p->timings.log.kernel++;
}

static void trace_team(nns_team_watch *watch, int helper, uint64_t start_ns, uint64_t end_ns)
{
    profiler *p = (profiler *)((char *)watch - offsetof(nns_observer, team));
    if (helper == NNS_OWNER_WAITS)
        nns_span_log_own(&p->timings.log, true, start_ns, end_ns);
    else
        nns_span_log_help(&p->timings.log, helper, start_ns, end_ns);
}

/* The loop that ends, or goes on, just before the plan runs. NULL if there is none. */
static const nns_node *loop_before(const nns_plan *plan, const nns_plan *previous)
{
    const nns_node *node = NULL;
    if (plan->key.first_node)
        node = &plan->graph->nodes.items[plan->key.first_node - 1];
    else if (previous && previous->before_body)
        node = &previous->graph->nodes.items[previous->next_node];
    return node && node->type == &nns_op_loop ? node : NULL;
}

/* Between two parts of a network there is often nothing to run, and one handover is enough. */
static bool only_hands_over(const nns_plan *plan)
{
    return plan->graph->submodels.count && !plan->steps.count &&
           (!plan->last || plan->key.first_node);
}

static nns_status find_segment(profiler *p, nns_plan *plan, nns_error *err)
{
    nns_timings *timings = &p->timings;
    size_t count = timings->segments.count;
    /* From the latest on, since it or the next is nearly always the one. */
    for (size_t tried = 0; tried < count; tried++, p->segment = (p->segment + 1) % count)
        if (same_place(timings->segments.items[p->segment].plan, plan))
            return NNS_OK;
    const nns_plan *previous = count ? timings->segments.items[p->segment].plan : NULL;
    p->segment = count;
    nns_timed_plan segment = {plan, p->ended_ns && !only_hands_over(plan),
                              .loop = loop_before(plan, previous)};
    return nns_timings_add(timings, segment, p->most_runs, err);
}

static nns_step_time *current_times(const profiler *p)
{
    const nns_timed_plan *segment = &p->timings.segments.items[p->segment];
    return segment->timings + p->timings.runs * nns_timed_rows(segment);
}

/* The profiler's own bookkeeping, here and in end_segment, lies outside every row. */
static nns_status begin_segment(nns_observer *observer, nns_plan *plan, nns_error *err)
{
    profiler *p = (profiler *)observer;
    nns_span_log *log = &p->timings.log;
    uint64_t now = nns_now_ns();
    NNS_TRY(find_segment(p, plan, err));
    const nns_timed_plan *segment = &p->timings.segments.items[p->segment];
    log->kernel = segment->first_row;
    if (segment->has_lead_in) {
        current_times(p)->ns += (float)(now - p->ended_ns);
        if (p->is_traced)
            nns_span_log_own(log, false, p->ended_ns, now);
        log->kernel++;
    }
    nns_stopwatch_start(&p->stopwatch);
    if (p->is_traced) {
        observer->step = trace_step;
        observer->team.note = trace_team;
    }
    if (!p->ended_ns)
        log->origin_ns = p->stopwatch.last_ns;
    return NNS_OK;
}

static void end_segment(nns_observer *observer, nns_plan *plan)
{
    profiler *p = (profiler *)observer;
    nns_timed_plan *segment = &p->timings.segments.items[p->segment];
    nns_step_time *times = current_times(p) + segment->has_lead_in;
    for (size_t i = 0; i < plan->steps.count; i++) {
        times[i].ns += observer->notes[i].ns;
        times[i].wait_ns += observer->notes[i].wait_ns;
    }
    if (!p->timings.runs)
        nns_timings_count(segment, plan, 1);
    if (!only_hands_over(plan))
        p->ended_ns = nns_now_ns();
}

static size_t count_nodes(const nns_program *program)
{
    size_t count = program->graph.nodes.count + 1;
    for (size_t i = 0; i < program->body_count; i++)
        count += count_nodes(&program->bodies[i]);
    return count;
}

static bool has_loop(const nns_program *program)
{
    bool found = program->graph.bodies.count > 0;
    for (size_t i = 0; i < program->body_count; i++)
        found |= has_loop(&program->bodies[i]);
    return found;
}

static nns_status make_room(profiler *p, const nns_engine *engine, const nns_program *program,
                            int runs, nns_error *err)
{
    int64_t nodes = (int64_t)count_nodes(program);
    p->most_runs = (size_t)nns_clamp(MOST_TIMES / nodes, 1, runs);
    int64_t spans = has_loop(program) ? MOST_SPANS : SPANS_PER_NODE_AND_CPU * nodes * engine->cpus;
    return nns_span_log_init(&p->timings.log, (size_t)nns_min(spans, MOST_SPANS),
                             engine->settings.threads, &p->timings.region, err);
}

static nns_status time_runs(profiler *p, nns_execution execution, nns_worker *worker,
                            uint64_t max_ns, nns_error *err)
{
    nns_named_tensor *outputs;
    uint64_t start = nns_now_ns(), before = start, now = start;
    for (int i = 0; i < WARM_UP_RUNS && now - start < WARM_UP_NS; i++) {
        NNS_TRY(nns_execute(&execution, worker, &outputs, err));
        before = now;
        now = nns_now_ns();
    }
    execution.observer = &p->stopwatch.observer;
    for (; !p->is_traced; p->timings.runs++) {
        bool uses_up_time = max_ns && now - start + (now - before) >= max_ns;
        p->is_traced = uses_up_time || p->timings.runs + 1 == p->most_runs;
        p->ended_ns = 0;
        NNS_TRY(nns_execute(&execution, worker, &outputs, err));
        before = now;
        now = p->ended_ns;
    }
    return NNS_OK;
}

nns_status nns_model_profile(nns_model *model, nns_worker *worker, const nns_request *request,
                             int runs, uint64_t max_ns, nns_profile **profile, nns_error *err)
{
    if (runs < 1 || runs > NNS_MAX_PROFILE_RUNS)
        return nns_fail(err, NNS_BAD_INPUT, "expected 1 to %d runs, but got %d",
                        NNS_MAX_PROFILE_RUNS, runs);
    profiler p = {.stopwatch.observer = {.begin = begin_segment, .end = end_segment},
                  .timings.region.budget = &model->engine->budget};
    nns_binding binding;
    nns_status status = nns_bind(&binding, model, request, false, err);
    if (status == NNS_OK)
        status = make_room(&p, model->engine, binding.execution.program, runs, err);
    if (status == NNS_OK)
        status = time_runs(&p, binding.execution, worker, max_ns, err);
    if (status == NNS_OK)
        status = nns_timings_report(model, &p.timings, profile, err);
    nns_timings_free(&p.timings);
    nns_unbind(&binding);
    return status;
}
