/*
 * The arena of a plan that threads share. A core must fetch every line that it writes and another
 * wrote last, so tensors take turns in slots, each in the middle of its own. Two workers then keep
 * the same bytes throughout, and more of them do while the tensors keep their size.
 */
#ifndef NNS_RUNTIME_SLOTS_H
#define NNS_RUNTIME_SLOTS_H

#include "base/gaps.h"
#include "base/region.h"

typedef struct nns_slot {
    size_t bytes, latest_bytes;
    size_t start;
} nns_slot;

/* Starts zeroed. */
typedef struct nns_slots {
    NNS_LIST(nns_slot) all;
    int vacant[NNS_MAX_GAPS];
    int vacant_count;
    size_t bytes; /* of all together */
} nns_slots;

/* `bytes` is aligned. A slot may grow, until they are laid out. */
nns_status nns_slots_take(nns_slots *slots, size_t bytes, nns_region *region, int *slot,
                          nns_error *err);
void nns_slots_give_back(nns_slots *slots, int slot);

void nns_slots_lay_out(nns_slots *slots, size_t start);

/* Where a tensor lies in its slot. */
size_t nns_slots_offset(const nns_slots *slots, int slot, size_t bytes);

#endif
