#include "runtime/program.h"

#include "ir/submodel.h"
#include "passes/passes.h"
#include "runtime/weight_store.h"

#include <string.h>

static void start(nns_program *program, const nns_kernels *kernels, nns_tally *tally)
{
    *program = (nns_program){.kernels = kernels, .tally = tally};
    pthread_mutex_init(&program->lock, NULL);
}

nns_status nns_program_init(nns_program *program, nns_budget *budget, const nns_net *net,
                            const nns_kernels *kernels, nns_tally *tally, nns_error *err)
{
    start(program, kernels, tally);
    return nns_graph_build(budget, net, &program->graph, err);
}

static nns_status find_existing(nns_program *program, nns_error *err)
{
    nns_graph *graph = &program->graph;
    program->exists = NNS_NEW(&graph->region, bool, graph->values.count, err);
    NNS_NEED(program->exists, err);
    for (size_t i = 0; i < graph->values.count; i++)
        program->exists[i] = graph->values.items[i].constant.data != NULL;
    for (int i = 0; i < graph->input_count; i++)
        program->exists[graph->inputs[i]] = true;
    for (size_t n = 0; n < graph->nodes.count; n++)
        for (int i = 0; i < graph->nodes.items[n].output_count; i++)
            program->exists[graph->nodes.items[n].outputs[i]] = true;
    return NNS_OK;
}

static nns_status make_room(nns_program *program, nns_error *err)
{
    nns_graph *graph = &program->graph;
    program->bodies =
        NNS_NEW(&graph->region, nns_program, graph->bodies.count + graph->submodels.count, err);
    NNS_NEED(program->bodies, err);
    /* After a last node that has a body, an empty segment gives the results. */
    program->plans = NNS_NEW(&graph->region, nns_plan *, graph->nodes.count + 1, err);
    NNS_NEED(program->plans, err);
    program->list_count = graph->nodes.count + 1;
    return NNS_OK;
}

static nns_status compile_bodies(nns_program *program, bool keep_values, nns_error *err)
{
    nns_graph *graph = &program->graph;
    for (size_t i = 0; i < graph->bodies.count; i++) {
        nns_program *body = &program->bodies[program->body_count++];
        start(body, program->kernels, program->tally);
        body->graph = *graph->bodies.items[i];
        *graph->bodies.items[i] = (nns_graph){0};
        NNS_TRY(nns_program_compile(body, keep_values, err));
    }
    return NNS_OK;
}

nns_status nns_program_compile(nns_program *program, bool keep_values, nns_error *err)
{
    nns_graph *graph = &program->graph;
    if (program->kernels) {
        if (!keep_values)
            NNS_TRY(nns_bypass_identities(graph, err));
        NNS_TRY(nns_keep_to_integers(graph, keep_values, err));
        NNS_TRY(nns_fold_constants(graph, keep_values, NULL, err));
        NNS_TRY(nns_split_batch_norms(graph, err));
        if (!keep_values)
            NNS_TRY(nns_fold_into_weights(graph, err));
        NNS_TRY(nns_recognise_patterns(graph, err));
        NNS_TRY(nns_sink_transposes(graph, err));
        NNS_TRY(nns_narrow_to_rows(graph, err));
        NNS_TRY(nns_pack_weights(graph, program->kernels, err));
    }
    NNS_TRY(make_room(program, err));
    NNS_TRY(compile_bodies(program, keep_values, err));
    return find_existing(program, err);
}

static nns_status borrow_body(nns_program *program, nns_program *from, int first_layer,
                              nns_error *err)
{
    nns_program *body = &program->bodies[program->body_count++];
    start(body, from->kernels, program->tally);
    body->lender = from->lender ? from->lender : from;
    body->first_layer = first_layer + from->first_layer;
    body->graph = from->graph;
    body->graph.region = (nns_region){.budget = program->graph.region.budget};
    NNS_TRY(make_room(body, err));
    for (size_t i = 0; i < from->body_count; i++)
        NNS_TRY(borrow_body(body, &from->bodies[i], first_layer, err));
    return NNS_OK;
}

nns_status nns_program_borrow(nns_program *program, nns_program *part, nns_error *err)
{
    size_t site = program->body_count - program->graph.bodies.count;
    return borrow_body(program, part, program->graph.submodels.items[site]->first_layer, err);
}

void nns_program_free(nns_program *program)
{
    nns_program_evict_plans(program);
    for (size_t i = 0; i < program->body_count; i++)
        nns_program_free(&program->bodies[i]);
    pthread_mutex_destroy(&program->lock);
    if (program->lender)
        nns_region_free(&program->graph.region);
    else
        nns_graph_free(&program->graph);
}

nns_plan *nns_plan_retain(nns_plan *plan)
{
    atomic_fetch_add(&plan->references, 1);
    return plan;
}

