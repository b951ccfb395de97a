#include "base/region.h"

#include "base/integers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define GRAIN 16

/* Under AddressSanitizer each allocation is a chunk of its own, so that overruns are seen. */
#if defined(__SANITIZE_ADDRESS__) || defined(NNS_SEPARATE_ITEMS)
#define MIN_CHUNK_BYTES 0
#define MAX_CHUNK_BYTES 0
#else
#define MIN_CHUNK_BYTES 2048
#define MAX_CHUNK_BYTES 65536
#endif

typedef struct nns_region_link {
    struct nns_region_link *next;
    void *memory;
} nns_region_link;

_Static_assert(sizeof(nns_region_link) <= GRAIN, "a chunk's link takes its first grain");

static void free_links(nns_region_link *link)
{
    while (link) {
        nns_region_link *next = link->next;
        nns_free(link->memory);
        link = next;
    }
}

void nns_region_free_adopted(nns_region *region)
{
    free_links(region->adopted);
    region->adopted = NULL;
}

void nns_region_free(nns_region *region)
{
    /* The region may lie in one of its own chunks. */
    nns_region freed = *region;
    *region = (nns_region){.budget = freed.budget};
    free_links(freed.adopted);
    free_links(freed.chunks);
}

static char *add_chunk(nns_region *region, size_t bytes, nns_error *err)
{
    nns_region_link *chunk = nns_alloc(region->budget, GRAIN + bytes, err);
    if (!chunk)
        return NULL;
    *chunk = (nns_region_link){region->chunks, chunk};
    region->chunks = chunk;
    region->bytes += bytes;
    return (char *)chunk + GRAIN;
}

static void *take(nns_region *region, size_t bytes, nns_error *err)
{
#ifdef NNS_SEPARATE_ITEMS /* for the tests that fail each: not even from the caller's buffer */
    region->next = NULL;
#endif
    size_t rounded = (bytes + GRAIN - 1) / GRAIN * GRAIN;
    if (rounded > region->left || !region->next) {
        size_t chunk_bytes = nns_clamp((int64_t)region->bytes, MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        if (rounded >= chunk_bytes / 2)
            return add_chunk(region, bytes, err);
        char *chunk = add_chunk(region, chunk_bytes, err);
        if (!chunk)
            return NULL;
        region->next = chunk;
        region->left = chunk_bytes;
    }
    void *memory = region->next;
    region->next += rounded;
    region->left -= rounded;
    return memory;
}

void *nns_region_array(nns_region *region, size_t count, size_t size, nns_error *err)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        nns_fail(err, NNS_TOO_LARGE, "%zu items of %zu bytes cannot fit in memory", count, size);
        return NULL;
    }
    void *memory = take(region, bytes, err);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *nns_region_copy(nns_region *region, const void *source, size_t bytes, nns_error *err)
{
    void *memory = take(region, bytes, err);
    return memory && bytes ? memcpy(memory, source, bytes) : memory;
}

char *nns_region_string(nns_region *region, const char *text, nns_error *err)
{
    return nns_region_copy(region, text, strlen(text) + 1, err);
}

char *nns_region_format(nns_region *region, nns_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)nns_max(vsnprintf(NULL, 0, format, arguments), 0) + 1;
    va_end(arguments);

    char *text = nns_region_array(region, bytes, 1, err);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, bytes, format, arguments);
        va_end(arguments);
    }
    return text;
}

nns_status nns_region_adopt(nns_region *region, void *memory, nns_error *err)
{
    nns_region_link *link = NNS_NEW(region, nns_region_link, 1, err);
    if (!link) {
        nns_free(memory);
        return nns_failure(err->status);
    }
    *link = (nns_region_link){region->adopted, memory};
    region->adopted = link;
    return NNS_OK;
}

nns_status nns_region_grow(nns_region *region, void *items_pointer, size_t count, size_t *capacity,
                           size_t size, nns_error *err)
{
    if (count < *capacity)
        return NNS_OK;
    size_t grown = *capacity ? *capacity * 2 : 4;
    void *items = nns_region_array(region, grown, size, err);
    NNS_NEED(items, err);
    if (count) {
        void *old_items;
        memcpy(&old_items, items_pointer, sizeof old_items);
        memcpy(items, old_items, count * size);
    }
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return NNS_OK;
}
