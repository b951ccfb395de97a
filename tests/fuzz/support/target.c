#include "fuzz/support/target.h"

#include "base/integers.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUDGET_BYTES (4 << 20)

void fuzz_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("broken property: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

bool fuzz_succeeded(nns_status status, const nns_error *err)
{
    if (status == NNS_OK)
        return true;
    FUZZ_REQUIRE(err->status == status, "status %d was returned, but %d recorded: %s", status,
                 err->status, err->message);
    size_t length = strnlen(err->message, sizeof err->message);
    FUZZ_REQUIRE(length > 0 && length < sizeof err->message, "status %d has no message", status);
    FUZZ_REQUIRE(status != NNS_INTERNAL && status != NNS_CHANGED, "a fault of ours: %s",
                 err->message);
    return false;
}

nns_engine *fuzz_engine(uint8_t choice)
{
    static const nns_engine_options PATHS[] = {
        {.isa = NNS_ISA_BEST}, {.isa = NNS_ISA_GENERIC}, {.no_optimize = true}};
    static nns_engine *engines[NNS_COUNT(PATHS)];
    size_t path = choice % NNS_COUNT(PATHS);
    nns_engine_options options = PATHS[path];
    options.threads = 1;
    options.max_memory_bytes = BUDGET_BYTES;
    nns_error err;
    if (!engines[path] && nns_engine_create(&options, &engines[path], &err) != NNS_OK)
        fuzz_fail("%s", err.message);
    return engines[path];
}

void fuzz_require_empty_budget(const nns_engine *engine)
{
    size_t used = nns_engine_memory_used(engine);
    FUZZ_REQUIRE(used == 0, "%zu bytes are still charged to the budget", used);
}

uint8_t fuzz_take_byte(fuzz_bytes *bytes)
{
    if (!bytes->size)
        return 0;
    bytes->size--;
    return *bytes->data++;
}

fuzz_bytes fuzz_take_part(fuzz_bytes *bytes)
{
    const uint8_t *border = memmem(bytes->data, bytes->size, FUZZ_BORDER, strlen(FUZZ_BORDER));
    fuzz_bytes part = {bytes->data, border ? (size_t)(border - bytes->data) : bytes->size};
    size_t taken = part.size + (border ? strlen(FUZZ_BORDER) : 0);
    *bytes = (fuzz_bytes){bytes->data + taken, bytes->size - taken};
    return part;
}

static char folder[PATH_MAX / 2];

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_save(const char *name, fuzz_bytes contents)
{
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/nnservd-fuzz-XXXXXX", parent ? parent : P_tmpdir);
        FUZZ_REQUIRE(mkdtemp(folder), "cannot make %s: %m", folder);
        atexit(remove_folder);
    }
    static char path[PATH_MAX];
    const char *slash = strchr(name, '/');
    if (slash) {
        snprintf(path, sizeof path, "%s/%.*s", folder, (int)(slash - name), name);
        mkdir(path, 0700);
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    /* Cut afterwards: ext4 writes a file to disk on closing, if it was emptied on opening. */
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    FUZZ_REQUIRE(file >= 0 && write(file, contents.data, contents.size) == (ssize_t)contents.size &&
                     ftruncate(file, (off_t)contents.size) == 0 && close(file) == 0,
                 "cannot write %s: %m", path);
    return path;
}
