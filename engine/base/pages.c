#include "base/pages.h"

#include <nnservd.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only addresses, until they are used. */
#define REFILL_BYTES ((size_t)512 << 20)

/*
 * A huge page takes a tenth of this to clear. It takes longer than its small pages would if the
 * kernel must first compact memory, or a hypervisor has taken it back.
 */
#define SLOW_FAULT_NS 2000000
#define MOST_SLOW_FAULTS 3

static size_t whole_pages(size_t bytes)
{
    size_t page = (size_t)getpagesize();
    return (bytes + page - 1) / page * page;
}

static char *map(size_t bytes)
{
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void nns_prefer_huge_pages(char *start, size_t bytes)
{
    size_t before = -(uintptr_t)start % NNS_HUGE_PAGE_BYTES;
    if (bytes >= before + NNS_HUGE_PAGE_BYTES)
        madvise(start + before, (bytes - before) / NNS_HUGE_PAGE_BYTES * NNS_HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
}

char *nns_map_dense(size_t bytes)
{
    if (bytes < NNS_HUGE_PAGE_BYTES)
        return map(bytes);
    bytes = whole_pages(bytes);
    char *wider = map(bytes + NNS_HUGE_PAGE_BYTES);
    if (!wider)
        return NULL;
    size_t before = -(uintptr_t)wider % NNS_HUGE_PAGE_BYTES;
    if (before)
        munmap(wider, before);
    munmap(wider + before + bytes, NNS_HUGE_PAGE_BYTES - before);
    nns_prefer_huge_pages(wider + before, bytes);
    return wider + before;
}

char *nns_map_sparse(size_t bytes)
{
    char *start = map(bytes);
    if (start)
        madvise(start, bytes, MADV_NOHUGEPAGE);
    return start;
}

static char *address_of(size_t place)
{
    return (char *)place; /* NOLINT(performance-no-int-to-ptr): gaps hold addresses as numbers */
}

static void unmap(nns_gap gap)
{
    munmap(address_of(gap.start), gap.end - gap.start);
}

static char *find_room(nns_stock *stock, size_t bytes)
{
    size_t start;
    if (nns_gaps_take(&stock->gaps, bytes, &start))
        return address_of(start);
    char *block = nns_map_dense(bytes + REFILL_BYTES);
    if (block)
        nns_stock_give_back(stock, block + bytes, REFILL_BYTES);
    return block;
}

static void fault_huge_pages(nns_stock *stock, char *block, size_t bytes)
{
    for (size_t done = 0; done < bytes && stock->slow_faults < MOST_SLOW_FAULTS;) {
        done = bytes - done > NNS_HUGE_PAGE_BYTES ? done + NNS_HUGE_PAGE_BYTES : bytes;
        uint64_t start_ns = nns_now_ns();
        *(volatile char *)(block + done - 1) = 0;
        stock->slow_faults += nns_now_ns() - start_ns > SLOW_FAULT_NS;
    }
}

char *nns_stock_take(nns_stock *stock, size_t bytes)
{
    bytes = whole_pages(bytes);
    char *block = find_room(stock, bytes);
    if (!block)
        return NULL;
    fault_huge_pages(stock, block, bytes);
    if (stock->slow_faults == MOST_SLOW_FAULTS) {
        madvise(block, bytes, MADV_NOHUGEPAGE);
        madvise(block, bytes, MADV_POPULATE_WRITE);
    }
    return block;
}

void nns_stock_give_back(nns_stock *stock, char *block, size_t bytes)
{
    nns_gap freed = {(uintptr_t)block, (uintptr_t)block + whole_pages(bytes)};
    if (stock)
        freed = nns_gaps_join(&stock->gaps, freed);
    if (!stock || !nns_gaps_add(&stock->gaps, freed))
        unmap(freed);
}

void nns_stock_close(nns_stock *stock)
{
    while (stock->gaps.count)
        unmap(stock->gaps.items[--stock->gaps.count]);
}
