/* Finds a model's program by the names of files. */
#include "formats/locate.h"

#include "formats/formats.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const PROGRAM_PATTERNS[] = {"*.pdmodel",      "*.onnx",        "*.tflite",
                                               "__model__",      "model",         "__model__.json",
                                               "inference.json", NNS_NETWORK_FILE};
static const char *const PREFIX_ENDINGS[] = {".pdmodel", ".json"};

/* What a folder holds. */
typedef struct listing {
    int program_count;
    char programs[512]; /* with commas between them; a long list is cut */
    bool has_training_state;
} listing;

bool nns_entry_is_file(int folder, const char *path)
{
    struct stat info;
    return fstatat(folder, path, &info, 0) == 0 && S_ISREG(info.st_mode);
}

static bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool is_named(const char *path, const char *pattern)
{
    return fnmatch(pattern, basename(path), FNM_PERIOD) == 0;
}

bool nns_entry_is_named_like_program(int folder, const char *path)
{
    for (size_t i = 0; i < NNS_COUNT(PROGRAM_PATTERNS); i++)
        if (is_named(path, PROGRAM_PATTERNS[i]))
            return true;
    if (!is_named(path, "*.json"))
        return false;
    char parameters[PATH_MAX];
    snprintf(parameters, sizeof parameters, "%.*s.pdiparams", (int)(strrchr(path, '.') - path),
             path);
    return nns_entry_is_file(folder, parameters);
}

static void add_entry(void *context, int folder, const char *name)
{
    listing *found = context;
    found->has_training_state |= is_named(name, "*.pdparams");
    if (nns_entry_is_named_like_program(folder, name) && nns_entry_is_file(folder, name)) {
        size_t used = strlen(found->programs);
        snprintf(found->programs + used, sizeof found->programs - used, "%s%s",
                 found->program_count++ ? ", " : "", name);
    }
}

/* Not with opendir, which allocates: a lack of memory would make a model seem to be gone. */
bool nns_visit_folder(const char *path, void (*visit)(void *context, int folder, const char *name),
                      void *context)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    alignas(struct dirent64) char entries[4096];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            visit(context, folder, entry->d_name);
            at += entry->d_reclen;
        }
    }
    close(folder);
    return true;
}

static bool list_folder(const char *path, listing *found)
{
    *found = (listing){0};
    return nns_visit_folder(path, add_entry, found);
}

bool nns_model_is_at(const char *path)
{
    listing found;
    if (is_folder(path))
        return list_folder(path, &found) && found.program_count > 0;
    return nns_entry_is_named_like_program(AT_FDCWD, path);
}

static nns_status find_in_folder(nns_region *region, const char *path, const char **file,
                                 nns_error *err)
{
    listing found;
    if (!list_folder(path, &found))
        return nns_fail(err, NNS_NOT_FOUND, "cannot list the model's folder: %m");
    if (found.program_count > 1)
        return nns_fail(err, NNS_BAD_MODEL, "the folder holds %d models; name one of them: %s",
                        found.program_count, found.programs);
    if (found.program_count == 0)
        return nns_fail(
            err, NNS_NOT_FOUND, "the folder holds no model: %s",
            found.has_training_state
                ? "a .pdparams file is training state; export with paddle.jit.save"
                : "expected a .onnx, .tflite or .pdmodel file, __model__, model or net.json");
    *file = nns_region_format(region, err, "%s/%s", path, found.programs);
    NNS_NEED(*file, err);
    return NNS_OK;
}

static nns_status find_file(nns_region *region, const char *path, const char **file, nns_error *err)
{
    if (is_folder(path))
        return find_in_folder(region, path, file, err);
    *file = path;
    if (nns_entry_is_file(AT_FDCWD, path))
        return NNS_OK;
    for (size_t i = 0; i < NNS_COUNT(PREFIX_ENDINGS); i++) {
        *file = nns_region_format(region, err, "%s%s", path, PREFIX_ENDINGS[i]);
        NNS_NEED(*file, err);
        if (nns_entry_is_file(AT_FDCWD, *file))
            return NNS_OK;
    }
    return nns_fail(err, NNS_NOT_FOUND, "found no model file, Paddle prefix or folder named '%s'",
                    basename(path));
}

nns_status nns_format_locate(nns_region *region, const char *path, const char **folder,
                             const char **program, nns_error *err)
{
    const char *file;
    NNS_TRY(find_file(region, path, &file, err));
    const char *name = basename(file);
    *folder = nns_region_format(region, err, "%.*s.", (int)(name - file), file);
    NNS_NEED(*folder, err);
    *program = nns_region_string(region, name, err);
    NNS_NEED(*program, err);
    return NNS_OK;
}
