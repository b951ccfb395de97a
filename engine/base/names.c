#include "base/names.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct nns_name_slot {
    const char *name;
    int index;
} slot;

/* Seeded by the table's address, so that a file cannot be written to make its names collide. */
static slot *find(slot *slots, size_t capacity, const char *name)
{
    size_t at = XXH3_64bits_withSeed(name, strlen(name), (uintptr_t)slots) & (capacity - 1);
    while (slots[at].name && strcmp(slots[at].name, name) != 0)
        at = (at + 1) & (capacity - 1);
    return &slots[at];
}

int nns_names_get(const nns_names *names, const char *name)
{
    if (!names->count)
        return NNS_NONE;
    const slot *found = find(names->slots, names->capacity, name);
    return found->name ? found->index : NNS_NONE;
}

static nns_status grow(nns_names *names, nns_region *region, nns_error *err)
{
    size_t capacity = names->capacity ? names->capacity * 2 : 8;
    slot *slots = NNS_NEW(region, slot, capacity, err);
    NNS_NEED(slots, err);
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].name)
            *find(slots, capacity, names->slots[i].name) = names->slots[i];
    names->slots = slots;
    names->capacity = capacity;
    return NNS_OK;
}

nns_status nns_names_set(nns_names *names, nns_region *region, const char *name, int index,
                         nns_error *err)
{
    if (names->count * 2 >= names->capacity)
        NNS_TRY(grow(names, region, err));
    slot *found = find(names->slots, names->capacity, name);
    names->count += !found->name;
    *found = (slot){name, index};
    return NNS_OK;
}
