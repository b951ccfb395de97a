#include "runtime/request.h"

#include "runtime/conversion.h"
#include "runtime/state.h"

#include <stdio.h>
#include <string.h>

#define MOST_NAMES_COMPARED 4096

typedef struct name_list {
    char text[400];
} name_list;

static name_list list_names(const nns_tensor_info *tensors, size_t count)
{
    name_list list = {"none"};
    for (size_t i = 0, length = 0; i < count; i++, length = strlen(list.text))
        snprintf(list.text + length, sizeof list.text - length, "%s'%s'", i ? ", " : "",
                 tensors[i].name);
    return list;
}

static nns_status find_input(const nns_model *model, const char *name, int *position,
                             nns_error *err)
{
    *position = nns_names_get(&model->input_names, name);
    if (*position != NNS_NONE)
        return NNS_OK;
    nns_nearest nearest = {.mistaken = name};
    for (size_t i = 0; i < model->info.input_count; i++)
        nns_nearest_offer(&nearest, model->info.inputs[i].name);
    return nns_fail(err, NNS_BAD_INPUT, "unknown input '%.200s': expected %s%s", name,
                    list_names(model->info.inputs, model->info.input_count).text, nearest.hint);
}

static bool is_quantized(const nns_tensor_info *declared)
{
    return declared->quantization && !nns_dtype_is_float(declared->dtype);
}

/* `slot` is where the input goes, and has no type until then. */
static nns_status take_input(const nns_model *model, int position, const nns_tensor *tensor,
                             nns_tensor *slot, nns_error *err)
{
    const nns_tensor_info *declared = &model->info.inputs[position];
    if (slot->dtype != NNS_DTYPE_UNKNOWN)
        return nns_fail(err, NNS_BAD_INPUT, "input '%s' is given twice", declared->name);
    if (declared->is_file && (tensor->dtype != NNS_UINT8 || tensor->shape.rank != 1))
        return nns_fail(err, NNS_BAD_INPUT,
                        "input '%s': expected the bytes of a JPEG or PNG file, but got %s %s",
                        declared->name, nns_dtype_name(tensor->dtype),
                        nns_shape_format(&tensor->shape).text);
    if (tensor->dtype != declared->dtype && !(tensor->dtype == NNS_FP32 && is_quantized(declared)))
        return nns_fail(err, NNS_BAD_INPUT, "input '%s': expected type %s%s, but got %s",
                        declared->name, nns_dtype_name(declared->dtype),
                        is_quantized(declared) ? " or FP32" : "", nns_dtype_name(tensor->dtype));
    if (nns_shape_size(&tensor->shape, tensor->dtype, NULL, NULL, err) != NNS_OK)
        return nns_fail_within(err, "input '%s'", declared->name);
    if (!nns_shape_fits(&declared->shape, &tensor->shape, model->reading.import.dims_are_hints))
        return nns_fail(
            err, NNS_BAD_INPUT, "input '%s': expected shape %s of rank %d, but got %s of rank %d",
            declared->name, nns_shape_format(&declared->shape).text, declared->shape.rank,
            nns_shape_format(&tensor->shape).text, tensor->shape.rank);
    *slot = *tensor;
    return NNS_OK;
}

static nns_status bind_inputs(nns_binding *binding, const nns_model *model,
                              const nns_request *request, nns_error *err)
{
    const nns_tensor_info *declared = model->info.inputs;
    size_t count = model->info.input_count, variables = model->info.variable_count;
    nns_port *ports = NNS_NEW(&binding->region, nns_port, count + variables, err);
    NNS_NEED(ports, err);
    for (size_t i = 0; i < request->input_count; i++) {
        int position;
        NNS_TRY(find_input(model, request->inputs[i].name, &position, err));
        NNS_TRY(
            take_input(model, position, &request->inputs[i].tensor, &ports[position].tensor, err));
    }
    for (size_t i = 0; i < count; i++) {
        if (ports[i].tensor.dtype == NNS_DTYPE_UNKNOWN)
            return nns_fail(err, NNS_BAD_INPUT, "input '%s' is missing; the model's inputs are %s",
                            declared[i].name, list_names(declared, count).text);
        if (ports[i].tensor.dtype != declared[i].dtype &&
            nns_convert_to_quantized(&ports[i].tensor, &declared[i],
                                     model->reading.import.ties_away, binding->converted,
                                     err) != NNS_OK)
            return nns_fail_within(err, "input '%s'", declared[i].name);
        ports[i].value = model->described.inputs[i];
    }
    if (request->state && request->state->model != model)
        return nns_fail(err, NNS_BAD_INPUT, "the state is that of another model");
    const nns_state *state = request->state ? request->state : model->initial_state;
    for (size_t i = 0; i < variables; i++)
        ports[count + i] = state->variables[i];
    binding->execution.key.inputs = ports;
    binding->execution.key.input_count = count + variables;
    return NNS_OK;
}

