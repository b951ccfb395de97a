#include "util/replace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* These functions leave the cause of a failure in errno. */

static bool fill_and_close(int descriptor, mode_t mode, const char *bytes, size_t size)
{
    ssize_t written = 0;
    for (; size > 0 && (written = write(descriptor, bytes, size)) >= 0; size -= (size_t)written)
        bytes += written;
    (void)fchmod(descriptor, mode); /* some file systems have no permissions */
    bool is_filled = written >= 0 && fsync(descriptor) == 0;
    return close(descriptor) == 0 && is_filled;
}

static bool write_and_rename(const char *folder, const char *path, mode_t mode, const void *bytes,
                             size_t size)
{
    char temporary[PATH_MAX + sizeof "/.nnservd-XXXXXX"];
    snprintf(temporary, sizeof temporary, "%s/.nnservd-XXXXXX", folder);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    if (fill_and_close(descriptor, mode, bytes, size) && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

/* The file is in place by now, so a folder that cannot be synced is no failure. */
static void sync_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

static mode_t mode_of_new_file(void)
{
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

nns_status replace_file(const char *path, const void *bytes, size_t size, nns_error *err)
{
    struct stat old;
    char resolved[PATH_MAX], copy[PATH_MAX];
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return nns_fail(err, NNS_BAD_INPUT, "cannot write %s: it is not a regular file", path);
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    snprintf(copy, sizeof copy, "%s", target);
    const char *folder = dirname(copy);
    mode_t mode = exists ? old.st_mode & ACCESSPERMS : mode_of_new_file();
    if (!write_and_rename(folder, target, mode, bytes, size))
        return nns_fail(err, NNS_INTERNAL, "cannot write %s: %m", path);
    sync_folder(folder);
    return NNS_OK;
}
