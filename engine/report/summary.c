/* The summary: the layer table, with the shapes and costs that a survey finds. */
#include "report/summary.h"

#include "report/modules.h"
#include "report/survey.h"
#include "report/trial.h"

typedef struct summarizer {
    const nns_import *import;
    nns_summary *summary;
    nns_region *region;
    nns_region scratch;
    nns_survey survey;
    nns_layer_summary **entries; /* by layer */
    const char **modules;        /* likewise */
    const nns_layer **readers;   /* by surveyed value: the latest that has read this weight */
    nns_onset earliest;          /* among the layers so far */
} summarizer;

static int value_of(const summarizer *s, const nns_layer_operand *operand)
{
    return operand->value ? nns_names_get(&s->survey.names, operand->value) : NNS_NONE;
}

static nns_status survey(summarizer *s, const nns_named_shape *shapes, size_t shape_count,
                         nns_error *err)
{
    size_t count = s->import->input_count;
    nns_named_tensor *inputs;
    bool *assumed;
    NNS_TRY(nns_trial_inputs(s->survey.model, shapes, shape_count, &s->scratch, &inputs, &assumed,
                             err));
    for (size_t i = 0; i < count && s->survey.seen; i++)
        if (s->import->inputs[i].is_file) /* the one that ran, in place of the sample */
            inputs[i].tensor = s->survey.seen->values[s->survey.model->described.inputs[i]].tensor;
    nns_name_list names = {0};
    for (size_t i = 0; i < count; i++)
        if (assumed[i])
            NNS_TRY(NNS_APPEND(s->region, &names, err, inputs[i].name));
    s->summary->assumed = names.items;
    s->summary->assumed_count = names.count;
    s->survey.strict = shape_count > 0 && names.count == 0;
    return nns_survey_run(&s->survey, inputs, err);
}

static nns_tensor_info info_of(const nns_tensor_info *declared, const nns_tensor *found)
{
    nns_tensor_info info = *declared;
    if (info.name && found && found->dtype != NNS_DTYPE_UNKNOWN)
        return (nns_tensor_info){info.name, found->dtype, found->shape, info.quantization,
                                 info.is_file};
    info.shape.rank = info.name ? NNS_RANK_UNKNOWN : NNS_RANK_OMITTED;
    return info;
}

static const nns_tensor_info *list_operands(const summarizer *s, const nns_layer_operand *operands,
                                            size_t count, nns_error *err)
{
    nns_tensor_info *infos = NNS_NEW(s->region, nns_tensor_info, count, err);
    for (size_t i = 0; infos && i < count; i++) {
        int value = value_of(s, &operands[i]);
        infos[i] = info_of(&operands[i].declared,
                           value == NNS_NONE ? NULL : &s->survey.values.items[value].tensor);
    }
    return infos;
}

static const nns_tensor_info *list_ports(const summarizer *s, const nns_tensor_info *declared,
                                         const int *values, size_t count, nns_error *err)
{
    nns_tensor_info *infos = NNS_NEW(s->region, nns_tensor_info, count, err);
    for (size_t i = 0; infos && i < count; i++)
        infos[i] = info_of(&declared[i], &s->survey.tensors[values[i]]);
    return infos;
}

static void count_parameters(summarizer *s, const nns_layer *layer)
{
    for (size_t i = 0; i < layer->input_count; i++) {
        int value = value_of(s, &layer->inputs[i]);
        if (value == NNS_NONE || !s->survey.values.items[value].is_parameter)
            continue;
        const nns_layer *earlier = s->readers[value];
        s->readers[value] = layer;
        const nns_tensor *weights = &s->survey.values.items[value].tensor;
        int64_t count = nns_shape_count(&weights->shape),
                bytes = (int64_t)nns_tensor_bytes(weights);
        if (earlier) {
            s->entries[layer->index]->shared_parameters += earlier == layer ? 0 : count;
            continue;
        }
        for (const nns_layer *holder = layer; holder; holder = holder->parent) {
            s->entries[holder->index]->parameters += count;
            s->entries[holder->index]->parameter_bytes += bytes;
        }
        s->summary->parameters += count;
        s->summary->parameter_bytes += bytes;
    }
}

