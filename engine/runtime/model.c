/* Loading a model, and its life. */
#include "runtime/model.h"

#include "base/pages.h"
#include "ir/shapes.h"
#include "ir/submodel.h"
#include "runtime/neighbours.h"
#include "runtime/network.h"
#include "runtime/state.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

static nns_status make_program(nns_model *model, nns_reading *reading, bool keep_values,
                               nns_error *err)
{
    const nns_engine *engine = model->engine;
    reading->has_program = true;
    NNS_TRY(nns_program_init(&reading->program, reading->region.budget, reading->import.net,
                             engine->settings.no_optimize ? NULL : &engine->kernels, &model->tally,
                             err));
    nns_graph *graph = &reading->program.graph;
    for (size_t i = 0; i < reading->import.input_count; i++) {
        nns_value *input = &graph->values.items[graph->inputs[i]];
        input->rank = reading->import.inputs[i].shape.rank;
        input->has_rank = input->rank >= 0;
    }
    /* The program now holds the only references, so it can change and free weights in place. */
    nns_region_free_adopted(&reading->region);
    /* A request for a network's temporary should not have all its parts read again. */
    NNS_TRY(nns_program_compile(&reading->program, keep_values || model->parts.count, err));
    for (size_t i = 0; i < graph->submodels.count; i++) {
        size_t part = graph->submodels.items[i]->part;
        nns_reading *lender =
            keep_values ? &reading->parts.items[part] : &model->parts.items[part].model->reading;
        NNS_TRY(nns_program_borrow(&reading->program, &lender->program, err));
    }
    return NNS_OK;
}

void nns_reading_free(nns_reading *reading)
{
    if (reading->has_program)
        nns_program_free(&reading->program);
    for (size_t i = 0; i < reading->parts.count; i++)
        nns_reading_free(&reading->parts.items[i]);
    nns_region_free(&reading->region);
}

static nns_status reread_parts(const nns_model *model, nns_reading *reading, nns_error *err)
{
    reading->parts.items = NNS_NEW(&reading->region, nns_reading, model->parts.count, err);
    NNS_NEED(reading->parts.items, err);
    for (size_t i = 0; i < model->parts.count; i++) {
        const nns_part *part = &model->parts.items[i];
        if (nns_model_reread(part->model, &reading->parts.items[reading->parts.count++], err) !=
            NNS_OK)
            return nns_fail_within(err, "model '%s'", part->name);
    }
    return NNS_OK;
}

nns_status nns_model_reread(nns_model *model, nns_reading *reading, nns_error *err)
{
    *reading = (nns_reading){.region.budget = &model->engine->budget};
    pthread_mutex_lock(&model->files_lock);
    nns_files_rewind(model->files);
    nns_status status = nns_model_import(model, reading, NULL, err);
    bool same = status == NNS_OK && nns_files_checksum(model->files) == model->checksum;
    pthread_mutex_unlock(&model->files_lock);
    if (nns_is_memory_failure(status))
        return status;
    if (same) {
        NNS_TRY(reread_parts(model, reading, err));
        NNS_TRY(make_program(model, reading, true, err));
        /* A checksum can be forged, and these are what later code relies on. */
        same = reading->import.layer_count == model->reading.import.layer_count &&
               reading->program.body_count == model->reading.program.body_count &&
               reading->program.graph.input_count == model->described.input_count &&
               reading->program.graph.values.count >= model->described.values.count;
    }
    if (!same)
        return nns_fail(err, NNS_CHANGED,
                        "this needs the model's files again, and they have changed since loading");
    return NNS_OK;
}

static nns_status list_unsupported(nns_model *model, nns_error *err)
{
    nns_region *region = &model->reading.region;
    const nns_import *import = &model->reading.import;
    NNS_LIST(nns_unsupported) types = {0};
    nns_names seen = {0};
    for (size_t i = 0; i < import->layer_count; i++) {
        const nns_layer *layer = import->layers[i];
        if (!layer->unsupported)
            continue;
        const char *key = layer->domain
                              ? nns_region_format(region, err, "%s\n%s", layer->domain, layer->type)
                              : layer->type;
        NNS_NEED(key, err);
        int index = nns_names_get(&seen, key);
        if (index == NNS_NONE || !types.items) {
            index = (int)types.count;
            NNS_TRY(nns_names_set(&seen, region, key, index, err));
            NNS_TRY(NNS_APPEND(region, &types, err,
                               (nns_unsupported){layer->type, 0, layer->unsupported_reason,
                                                 layer->domain, layer->opset}));
        }
        types.items[index].count++;
    }
    model->info.unsupported = types.items;
    model->info.unsupported_count = types.count;
    return NNS_OK;
}

