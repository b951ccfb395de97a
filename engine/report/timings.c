#include "report/timings.h"

#include "ir/submodel.h"
#include "report/report.h"
#include "report/totals.h"

#include <math.h>
#include <stdlib.h>

typedef struct reporter {
    nns_model *model;
    const nns_timings *timings;
    nns_profile *profile;
    nns_region *region;
    nns_region scratch;
    nns_kernel_profile *kernels;
    nns_portion_list portions;
    uint64_t *samples, *totals; /* by run */
    bool *has_kernel;           /* by layer */
    const char **modules;       /* likewise */
    int first_layer;            /* of the segment in hand */
    int64_t live_bytes, live_tensors;
    int64_t waiting_bytes, waiting_tensors; /* that earlier segments keep for later ones */
} reporter;

nns_status nns_timings_add(nns_timings *timings, nns_timed_plan segment, size_t runs,
                           nns_error *err)
{
    size_t rows = nns_timed_rows(&segment);
    NNS_NEED(segment.timings = NNS_NEW(&timings->region, nns_step_time, runs * rows, err), err);
    NNS_NEED(segment.macs = NNS_NEW(&timings->region, int64_t, rows, err), err);
    segment.first_row = timings->rows;
    NNS_TRY(NNS_APPEND(&timings->region, &timings->segments, err, segment));
    timings->rows += rows;
    nns_plan_retain(segment.plan);
    return NNS_OK;
}

void nns_timings_count(nns_timed_plan *segment, const nns_plan *plan, uint64_t calls)
{
    segment->calls += calls;
    for (size_t i = 0; i < plan->steps.count; i++)
        segment->macs[i] = nns_add_saturating(
            segment->macs[i],
            nns_multiply_saturating(plan->steps.items[i].facts.cost.macs, (int64_t)calls));
}

void nns_timings_free(nns_timings *timings)
{
    for (size_t i = 0; i < timings->segments.count; i++)
        nns_plan_release(timings->segments.items[i].plan);
    nns_region_free(&timings->region);
}

