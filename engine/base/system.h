/* What this machine offers the process. */
#ifndef NNS_BASE_SYSTEM_H
#define NNS_BASE_SYSTEM_H

#include <nnservd.h>

/* By affinity and the cgroup's quota; at least 1. */
int nns_system_cpus(void);

/* The machine's memory, or the cgroup's limit if that is less. */
size_t nns_system_memory(void);

/* What the cgroups of a process allow; INFINITY where they set no limit. */
typedef struct nns_cgroup_limits {
    double cpus;
    double memory_bytes;
} nns_cgroup_limits;

/* `membership` is a /proc/PID/cgroup file, and `mount` the folder of the hierarchies. */
nns_cgroup_limits nns_cgroup_read(const char *membership, const char *mount);

#endif