static int64_t output_bytes(const summarizer *s, const nns_layer *layer)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < layer->output_count; i++) {
        int index = value_of(s, &layer->outputs[i]);
        const nns_surveyed_value *value = index == NNS_NONE ? NULL : &s->survey.values.items[index];
        if (value && value->tensor.dtype == NNS_DTYPE_UNKNOWN)
            return NNS_COST_UNKNOWN;
        if (value && value->depends_on_input)
            bytes = nns_add_saturating(bytes, (int64_t)nns_tensor_bytes(&value->tensor));
    }
    return bytes;
}

/* A side that is not taken may have no shapes, so a branch or a loop adds up what is known. */
static void count_activations(const summarizer *s, const nns_layer *layer)
{
    nns_layer_summary *entry = s->entries[layer->index];
    if (entry->layer_count)
        return;
    int64_t bytes = entry->activation_bytes = output_bytes(s, layer);
    if (layer->parent && bytes == NNS_COST_UNKNOWN)
        return;
    for (const nns_layer *holder = layer->parent; holder; holder = holder->parent) {
        int64_t *sum = &s->entries[holder->index]->activation_bytes;
        *sum = nns_add_saturating(*sum, bytes);
    }
    s->summary->activation_bytes = nns_add_cost(s->summary->activation_bytes, bytes);
}

static const nns_value_stats *list_stats(const summarizer *s, const nns_layer_operand *operands,
                                         size_t count, nns_error *err)
{
    nns_value_stats *stats = NNS_NEW(s->region, nns_value_stats, count, err);
    for (size_t i = 0; stats && i < count; i++) {
        int value = value_of(s, &operands[i]);
        if (value != NNS_NONE)
            stats[i] = s->survey.values.items[value].stats;
    }
    return stats;
}

static const nns_value_stats *list_port_stats(const summarizer *s, const int *values, size_t count,
                                              nns_error *err)
{
    nns_value_stats *stats = NNS_NEW(s->region, nns_value_stats, count, err);
    for (size_t i = 0; stats && i < count; i++)
        stats[i] = s->survey.seen->values[values[i]].stats;
    return stats;
}

static bool takes_the_lead(uint64_t *earliest, uint64_t onset)
{
    bool leads = onset && (!*earliest || onset < *earliest);
    *earliest = leads ? onset : *earliest;
    return leads;
}

/* By the order of the run: in a loop, a NaN from the body's end comes back to its start. */
static nns_status add_stats(summarizer *s, const nns_layer *layer, nns_error *err)
{
    nns_layer_summary *entry = s->entries[layer->index];
    NNS_NEED(entry->input_stats = list_stats(s, layer->inputs, layer->input_count, err), err);
    NNS_NEED(entry->output_stats = list_stats(s, layer->outputs, layer->output_count, err), err);
    for (size_t i = 0; i < layer->output_count; i++) {
        int value = value_of(s, &layer->outputs[i]);
        nns_onset onset = value == NNS_NONE ? (nns_onset){0} : s->survey.values.items[value].onset;
        if (takes_the_lead(&s->earliest.nan, onset.nan))
            s->summary->first_nan = entry;
        if (takes_the_lead(&s->earliest.infinity, onset.infinity))
            s->summary->first_infinity = entry;
    }
    return NNS_OK;
}

