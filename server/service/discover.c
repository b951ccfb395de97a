#include "service/discover.h"

#include "util/buffer.h"
#include "util/fail.h"
#include "util/log.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Paddle's name for a program that is known by its folder. */
#define NAMELESS_PROGRAM "__model__"

typedef struct model_name {
    char text[NAME_MAX + 1];
} model_name;

/* The kind of file, such as S_IFDIR, or 0 if there is none. */
static mode_t kind_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/* Cuts the last part off `path`, and returns that part. */
static const char *cut_last_part(char *path)
{
    for (size_t size = strlen(path); size > 0 && path[size - 1] == '/'; size--)
        path[size - 1] = '\0';
    char *slash = strrchr(path, '/');
    if (!slash)
        return path;
    *slash = '\0';
    return slash + 1;
}

static bool names_nothing(const char *part)
{
    return strspn(part, ".") == strlen(part) || strcmp(part, NAMELESS_PROGRAM) == 0;
}

static model_name name_after(const char *path)
{
    char parts[PATH_MAX];
    snprintf(parts, sizeof parts, "%s", path);
    const char *part = cut_last_part(parts);
    bool has_extension = kind_of(path) == S_IFREG; /* a dot in a folder or a prefix is none */

    /* Only now follow links: a link's own name is the one that its maker chose. */
    if (names_nothing(part) && realpath(path, parts)) {
        part = cut_last_part(parts);
        if (names_nothing(part))
            part = cut_last_part(parts);
        has_extension = false;
    }
    const char *dot = has_extension ? strrchr(part, '.') : NULL;
    model_name name;
    snprintf(name.text, sizeof name.text, "%.*s", dot && dot > part ? (int)(dot - part) : NAME_MAX,
             part);
    return name;
}

static void finding_free(finding *self)
{
    free(self->name);
    free(self->version);
    free(self->path);
    free(self->folder);
    free(self->rival);
}

void findings_free(findings *self)
{
    for (size_t i = 0; i < self->count; i++)
        finding_free(&self->items[i]);
    free(self->items);
    *self = (findings){0};
}

static int compare(const finding *known, const char *name, const char *version)
{
    int by_name = strcmp(known->name, name);
    return by_name ? by_name : strverscmp(known->version, version);
}

static nns_status make_room(findings *self, nns_error *err)
{
    if (self->count < self->capacity)
        return NNS_OK;
    size_t capacity = 2 * self->capacity + 8;
    finding *items = reallocarray(self->items, capacity, sizeof *items);
    if (!items)
        return fail_no_memory(err);
    self->items = items;
    self->capacity = capacity;
    return NNS_OK;
}

static nns_status add(findings *self, const char *name, const char *version, const char *path,
                      const char *folder, nns_error *err)
{
    TRY(make_room(self, err));
    size_t place = self->count;
    while (place > 0 && compare(&self->items[place - 1], name, version) > 0)
        place--;
    if (place > 0 && compare(&self->items[place - 1], name, version) == 0) {
        finding *same = &self->items[place - 1];
        same->rival = same->rival ? same->rival : strdup(path);
        return same->rival ? NNS_OK : fail_no_memory(err);
    }
    finding added = {strdup(name), strdup(version), strdup(path),
                     .folder = folder ? strdup(folder) : NULL};
    if (!added.name || !added.version || !added.path || (folder && !added.folder)) {
        finding_free(&added);
        return fail_no_memory(err);
    }
    memmove(&self->items[place + 1], &self->items[place], (self->count++ - place) * sizeof added);
    self->items[place] = added;
    return NNS_OK;
}

typedef struct search {
    findings *models;
    const char *name, *folder; /* of the model whose versions are looked for */
    size_t found;
    bool warns;
    nns_error *err;
} search;

