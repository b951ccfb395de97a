#include "support/unit.h"

#include "base/system.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct fake_file {
    const char *path, *text; /* a folder has no text */
} fake_file;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

static nns_cgroup_limits limits_in(const fake_file *files)
{
    char root[] = P_tmpdir "/cgroups-XXXXXX", path[256];
    ck_assert_ptr_nonnull(mkdtemp(root));
    for (; files->path; files++) {
        snprintf(path, sizeof path, "%s/%s", root, files->path);
        FILE *file = files->text ? fopen(path, "w") : NULL;
        ck_assert(file ? fputs(files->text, file) >= 0 && fclose(file) == 0
                       : mkdir(path, 0700) == 0);
    }
    snprintf(path, sizeof path, "%s/membership", root);
    nns_cgroup_limits limits = nns_cgroup_read(path, root);
    nftw(root, remove_entry, 8, FTW_DEPTH);
    return limits;
}

START_TEST(version_2_takes_the_least_of_the_ancestors)
{
    nns_cgroup_limits limits = limits_in((fake_file[]){{"membership", "0::/slice/unit\n"},
                                                       {"slice", NULL},
                                                       {"slice/unit", NULL},
                                                       {"slice/cpu.max", "150000 100000\n"},
                                                       {"slice/unit/cpu.max", "max 100000\n"},
                                                       {"slice/memory.max", "max\n"},
                                                       {"slice/unit/memory.max", "1048576\n"},
                                                       {0}});
    ck_assert_double_eq(limits.cpus, 1.5);
    ck_assert_double_eq(limits.memory_bytes, 1048576);
}
END_TEST

START_TEST(version_1_in_a_container_is_at_the_root)
{
    nns_cgroup_limits limits =
        limits_in((fake_file[]){{"membership", "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n"},
                                {"cpu,cpuacct", NULL},
                                {"memory", NULL},
                                {"cpu,cpuacct/cpu.cfs_quota_us", "300000\n"},
                                {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                                {"memory/memory.limit_in_bytes", "2097152\n"},
                                {0}});
    ck_assert_double_eq(limits.cpus, 3);
    ck_assert_double_eq(limits.memory_bytes, 2097152);
}
END_TEST

START_TEST(version_2_in_a_container_is_at_the_root)
{
    nns_cgroup_limits limits =
        limits_in((fake_file[]){{"membership", "0::/\n"}, {"cpu.max", "25000 50000\n"}, {0}});
    ck_assert_double_eq(limits.cpus, 0.5);
}
END_TEST

START_TEST(version_1_takes_the_least_of_the_ancestors_and_no_shares)
{
    nns_cgroup_limits limits =
        limits_in((fake_file[]){{"membership", "2:cpu:/pods/pod:1\n1:name=systemd:/\n0::/\n"},
                                {"cpu", NULL},
                                {"cpu/pods", NULL},
                                {"cpu/pods/pod:1", NULL},
                                {"cpu/pods/cpu.cfs_quota_us", "100000\n"},
                                {"cpu/pods/cpu.cfs_period_us", "50000\n"},
                                {"cpu/pods/pod:1/cpu.cfs_quota_us", "400000\n"},
                                {"cpu/pods/pod:1/cpu.cfs_period_us", "100000\n"},
                                {"cpu/pods/pod:1/cpu.shares", "2\n"},
                                {0}});
    ck_assert_double_eq(limits.cpus, 2);
}
END_TEST

START_TEST(no_quota_is_no_limit)
{
    nns_cgroup_limits limits = limits_in((fake_file[]){{"membership", "1:cpu:/\n"},
                                                       {"cpu", NULL},
                                                       {"cpu/cpu.cfs_quota_us", "-1\n"},
                                                       {"cpu/cpu.cfs_period_us", "100000\n"},
                                                       {0}});
    ck_assert(isinf(limits.cpus) && isinf(limits.memory_bytes));
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("system",
                    (const TTest *[]){version_2_takes_the_least_of_the_ancestors,
                                      version_1_in_a_container_is_at_the_root,
                                      version_2_in_a_container_is_at_the_root,
                                      version_1_takes_the_least_of_the_ancestors_and_no_shares,
                                      no_quota_is_no_limit, NULL});
}