static nns_status index_tensor(nns_model *model, const nns_tensor_info *declared, int value,
                               nns_error *err)
{
    nns_region *region = &model->reading.region;
    NNS_TRY(nns_names_set(&model->tensor_names, region, declared->name, (int)model->tensors.count,
                          err));
    return NNS_APPEND(region, &model->tensors, err,
                      (nns_served_tensor){value, declared->quantization});
}

/* A network's lists of steps share its names; bodies and parts keep theirs. */
static bool is_served(const nns_layer *layer)
{
    while (layer->parent && layer->parent->is_group)
        layer = layer->parent;
    return !layer->parent;
}

/* Where a file writes a name twice, it means the last value; but an output means the output. */
static nns_status index_names(nns_model *model, nns_error *err)
{
    nns_region *region = &model->reading.region;
    const nns_import *import = &model->reading.import;
    const nns_graph *graph = &model->described;
    for (size_t i = 0; i < import->input_count; i++)
        NNS_TRY(nns_names_set(&model->input_names, region, import->inputs[i].name, (int)i, err));
    for (size_t i = 0; i < import->layer_count; i++) {
        const nns_layer *layer = import->layers[i];
        for (size_t j = 0; j < layer->output_count; j++) {
            const nns_layer_operand *output = &layer->outputs[j];
            if (output->declared.name && output->value && is_served(layer))
                NNS_TRY(index_tensor(model, &output->declared,
                                     nns_names_get(&graph->names, output->value), err));
        }
    }
    for (size_t i = 0; i < import->output_count; i++)
        NNS_TRY(index_tensor(model, &import->outputs[i], graph->outputs[i], err));
    return NNS_OK;
}

static void keep_only_steering(nns_graph *graph)
{
    for (size_t i = 0; i < graph->values.count; i++) {
        nns_value *value = &graph->values.items[i];
        if (!value->steers_shapes || nns_tensor_bytes(&value->constant) > NNS_MAX_STEERING_BYTES)
            nns_value_drop_data(value);
    }
    for (size_t i = 0; i < graph->bodies.count; i++)
        keep_only_steering(graph->bodies.items[i]);
}

static nns_status describe(nns_model *model, nns_error *err)
{
    const nns_import *import = &model->reading.import;
    model->info = (nns_model_info){.format = import->format,
                                   .inputs = import->inputs,
                                   .input_count = import->input_count,
                                   .outputs = import->outputs,
                                   .output_count = import->output_count,
                                   .variable_count = import->variable_count,
                                   .parts = model->parts.items,
                                   .part_count = model->parts.count,
                                   .dims_are_hints = import->dims_are_hints};
    NNS_TRY(nns_graph_build(&model->account, import->net, &model->described, err));
    NNS_TRY(list_unsupported(model, err));
    NNS_TRY(nns_state_compute_initial(model, err));
    keep_only_steering(&model->described);
    return index_names(model, err);
}

typedef struct source {
    const char *path;
    const uint8_t *bytes; /* NULL, unless the file is in memory */
    size_t size;
    nns_load_options options;
} source;

static nns_status open_files(nns_model *model, source from, nns_error *err)
{
    NNS_NEED(model->path = nns_region_string(&model->reading.region, from.path, err), err);
    if (from.bytes) {
        model->program_file = from.path;
        return nns_files_open_bytes(&model->account, from.path, from.bytes, from.size,
                                    &model->files, err);
    }
    const char *folder;
    NNS_TRY(
        nns_format_locate(&model->reading.region, from.path, &folder, &model->program_file, err));
    NNS_TRY(nns_files_open(&model->account, folder, &model->files, err));
    nns_files_note(model->files, folder, from.options.note, from.options.context);
    return NNS_OK;
}

static nns_status load(nns_model *model, source from, nns_error *err)
{
    nns_reading *reading = &model->reading;
    NNS_TRY(open_files(model, from, err));
    NNS_TRY(nns_model_import(model, reading, &from.options, err));
    nns_files_note(model->files, NULL, NULL, NULL);
    model->checksum = nns_files_checksum(model->files);
    NNS_TRY(
        nns_tally_init(&model->tally, reading->import.layers, reading->import.layer_count, err));
    NNS_TRY(describe(model, err));
    if (model->info.unsupported_count) {
        nns_region_free_adopted(&reading->region);
        return NNS_OK;
    }
    if (make_program(model, reading, false, err) != NNS_OK)
        return nns_fail_within(err, "%s", model->program_file);
    model->evictable.program = &reading->program;
    nns_engine_add_evictable(model->engine, &model->evictable);
    return NNS_OK;
}

