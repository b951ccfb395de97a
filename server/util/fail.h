#ifndef SERVER_UTIL_FAIL_H
#define SERVER_UTIL_FAIL_H

#include <nnservd.h>

/* Returns from the caller with the status of `call`, unless that is NNS_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        nns_status try_status = (call);                                                            \
        if (try_status != NNS_OK)                                                                  \
            return try_status;                                                                     \
    } while (0)

static inline nns_status fail_no_memory(nns_error *err)
{
    nns_fail(err, NNS_NO_MEMORY, "out of memory");
    return NNS_NO_MEMORY;
}

#endif
