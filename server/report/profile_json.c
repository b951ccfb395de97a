#include "report/fields.h"
#include "report/findings.h"
#include "report/writers.h"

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

static json_t *share_of_run(const nns_profile *profile, uint64_t mean_ns)
{
    return field_share((int64_t)mean_ns, (int64_t)profile->total_ns.mean);
}

static json_t *stage_list(const nns_kernel_profile *kernel)
{
    json_t *list = json_array();
    for (size_t i = 0; i < kernel->stage_count; i++)
        list = json_with_item(list,
                              json_pack("{so so}", "layer", json_of_text(kernel->stages[i].layer),
                                        "share", field_measured(kernel->stages[i].share)));
    return list;
}

json_t *field_kernel(const nns_profile *profile, const nns_kernel_profile *kernel)
{
    /* clang-format off */
    json_t *entry = json_pack(
        "{ss ss so sI so so so so sI so so so so so so so ss sI sI sI sI}",
        "name", kernel->name,
        "implementation", kernel->implementation,
        "layers", json_of_texts(kernel->layers, kernel->layer_count),
        "calls", (json_int_t)kernel->calls,
        "input_shapes", shape_list(kernel->input_shapes, kernel->input_count),
        "output_shapes", shape_list(kernel->output_shapes, kernel->output_count),
        "time_ns", time_stats(&kernel->time_ns),
        "share", share_of_run(profile, kernel->time_ns.mean),
        "wait_ns", (json_int_t)kernel->wait_ns,
        "macs", field_cost(kernel->macs),
        "flops", json_of_real(kernel->flops),
        "bytes_moved", field_cost(kernel->bytes_moved),
        "gflops", field_measured(kernel->gflops),
        "limit_gflops", field_measured(kernel->limit_gflops),
        "limit_gbps", field_measured(kernel->limit_gbps),
        "peak_fraction", field_measured(kernel->peak_fraction),
        "bound", field_bound(kernel),
        "bytes_added", (json_int_t)kernel->bytes_added,
        "total_bytes", (json_int_t)kernel->total_bytes,
        "tensors_added", (json_int_t)kernel->tensors_added,
        "total_tensors", (json_int_t)kernel->total_tensors);
    /* clang-format on */
    if (kernel->threads > 0)
        entry = json_with_member(entry, "threads", json_integer(kernel->threads));
    if (kernel->stage_count > 0)
        entry = json_with_member(entry, "stages", stage_list(kernel));
    if (kernel->module)
        entry = json_with_member(entry, "module", json_of_text(kernel->module));
    return entry;
}

static json_t *total_list(const nns_profile *profile, const nns_profile_total *totals, size_t count,
                          bool with_depth)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        /* clang-format off */
        json_t *entry = json_pack(
            "{so sI sI so so so}",
            "name", json_of_text(totals[i].name),
            "calls", (json_int_t)totals[i].calls,
            "mean_ns", (json_int_t)totals[i].mean_ns,
            "share", share_of_run(profile, totals[i].mean_ns),
            "macs", field_cost(totals[i].macs),
            "gflops", field_measured(totals[i].gflops));
        /* clang-format on */
        if (with_depth)
            entry = json_with_member(entry, "depth", json_integer(totals[i].depth));
        list = json_with_item(list, entry);
    }
    return list;
}

static json_t *request_entry(const request_stats *requests)
{
    /* clang-format off */
    return json_pack(
        "{sI sI so so so so}",
        "count", (json_int_t)requests->count,
        "sampled", (json_int_t)requests->sampled,
        "queue_ns", time_stats(&requests->ns[PHASE_QUEUE]),
        "decode_ns", time_stats(&requests->ns[PHASE_DECODE]),
        "compute_ns", time_stats(&requests->ns[PHASE_COMPUTE]),
        "encode_ns", time_stats(&requests->ns[PHASE_ENCODE]));
    /* clang-format on */
}

/* Each is made, written and freed in turn, which keeps a long list from taking much memory. */
static void write_kernels(buffer *out, const nns_profile *profile)
{
    buffer_puts(out, ",\"kernels\":[");
    for (size_t i = 0; i < profile->kernel_count; i++) {
        buffer_puts(out, i > 0 ? "," : "");
        json_write(out, field_kernel(profile, &profile->kernels[i]));
    }
    buffer_puts(out, "]");
}

void profile_write_json(buffer *out, const char *model, const nns_profile *profile,
                        const request_stats *requests)
{
    /* clang-format off */
    json_write_unclosed(out, json_pack(
        "{so sI si ss so sI sI sI sI so}",
        "model", json_of_text(model),
        "runs", (json_int_t)profile->runs,
        "threads", profile->threads,
        "isa", nns_isa_name(profile->isa),
        "total_ns", time_stats(&profile->total_ns),
        "wait_ns", (json_int_t)field_wait_ns(profile),
        "peak_bytes", (json_int_t)profile->peak_bytes,
        "new_bytes", (json_int_t)profile->new_bytes,
        "new_tensors", (json_int_t)profile->new_tensors,
        "kernel_names", json_of_texts(profile->kernel_names, profile->kernel_name_count)));
    write_kernels(out, profile);
    json_t *root = json_pack(
        "{so so so so}",
        "layers_without_kernel",
            json_of_texts(profile->layers_without_kernel, profile->layers_without_kernel_count),
        "by_kernel", total_list(profile, profile->by_kernel, profile->by_kernel_count, false),
        "by_module", total_list(profile, profile->by_module, profile->by_module_count, true),
        "findings", profile_findings(profile, requests));
    /* clang-format on */
    json_write_rest(out,
                    requests ? json_with_member(root, "requests", request_entry(requests)) : root);
}
