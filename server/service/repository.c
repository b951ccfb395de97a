#include "service/repository.h"

#include "util/fail.h"

#include <stdlib.h>
#include <string.h>

void repository_init(repository *self)
{
    TAILQ_INIT(self);
}

sequence_table *served_sequences(served_model *served)
{
    return &served->sequences;
}

served_model *served_retain(served_model *served)
{
    served->references++;
    return served;
}

void served_release(served_model *served)
{
    if (--served->references > 0)
        return;
    model_config_free(&served->config);
    if (served->model)
        nns_model_release(served->model);
    free(served->name);
    free(served->version);
    free(served->path);
    free(served);
}

void repository_free(repository *self)
{
    for (served_model *served = TAILQ_FIRST(self), *next; served; served = next) {
        next = TAILQ_NEXT(served, link);
        served_release(served);
    }
    TAILQ_INIT(self);
}

static int compare(const served_model *served, const char *name, const char *version)
{
    int by_name = strcmp(served->name, name);
    return by_name ? by_name : strverscmp(served->version, version);
}

nns_status repository_add(repository *self, const char *name, const char *version, const char *path,
                          nns_error *err)
{
    served_model *later = TAILQ_FIRST(self);
    while (later && compare(later, name, version) < 0)
        later = TAILQ_NEXT(later, link);
    if (later && compare(later, name, version) == 0)
        return nns_fail(err, NNS_BAD_INPUT,
                        "%s and %s are both model '%s' version %s; rename one, or use NAME=MODEL",
                        later->path, path, name, version);

    served_model *added = calloc(1, sizeof *added);
    if (!added)
        return fail_no_memory(err);
    added->references = 1;
    added->name = strdup(name);
    added->version = strdup(version);
    added->path = strdup(path);
    if (!added->name || !added->version || !added->path) {
        served_release(added);
        return fail_no_memory(err);
    }
    added->loading = true;
    nns_fail(&added->why_not_ready, NNS_NOT_FOUND, "it is still loading");

    if (later)
        TAILQ_INSERT_BEFORE(later, added, link);
    else
        TAILQ_INSERT_TAIL(self, added, link);
    return NNS_OK;
}

served_model *repository_find(const repository *self, const char *name, const char *version)
{
    served_model *found = NULL;
    for (served_model *served = TAILQ_FIRST(self); served; served = TAILQ_NEXT(served, link)) {
        if (strcmp(served->name, name) != 0 || (version && strcmp(served->version, version) != 0))
            continue;
        if (!found || served->ready || !found->ready)
            found = served;
    }
    return found;
}

size_t repository_count(const repository *self)
{
    size_t count = 0;
    for (const served_model *served = TAILQ_FIRST(self); served; served = TAILQ_NEXT(served, link))
        count++;
    return count;
}

size_t repository_count_ready(const repository *self)
{
    size_t count = 0;
    for (const served_model *served = TAILQ_FIRST(self); served; served = TAILQ_NEXT(served, link))
        count += served->ready;
    return count;
}
