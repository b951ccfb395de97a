/* A hash table from names to indexes. It borrows its keys and lives in a region. */
#ifndef NNS_BASE_NAMES_H
#define NNS_BASE_NAMES_H

#include "base/region.h"

#define NNS_NONE (-1)

/* Starts zeroed. */
typedef struct nns_names {
    struct nns_name_slot *slots;
    size_t count, capacity;
} nns_names;

/* NNS_NONE if the name is not there. */
int nns_names_get(const nns_names *names, const char *name);

/* Adds the name, or replaces its index. */
nns_status nns_names_set(nns_names *names, nns_region *region, const char *name, int index,
                         nns_error *err);

#endif