/* The model's own outputs come first, and so win a tie. */
static nns_nearest nearest_output(const nns_model *model, const char *name)
{
    nns_nearest nearest = {.mistaken = name};
    for (size_t i = 0; i < model->info.output_count; i++)
        nns_nearest_offer(&nearest, model->info.outputs[i].name);
    const nns_import *import = &model->reading.import;
    for (size_t i = 0, offered = 0; i < import->layer_count && offered < MOST_NAMES_COMPARED; i++) {
        for (size_t j = 0; j < import->layers[i]->output_count; j++, offered++) {
            const char *inner = import->layers[i]->outputs[j].declared.name;
            if (inner && nns_names_get(&model->tensor_names, inner) != NNS_NONE)
                nns_nearest_offer(&nearest, inner);
        }
    }
    return nearest;
}

static nns_status find_output(const nns_model *model, const char *name, int *value, nns_error *err)
{
    const nns_graph *graph = &model->described;
    int index = nns_names_get(&model->tensor_names, name);
    if (index == NNS_NONE)
        return nns_fail(err, NNS_BAD_INPUT,
                        "unknown output '%.200s': expected %s, or the output of a layer in the "
                        "summary%s",
                        name, list_names(model->info.outputs, model->info.output_count).text,
                        nearest_output(model, name).hint);
    *value = model->tensors.items[index].value;
    bool served = graph->values.items[*value].depends_on_input;
    for (size_t i = 0; i < model->info.output_count && !served; i++)
        served = graph->outputs[i] == *value;
    if (!served)
        return nns_fail(err, NNS_BAD_INPUT,
                        "output '%s' depends on no input, and weights are never served", name);
    return NNS_OK;
}

/* Every run computes the next state, after the outputs, so that all requests share their plans. */
static nns_status bind_outputs(nns_binding *binding, const nns_model *model,
                               const nns_request *request, nns_error *err)
{
    nns_plan_key *key = &binding->execution.key;
    size_t variables = model->info.variable_count;
    key->wanted = model->described.outputs;
    key->wanted_count = model->info.output_count + variables;
    if (!request->output_count)
        return NNS_OK;
    int *wanted = NNS_NEW(&binding->region, int, request->output_count + variables, err);
    NNS_NEED(wanted, err);
    nns_names seen = {0};
    for (size_t i = 0; i < request->output_count; i++) {
        const char *name = request->outputs[i];
        NNS_TRY(find_output(model, name, &wanted[i], err));
        if (nns_names_get(&seen, name) != NNS_NONE)
            return nns_fail(err, NNS_BAD_INPUT, "output '%s' is asked for twice", name);
        NNS_TRY(nns_names_set(&seen, &binding->region, name, 0, err));
    }
    for (size_t i = 0; i < variables; i++)
        wanted[request->output_count + i] = model->described.outputs[model->info.output_count + i];
    key->wanted = wanted;
    key->wanted_count = request->output_count + variables;
    return NNS_OK;
}

static bool needs_erased_value(const nns_model *model, const nns_plan_key *key)
{
    const nns_program *program = &model->reading.program;
    for (size_t i = 0; i < key->wanted_count; i++)
        if (!program->exists[key->wanted[i]])
            return true;
    const nns_graph *graph = &model->described;
    if (key->probes && program->body_count)
        return true;
    for (size_t n = 0; key->probes && n < graph->nodes.count; n++)
        for (int i = 0; i < graph->nodes.items[n].output_count; i++)
            if (!program->exists[graph->nodes.items[n].outputs[i]])
                return true;
    return false;
}

/* Without a region for the converted inputs, they last as long as the binding. */
static nns_status bind(nns_binding *binding, nns_model *model, const nns_request *request,
                       bool probes, nns_region *converted, nns_error *err)
{
    binding->execution = (nns_execution){.program = &model->reading.program,
                                         .key.probes = probes,
                                         .interrupt = {request->cancelled, request->context}};
    binding->region =
        nns_region_in(&model->engine->budget, binding->region_start, sizeof binding->region_start);
    binding->converted = converted ? converted : &binding->region;
    binding->rereading = NULL;
    NNS_TRY(nns_model_check_runnable(model, err));
    NNS_TRY(bind_inputs(binding, model, request, err));
    NNS_TRY(bind_outputs(binding, model, request, err));
    if (!needs_erased_value(model, &binding->execution.key))
        return NNS_OK;
    binding->rereading = NNS_NEW(&binding->region, nns_reading, 1, err);
    NNS_NEED(binding->rereading, err);
    binding->execution.program = &binding->rereading->program;
    return nns_model_reread(model, binding->rereading, err);
}

