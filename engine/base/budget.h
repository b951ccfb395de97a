/* The memory budget, and the allocations that are charged to it. */
#ifndef NNS_BASE_BUDGET_H
#define NNS_BASE_BUDGET_H

#include "base/error.h"

#include <stdatomic.h>

#define NNS_ALIGNMENT 64

/* A budget with a parent is an account: it only counts, and its parent's limit holds. */
typedef struct nns_budget {
    struct nns_budget *parent;
    size_t limit;
    atomic_size_t used;
    void (*reclaim)(void *context); /* optional: frees caches before a charge is refused */
    void *context;
    struct nns_stock *stock; /* optional, while only one thread uses the budget */
} nns_budget;

/* Wherever a budget is taken, NULL charges nothing. */
nns_status nns_budget_charge(nns_budget *budget, size_t bytes, nns_error *err);
void nns_budget_refund(nns_budget *budget, size_t bytes);

/* NNS_TOO_LARGE if `bytes` beside what this account must keep would pass the limit. */
nns_status nns_budget_check(const nns_budget *budget, size_t bytes, nns_error *err);

/* Aligned, uninitialized and reference-counted: nns_free drops a reference. NULL fills `err`. */
void *nns_alloc(nns_budget *budget, size_t bytes, nns_error *err);
void *nns_retain(void *memory);
bool nns_is_shared(const void *memory);

/* Memory straight from the kernel, which goes back to it at once when freed. */
typedef struct nns_pages {
    char *start;
    size_t bytes;
} nns_pages;

nns_status nns_pages_map(nns_budget *budget, size_t bytes, nns_pages *pages, nns_error *err);
void nns_pages_unmap(nns_budget *budget, nns_pages *pages);

#endif
