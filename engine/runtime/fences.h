/*
 * To AddressSanitizer an arena is one block, in which it would see no overrun. So under it a step
 * can reach only the storages of its own operands. In other builds all of this compiles to nothing.
 */
#ifndef NNS_RUNTIME_FENCES_H
#define NNS_RUNTIME_FENCES_H

#include "runtime/plan.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define NNS_HAS_FENCES true
#else
#define NNS_HAS_FENCES false
#endif

static inline void nns_fence(char *arena, nns_gap range, bool closed)
{
#ifdef __SANITIZE_ADDRESS__
    if (closed)
        ASAN_POISON_MEMORY_REGION(arena + range.start, range.end - range.start);
    else
        ASAN_UNPOISON_MEMORY_REGION(arena + range.start, range.end - range.start);
#else
    (void)arena, (void)range, (void)closed;
#endif
}

/* All that follows the executor's own room, and the next byte, which an arena always has. */
static inline void nns_fence_plan(char *arena, const nns_plan *plan, bool closed)
{
    nns_fence(arena, (nns_gap){nns_plan_first_storage(plan), plan->arena_bytes + 1}, closed);
}

static inline void nns_fence_step(char *arena, const nns_step *step, bool closed)
{
    for (int i = 0; NNS_HAS_FENCES && i < step->operand_count; i++)
        nns_fence(arena, step->storages[i], closed);
}

#endif
