#include "runtime/network.h"

#include "runtime/state.h"

#include <string.h>

typedef struct finder {
    nns_part_source source;
    nns_model *network;
    nns_region *region;
    const nns_load_options *options;
} finder;

static nns_status add_part(const finder *f, const char *name, nns_error *err)
{
    nns_model *network = f->network;
    if (!f->options || !f->options->find_part)
        return nns_fail(err, NNS_NOT_FOUND, "there is no model named '%s'", name);
    nns_part added = {.name = nns_region_string(&network->parts_region, name, err)};
    NNS_NEED(added.name, err);
    NNS_TRY(NNS_APPEND(&network->parts_region, &network->parts, err, added));
    NNS_TRY(f->options->find_part(f->options->context, name, &added.model, err));
    added.path = added.model->path;
    network->parts.items[network->parts.count - 1] = added;
    if (added.model->engine != network->engine)
        return nns_fail(err, NNS_BAD_MODEL, "model '%s' is that of another engine", name);
    return NNS_OK;
}

static nns_status find(nns_part_source *source, const char *name, nns_found_part *found,
                       nns_error *err)
{
    const finder *f = (finder *)source;
    size_t index = 0;
    while (index < f->network->parts.count &&
           strcmp(f->network->parts.items[index].name, name) != 0)
        index++;
    if (index == f->network->parts.count)
        NNS_TRY(add_part(f, name, err));

    nns_model *part = f->network->parts.items[index].model;
    size_t variables = part->info.variable_count;
    if (variables && !part->initial_state) /* it needs what the engine lacks */
        return nns_model_check_runnable(part, err);
    nns_tensor *initial = NNS_NEW(f->region, nns_tensor, variables, err);
    NNS_NEED(initial, err);
    for (size_t i = 0; i < variables; i++)
        initial[i] = part->initial_state->variables[i].tensor;
    *found = (nns_found_part){index, part, &part->reading.import, &part->described, initial};
    return NNS_OK;
}

nns_status nns_model_import(nns_model *model, nns_reading *reading, const nns_load_options *options,
                            nns_error *err)
{
    finder f = {{find}, model, &reading->region, options};
    return nns_format_import(&reading->region, model->files, model->program_file, &f.source,
                             &reading->import, err);
}

void nns_model_release_parts(nns_model *model)
{
    for (size_t i = 0; i < model->parts.count; i++)
        nns_model_release(model->parts.items[i].model);
    nns_region_free(&model->parts_region);
}