void nns_plan_release(nns_plan *plan)
{
    if (!plan || atomic_fetch_sub(&plan->references, 1) > 1)
        return;
    nns_plan *lender = plan->lender;
    nns_tally_settle(plan);
    nns_region_free(&plan->region);
    nns_plan_release(lender);
}

/* Finds the key's plan; or else caches `made`, if that is given. */
static nns_plan *find_or_add(nns_program *program, const nns_plan_key *key, nns_plan *made)
{
    nns_plan **list = &program->plans[key->first_node], **link = list, *evicted = NULL;
    pthread_mutex_lock(&program->lock);
    for (int seen = 1; *link && !nns_plan_matches(*link, key); seen++) {
        if (made && seen == NNS_MAX_PLANS) {
            evicted = *link;
            *link = NULL;
        } else {
            link = &(*link)->older;
        }
    }
    nns_plan *found = *link;
    if (found)
        *link = found->older;
    else if (made)
        found = nns_plan_retain(made);
    if (found) {
        found->older = *list;
        *list = nns_plan_retain(found);
    }
    pthread_mutex_unlock(&program->lock);
    nns_plan_release(evicted);
    return found;
}

/* Gives the cache's plan for the key, which is `made` unless another thread was quicker. */
static nns_status cache_plan(nns_program *program, const nns_plan_key *key, nns_plan *made,
                             nns_plan **plan, nns_error *err)
{
    nns_plan_retain(made);
    nns_status status = NNS_OK;
    if (program->tally && !key->probes)
        status = nns_tally_enrol(program->tally, made, err);
    if (status == NNS_OK)
        *plan = find_or_add(program, key, made);
    nns_plan_release(made);
    return status;
}

static nns_status own_plan(nns_program *program, const nns_plan_key *key, nns_worksheet *worksheet,
                           nns_plan **plan, nns_error *err)
{
    *plan = find_or_add(program, key, NULL);
    if (*plan)
        return NNS_OK;
    /* Made outside the lock: other shapes go on meanwhile, and the budget may evict plans. */
    nns_plan *made;
    NNS_TRY(nns_plan_create(&program->graph, program->kernels, key, worksheet, &made, err));
    return cache_plan(program, key, made, plan, err);
}

static nns_status borrowed_plan(nns_program *program, const nns_plan_key *key,
                                nns_worksheet *worksheet, nns_plan **plan, nns_error *err)
{
    *plan = find_or_add(program, key, NULL);
    if (*plan)
        return NNS_OK;
    nns_region region = {.budget = program->graph.region.budget};
    nns_plan *lent, *made = NNS_NEW(&region, nns_plan, 1, err);
    NNS_NEED(made, err);
    nns_status status = own_plan(program->lender, key, worksheet, &lent, err);
    if (status != NNS_OK) {
        nns_region_free(&region);
        return status;
    }
    memcpy(made, lent, offsetof(nns_plan, lender));
    made->region = region;
    made->graph = &program->graph;
    made->lender = lent;
    made->first_layer = program->first_layer;
    return cache_plan(program, key, made, plan, err);
}

nns_status nns_program_plan(nns_program *program, const nns_plan_key *key, nns_worksheet *worksheet,
                            nns_plan **plan, nns_error *err)
{
    return program->lender ? borrowed_plan(program, key, worksheet, plan, err)
                           : own_plan(program, key, worksheet, plan, err);
}

size_t nns_program_list_plans(nns_program *program, size_t first_node, nns_plan **plans)
{
    size_t count = 0;
    pthread_mutex_lock(&program->lock);
    for (nns_plan *plan = program->plans[first_node]; plan; plan = plan->older)
        plans[count++] = nns_plan_retain(plan);
    pthread_mutex_unlock(&program->lock);
    return count;
}

void nns_program_settle_tally(nns_program *program)
{
    for (size_t i = 0; i < program->body_count; i++)
        nns_program_settle_tally(&program->bodies[i]);
    pthread_mutex_lock(&program->lock);
    for (size_t i = 0; i < program->list_count; i++)
        for (nns_plan *plan = program->plans[i]; plan; plan = plan->older)
            nns_tally_settle(plan);
    pthread_mutex_unlock(&program->lock);
}

void nns_program_evict_plans(nns_program *program)
{
    for (size_t i = 0; i < program->body_count; i++)
        nns_program_evict_plans(&program->bodies[i]);
    pthread_mutex_lock(&program->lock);
    for (size_t i = 0; i < program->list_count; i++) {
        while (program->plans[i]) {
            nns_plan *plan = program->plans[i];
            program->plans[i] = plan->older;
            nns_plan_release(plan);
        }
    }
    pthread_mutex_unlock(&program->lock);
}
