/* The summary: the layer table, with the shapes and costs that a survey finds. */
#include "report/report.h"
#include "report/survey.h"
#include "report/trial.h"

typedef struct summarizer {
    const nns_import *import;
    nns_summary *summary;
    nns_region *region;
    nns_region scratch;
    nns_survey survey;
    nns_layer_summary **entries; /* by layer */
    bool *counted;               /* by surveyed value: an earlier layer has this weight */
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
        return (nns_tensor_info){info.name, found->dtype, found->shape, info.quantization};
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
        if (value == NNS_NONE || !s->survey.values.items[value].is_parameter || s->counted[value])
            continue;
        s->counted[value] = true;
        const nns_tensor *weights = &s->survey.values.items[value].tensor;
        int64_t count = nns_shape_count(&weights->shape),
                bytes = (int64_t)nns_tensor_bytes(weights);
        for (const nns_layer *holder = layer; holder; holder = holder->parent) {
            s->entries[holder->index]->parameters += count;
            s->entries[holder->index]->parameter_bytes += bytes;
        }
        s->summary->parameters += count;
        s->summary->parameter_bytes += bytes;
    }
}

static nns_status add_stats(const summarizer *s, const nns_layer *layer, nns_error *err)
{
    nns_value_stats *stats = NNS_NEW(s->region, nns_value_stats, layer->output_count, err);
    NNS_NEED(stats, err);
    for (size_t i = 0; i < layer->output_count; i++) {
        int value = value_of(s, &layer->outputs[i]);
        if (value != NNS_NONE)
            stats[i] = s->survey.values.items[value].stats;
    }
    s->entries[layer->index]->output_stats = stats;
    return NNS_OK;
}

static nns_status add_layer(summarizer *s, const nns_layer *layer, nns_error *err)
{
    nns_layer_summary *entry = s->entries[layer->index];
    entry->name = layer->name;
    entry->type = layer->type;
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
    return s->survey.seen ? add_stats(s, layer, err) : NNS_OK;
}

/* Gives each layer an entry, with those of one parent side by side. */
static nns_status nest_entries(summarizer *s, nns_error *err)
{
    size_t count = s->import->layer_count;
    const nns_layer *const *layers = s->import->layers;
    nns_layer_summary *unused = NNS_NEW(s->region, nns_layer_summary, count, err);
    NNS_NEED(unused, err);
    s->entries = NNS_NEW(&s->scratch, nns_layer_summary *, count, err);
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
    s->summary->layer_count = top.layer_count;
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
    s->counted = NNS_NEW(&s->scratch, bool, 2 * values, err);
    NNS_NEED(s->counted, err);
    for (size_t i = 0; i < import->layer_count; i++)
        NNS_TRY(add_layer(s, import->layers[i], err));
    summary->macs = s->survey.macs;
    summary->note = s->survey.note;
    summary->peak_activation_bytes = peak_activation_bytes(s, s->counted + values);

    summary->model = model->info;
    summary->model.inputs =
        list_ports(s, import->inputs, model->described.inputs, import->input_count, err);
    NNS_NEED(summary->model.inputs, err);
    summary->model.outputs =
        list_ports(s, import->outputs, model->described.outputs, import->output_count, err);
    NNS_NEED(summary->model.outputs, err);
    return NNS_OK;
}

static nns_status make_summary(nns_model *model, const nns_named_shape *shapes, size_t shape_count,
                               const nns_state *state, const nns_seen_value *seen,
                               nns_summary **summary, nns_error *err)
{
    nns_summary *made = nns_report_create(model, sizeof *made, err);
    NNS_NEED(made, err);
    summarizer s = {.import = &model->reading.import,
                    .summary = made,
                    .region = nns_report_region(made),
                    .scratch.budget = &model->engine->budget};
    s.survey = (nns_survey){
        .model = model, .notes = s.region, .scratch = &s.scratch, .seen = seen, .state = state};
    nns_status status = summarize(&s, shapes, shape_count, err);
    nns_region_free(&s.scratch);
    if (status == NNS_OK)
        *summary = made;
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
    nns_seen_value *seen = NNS_NEW(scratch, nns_seen_value, model->described.values.count, err);
    NNS_NEED(seen, err);
    nns_named_shape *shapes = NNS_NEW(scratch, nns_named_shape, request->input_count, err);
    NNS_NEED(shapes, err);
    for (size_t i = 0; i < request->input_count; i++)
        shapes[i] = (nns_named_shape){request->inputs[i].name, request->inputs[i].tensor.shape};
    NNS_TRY(nns_observe_values(model, worker, request, seen, err));
    return make_summary(model, shapes, request->input_count, request->state, seen, summary, err);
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
