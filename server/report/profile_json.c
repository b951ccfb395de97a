#include "report/fields.h"
#include "report/writers.h"

#include <math.h>

static json_t *time_stats(const nns_time_stats *ns)
{
    return json_pack("{sI sI sI sI}", "min", (json_int_t)ns->min, "median", (json_int_t)ns->median,
                     "mean", (json_int_t)ns->mean, "p99", (json_int_t)ns->p99);
}

static json_t *shape_list(const nns_shape *shapes, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = json_with_item(list, json_of_shape(&shapes[i]));
    return list;
}

/* A measurement does not have fifteen digits. */
static json_t *measured(double value)
{
    return json_of_real(round(value * 1e6) / 1e6);
}

static json_t *kernel_entry(const nns_kernel_profile *kernel)
{
    /* clang-format off */
    return json_pack(
        "{ss ss so sI so so so so so so so ss sI sI sI sI}",
        "name", kernel->name,
        "implementation", kernel->implementation,
        "layers", json_of_texts(kernel->layers, kernel->layer_count),
        "calls", (json_int_t)kernel->calls,
        "input_shapes", shape_list(kernel->input_shapes, kernel->input_count),
        "output_shapes", shape_list(kernel->output_shapes, kernel->output_count),
        "time_ns", time_stats(&kernel->time_ns),
        "macs", field_cost(kernel->macs),
        "bytes_moved", field_cost(kernel->bytes_moved),
        "gflops", measured(kernel->gflops),
        "peak_fraction", measured(kernel->peak_fraction),
        "bound", field_bound(kernel),
        "bytes_added", (json_int_t)kernel->bytes_added,
        "total_bytes", (json_int_t)kernel->total_bytes,
        "tensors_added", (json_int_t)kernel->tensors_added,
        "total_tensors", (json_int_t)kernel->total_tensors);
    /* clang-format on */
}

void profile_write_json(buffer *out, const char *model, const nns_profile *profile)
{
    json_t *kernels = json_array();
    for (size_t i = 0; i < profile->kernel_count; i++)
        kernels = json_with_item(kernels, kernel_entry(&profile->kernels[i]));

    /* clang-format off */
    json_write_line(out, json_pack(
        "{so sI si ss so sI sI sI so so so}",
        "model", json_of_text(model),
        "runs", (json_int_t)profile->runs,
        "threads", profile->threads,
        "isa", nns_isa_name(profile->isa),
        "total_ns", time_stats(&profile->total_ns),
        "peak_bytes", (json_int_t)profile->peak_bytes,
        "new_bytes", (json_int_t)profile->new_bytes,
        "new_tensors", (json_int_t)profile->new_tensors,
        "kernel_names", json_of_texts(profile->kernel_names, profile->kernel_name_count),
        "kernels", kernels,
        "layers_without_kernel",
            json_of_texts(profile->layers_without_kernel, profile->layers_without_kernel_count)));
    /* clang-format on */
}

static json_t *trace_event(const nns_kernel_profile *kernel)
{
    /* clang-format off */
    return json_pack(
        "{ss ss ss si si sf sf so}",
        "name", kernel->name,
        "cat", "kernel",
        "ph", "X",
        "pid", 1,
        "tid", 1,
        "ts", (double)kernel->last_start_ns / 1e3,
        "dur", (double)kernel->last_duration_ns / 1e3,
        "args", kernel_entry(kernel));
    /* clang-format on */
}

void profile_write_trace(buffer *out, const char *model, const nns_profile *profile)
{
    json_t *events = json_pack("[{ss ss si s{so}}]", "name", "process_name", "ph", "M", "pid", 1,
                               "args", "name", json_of_text(model));
    for (size_t i = 0; i < profile->kernel_count; i++)
        events = json_with_item(events, trace_event(&profile->kernels[i]));
    json_write_line(out, json_pack("{ss so}", "displayTimeUnit", "ns", "traceEvents", events));
}
