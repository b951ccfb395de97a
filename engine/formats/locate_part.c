/* Finds a network's part among the files and folders beside the network's own. */
#include "formats/formats.h"
#include "formats/locate.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
    nns_nearest nearest;
    char entry[NAME_MAX + 1]; /* that has the name, or "" */
} search;

static void match_entry(void *context, int folder, const char *entry)
{
    search *s = context;
    bool is_model_file = nns_entry_is_file(folder, entry);
    if (entry[0] == '.' || (is_model_file && !nns_entry_is_named_like_program(folder, entry)))
        return;
    const char *ending = is_model_file ? strrchr(entry, '.') : NULL;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", ending ? (int)(ending - entry) : NAME_MAX, entry);
    if (strcmp(name, s->nearest.mistaken) != 0)
        nns_nearest_offer(&s->nearest, name);
    else if (!s->entry[0] || strcmp(entry, s->entry) < 0)
        snprintf(s->entry, sizeof s->entry, "%s", entry);
}

uint64_t nns_version_named(const char *name)
{
    if (name[0] == '0' || name[strspn(name, "0123456789")])
        return 0;
    errno = 0;
    uint64_t version = strtoull(name, NULL, 10);
    return errno ? 0 : version;
}

typedef struct versions {
    const char *path;
    char latest[NAME_MAX + 1]; /* of those that hold a model, or "" */
} versions;

static void find_latest(void *context, int folder, const char *entry)
{
    versions *v = context;
    if (nns_version_named(entry) <= nns_version_named(v->latest) ||
        nns_entry_is_file(folder, entry))
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", v->path, entry);
    if (nns_model_is_at(path))
        snprintf(v->latest, sizeof v->latest, "%s", entry);
}

/* Triton's layout has one more level, which is a version's number. It outranks a file beside it. */
static const char *latest_version(nns_region *region, const char *path, nns_error *err)
{
    versions v = {.path = path};
    nns_visit_folder(path, find_latest, &v);
    return v.latest[0] ? nns_region_format(region, err, "%s/%s", path, v.latest) : path;
}

static bool holds_part(const char *folder, search *s)
{
    return nns_visit_folder(folder, match_entry, s) && s->entry[0];
}

/* The folder above `own` that has the part, or NULL. `own` is cut short on the way. */
static const char *find_above(char *own, search *s)
{
    bool may_be_version = nns_version_named(basename(own)) > 0;
    char *above = dirname(own);
    if (holds_part(above, s))
        return above;
    above = dirname(above);
    return may_be_version && holds_part(above, s) ? above : NULL;
}

nns_status nns_format_locate_part(nns_region *region, const char *network, const char *name,
                                  const char **path, nns_error *err)
{
    const char *own, *program;
    NNS_TRY(nns_format_locate(region, network, &own, &program, err));
    search s = {.nearest.mistaken = name};
    /* The folder may be a link among the models, or a path such as "." that names no parent. */
    char walked[PATH_MAX];
    snprintf(walked, sizeof walked, "%.*s", (int)strlen(own) - 1, own); /* less its last "." */
    const char *folder = find_above(walked, &s);
    if (!folder && realpath(own, walked))
        folder = find_above(walked, &s);
    if (!folder && holds_part(own, &s)) /* a loose net.json */
        folder = own;
    if (!folder)
        return nns_fail(err, NNS_NOT_FOUND,
                        "no model named '%s' lies beside the network's folder%s", name,
                        s.nearest.hint);
    NNS_NEED(*path = nns_region_format(region, err, "%s/%s", folder, s.entry), err);
    NNS_NEED(*path = latest_version(region, *path, err), err);
    return NNS_OK;
}
