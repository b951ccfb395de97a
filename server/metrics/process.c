#include "metrics/exposition.h"
#include "metrics/metrics.h"

#include <dirent.h>
#include <sys/resource.h>
#include <time.h>
#include <uv.h>

static void write_open_files(buffer *out)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    int count = -1; /* without the descriptor that reads the folder */
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    exposition_single(out, "process_open_fds", "gauge", "Open file descriptors.", count);
}

void metrics_write_process(buffer *out, double start_time)
{
    struct timespec used;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0)
        exposition_single(out, "process_cpu_seconds_total", "counter", "User and system CPU time.",
                          (double)used.tv_sec + (double)used.tv_nsec / 1e9);
    size_t resident;
    if (uv_resident_set_memory(&resident) == 0)
        exposition_single(out, "process_resident_memory_bytes", "gauge", "Resident memory.",
                          (double)resident);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        exposition_single(out, "process_max_fds", "gauge", "Limit on open file descriptors.",
                          (double)files.rlim_cur);
    write_open_files(out);
    exposition_single(out, "process_start_time_seconds", "gauge", "Start time, since 1970.",
                      start_time);
}