static nns_status add_layer(summarizer *s, const nns_layer *layer, nns_error *err)
{
    nns_layer_summary *entry = s->entries[layer->index];
    entry->name = layer->name;
    entry->type = layer->type;
    entry->module = s->modules[layer->index];
    entry->attributes = layer->attributes;
    entry->attribute_count = layer->attribute_count;
    entry->macs = s->survey.layers[layer->index].macs;
    entry->note = s->survey.layers[layer->index].note;
    entry->input_count = layer->input_count;
    entry->output_count = layer->output_count;
    entry->inputs = list_operands(s, layer->inputs, layer->input_count, err);
    NNS_NEED(entry->inputs, err);
    entry->outputs = list_operands(s, layer->outputs, layer->output_count, err);
    NNS_NEED(entry->outputs, err);
    count_parameters(s, layer);
    count_activations(s, layer);
    return s->survey.seen ? add_stats(s, layer, err) : NNS_OK;
}

/* Gives each layer an entry, with those of one parent side by side. */
static nns_status nest_entries(summarizer *s, nns_error *err)
{
    size_t count = s->import->layer_count;
    const nns_layer *const *layers = s->import->layers;
    nns_layer_summary *unused = NNS_NEW(s->region, nns_layer_summary, count, err);
    NNS_NEED(unused, err);
    s->entries = NNS_NEW(s->region, nns_layer_summary *, count, err);
    NNS_NEED(s->entries, err);
    size_t *children = NNS_NEW(&s->scratch, size_t, count + 1, err);
    NNS_NEED(children, err);
    for (size_t i = 0; i < count; i++)
        children[layers[i]->parent ? (size_t)layers[i]->parent->index : count]++;

    nns_layer_summary top = {.layers = unused};
    unused += children[count];
    for (size_t i = 0; i < count; i++) {
        nns_layer_summary *parent = layers[i]->parent ? s->entries[layers[i]->parent->index] : &top;
        s->entries[i] = (nns_layer_summary *)&parent->layers[parent->layer_count++];
        s->entries[i]->layers = children[i] ? unused : NULL;
        unused += children[i];
    }
    s->summary->layers = top.layers;
    s->summary->layer_count = s->summary->operator_count = top.layer_count;
    return NNS_OK;
}

typedef struct liveness {
    const summarizer *s;
    bool *live;
    int64_t bytes; /* or NNS_COST_UNKNOWN */
} liveness;

static void set_live(liveness *l, int index, bool live)
{
    if (index == NNS_NONE || l->live[index] == live || l->bytes == NNS_COST_UNKNOWN)
        return;
    const nns_surveyed_value *value = &l->s->survey.values.items[index];
    int64_t bytes = value->depends_on_input ? (int64_t)nns_tensor_bytes(&value->tensor) : 0;
    l->live[index] = live;
    if (value->tensor.dtype == NNS_DTYPE_UNKNOWN)
        l->bytes = NNS_COST_UNKNOWN;
    else
        l->bytes = live ? nns_add_saturating(l->bytes, bytes) : l->bytes - bytes;
}

/* From the last layer back: a value lives from its last reader up to its writer. */
static int64_t peak_activation_bytes(const summarizer *s, bool *live)
{
    liveness l = {s, live, 0};
    const nns_op *net = &s->import->net->op;
    for (int i = 0; i < net->output_count; i++)
        set_live(&l, nns_names_get(&s->survey.names, net->outputs[i]), true);
    int64_t peak = l.bytes;
    for (size_t n = s->import->layer_count; n-- > 0;) {
        const nns_layer *layer = s->import->layers[n];
        for (size_t i = 0; i < layer->output_count; i++)
            set_live(&l, value_of(s, &layer->outputs[i]), true);
        for (size_t i = 0; i < layer->input_count; i++)
            set_live(&l, value_of(s, &layer->inputs[i]), true);
        peak = nns_max(peak, l.bytes);
        for (size_t i = 0; i < layer->output_count; i++)
            set_live(&l, value_of(s, &layer->outputs[i]), false);
    }
    return l.bytes == NNS_COST_UNKNOWN ? NNS_COST_UNKNOWN : peak;
}

