/* The limits of one core of this CPU, each measured when it is first asked for. */
#ifndef NNS_RUNTIME_ROOFLINE_H
#define NNS_RUNTIME_ROOFLINE_H

#include "base/budget.h"

#include <pthread.h>

#define NNS_MEMORY_LEVELS 4

typedef struct nns_roofline {
    pthread_mutex_t lock;
    double operations_per_ns[2]; /* on FP32, and on bytes */
    double bytes_per_ns[NNS_MEMORY_LEVELS];
} nns_roofline;

/* With the best instruction set that the CPU has, whichever is in use. A MAC is two operations. */
double nns_roofline_operations_per_ns(nns_roofline *roofline, bool on_bytes);

/* The speed of reading from the cache, or the memory, that holds this many bytes. */
double nns_roofline_bytes_per_ns(nns_roofline *roofline, nns_budget *budget, int64_t bytes);

#endif
