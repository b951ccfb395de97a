#include "base/budget.h"

#include "base/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define LEAST_STOCK_BYTES SIZE_MAX /* it sees overruns only of what malloc gives */
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#define LEAST_STOCK_BYTES ((size_t)32 << 10)
#endif

/* Lies just before the memory that nns_alloc returns. */
typedef struct header {
    void *block;
    nns_budget *budget;
    size_t bytes;
    atomic_size_t references;
    bool from_stock;
} header;

#define OVERHEAD (sizeof(header) + NNS_ALIGNMENT)

nns_status nns_budget_check(const nns_budget *budget, size_t bytes, nns_error *err)
{
    if (!budget)
        return NNS_OK;
    size_t limit = budget->parent ? budget->parent->limit : budget->limit;
    size_t held = budget->parent ? atomic_load(&budget->used) : 0;
    if (bytes > limit)
        return nns_fail(err, NNS_TOO_LARGE, "needs %zu bytes, but the memory budget is %zu", bytes,
                        limit);
    /* The account also holds cached plans, which are no reason to refuse for good. */
    if (held > limit - bytes && budget->parent && budget->parent->reclaim) {
        budget->parent->reclaim(budget->parent->context);
        held = atomic_load(&budget->used);
    }
    if (held > limit - bytes)
        return nns_fail(err, NNS_TOO_LARGE,
                        "needs %zu bytes beside the model's %zu, but the memory budget is %zu",
                        bytes, held, limit);
    return NNS_OK;
}

static bool try_charge(nns_budget *budget, size_t bytes)
{
    size_t used = atomic_load(&budget->used);
    do {
        if (used > budget->limit - bytes)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));
    return true;
}

nns_status nns_budget_charge(nns_budget *budget, size_t bytes, nns_error *err)
{
    if (!budget)
        return NNS_OK;
    nns_budget *root = budget->parent ? budget->parent : budget;
    NNS_TRY(nns_budget_check(root, bytes, err));
    if (!try_charge(root, bytes)) {
        if (root->reclaim)
            root->reclaim(root->context);
        if (!try_charge(root, bytes)) {
            NNS_TRY(nns_budget_check(budget, bytes, err));
            nns_fail(err, NNS_NO_MEMORY,
                     "needs %zu bytes, but %zu of the memory budget's %zu are in use", bytes,
                     atomic_load(&root->used), root->limit);
            err->refused_bytes = bytes;
            return NNS_NO_MEMORY;
        }
    }
    if (budget != root)
        atomic_fetch_add(&budget->used, bytes);
    return NNS_OK;
}

void nns_budget_refund(nns_budget *budget, size_t bytes)
{
    for (; budget; budget = budget->parent)
        atomic_fetch_sub(&budget->used, bytes);
}

static nns_status fail_system(nns_budget *budget, size_t bytes, nns_error *err)
{
    nns_budget_refund(budget, bytes);
    return nns_fail(err, NNS_NO_MEMORY, "the system refused %zu bytes of memory", bytes);
}

/* A small model would leave most of a huge page empty. */
static char *take_from_stock(nns_budget *budget, size_t bytes)
{
    bool suits = bytes >= LEAST_STOCK_BYTES && budget && budget->stock &&
                 atomic_load(&budget->used) >= NNS_HUGE_PAGE_BYTES;
    return suits ? nns_stock_take(budget->stock, bytes) : NULL;
}

static header *header_of(const void *memory)
{
    return (header *)memory - 1;
}

void *nns_alloc(nns_budget *budget, size_t bytes, nns_error *err)
{
    size_t total = bytes < SIZE_MAX / 2 ? bytes + OVERHEAD : SIZE_MAX / 2;
    if (nns_budget_charge(budget, total, err) != NNS_OK)
        return NULL;
    /* Aligned by hand: glibc's aligned_alloc fragments the heap under steady traffic. */
    char *stocked = take_from_stock(budget, total), *block = stocked ? stocked : malloc(total);
    if (!block) {
        fail_system(budget, total, err);
        return NULL;
    }
    if (!stocked)
        nns_prefer_huge_pages(block, total);
    char *memory = block + OVERHEAD - (uintptr_t)(block + OVERHEAD) % NNS_ALIGNMENT;
    *header_of(memory) = (header){block, budget, total, 1, stocked != NULL};
    ASAN_POISON_MEMORY_REGION(memory + bytes, (size_t)(block + total - (memory + bytes)));
    return memory;
}

void *nns_retain(void *memory)
{
    if (memory)
        atomic_fetch_add(&header_of(memory)->references, 1);
    return memory;
}

bool nns_is_shared(const void *memory)
{
    return atomic_load(&header_of(memory)->references) > 1;
}

void nns_free(void *memory)
{
    if (!memory)
        return;
    header *head = header_of(memory);
    if (atomic_fetch_sub(&head->references, 1) > 1)
        return;
    nns_budget_refund(head->budget, head->bytes);
    if (head->from_stock)
        nns_stock_give_back(head->budget->stock, head->block, head->bytes);
    else
        free(head->block);
}

nns_status nns_pages_map(nns_budget *budget, size_t bytes, nns_pages *pages, nns_error *err)
{
    NNS_TRY(nns_budget_charge(budget, bytes, err));
    char *start = nns_map_dense(bytes);
    if (!start)
        return fail_system(budget, bytes, err);
    *pages = (nns_pages){start, bytes};
    return NNS_OK;
}

void nns_pages_unmap(nns_budget *budget, nns_pages *pages)
{
    if (!pages->start)
        return;
    munmap(pages->start, pages->bytes);
    nns_budget_refund(budget, pages->bytes);
    *pages = (nns_pages){0};
}