nns_status nns_bind(nns_binding *binding, nns_model *model, const nns_request *request, bool probes,
                    nns_error *err)
{
    return bind(binding, model, request, probes, NULL, err);
}

void nns_unbind(nns_binding *binding)
{
    if (binding->rereading)
        nns_reading_free(binding->rereading);
    nns_region_free(&binding->region);
}

static nns_status dequantize_outputs(const nns_model *model, const nns_request *request,
                                     nns_named_tensor *outputs, nns_region *region, nns_error *err)
{
    for (size_t i = 0; request->dequantize && i < request->output_count; i++) {
        if (!request->dequantize[i])
            continue;
        int index = nns_names_get(&model->tensor_names, outputs[i].name);
        if (nns_convert_to_real(&outputs[i].tensor, model->tensors.items[index].quantization,
                                region, err) != NNS_OK)
            return nns_fail_within(err, "output '%s'", outputs[i].name);
    }
    return NNS_OK;
}

nns_status nns_model_run(nns_model *model, nns_worker *worker, const nns_request *request,
                         nns_result *result, nns_error *err)
{
    /* An output may be a view of a converted input, so both lie in the worker's region. */
    nns_region *region = nns_worker_fresh_region(worker);
    nns_binding binding;
    nns_execution *execution = &binding.execution;
    nns_stopwatch tally = nns_tally_observer();
    nns_named_tensor *outputs;
    nns_status status = bind(&binding, model, request, false, region, err);
    execution->observer = request->live ? &tally.observer : NULL;
    if (status == NNS_OK)
        status = nns_run_segments(&(nns_runner){execution, worker, 0}, execution->program,
                                  &execution->key, region, &outputs, err);
    nns_unbind(&binding);
    NNS_TRY(status);

    size_t count = request->output_count ? request->output_count : model->info.output_count;
    for (size_t i = 0; i < count; i++)
        outputs[i].name = request->output_count ? request->outputs[i] : model->info.outputs[i].name;
    NNS_TRY(dequantize_outputs(model, request, outputs, region, err));
    nns_state *next = NULL;
    if (request->keep_state && model->info.variable_count)
        NNS_TRY(nns_state_create(model, outputs + count, &next, err));
    *result = (nns_result){outputs, count, next};
    return NNS_OK;
}

/* ---- Inputs that the caller gives only shapes for, or nothing ---- */

static nns_shape assume_shape(const nns_shape *declared, const nns_trial *trial)
{
    nns_shape shape = declared->rank < 0 ? (nns_shape){1, {-1}} : *declared;
    for (int i = 0, open = 0; i < shape.rank; i++) {
        if (shape.dims[i] >= 0)
            continue;
        bool is_batch = trial->first_open_is_batch ? open++ == 0 : i == 0;
        shape.dims[i] = is_batch ? 1 : shape.rank == 4 ? trial->side : trial->length;
    }
    return shape;
}

nns_status nns_model_input_shapes(const nns_model *model, const nns_named_shape *shapes,
                                  size_t shape_count, const nns_trial *trial,
                                  nns_named_tensor *inputs, bool *assumed, nns_error *err)
{
    const nns_tensor_info *declared = model->info.inputs;
    for (size_t i = 0; i < model->info.input_count; i++)
        inputs[i] = (nns_named_tensor){.name = declared[i].name};
    for (size_t i = 0; i < shape_count; i++) {
        int at;
        NNS_TRY(find_input(model, shapes[i].name, &at, err));
        nns_tensor given = {declared[at].dtype, shapes[i].shape, NULL};
        NNS_TRY(take_input(model, at, &given, &inputs[at].tensor, err));
    }
    for (size_t i = 0; i < model->info.input_count; i++) {
        if (inputs[i].tensor.dtype != NNS_DTYPE_UNKNOWN)
            continue;
        /* An input of a kind that the engine lacks, in a model that only has a summary. */
        if (declared[i].dtype == NNS_DTYPE_UNKNOWN) {
            inputs[i].tensor.shape.rank = NNS_RANK_UNKNOWN;
            continue;
        }
        nns_tensor tried = {declared[i].dtype, assume_shape(&declared[i].shape, trial), NULL};
        NNS_TRY(take_input(model, (int)i, &tried, &inputs[i].tensor, err));
        assumed[i] = !nns_shape_is_concrete(&declared[i].shape);
    }
    return NNS_OK;
}