static nns_status create(nns_engine *engine, source from, nns_model **model, nns_error *err)
{
    nns_model *made = nns_alloc(&engine->budget, sizeof *made, err);
    NNS_NEED(made, err);
    *made = (nns_model){
        .references = 1,
        .engine = engine,
        .account.parent = &engine->budget,
        .reading.region.budget = &made->account,
        .parts_region.budget = &made->account,
        .tally.lock = PTHREAD_MUTEX_INITIALIZER,
        .files_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    nns_stock stock = {0};
    made->account.stock = &stock;
    nns_status status = load(made, from, err);
    made->account.stock = NULL;
    nns_stock_close(&stock);
    if (status == NNS_OK)
        *model = made;
    else
        nns_model_release(made);
    /* glibc would otherwise hold on to what the loader and the passes have freed. */
    malloc_trim(0);
    if (status == NNS_BAD_INPUT) /* at load, the only input is the model */
        status = err->status = NNS_BAD_MODEL;
    return status;
}

nns_status nns_model_load(nns_engine *engine, const char *path, nns_model **model, nns_error *err)
{
    return nns_model_load_with(engine, path, &(nns_load_options){0}, model, err);
}

nns_status nns_model_load_noting(nns_engine *engine, const char *path, nns_file_note *note,
                                 void *context, nns_model **model, nns_error *err)
{
    return nns_model_load_with(engine, path, &(nns_load_options){note, .context = context}, model,
                               err);
}

nns_status nns_model_load_with(nns_engine *engine, const char *path,
                               const nns_load_options *options, nns_model **model, nns_error *err)
{
    if (!options->find_part)
        return nns_load_among_neighbours(engine, path, options, model, err);
    return create(engine, (source){.path = path, .options = *options}, model, err);
}

nns_status nns_model_load_bytes(nns_engine *engine, const char *name, const uint8_t *bytes,
                                size_t size, nns_model **model, nns_error *err)
{
    return create(engine, (source){.path = name, .bytes = bytes, .size = size}, model, err);
}

nns_model *nns_model_retain(nns_model *model)
{
    atomic_fetch_add(&model->references, 1);
    return model;
}

void nns_model_release(nns_model *model)
{
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    nns_engine_remove_evictable(model->engine, &model->evictable);
    nns_free(model->initial_state);
    nns_graph_free(&model->described);
    nns_reading_free(&model->reading);
    nns_model_release_parts(model);
    nns_tally_free(&model->tally);
    nns_files_close(model->files);
    nns_free(model);
}

bool nns_model_is_shared(const nns_model *model)
{
    return atomic_load(&model->references) > 1;
}

const nns_model_info *nns_model_describe(const nns_model *model)
{
    return &model->info;
}

size_t nns_model_memory_bytes(const nns_model *model)
{
    return atomic_load(&model->account.used);
}

nns_status nns_model_check_runnable(const nns_model *model, nns_error *err)
{
    if (!model->info.unsupported_count)
        return NNS_OK;
    char list[sizeof err->message] = "";
    for (size_t i = 0, length = 0; i < model->info.unsupported_count; i++, length = strlen(list)) {
        const nns_unsupported *missing = &model->info.unsupported[i];
        char version[128] = "";
        if (missing->domain)
            snprintf(version, sizeof version, " of %.80s opset %" PRId64, missing->domain,
                     missing->opset);
        snprintf(list + length, sizeof list - length, "%s%s%s%s%s%s", i ? ", " : "", missing->type,
                 version, missing->reason ? " (" : "", missing->reason ? missing->reason : "",
                 missing->reason ? ")" : "");
    }
    return nns_fail(err, NNS_UNSUPPORTED, "the engine lacks these operators: %s", list);
}

nns_status nns_model_kernel_counters(nns_model *model, bool by_layer, nns_kernel_counter **counters,
                                     size_t *count, nns_error *err)
{
    if (model->reading.has_program)
        nns_program_settle_tally(&model->reading.program);
    return nns_tally_read(&model->tally, by_layer, counters, count, err);
}
