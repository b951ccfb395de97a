/* Finds the steps of a plan that can run as pipelines, and makes one step of each. */
#include "runtime/planner.h"

#include "kernels/pipeline.h"

/* A smaller tensor stays in the cache as it is. */
#define LEAST_BYTES ((size_t)192 << 10)

typedef struct step_link {
    bool absorbed;
    nns_stage stage;
    int feeder; /* the step whose output only this one reads, or NNS_NONE */
    /* The best way to end a pipeline here: its stages, and the bytes kept in rings up to here. */
    int length;
    size_t saved;
} step_link;

typedef struct finder {
    nns_planner *planner;
    step_link *links;   /* by step */
    int *uses, *makers; /* by storage; a maker is 1 + its step */
} finder;

static int storage_at(const finder *f, int step, int operand)
{
    return f->planner->step_storages.items[step].operands[operand];
}

static size_t output_bytes(const finder *f, int step)
{
    return f->planner->storages.items[storage_at(f, step, f->links[step].stage.output)].bytes;
}

static void count_uses(const finder *f)
{
    const nns_plan *plan = f->planner->plan;
    for (int step = 0; step < (int)plan->steps.count; step++)
        for (int i = 0; i < plan->steps.items[step].operand_count; i++)
            if (storage_at(f, step, i) != NNS_NONE)
                f->uses[storage_at(f, step, i)]++;
    for (size_t i = 0; i < plan->outputs.count; i++)
        f->uses[f->planner->output_views[i].storage]++;
}

static int feeder_of(const finder *f, int step)
{
    const nns_step *steps = f->planner->plan->steps.items;
    int storage = storage_at(f, step, 0), maker = f->makers[storage] - 1;
    if (maker < 0 || f->uses[storage] != 2)
        return NNS_NONE;
    const nns_stage *from = &f->links[maker].stage;
    bool same_start = steps[maker].operands[from->output].offset == steps[step].operands[0].offset;
    return same_start && output_bytes(f, maker) >= LEAST_BYTES &&
                   nns_stage_feeds(from, &f->links[step].stage)
               ? maker
               : NNS_NONE;
}

/* `members` gets the steps, in order. */
static nns_pipeline pipeline_to(const finder *f, int step, int length, int *members)
{
    nns_pipeline pipeline = {.count = length};
    for (int i = length; i-- > 0; step = f->links[step].feeder) {
        pipeline.stages[i] = f->links[step].stage;
        members[i] = step;
    }
    return pipeline;
}

/* Where a run of stages must be cut, that is best done at its smallest tensors. */
static void choose_length(const finder *f, int step)
{
    step_link *end = &f->links[step];
    size_t in_rings = 0;
    for (int length = 1, first = step; length <= NNS_MAX_STAGES; length++) {
        int members[NNS_MAX_STAGES], before = f->links[first].feeder;
        nns_pipeline pipeline = pipeline_to(f, step, length, members);
        size_t saved = in_rings + (before == NNS_NONE ? 0 : f->links[before].saved);
        if (length == 1 || (saved > end->saved && nns_pipeline_lay_out(&pipeline))) {
            end->length = length;
            end->saved = saved;
        }
        if (before == NNS_NONE)
            break;
        in_rings += output_bytes(f, before);
        first = before;
    }
}

static nns_status add_facts(nns_region *region, nns_step_facts *to, const nns_step_facts *from,
                            bool is_first, nns_error *err)
{
    for (size_t i = 0; i < from->layers.count; i++)
        if (!to->layers.count || to->layers.items[to->layers.count - 1] != from->layers.items[i])
            NNS_TRY(NNS_APPEND(region, &to->layers, err, from->layers.items[i]));
    for (size_t i = !is_first; i < from->input_shapes.count; i++)
        NNS_TRY(NNS_APPEND(region, &to->input_shapes, err, from->input_shapes.items[i]));
    if (from->layers.count)
        NNS_TRY(NNS_APPEND(region, &to->stages, err,
                           (nns_stage_facts){from->layers.items[0], from->cost}));
    to->output_shapes = from->output_shapes;
    to->cost.macs = nns_add_saturating(to->cost.macs, from->cost.macs);
    to->cost.operations = nns_add_saturating(to->cost.operations, from->cost.operations);
    to->bytes_moved += from->bytes_moved;
    return NNS_OK;
}

