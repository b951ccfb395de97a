/* The free parts of a range of offsets or addresses. */
#ifndef NNS_BASE_GAPS_H
#define NNS_BASE_GAPS_H

#include <stdbool.h>
#include <stddef.h>

/* Bounds the search for a gap, and so the time to place tensors that all stay alive. */
#define NNS_MAX_GAPS 64

typedef struct nns_gap {
    size_t start, end;
} nns_gap;

/* Starts zeroed. */
typedef struct nns_gaps {
    nns_gap items[NNS_MAX_GAPS]; /* in order, never touching */
    int count;
} nns_gaps;

/* From the start of the tightest gap that fits. False if none does. */
bool nns_gaps_take(nns_gaps *gaps, size_t bytes, size_t *start);

/* Takes out the gaps that touch `freed`, and gives their union with it. */
nns_gap nns_gaps_join(nns_gaps *gaps, nns_gap freed);

/* For a gap that touches none. False if the list is full. */
bool nns_gaps_add(nns_gaps *gaps, nns_gap gap);

#endif
