#include "base/gaps.h"

#include <stdint.h>
#include <string.h>

static void remove_gap(nns_gaps *gaps, int index)
{
    memmove(&gaps->items[index], &gaps->items[index + 1],
            (size_t)(--gaps->count - index) * sizeof(nns_gap));
}

bool nns_gaps_take(nns_gaps *gaps, size_t bytes, size_t *start)
{
    int best = 0;
    size_t best_size = SIZE_MAX;
    for (int i = 0; i < gaps->count; i++) {
        size_t size = gaps->items[i].end - gaps->items[i].start;
        if (size >= bytes && size < best_size) {
            best = i;
            best_size = size;
        }
    }
    if (best_size == SIZE_MAX)
        return false;
    *start = gaps->items[best].start;
    gaps->items[best].start += bytes;
    if (best_size == bytes)
        remove_gap(gaps, best);
    return true;
}

static int first_reaching(const nns_gaps *gaps, size_t place)
{
    int at = 0;
    while (at < gaps->count && gaps->items[at].end < place)
        at++;
    return at;
}

nns_gap nns_gaps_join(nns_gaps *gaps, nns_gap freed)
{
    int at = first_reaching(gaps, freed.start);
    while (at < gaps->count && gaps->items[at].start <= freed.end) {
        const nns_gap *touching = &gaps->items[at];
        freed.start = touching->start < freed.start ? touching->start : freed.start;
        freed.end = touching->end > freed.end ? touching->end : freed.end;
        remove_gap(gaps, at);
    }
    return freed;
}

bool nns_gaps_add(nns_gaps *gaps, nns_gap gap)
{
    if (gaps->count == NNS_MAX_GAPS)
        return false;
    int at = first_reaching(gaps, gap.start);
    memmove(&gaps->items[at + 1], &gaps->items[at], (size_t)(gaps->count++ - at) * sizeof gap);
    gaps->items[at] = gap;
    return true;
}