/* The pipeline takes the place of its last stage, by when all that it reads has been made. */
static nns_status merge(const finder *f, int last, nns_error *err)
{
    nns_planner *planner = f->planner;
    nns_region *region = &planner->plan->region;
    nns_step *steps = planner->plan->steps.items;
    int members[NNS_MAX_STAGES];
    nns_pipeline pipeline = pipeline_to(f, last, f->links[last].length, members);
    nns_pipeline_lay_out(&pipeline);
    nns_step merged = {.run = nns_run_pipeline, .facts.name = "conv_pipeline"};
    for (int i = 0; i < pipeline.count; i++) {
        pipeline.stages[i].first_data = merged.operand_count;
        merged.operand_count += steps[members[i]].operand_count;
    }
    merged.facts.implementation =
        nns_region_format(region, err, "f32_pipeline_%s", nns_isa_name(planner->kernels->isa));
    NNS_NEED(merged.facts.implementation, err);
    NNS_NEED(merged.problem = nns_region_copy(region, &pipeline, sizeof pipeline, err), err);
    NNS_NEED(merged.operands = NNS_NEW(region, nns_address, merged.operand_count, err), err);
    int *storages = NNS_NEW(&planner->scratch, int, merged.operand_count, err);
    NNS_NEED(storages, err);
    for (int i = 0, at = 0; i < pipeline.count; i++) {
        const nns_step *step = &steps[members[i]];
        const nns_stage *stage = &pipeline.stages[i];
        bool has_ring = members[i] != last;
        for (int j = 0; j < step->operand_count; j++, at++) {
            bool in_ring = (i > 0 && j == 0) || (has_ring && j == stage->output);
            storages[at] = in_ring ? NNS_NONE : storage_at(f, members[i], j);
            merged.operands[at].offset = in_ring ? 0 : step->operands[j].offset;
        }
        NNS_TRY(add_facts(region, &merged.facts, &step->facts, i == 0, err));
        merged.facts.bytes_moved -= has_ring ? 2 * (int64_t)output_bytes(f, members[i]) : 0;
        f->links[members[i]].absorbed = has_ring;
    }
    steps[last] = merged;
    planner->step_storages.items[last] = (nns_step_storages){.operands = storages};
    return NNS_OK;
}

nns_status nns_form_pipelines(nns_planner *planner, nns_error *err)
{
    if (!planner->kernels || !planner->kernels->own_gemm)
        return NNS_OK;
    nns_step *steps = planner->plan->steps.items;
    const int count = (int)planner->plan->steps.count;
    finder f = {.planner = planner};
    NNS_NEED(f.links = NNS_NEW(&planner->scratch, step_link, count, err), err);
    NNS_NEED(f.uses = NNS_NEW(&planner->scratch, int, planner->storages.count, err), err);
    NNS_NEED(f.makers = NNS_NEW(&planner->scratch, int, planner->storages.count, err), err);
    count_uses(&f);
    for (int step = 0; step < count; step++) {
        step_link *here = &f.links[step];
        if (!nns_stage_of(steps[step].run, steps[step].problem, &here->stage))
            continue;
        here->feeder = feeder_of(&f, step);
        f.makers[storage_at(&f, step, here->stage.output)] = 1 + step;
        choose_length(&f, step);
    }
    for (int step = count; step-- > 0;)
        if (f.links[step].length > 1 && !f.links[step].absorbed)
            NNS_TRY(merge(&f, step, err));

    size_t kept = 0;
    for (int step = 0; step < count; step++) {
        if (f.links[step].absorbed)
            continue;
        planner->step_storages.items[kept] = planner->step_storages.items[step];
        steps[kept++] = steps[step];
    }
    planner->plan->steps.count = planner->step_storages.count = kept;
    return NNS_OK;
}
