/* Many small allocations with one lifetime. Not thread-safe. */
#ifndef NNS_BASE_REGION_H
#define NNS_BASE_REGION_H

#include "base/budget.h"

/* Starts as {.budget = ...}. It may be moved by assignment. */
typedef struct nns_region {
    nns_budget *budget;
    struct nns_region_link *chunks;
    struct nns_region_link *adopted;
    char *next;
    size_t left;
    size_t bytes;
} nns_region;

/* A region that allocates nothing until it has used up `buffer`, which is aligned to 16. */
static inline nns_region nns_region_in(nns_budget *budget, void *buffer, size_t bytes)
{
    return (nns_region){.budget = budget, .next = buffer, .left = bytes};
}

/* Leaves the region empty and usable. */
void nns_region_free(nns_region *region);

/* Everything below returns zeroed or copied memory, aligned to 16, or NULL with `err` filled. */
void *nns_region_array(nns_region *region, size_t count, size_t size, nns_error *err);
void *nns_region_copy(nns_region *region, const void *source, size_t bytes, nns_error *err);
char *nns_region_string(nns_region *region, const char *text, nns_error *err);
char *nns_region_format(nns_region *region, nns_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define NNS_NEW(region, type, count, err)                                                          \
    ((type *)nns_region_array(region, count, sizeof(type), err))

/* Takes over one reference to memory from nns_alloc; on failure it drops that reference. */
nns_status nns_region_adopt(nns_region *region, void *memory, nns_error *err);

/* Drops what was adopted, ahead of the rest. */
void nns_region_free_adopted(nns_region *region);

/* A growing array in a region. It starts zeroed, and growth moves its items. */
#define NNS_LIST(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Appends the value given last, which must not point into the list. Yields a status. */
#define NNS_APPEND(region, list, err, ...)                                                         \
    (nns_region_grow(region, &(list)->items, (list)->count, &(list)->capacity,                     \
                     sizeof *(list)->items, err) == NNS_OK                                         \
         ? ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, NNS_OK)                 \
         : nns_failure((err)->status))

nns_status nns_region_grow(nns_region *region, void *items_pointer, size_t count, size_t *capacity,
                           size_t size, nns_error *err);

#endif