static int compare_times(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Sorts the samples. */
static nns_time_stats time_stats(uint64_t *samples, size_t count)
{
    if (!count)
        return (nns_time_stats){0};
    qsort(samples, count, sizeof *samples, compare_times);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += samples[i];
    return (nns_time_stats){samples[0], samples[(count - 1) / 2], (sum + count / 2) / count,
                            samples[(count * 99 + 99) / 100 - 1]};
}

/* The kernel is bound by whichever limit alone would make it take longer. */
static void rate(const reporter *r, nns_plan *plan, const nns_step *step,
                 nns_kernel_profile *kernel)
{
    nns_engine *engine = r->model->engine;
    const nns_step_facts *facts = &step->facts;
    double others = (double)facts->cost.operations * (double)kernel->calls;
    int cores = atomic_load(&nns_plan_sharing(plan)->shares) ? step->workers : 1;
    double peak =
        cores * nns_roofline_operations_per_ns(&engine->roofline, facts->multiplies_bytes);
    /* The rate counts the multiplications that were spared, so its limit must too. */
    kernel->limit_gflops = peak / (1 - facts->spared);
    kernel->limit_gbps =
        cores * nns_roofline_bytes_per_ns(&engine->roofline, &engine->budget, facts->bytes_moved);
    double compute_ns = 2 * (double)kernel->macs / kernel->limit_gflops + others / peak;
    double memory_ns = (double)kernel->bytes_moved / kernel->limit_gbps;
    double ns = fmax((double)kernel->time_ns.median, 1);
    kernel->flops = kernel->macs ? 2 * (double)kernel->macs : others;
    kernel->gflops = kernel->flops / ns;
    kernel->memory_bound = memory_ns > compute_ns;
    /* A kernel that beats the measurement has shown that the limit is at least its own speed. */
    kernel->peak_fraction = fmin(fmax(compute_ns, memory_ns) / ns, 1);
}

static int index_of(const reporter *r, const nns_layer *layer)
{
    return r->first_layer + layer->index;
}

/* The plan may be gone before the profile is, so nothing of it is borrowed. */
static nns_status copy_facts(reporter *r, const nns_step_facts *facts, nns_kernel_profile *kernel,
                             nns_error *err)
{
    const nns_layer *const *table = r->model->reading.import.layers;
    const char **layers = NNS_NEW(r->region, const char *, facts->layers.count, err);
    NNS_NEED(layers, err);
    for (size_t i = 0; i < facts->layers.count; i++) {
        int index = index_of(r, facts->layers.items[i]);
        layers[i] = table[index]->name;
        r->has_kernel[index] = true;
        for (const nns_layer *holder = table[index]->parent; holder; holder = holder->parent)
            r->has_kernel[holder->index] |= holder->is_group || holder->part;
    }
    *kernel = (nns_kernel_profile){
        .name = facts->name,
        .layers = layers,
        .module = facts->layers.count ? r->modules[index_of(r, facts->layers.items[0])] : NULL,
        .layer_count = facts->layers.count,
        .input_count = facts->input_shapes.count,
        .output_count = facts->output_shapes.count,
        .bytes_added = facts->live_bytes - r->live_bytes,
        .total_bytes = facts->live_bytes,
        .tensors_added = facts->live_tensors - r->live_tensors,
        .total_tensors = facts->live_tensors,
    };
    if (facts->layers.count)
        NNS_TRY(nns_qualify_name(table[index_of(r, facts->layers.items[0])], &kernel->module,
                                 r->region, err));
    r->live_bytes = facts->live_bytes;
    r->live_tensors = facts->live_tensors;
    kernel->implementation = nns_region_string(r->region, facts->implementation, err);
    NNS_NEED(kernel->implementation, err);
    kernel->input_shapes = nns_region_copy(r->region, facts->input_shapes.items,
                                           kernel->input_count * sizeof(nns_shape), err);
    NNS_NEED(kernel->input_shapes, err);
    kernel->output_shapes = nns_region_copy(r->region, facts->output_shapes.items,
                                            kernel->output_count * sizeof(nns_shape), err);
    NNS_NEED(kernel->output_shapes, err);
    return NNS_OK;
}

static void take_times(reporter *r, const nns_timed_plan *segment, size_t row,
                       nns_kernel_profile *kernel)
{
    size_t runs = r->timings->runs;
    uint64_t waited = 0;
    kernel->last_start_ns = r->totals[runs - 1];
    for (size_t run = 0; run < runs; run++) {
        const nns_step_time *time = &segment->timings[run * nns_timed_rows(segment) + row];
        r->samples[run] = (uint64_t)time->ns;
        r->totals[run] += r->samples[run];
        waited += (uint64_t)time->wait_ns;
    }
    kernel->last_duration_ns = r->samples[runs - 1];
    kernel->time_ns = time_stats(r->samples, runs);
    kernel->wait_ns = waited / (uint64_t)nns_max((int64_t)runs, 1);
}

static double arithmetic_of(nns_cost cost)
{
    return 2 * (double)cost.macs + (double)cost.operations;
}

/* A pipeline's stages take turns line by line, too often to time, so they share by arithmetic. */
static nns_status apportion(reporter *r, const nns_step_facts *facts, nns_kernel_profile *kernel,
                            nns_error *err)
{
    const nns_import *import = &r->model->reading.import;
    nns_portion portion = {kernel,
                           facts->layers.count ? index_of(r, facts->layers.items[0]) : NNS_NONE,
                           kernel->time_ns.mean, kernel->macs};
    if (!facts->stages.count)
        return NNS_APPEND(&r->scratch, &r->portions, err, portion);
    nns_kernel_stage *stages = NNS_NEW(r->region, nns_kernel_stage, facts->stages.count, err);
    NNS_NEED(kernel->stages = stages, err);
    kernel->stage_count = facts->stages.count;
    uint64_t left_ns = kernel->time_ns.mean;
    for (size_t i = 0; i < kernel->stage_count; i++) {
        const nns_stage_facts *stage = &facts->stages.items[i];
        double share = arithmetic_of(stage->cost) / fmax(arithmetic_of(facts->cost), 1);
        portion.layer = index_of(r, stage->layer);
        portion.macs = nns_multiply_saturating(stage->cost.macs, (int64_t)kernel->calls);
        portion.ns = i + 1 < kernel->stage_count
                         ? (uint64_t)fmin(share * (double)kernel->time_ns.mean, (double)left_ns)
                         : left_ns;
        left_ns -= portion.ns;
        stages[i] = (nns_kernel_stage){import->layers[portion.layer]->name, share};
        NNS_TRY(NNS_APPEND(&r->scratch, &r->portions, err, portion));
    }
    return NNS_OK;
}

/* The executor's work before a segment, as if it were one of its steps. */
static nns_step lead_in(const reporter *r, const nns_timed_plan *segment)
{
    return (nns_step){
        .kind = NNS_STEP_REFERENCE,
        .workers = 1,
        .facts = {.name = segment->loop ? "loop" : "handover",
                  .implementation = "executor",
                  .layers = segment->loop ? segment->loop->layers : (nns_layer_list){0},
                  .live_bytes = r->live_bytes,
                  .live_tensors = r->live_tensors}};
}

static nns_status add_kernel(reporter *r, const nns_timed_plan *segment, size_t row, nns_error *err)
{
    bool is_step = row >= segment->has_lead_in;
    size_t index = row - segment->has_lead_in;
    nns_step step = is_step ? segment->plan->steps.items[index] : lead_in(r, segment);
    step.facts.live_bytes += is_step ? r->waiting_bytes : 0;
    step.facts.live_tensors += is_step ? r->waiting_tensors : 0;
    nns_kernel_profile *kernel = &r->kernels[segment->first_row + row];
    NNS_TRY(copy_facts(r, &step.facts, kernel, err));
    kernel->calls = segment->calls;
    kernel->macs = is_step ? segment->macs[index] : 0;
    kernel->bytes_moved = nns_multiply_saturating(step.facts.bytes_moved, (int64_t)kernel->calls);
    take_times(r, segment, row, kernel);
    rate(r, segment->plan, &step, kernel);
    NNS_TRY(apportion(r, &step.facts, kernel, err));
    r->profile->peak_bytes = nns_max(r->profile->peak_bytes, kernel->total_bytes);
    return NNS_OK;
}

static nns_status list_layers_without_kernel(reporter *r, nns_error *err)
{
    nns_name_list layers = {0};
    const nns_import *import = &r->model->reading.import;
    for (size_t i = 0; i < import->layer_count; i++)
        if (!r->has_kernel[i])
            NNS_TRY(NNS_APPEND(r->region, &layers, err, import->layers[i]->name));
    r->profile->layers_without_kernel = layers.items;
    r->profile->layers_without_kernel_count = layers.count;
    return NNS_OK;
}

static nns_status add_totals(reporter *r, nns_error *err)
{
    /* A kernel that stands for no layer, such as a reorder, serves the one after it. */
    nns_portion *portions = r->portions.items;
    for (size_t i = r->portions.count; i-- > 1;)
        if (portions[i - 1].layer == NNS_NONE)
            portions[i - 1].layer = portions[i].layer;
    nns_outline outline;
    NNS_TRY(nns_outline_build(&r->model->reading.import, r->modules, r->region, &r->scratch,
                              &outline, err));
    NNS_TRY(nns_total_by_module(r->profile, &outline, &r->portions, &r->scratch, err));
    return nns_total_by_kernel(r->profile, err);
}

static nns_status make_room(reporter *r, nns_error *err)
{
    const nns_import *import = &r->model->reading.import;
    size_t runs = r->timings->runs, rows = r->timings->rows;
    NNS_NEED(r->kernels = NNS_NEW(r->region, nns_kernel_profile, rows, err), err);
    NNS_NEED(r->samples = NNS_NEW(&r->scratch, uint64_t, 2 * runs, err), err);
    r->totals = r->samples + runs;
    NNS_NEED(r->has_kernel = NNS_NEW(&r->scratch, bool, import->layer_count, err), err);
    return nns_find_modules(import, r->region, &r->modules, err);
}

static nns_status report(reporter *r, nns_error *err)
{
    const nns_timings *timings = r->timings;
    nns_profile *profile = r->profile;
    profile->runs = timings->runs;
    profile->threads = r->model->engine->settings.threads;
    profile->isa = r->model->engine->settings.isa;
    if (!timings->runs)
        return NNS_OK;
    NNS_TRY(make_room(r, err));
    r->live_bytes = timings->segments.items[0].plan->input_bytes;
    r->live_tensors = timings->segments.items[0].plan->input_tensors;
    for (size_t i = 0; i < timings->segments.count; i++) {
        const nns_timed_plan *segment = &timings->segments.items[i];
        r->first_layer = segment->plan->first_layer;
        r->waiting_bytes = nns_max(r->waiting_bytes - segment->plan->input_bytes, 0);
        r->waiting_tensors = nns_max(r->waiting_tensors - segment->plan->input_tensors, 0);
        for (size_t row = 0; row < nns_timed_rows(segment); row++)
            NNS_TRY(add_kernel(r, segment, row, err));
        r->waiting_bytes += segment->plan->left_bytes;
        r->waiting_tensors += segment->plan->left_tensors;
        profile->new_bytes = segment->plan->output_bytes;
        profile->new_tensors = (int64_t)segment->plan->outputs.count;
    }
    profile->kernels = r->kernels;
    profile->kernel_count = timings->rows;
    profile->total_ns = time_stats(r->totals, timings->runs);
    if (timings->log.spans)
        NNS_TRY(nns_span_log_report(&timings->log, profile, r->kernels, err));
    NNS_TRY(list_layers_without_kernel(r, err));
    return add_totals(r, err);
}

nns_status nns_timings_report(nns_model *model, const nns_timings *timings, nns_profile **profile,
                              nns_error *err)
{
    nns_profile *made = nns_report_create(model, sizeof *made, err);
    NNS_NEED(made, err);
    reporter r = {
        .model = model, .timings = timings, .profile = made, .region = nns_report_region(made)};
    r.scratch.budget = r.region->budget;
    nns_status status = report(&r, err);
    nns_region_free(&r.scratch);
    if (status == NNS_OK)
        *profile = made;
    else
        nns_report_free(made);
    return status;
}

void nns_profile_free(nns_profile *profile)
{
    nns_report_free(profile);
}
