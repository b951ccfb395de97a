#include "base/system.h"

#include "base/integers.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *const isa_names[] = {
    [NNS_ISA_BEST] = "best",     [NNS_ISA_GENERIC] = "generic", [NNS_ISA_AVX2] = "avx2",
    [NNS_ISA_AVX512] = "avx512", [NNS_ISA_NEON] = "neon",
};

const char *nns_isa_name(nns_isa isa)
{
    return (size_t)isa < NNS_COUNT(isa_names) ? isa_names[isa] : "unknown";
}

bool nns_isa_from_name(const char *name, nns_isa *isa)
{
    for (size_t i = 0; i < NNS_COUNT(isa_names); i++) {
        if (strcmp(isa_names[i], name) == 0) {
            *isa = (nns_isa)i;
            return true;
        }
    }
    return false;
}

uint64_t nns_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The number at `position` in a file; NaN, which fmin ignores, for "max", -1 or no file. */
static double read_limit(const char *folder, const char *name, int position)
{
    char path[PATH_MAX + 32], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NAN;
    char *cursor = fgets(line, sizeof line, file);
    fclose(file);
    double value = 0;
    for (int i = 0; cursor && i <= position; i++)
        value = strtod(cursor, &cursor);
    return value > 0 ? value : NAN;
}

/* Version 2's files and version 1's have different names, so both can be tried everywhere. */
static void apply_group(const char *folder, nns_cgroup_limits *limits)
{
    double cpus_v2 = read_limit(folder, "cpu.max", 0) / read_limit(folder, "cpu.max", 1);
    double cpus_v1 =
        read_limit(folder, "cpu.cfs_quota_us", 0) / read_limit(folder, "cpu.cfs_period_us", 0);
    double memory =
        fmin(read_limit(folder, "memory.max", 0), read_limit(folder, "memory.limit_in_bytes", 0));
    limits->cpus = fmin(limits->cpus, fmin(cpus_v1, cpus_v2));
    limits->memory_bytes = fmin(limits->memory_bytes, memory);
}

nns_cgroup_limits nns_cgroup_read(const char *membership, const char *mount)
{
    nns_cgroup_limits limits = {INFINITY, INFINITY};
    FILE *file = fopen(membership, "re");
    if (!file)
        return limits;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (!group)
            continue;
        /* An ancestor's limit holds too, and a container may see its own group as the root. */
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/%s%s/", mount, controllers, group);
        const char *root_end = folder + strlen(mount) + 1 + strlen(controllers);
        for (char *cut; (cut = strrchr(folder, '/')) && cut >= root_end;) {
            *cut = '\0';
            apply_group(folder, &limits);
        }
    }
    fclose(file);
    return limits;
}

static nns_cgroup_limits own_limits(void)
{
    return nns_cgroup_read("/proc/self/cgroup", "/sys/fs/cgroup");
}

int nns_system_cpus(void)
{
    cpu_set_t allowed;
    long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin((double)cpus, ceil(own_limits().cpus)));
}

size_t nns_system_memory(void)
{
    double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (size_t)fmin(machine, own_limits().memory_bytes);
}
