#include "runtime/slots.h"

#include "base/names.h"

#include <string.h>

/* A small tensor would keep a large slot from those that need it. */
#define MOST_ROOM 8

/* Of two slots, the better has had a tensor of this size last; or else is nearer in size. */
static size_t misfit(const nns_slot *slot, size_t bytes)
{
    if (slot->latest_bytes == bytes)
        return 0;
    if (slot->bytes / MOST_ROOM > bytes)
        return SIZE_MAX;
    return slot->bytes >= bytes ? 1 + slot->bytes - bytes : SIZE_MAX / 2 - slot->bytes;
}

static void occupy(nns_slots *slots, int at)
{
    memmove(&slots->vacant[at], &slots->vacant[at + 1],
            (size_t)(--slots->vacant_count - at) * sizeof *slots->vacant);
}

nns_status nns_slots_take(nns_slots *slots, size_t bytes, nns_region *region, int *slot,
                          nns_error *err)
{
    int best = NNS_NONE;
    size_t least = SIZE_MAX;
    /* The latest first, since it is still in cache. */
    for (int at = slots->vacant_count - 1; at >= 0; at--) {
        size_t off = misfit(&slots->all.items[slots->vacant[at]], bytes);
        best = off < least ? at : best;
        least = off < least ? off : least;
    }
    *slot = best == NNS_NONE ? (int)slots->all.count : slots->vacant[best];
    if (best == NNS_NONE)
        NNS_TRY(NNS_APPEND(region, &slots->all, err, (nns_slot){0}));
    else
        occupy(slots, best);
    nns_slot *taken = &slots->all.items[*slot];
    taken->latest_bytes = bytes;
    if (bytes > taken->bytes) {
        slots->bytes += bytes - taken->bytes;
        taken->bytes = bytes;
    }
    return NNS_OK;
}

void nns_slots_give_back(nns_slots *slots, int slot)
{
    if (slots->vacant_count == NNS_MAX_GAPS)
        occupy(slots, 0);
    slots->vacant[slots->vacant_count++] = slot;
}

void nns_slots_lay_out(nns_slots *slots, size_t start)
{
    for (size_t i = 0; i < slots->all.count; i++) {
        slots->all.items[i].start = start;
        start += slots->all.items[i].bytes;
    }
}

size_t nns_slots_offset(const nns_slots *slots, int slot, size_t bytes)
{
    const nns_slot *own = &slots->all.items[slot];
    return own->start + (own->bytes - bytes) / 2 / NNS_ALIGNMENT * NNS_ALIGNMENT;
}
