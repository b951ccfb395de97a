#include "service/parts.h"

#include "service/repository.h"
#include "util/fail.h"

#include <stdlib.h>
#include <string.h>

typedef struct sought_part {
    SLIST_ENTRY(sought_part) link;
    uint64_t build;
    char name[];
} sought_part;

bool lineage_includes(const lineage *self, const char *name)
{
    while (self && strcmp(self->name, name) != 0)
        self = self->outer;
    return self != NULL;
}

/* 0 if none is ready. */
static uint64_t ready_build(const repository *models, const char *name)
{
    const served_model *served = repository_find(models, name, NULL);
    return served && served->ready ? served->origin.build : 0;
}

static nns_status note(sought_parts *self, const char *name, uint64_t build, nns_error *err)
{
    size_t size = strlen(name) + 1;
    sought_part *sought = malloc(sizeof *sought + size);
    if (!sought)
        return fail_no_memory(err);
    sought->build = build;
    memcpy(sought->name, name, size);
    SLIST_INSERT_HEAD(self, sought, link);
    return NNS_OK;
}

static bool is_built_from(const nns_model *model, const char *name)
{
    const nns_model_info *info = nns_model_describe(model);
    for (size_t i = 0; i < info->part_count; i++)
        if (strcmp(info->parts[i].name, name) == 0 || is_built_from(info->parts[i].model, name))
            return true;
    return false;
}

static nns_status fail_unknown(const repository *models, const char *network, const char *name,
                               nns_error *err)
{
    nns_nearest nearest = {.mistaken = name};
    for (const served_model *served = TAILQ_FIRST(models); served;
         served = TAILQ_NEXT(served, link))
        if (!served->is_removed && strcmp(served->name, network) != 0)
            nns_nearest_offer(&nearest, served->name);
    return nns_fail(err, NNS_BAD_MODEL, "no model named '%.200s' is served%s", name,
                    nearest.hint[0] ? nearest.hint : "; serve it along with the network");
}

nns_status sought_parts_take(sought_parts *self, const repository *models, const lineage *network,
                             const char *name, nns_model **part, nns_error *err)
{
    TRY(note(self, name, ready_build(models, name), err));
    const served_model *served = repository_find(models, name, NULL);
    if (!served)
        return fail_unknown(models, network->name, name, err);
    if (lineage_includes(network, name) ||
        (served->ready && is_built_from(served->model, network->name)))
        return nns_fail(err, NNS_BAD_MODEL, "a cycle: network '%s' would be a part of itself",
                        name);
    if (served->loading) /* that may be over by the time that anyone reads this */
        return nns_fail(err, NNS_BAD_MODEL, "model '%s' is not ready", name);
    if (!served->ready)
        return nns_fail(err, NNS_BAD_MODEL, "model '%s' is not ready: %s", name,
                        served->why_not_ready.message);
    *part = nns_model_retain(served->model);
    return NNS_OK;
}

bool sought_parts_have_changed(const sought_parts *self, const repository *models)
{
    for (const sought_part *sought = SLIST_FIRST(self); sought; sought = SLIST_NEXT(sought, link))
        if (sought->build != ready_build(models, sought->name))
            return true;
    return false;
}

void sought_parts_free(sought_parts *self)
{
    for (sought_part *sought; (sought = SLIST_FIRST(self));) {
        SLIST_REMOVE_HEAD(self, link);
        free(sought);
    }
}

nns_status parts_pass_labels(const repository *models, const nns_model_info *network,
                             label_sets *labels, nns_error *err)
{
    for (size_t i = 0; i < network->part_count; i++) {
        const served_model *served = repository_find(models, network->parts[i].name, NULL);
        if (served && served->ready)
            TRY(label_sets_inherit(labels, &served->config.signature->labels, err));
    }
    return NNS_OK;
}