typedef nns_status visitor(search *self, const char *entry, const char *path);

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static nns_status visit_folder(search *self, const char *folder, visitor *visit)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0 && errno == ENOMEM)
        return fail_no_memory(self->err);
    if (count < 0)
        return nns_fail(self->err, NNS_NOT_FOUND, "cannot read the folder %s: %m", folder);

    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    nns_status status = NNS_OK;
    for (int i = 0; i < count; i++) {
        buffer path = {0};
        buffer_printf(&path, "%s%s%s", folder, separator, entries[i]->d_name);
        if (status == NNS_OK)
            status = buffer_check(&path, self->err);
        if (status == NNS_OK)
            status = visit(self, entries[i]->d_name, path.data);
        buffer_free(&path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static nns_status visit_version(search *self, const char *entry, const char *path)
{
    if (!nns_version_named(entry) || kind_of(path) != S_IFDIR)
        return NNS_OK;
    self->found++;
    return add(self->models, self->name, entry, path, self->folder, self->err);
}

static nns_status count_filled_version(search *self, const char *entry, const char *path)
{
    self->found += nns_version_named(entry) && nns_model_is_at(path);
    return NNS_OK;
}

/* Adds the versions at `path`, or else the model there. NNS_NOT_FOUND if it has neither. */
static nns_status add_found(findings *models, const char *name, const char *path, bool warns,
                            nns_error *err)
{
    search versions = {.models = models, .name = name, .folder = path, .err = err};
    if (nns_model_is_at(path)) {
        if (kind_of(path) != S_IFDIR)
            return add(models, name, DEFAULT_VERSION, path, NULL, err);
        TRY(visit_folder(&versions, path, count_filled_version));
        if (versions.found == 0)
            return add(models, name, DEFAULT_VERSION, path, path, err);
        if (warns)
            log_warning("%s has version folders, so the model beside them is not served", path);
    }
    TRY(visit_folder(&versions, path, visit_version));
    if (versions.found == 0)
        return nns_fail(err, NNS_NOT_FOUND,
                        "%s holds no model: expected a model file, or version folders named 1, 2 "
                        "and so on",
                        path);
    return NNS_OK;
}

/* What the user names is added whatever it looks like: if it is no model, loading says why. */
static nns_status add_named(findings *models, const char *name, const char *path, nns_error *err)
{
    nns_status status = add_found(models, name, path, false, err);
    return status == NNS_NOT_FOUND ? add(models, name, DEFAULT_VERSION, path, NULL, err) : status;
}

nns_status discover_argument(findings *models, const char *argument, nns_error *err)
{
    size_t name_size = strcspn(argument, "=/");
    if (argument[name_size] != '=')
        return add_named(models, name_after(argument).text, argument, err);

    if (name_size == 0 || name_size > NAME_MAX)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected NAME=MODEL with a name of 1 to %d bytes, got \"%s\"", NAME_MAX,
                        argument);
    model_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)name_size, argument);
    return add_named(models, name.text, argument + name_size + 1, err);
}

nns_status discover_part(findings *models, const nns_part *part, nns_error *err)
{
    if (kind_of(part->path) != S_IFDIR)
        return add(models, part->name, DEFAULT_VERSION, part->path, NULL, err);
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s", part->path);
    const char *last = cut_last_part(above);
    if (nns_version_named(last) && strcmp(basename(above), part->name) == 0)
        return add(models, part->name, last, part->path, above, err);
    return add(models, part->name, DEFAULT_VERSION, part->path, part->path, err);
}

static nns_status visit_entry(search *self, const char *entry, const char *path)
{
    (void)entry;
    nns_status status =
        add_found(self->models, name_after(path).text, path, self->warns, self->err);
    if (status == NNS_NOT_FOUND && self->warns && kind_of(path) == S_IFDIR)
        log_warning("%s; skipping it", self->err->message);
    return status == NNS_NOT_FOUND ? NNS_OK : status;
}

nns_status discover_folder(findings *models, const char *folder, bool warns, nns_error *err)
{
    search entries = {.models = models, .warns = warns, .err = err};
    return visit_folder(&entries, folder, visit_entry);
}
