#include "report/totals.h"

#include "report/report.h"

#include <stdlib.h>

typedef NNS_LIST(nns_profile_total) total_list;

typedef struct module_sum {
    nns_profile_total total;
    const nns_kernel_profile *latest;
} module_sum;

/* The rate is the kernels' own, weighted by their time. */
static void add_work(nns_profile_total *total, double gflops, uint64_t ns, int64_t macs)
{
    total->mean_ns += ns;
    total->macs = nns_add_saturating(total->macs, macs);
    if (ns)
        total->gflops += (gflops - total->gflops) * ((double)ns / (double)total->mean_ns);
}

static void add_kernel(nns_profile_total *total, const nns_kernel_profile *kernel)
{
    total->calls += kernel->calls;
    add_work(total, kernel->gflops, kernel->time_ns.mean, kernel->macs);
}

static void add_portion(module_sum *sum, const nns_portion *portion)
{
    add_work(&sum->total, portion->kernel->gflops, portion->ns, portion->macs);
    sum->total.calls += sum->latest == portion->kernel ? 0 : portion->kernel->calls;
    sum->latest = portion->kernel;
}

static int slowest_first(const void *left, const void *right)
{
    const nns_profile_total *a = left, *b = right;
    return (a->mean_ns < b->mean_ns) - (a->mean_ns > b->mean_ns);
}

nns_status nns_total_by_kernel(nns_profile *profile, nns_error *err)
{
    nns_region *region = nns_report_region(profile);
    nns_name_list names = {0};
    total_list totals = {0};
    nns_names places = {0};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const char *name = profile->kernels[i].name;
        int place = nns_names_get(&places, name);
        if (!totals.count || place == NNS_NONE) {
            place = (int)totals.count;
            NNS_TRY(nns_names_set(&places, region, name, place, err));
            NNS_TRY(NNS_APPEND(region, &names, err, name));
            NNS_TRY(NNS_APPEND(region, &totals, err, (nns_profile_total){name, .depth = 1}));
        }
        add_kernel(&totals.items[place], &profile->kernels[i]);
    }
    if (totals.count)
        qsort(totals.items, totals.count, sizeof *totals.items, slowest_first);
    profile->kernel_names = names.items;
    profile->kernel_name_count = names.count;
    profile->by_kernel = totals.items;
    profile->by_kernel_count = totals.count;
    return NNS_OK;
}

static nns_status list_within(const nns_outline *outline, int parent, const module_sum *sums,
                              nns_region *region, total_list *list, nns_error *err)
{
    const nns_outline_node *nodes = outline->nodes.items;
    for (int node = nodes[parent].first_child; node != NNS_NONE; node = nodes[node].next_sibling) {
        if (!nodes[node].child_count || !sums[node].total.calls)
            continue;
        nns_profile_total total = sums[node].total;
        total.name = nodes[node].name;
        total.depth = nodes[node].depth;
        NNS_TRY(NNS_APPEND(region, list, err, total));
        NNS_TRY(list_within(outline, node, sums, region, list, err));
    }
    return NNS_OK;
}

nns_status nns_total_by_module(nns_profile *profile, const nns_outline *outline,
                               const nns_portion_list *portions, nns_region *scratch,
                               nns_error *err)
{
    const nns_outline_node *nodes = outline->nodes.items;
    module_sum *sums = NNS_NEW(scratch, module_sum, outline->nodes.count, err);
    NNS_NEED(sums, err);
    module_sum outside = {.total = {"", .depth = 1}};
    for (size_t i = 0; i < portions->count; i++) {
        int layer = portions->items[i].layer;
        if (layer == NNS_NONE || (nodes[layer].depth == 1 && !nodes[layer].child_count))
            add_portion(&outside, &portions->items[i]);
        for (int node = layer; node != NNS_NONE; node = nodes[node].parent)
            add_portion(&sums[node], &portions->items[i]);
    }
    nns_region *region = nns_report_region(profile);
    total_list list = {0};
    NNS_TRY(list_within(outline, outline->root, sums, region, &list, err));
    if (outside.total.calls)
        NNS_TRY(NNS_APPEND(region, &list, err, outside.total));
    profile->by_module = list.items;
    profile->by_module_count = list.count;
    return NNS_OK;
}
