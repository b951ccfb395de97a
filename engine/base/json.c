/*
 * jansson's parser cannot be told that memory has run out: it reports a syntax error, drops
 * characters from a string, or reads past its buffer. So while it parses, its allocator keeps a
 * journal, and on a failure jumps out of it and frees what the journal shows to be in use.
 */
#include "base/error.h"

#include <jansson.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ENTRIES 256
#define FREED 1U /* added to an address, which is even */

typedef struct journal {
    jmp_buf escape;
    uintptr_t *entries;
    size_t count, capacity;
    uintptr_t first[FIRST_ENTRIES];
} journal;

static json_malloc_t usual_allocate;
static json_free_t usual_free;
static _Thread_local journal *current;

static void make_room(journal *j)
{
    if (j->count < j->capacity)
        return;
    bool is_first = j->entries == j->first;
    uintptr_t *entries = reallocarray(is_first ? NULL : j->entries, 2 * j->count, sizeof *entries);
    if (!entries)
        longjmp(j->escape, 1);
    j->entries = is_first ? memcpy(entries, j->first, sizeof j->first) : entries;
    j->capacity = 2 * j->count;
}

static void *allocate(size_t bytes)
{
    if (!current)
        return usual_allocate(bytes);
    make_room(current);
    void *block = usual_allocate(bytes);
    if (!block)
        longjmp(current->escape, 1);
    current->entries[current->count++] = (uintptr_t)block;
    return block;
}

static void release(void *block)
{
    if (current) {
        make_room(current);
        current->entries[current->count++] = (uintptr_t)block + FREED;
    }
    usual_free(block);
}

static void take_over_allocator(void)
{
    json_get_alloc_funcs(&usual_allocate, &usual_free);
    json_set_alloc_funcs(allocate, release);
}

static int ascending(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

/* An address may have served several blocks. It is in use if it was given more often than freed. */
static void free_in_use(journal *j)
{
    qsort(j->entries, j->count, sizeof *j->entries, ascending);
    for (size_t i = 0; i < j->count;) {
        uintptr_t address = j->entries[i];
        ptrdiff_t in_use = 0;
        for (; i < j->count && j->entries[i] <= address + FREED; i++)
            in_use += j->entries[i] == address ? 1 : -1;
        if (in_use > 0)
            usual_free((void *)address); /* NOLINT(performance-no-int-to-ptr) */
    }
}

static bool parse(journal *j, const char *text, size_t size, size_t flags, json_t **root,
                  json_error_t *syntax)
{
    if (setjmp(j->escape))
        return false;
    *root = json_loadb(text, size, flags, syntax);
    return true;
}

nns_status nns_json_parse(const char *text, size_t size, size_t flags, json_t **root,
                          json_error_t *syntax, nns_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, take_over_allocator);

    journal j;
    j.entries = j.first;
    j.count = 0;
    j.capacity = FIRST_ENTRIES;
    *root = NULL;
    current = &j;
    bool had_memory = parse(&j, text, size, flags, root, syntax);
    current = NULL;
    if (!had_memory)
        free_in_use(&j);
    if (j.entries != j.first)
        free(j.entries);
    return had_memory ? NNS_OK : nns_fail(err, NNS_NO_MEMORY, "out of memory for parsing JSON");
}
