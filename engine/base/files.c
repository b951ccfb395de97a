#include "base/files.h"

#include "base/integers.h"
#include "base/names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A model with a file per parameter has hundreds; those past this many are reopened by name. */
#define MAX_HELD 4

/* The checksum reads a piece while it is still in cache. */
#define PIECE_BYTES (128 << 10)

struct nns_files {
    nns_region region;
    int folder;
    nns_names opened; /* to an index in `held`, or MAX_HELD */
    int held[MAX_HELD];
    int held_count;
    bool rereading;
    uint64_t checksum;
    const char *folder_path;
    nns_file_note *note;
    void *note_context;
};

nns_status nns_files_open(nns_budget *budget, const char *folder, nns_files **files, nns_error *err)
{
    nns_region region = {.budget = budget};
    nns_files *opened = NNS_NEW(&region, nns_files, 1, err);
    NNS_NEED(opened, err);
    opened->region = region;
    opened->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (opened->folder < 0) {
        nns_status status = nns_fail(err, NNS_NOT_FOUND, "cannot open the model's folder: %m");
        nns_region_free(&region);
        return status;
    }
    *files = opened;
    return NNS_OK;
}

void nns_files_close(nns_files *files)
{
    if (!files)
        return;
    for (int i = 0; i < files->held_count; i++)
        close(files->held[i]);
    close(files->folder);
    nns_region_free(&files->region);
}

void nns_files_note(nns_files *files, const char *folder, nns_file_note *note, void *context)
{
    files->folder_path = folder;
    files->note = note;
    files->note_context = context;
}

static nns_status note_file(const nns_files *files, const char *name, nns_error *err)
{
    if (!files->note)
        return NNS_OK;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", files->folder_path, name);
    return files->note(files->note_context, path, err);
}

uint64_t nns_files_checksum(const nns_files *files)
{
    return files->checksum;
}

void nns_files_rewind(nns_files *files)
{
    files->rereading = true;
    files->checksum = 0;
}

static bool stays_in_folder(const char *name)
{
    if (name[0] == '/')
        return false;
    for (const char *dots = strstr(name, ".."); dots; dots = strstr(dots + 1, ".."))
        if ((dots == name || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0'))
            return false;
    return true;
}

bool nns_files_contain(const nns_files *files, const char *name)
{
    if (files->rereading)
        return nns_names_get(&files->opened, name) != NNS_NONE;
    if (!stays_in_folder(name))
        return false;
    nns_error err;
    note_file(files, name, &err); /* what it misses here, it hears of when a file is opened */
    struct stat info;
    return fstatat(files->folder, name, &info, 0) == 0 && S_ISREG(info.st_mode);
}

static nns_status remember(nns_file *file, nns_error *err)
{
    nns_files *files = file->files;
    const char *name = nns_region_string(&files->region, file->name, err);
    NNS_NEED(name, err);
    NNS_TRY(nns_names_set(&files->opened, &files->region, name, files->held_count, err));
    file->held = files->held_count < MAX_HELD;
    if (file->held)
        files->held[files->held_count++] = file->descriptor;
    return NNS_OK;
}

static nns_status hold_copy(nns_file *file, const uint8_t *bytes, size_t size, nns_error *err)
{
    for (ssize_t written = 0; size > 0; bytes += written, size -= (size_t)written) {
        written = write(file->descriptor, bytes, size);
        if (written < 0)
            return nns_fail(err, NNS_NO_MEMORY, "cannot hold a model in memory: %m");
    }
    return remember(file, err);
}

nns_status nns_files_open_bytes(nns_budget *budget, const char *name, const uint8_t *bytes,
                                size_t size, nns_files **files, nns_error *err)
{
    NNS_TRY(nns_files_open(budget, "/", files, err));
    nns_file file = {*files, name, .descriptor = memfd_create(name, MFD_CLOEXEC)};
    if (file.descriptor < 0)
        return nns_fail(err, NNS_INTERNAL, "cannot hold a model in memory: %m");
    nns_status status = hold_copy(&file, bytes, size, err);
    nns_file_close(&file);
    return status;
}

nns_status nns_file_open(nns_files *files, const char *name, nns_file *file, nns_error *err)
{
    if (!stays_in_folder(name))
        return nns_fail(err, NNS_BAD_MODEL, "the file name '%s' leads out of the model's folder",
                        name);
    NNS_TRY(note_file(files, name, err));
    int known = nns_names_get(&files->opened, name);
    *file = (nns_file){.files = files, .name = name, .held = known >= 0 && known < MAX_HELD};
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    file->descriptor = file->held ? files->held[known]
                                  : openat(files->folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file->descriptor < 0)
        return nns_fail(err, NNS_NOT_FOUND, "cannot open %s: %m", name);

    struct stat info;
    nns_status status = NNS_OK;
    if (fstat(file->descriptor, &info) != 0 || !S_ISREG(info.st_mode))
        status = nns_fail(err, NNS_BAD_MODEL, "%s is not a regular file", name);
    else if (known == NNS_NONE)
        status = remember(file, err);
    if (status != NNS_OK) {
        nns_file_close(file);
        return status;
    }
    file->size = (uint64_t)info.st_size;
    return NNS_OK;
}

void nns_file_close(nns_file *file)
{
    if (!file->held)
        close(file->descriptor);
}

nns_status nns_file_read(nns_file *file, void *destination, size_t bytes, nns_error *err)
{
    uint64_t *checksum = &file->files->checksum;
    for (size_t done = 0, summed = 0; done < bytes;) {
        size_t piece = (size_t)nns_min((int64_t)(bytes - summed), PIECE_BYTES);
        ssize_t got = pread(file->descriptor, (char *)destination + done, summed + piece - done,
                            (off_t)(file->position + done));
        if (got < 0 && errno != EINTR)
            return nns_fail(err, NNS_NOT_FOUND, "cannot read: %m");
        if (got == 0)
            return nns_fail(err, NNS_BAD_MODEL,
                            "the file is cut: it ends at byte %" PRIu64 ", %zu bytes short",
                            file->position + done, bytes - done);
        done += got > 0 ? (size_t)got : 0;
        if (done == summed + piece) {
            *checksum = XXH3_64bits_withSeed((char *)destination + summed, piece, *checksum);
            summed = done;
        }
    }
    file->position += bytes;
    return NNS_OK;
}

nns_status nns_files_read_whole(nns_files *files, const char *name, nns_budget *budget,
                                uint8_t **contents, size_t *size, nns_error *err)
{
    nns_file file;
    NNS_TRY(nns_file_open(files, name, &file, err));
    uint8_t *memory = nns_alloc(budget, file.size, err);
    bool read = memory && nns_file_read(&file, memory, file.size, err) == NNS_OK;
    nns_file_close(&file);
    if (!read) {
        nns_free(memory);
        return nns_fail_within(err, "%s", name);
    }
    *contents = memory;
    *size = file.size;
    return NNS_OK;
}
