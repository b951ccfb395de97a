#include "report/timings.h"

#include "report/report.h"

#include <math.h>
#include <stdlib.h>

typedef struct reporter {
    nns_model *model;
    const nns_timings *timings;
    nns_profile *profile;
    nns_region *region;
    NNS_LIST(nns_kernel_profile) kernels;
    uint64_t *samples, *totals; /* by run */
    bool *has_kernel;           /* by layer */
    int64_t live_bytes, live_tensors;
} reporter;

nns_status nns_timings_add(nns_timings *timings, nns_plan *plan, size_t runs, nns_error *err)
{
    nns_step_time *room = NNS_NEW(&timings->region, nns_step_time, runs * plan->steps.count, err);
    NNS_NEED(room, err);
    int64_t *macs = NNS_NEW(&timings->region, int64_t, plan->steps.count, err);
    NNS_NEED(macs, err);
    NNS_TRY(NNS_APPEND(&timings->region, &timings->segments, err,
                       (nns_timed_plan){plan, room, 0, macs}));
    nns_plan_retain(plan);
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
static void rate(const reporter *r, const nns_plan *plan, const nns_step *step,
                 nns_kernel_profile *kernel)
{
    nns_engine *engine = r->model->engine;
    const nns_step_facts *facts = &step->facts;
    double operations =
        2 * (double)kernel->macs + (double)facts->cost.operations * (double)kernel->calls;
    double compute_ns = operations / nns_roofline_operations_per_ns(&engine->roofline);
    double memory_ns =
        (double)kernel->bytes_moved /
        nns_roofline_bytes_per_ns(&engine->roofline, &engine->budget, facts->bytes_moved);
    double ns = fmax((double)kernel->time_ns.median, 1);
    int cores = plan->worth_sharing && step->kind == NNS_STEP_KERNEL ? engine->cpus : 1;
    kernel->gflops = (kernel->macs ? 2 * (double)kernel->macs : operations) / ns;
    kernel->memory_bound = memory_ns > compute_ns;
    /* A kernel that beats the measurement has shown that the limit is at least its own speed. */
    kernel->peak_fraction = fmin(fmax(compute_ns, memory_ns) / (ns * cores), 1);
}

/* The plan may be gone before the profile is, so nothing of it is borrowed. */
static nns_status copy_facts(reporter *r, const nns_step_facts *facts, nns_kernel_profile *kernel,
                             nns_error *err)
{
    const char **layers = NNS_NEW(r->region, const char *, facts->layers.count, err);
    NNS_NEED(layers, err);
    for (size_t i = 0; i < facts->layers.count; i++) {
        int index = facts->layers.items[i]->index;
        layers[i] = r->model->reading.import.layers[index]->name;
        r->has_kernel[index] = true;
    }
    *kernel = (nns_kernel_profile){
        .name = facts->name,
        .layers = layers,
        .layer_count = facts->layers.count,
        .input_count = facts->input_shapes.count,
        .output_count = facts->output_shapes.count,
        .bytes_added = facts->live_bytes - r->live_bytes,
        .total_bytes = facts->live_bytes,
        .tensors_added = facts->live_tensors - r->live_tensors,
        .total_tensors = facts->live_tensors,
    };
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

static nns_status add_kernel(reporter *r, const nns_timed_plan *segment, size_t index,
                             nns_error *err)
{
    const nns_step *step = &segment->plan->steps.items[index];
    size_t runs = r->timings->runs;
    nns_kernel_profile kernel;
    NNS_TRY(copy_facts(r, &step->facts, &kernel, err));
    kernel.calls = segment->calls;
    kernel.macs = segment->macs[index];
    kernel.bytes_moved = nns_multiply_saturating(step->facts.bytes_moved, (int64_t)kernel.calls);
    kernel.last_start_ns = r->totals[runs - 1];
    for (size_t run = 0; run < runs; run++) {
        r->samples[run] = (uint64_t)segment->timings[run * segment->plan->steps.count + index].ns;
        r->totals[run] += r->samples[run];
    }
    kernel.last_duration_ns = r->samples[runs - 1];
    kernel.time_ns = time_stats(r->samples, runs);
    rate(r, segment->plan, step, &kernel);
    r->profile->peak_bytes = nns_max(r->profile->peak_bytes, kernel.total_bytes);
    return NNS_APPEND(r->region, &r->kernels, err, kernel);
}

static nns_status list_names(reporter *r, nns_error *err)
{
    nns_name_list kernels = {0}, layers = {0};
    nns_names seen = {0};
    for (size_t i = 0; i < r->kernels.count; i++) {
        const char *name = r->kernels.items[i].name;
        if (nns_names_get(&seen, name) == NNS_NONE) {
            NNS_TRY(nns_names_set(&seen, r->region, name, 0, err));
            NNS_TRY(NNS_APPEND(r->region, &kernels, err, name));
        }
    }
    const nns_import *import = &r->model->reading.import;
    for (size_t i = 0; i < import->layer_count; i++)
        if (!r->has_kernel[i])
            NNS_TRY(NNS_APPEND(r->region, &layers, err, import->layers[i]->name));
    r->profile->kernel_names = kernels.items;
    r->profile->kernel_name_count = kernels.count;
    r->profile->layers_without_kernel = layers.items;
    r->profile->layers_without_kernel_count = layers.count;
    return NNS_OK;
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
    r->samples = NNS_NEW(r->region, uint64_t, 2 * timings->runs, err);
    NNS_NEED(r->samples, err);
    r->totals = r->samples + timings->runs;
    r->has_kernel = NNS_NEW(r->region, bool, r->model->reading.import.layer_count, err);
    NNS_NEED(r->has_kernel, err);

    r->live_bytes = timings->segments.items[0].plan->input_bytes;
    r->live_tensors = timings->segments.items[0].plan->input_tensors;
    for (size_t i = 0; i < timings->segments.count; i++) {
        const nns_timed_plan *segment = &timings->segments.items[i];
        for (size_t step = 0; step < segment->plan->steps.count; step++)
            NNS_TRY(add_kernel(r, segment, step, err));
        profile->new_bytes = segment->plan->output_bytes;
        profile->new_tensors = (int64_t)segment->plan->outputs.count;
    }
    profile->kernels = r->kernels.items;
    profile->kernel_count = r->kernels.count;
    profile->total_ns = time_stats(r->totals, timings->runs);
    return list_names(r, err);
}

nns_status nns_timings_report(nns_model *model, const nns_timings *timings, nns_profile **profile,
                              nns_error *err)
{
    nns_profile *made = nns_report_create(model, sizeof *made, err);
    NNS_NEED(made, err);
    reporter r = {
        .model = model, .timings = timings, .profile = made, .region = nns_report_region(made)};
    nns_status status = report(&r, err);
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
