/* Memory straight from the kernel. Nothing here is charged to a budget. */
#ifndef NNS_BASE_PAGES_H
#define NNS_BASE_PAGES_H

#include "base/gaps.h"

#define NNS_HUGE_PAGE_BYTES ((size_t)2 << 20)

/* Fewer faults, and faster reads. Only the whole huge pages within, so that none is wasted. */
void nns_prefer_huge_pages(char *start, size_t bytes);

/* Zeros, in huge pages as far as they go; or NULL. munmap frees them, or any of their pages. */
char *nns_map_dense(size_t bytes);

/* The same in small pages, which take no room until they are written. */
char *nns_map_sparse(size_t bytes);

/*
 * Huge pages that are cut into blocks while a model loads. A freed block serves the next, so packed
 * weights move into the pages that the file's have left, and the kernel provides each page once.
 * It starts zeroed, and is not thread-safe.
 */
typedef struct nns_stock {
    nns_gaps gaps;
    int slow_faults; /* of huge pages; after a few, it goes on with small ones */
} nns_stock;

/* Whole pages, with any contents; or NULL. */
char *nns_stock_take(nns_stock *stock, size_t bytes);

/* Without a stock, the block goes back to the kernel. */
void nns_stock_give_back(nns_stock *stock, char *block, size_t bytes);

/* Gives the kernel all that is not taken. */
void nns_stock_close(nns_stock *stock);

#endif
