#include "util/samples.h"

#include <stdlib.h>

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

nns_time_stats samples_stats(uint64_t *ns, size_t count)
{
    if (count == 0)
        return (nns_time_stats){0};
    qsort(ns, count, sizeof *ns, ascending);
    nns_time_stats stats = {.min = ns[0], .median = ns[count / 2], .p99 = ns[count * 99 / 100]};
    for (size_t i = 0; i < count; i++)
        stats.mean += ns[i];
    stats.mean /= count;
    return stats;
}
