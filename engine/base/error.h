/* How failures travel: whoever finds one words it, and callers pass the status up. */
#ifndef NNS_BASE_ERROR_H
#define NNS_BASE_ERROR_H

#include <nnservd.h>

#define NNS_TRY(call)                                                                              \
    do {                                                                                           \
        nns_status tried_ = (call);                                                                \
        if (tried_ != NNS_OK)                                                                      \
            return tried_;                                                                         \
    } while (0)

/* For calls that fill `err` and return NULL. */
#define NNS_NEED(pointer, err)                                                                     \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return nns_failure((err)->status);                                                     \
    } while (0)

/* Lets compilers and analysers see that a failure is never NNS_OK. */
static inline nns_status nns_failure(nns_status status)
{
    return status != NNS_OK ? status : NNS_INTERNAL;
}

#define nns_fail(...) nns_failure(nns_fail(__VA_ARGS__))
#define nns_fail_within(...) nns_failure(nns_fail_within(__VA_ARGS__))

static inline bool nns_is_memory_failure(nns_status status)
{
    return status == NNS_TOO_LARGE || status == NNS_NO_MEMORY;
}

#endif