static nns_status summarize(summarizer *s, const nns_named_shape *shapes, size_t shape_count,
                            nns_error *err)
{
    const nns_import *import = s->import;
    const nns_model *model = s->survey.model;
    nns_summary *summary = s->summary;
    NNS_TRY(survey(s, shapes, shape_count, err));
    NNS_TRY(nest_entries(s, err));
    size_t values = s->survey.values.count;
    NNS_NEED(s->readers = NNS_NEW(&s->scratch, const nns_layer *, values, err), err);
    bool *live = NNS_NEW(&s->scratch, bool, values, err);
    NNS_NEED(live, err);
    NNS_TRY(nns_find_modules(import, s->region, &s->modules, err));
    for (size_t i = 0; i < import->layer_count; i++)
        NNS_TRY(add_layer(s, import->layers[i], err));
    summary->macs = s->survey.macs;
    summary->note = s->survey.note;
    summary->peak_activation_bytes = peak_activation_bytes(s, live);

    summary->model = model->info;
    summary->model.inputs =
        list_ports(s, import->inputs, model->described.inputs, import->input_count, err);
    NNS_NEED(summary->model.inputs, err);
    summary->model.outputs =
        list_ports(s, import->outputs, model->described.outputs, import->output_count, err);
    NNS_NEED(summary->model.outputs, err);
    if (!s->survey.seen)
        return NNS_OK;
    summary->input_stats = list_port_stats(s, model->described.inputs, import->input_count, err);
    NNS_NEED(summary->input_stats, err);
    summary->output_stats = list_port_stats(s, model->described.outputs, import->output_count, err);
    NNS_NEED(summary->output_stats, err);
    return NNS_OK;
}

static nns_status make_summary(nns_model *model, const nns_named_shape *shapes, size_t shape_count,
                               const nns_state *state, const nns_seen_graph *seen,
                               nns_summary **summary, nns_error *err)
{
    nns_kept_summary *made = nns_report_create(model, sizeof *made, err);
    NNS_NEED(made, err);
    summarizer s = {.import = &model->reading.import,
                    .summary = &made->summary,
                    .region = nns_report_region(made),
                    .scratch.budget = &model->engine->budget};
    s.survey = (nns_survey){
        .model = model, .notes = s.region, .scratch = &s.scratch, .seen = seen, .state = state};
    nns_status status = summarize(&s, shapes, shape_count, err);
    nns_region_free(&s.scratch);
    made->import = s.import;
    made->entries = s.entries;
    made->modules = s.modules;
    if (status == NNS_OK)
        *summary = &made->summary;
    else
        nns_report_free(made);
    return status;
}

nns_status nns_model_summarize(nns_model *model, const nns_named_shape *shapes, size_t shape_count,
                               nns_summary **summary, nns_error *err)
{
    return make_summary(model, shapes, shape_count, NULL, NULL, summary, err);
}

static nns_status summarize_run(nns_model *model, nns_worker *worker, const nns_request *request,
                                nns_region *scratch, nns_summary **summary, nns_error *err)
{
    nns_named_shape *shapes = NNS_NEW(scratch, nns_named_shape, request->input_count, err);
    NNS_NEED(shapes, err);
    for (size_t i = 0; i < request->input_count; i++)
        shapes[i] = (nns_named_shape){request->inputs[i].name, request->inputs[i].tensor.shape};
    nns_seen_graph seen;
    NNS_TRY(nns_observe_values(model, worker, request, scratch, &seen, err));
    return make_summary(model, shapes, request->input_count, request->state, &seen, summary, err);
}

nns_status nns_model_summarize_run(nns_model *model, nns_worker *worker, const nns_request *request,
                                   nns_summary **summary, nns_error *err)
{
    nns_region scratch = {.budget = &model->engine->budget};
    nns_status status = summarize_run(model, worker, request, &scratch, summary, err);
    nns_region_free(&scratch);
    return status;
}

void nns_summary_free(nns_summary *summary)
{
    nns_report_free(summary);
}
