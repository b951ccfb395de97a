/* Gathers the times for a profile from those that live requests have left in the plans. */
#include "ir/control.h"
#include "report/timings.h"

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
    NNS_TRY(nns_timings_add(timings, (nns_timed_plan){.plan = plan}, NNS_KEPT_TIMINGS, err));
    nns_timed_plan *segment = &timings->segments.items[timings->segments.count - 1];
    size_t runs = nns_plan_live_timings(plan, segment->timings);
    for (size_t i = 0; i < runs * plan->steps.count; i++) {
        segment->timings[i].ns *= (float)calls;
        segment->timings[i].wait_ns *= (float)calls;
    }
    nns_timings_count(segment, plan, calls);
    timings->runs = timings->segments.count > 1 && timings->runs < runs ? timings->runs : runs;
    return NNS_OK;
}

/*
 * Times of different shapes do not mix, so the live profile is that of the commonest. A loop's body
 * counts as often as it has run for each of the `requests`, which is 0 for a model or a part.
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
        if (status == NNS_OK && plan->before_body) {
            const nns_node *node = &plan->graph->nodes.items[plan->next_node];
            status = gather_live(timings, &program->bodies[nns_node_body(plan->graph, node)],
                                 node->type == &nns_op_loop ? requests : 0, err);
        }
        bool last = plan->last;
        first_node = plan->next_node + plan->before_body;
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
