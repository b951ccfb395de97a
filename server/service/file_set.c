#include "service/file_set.h"

#include "util/fail.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A write within the same tick of the kernel's clock would leave the file's times as they are. */
static bool outwait_tick(const struct statx *info)
{
    struct timespec now, tick;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (now.tv_sec != info->stx_ctime.tv_sec || now.tv_nsec != info->stx_ctime.tv_nsec)
        return false;
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    tick.tv_nsec *= 2;
    nanosleep(&tick, NULL);
    return true;
}

/* A network file system must ask its server, and not answer from its cache. */
static bool describe(int folder, const char *name, struct statx *info)
{
    return statx(folder, name, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, info) == 0;
}

static bool describe_firmly(int folder, const char *name, struct statx *info)
{
    return describe(folder, name, info) &&
           (S_ISDIR(info->stx_mode) || !outwait_tick(info) || describe(folder, name, info));
}

static uint64_t digest_of(const char *name, uint64_t seed)
{
    return XXH3_64bits_withSeed(name, strlen(name), seed);
}

static uint64_t digest_of_file(const struct statx *info, uint64_t seed)
{
    const uint64_t facts[] = {info->stx_ino,
                              info->stx_size,
                              (uint64_t)info->stx_mtime.tv_sec,
                              info->stx_mtime.tv_nsec,
                              (uint64_t)info->stx_ctime.tv_sec,
                              info->stx_ctime.tv_nsec};
    return XXH3_64bits_withSeed(facts, sizeof facts, seed);
}

/* One such link in a folder must not keep the rest from being loaded. */
static bool leads_nowhere(int failure)
{
    return failure == ENOENT || failure == ENOTDIR || failure == ELOOP || failure == EACCES;
}

/* Each load writes to it, so in a model's folder it would be the cause of the next. */
static bool is_our_log(const struct statx *info)
{
    struct stat log;
    return fstat(STDERR_FILENO, &log) == 0 && log.st_ino == info->stx_ino &&
           log.st_dev == makedev(info->stx_dev_major, info->stx_dev_minor);
}

/* Digests are summed, so the order of a listing does not matter. */
static void look_in_folder(const char *path, uint64_t seed, file_stamp *stamp)
{
    DIR *folder = opendir(path);
    if (!folder) {
        stamp->is_unreadable = true;
        return;
    }
    stamp->visible += seed;
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));) {
        struct statx info;
        if (entry->d_type == DT_DIR)
            continue;
        if (!describe_firmly(dirfd(folder), entry->d_name, &info))
            stamp->is_unreadable |= !leads_nowhere(errno);
        else if (S_ISREG(info.stx_mode) && !is_our_log(&info))
            *(entry->d_name[0] == '.' ? &stamp->hidden : &stamp->visible) +=
                digest_of_file(&info, digest_of(entry->d_name, seed));
    }
    stamp->is_unreadable |= errno != 0;
    closedir(folder);
}

static void look_at(const char *path, void *context)
{
    file_stamp *stamp = context;
    struct statx info;
    struct stat link;
    if (!describe_firmly(AT_FDCWD, path, &info)) /* a link that dangles leads to a lost mount */
        stamp->is_unreadable |= (errno != ENOENT && errno != ENOTDIR) || lstat(path, &link) == 0;
    else if (S_ISDIR(info.stx_mode))
        look_in_folder(path, digest_of(path, 0), stamp);
    else
        stamp->visible += digest_of_file(&info, digest_of(path, 0));
}

nns_status file_set_add(file_set *self, const char *path, nns_error *err)
{
    if (name_set_has(&self->paths, path))
        return NNS_OK;
    TRY(name_set_add(&self->paths, path, err));
    look_at(path, &self->stamp);
    return NNS_OK;
}

file_stamp file_set_look(const file_set *self)
{
    file_stamp stamp = {0};
    name_set_visit(&self->paths, look_at, &stamp);
    return stamp;
}

void file_set_free(file_set *self)
{
    name_set_free(&self->paths);
    *self = (file_set){0};
}
