/* How a run learns that its answer is no longer wanted. */
#ifndef NNS_BASE_INTERRUPT_H
#define NNS_BASE_INTERRUPT_H

#include "base/error.h"

typedef struct nns_interrupt {
    bool (*cancelled)(void *context); /* optional */
    void *context;
} nns_interrupt;

/* NNS_CANCELLED once the callback asks to stop. NULL never does. */
static inline nns_status nns_interrupt_check(const nns_interrupt *interrupt, nns_error *err)
{
    if (interrupt && interrupt->cancelled && interrupt->cancelled(interrupt->context))
        return nns_fail(err, NNS_CANCELLED, "the run was stopped");
    return NNS_OK;
}

#endif
