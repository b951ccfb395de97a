#include "runtime/neighbours.h"

#include "runtime/model.h"

typedef struct neighbourhood {
    nns_engine *engine;
    const char *network;
    const nns_load_options *callers; /* for its notes */
    nns_load_options options;
    nns_region region;
    nns_names names;
    NNS_LIST(nns_model *) models; /* NULL while one is loading */
    int depth;
} neighbourhood;

static nns_status note_file(void *context, const char *path, nns_error *err)
{
    const nns_load_options *callers = ((neighbourhood *)context)->callers;
    return callers->note ? callers->note(callers->context, path, err) : NNS_OK;
}

static nns_status load_part(neighbourhood *n, const char *name, int *index, nns_error *err)
{
    if (n->depth == NNS_MAX_NETWORK_DEPTH)
        return nns_fail(err, NNS_BAD_MODEL, "networks nest more than %d deep",
                        NNS_MAX_NETWORK_DEPTH);
    const char *path, *key = nns_region_string(&n->region, name, err);
    NNS_NEED(key, err);
    NNS_TRY(nns_format_locate_part(&n->region, n->network, name, &path, err));
    *index = (int)n->models.count;
    NNS_TRY(nns_names_set(&n->names, &n->region, key, *index, err));
    NNS_TRY(NNS_APPEND(&n->region, &n->models, err, NULL));
    nns_model *part;
    n->depth++;
    if (nns_model_load_with(n->engine, path, &n->options, &part, err) != NNS_OK)
        return nns_fail_within(err, "model '%s'", name);
    n->depth--;
    n->models.items[*index] = part;
    return NNS_OK;
}

static nns_status find_part(void *context, const char *name, nns_model **part, nns_error *err)
{
    neighbourhood *n = context;
    int index = nns_names_get(&n->names, name);
    if (index == NNS_NONE)
        NNS_TRY(load_part(n, name, &index, err));
    if (!n->models.items[index])
        return nns_fail(err, NNS_BAD_MODEL, "a cycle: network '%s' would be a part of itself",
                        name);
    *part = nns_model_retain(n->models.items[index]);
    return NNS_OK;
}

nns_status nns_load_among_neighbours(nns_engine *engine, const char *path,
                                     const nns_load_options *options, nns_model **model,
                                     nns_error *err)
{
    neighbourhood n = {
        engine, path, options, {note_file, find_part, &n}, .region.budget = &engine->budget};
    nns_status status = nns_model_load_with(engine, path, &n.options, model, err);
    for (size_t i = 0; i < n.models.count; i++)
        nns_model_release(n.models.items[i]);
    nns_region_free(&n.region);
    return status;
}
