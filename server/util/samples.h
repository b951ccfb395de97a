#ifndef SERVER_UTIL_SAMPLES_H
#define SERVER_UTIL_SAMPLES_H

#include <nnservd.h>

/* Sorts the times. With none, all is 0. */
nns_time_stats samples_stats(uint64_t *ns, size_t count);

#endif
