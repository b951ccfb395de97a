/* The summary: the layer table, and the shape rules applied to the graph as the file has it. */
#include "ir/shapes.h"
#include "report/report.h"
#include "report/value_stats.h"
#include "runtime/request.h"

typedef struct summarizer {
    nns_model *model;
    const nns_import *import;
    const nns_graph *graph;
    nns_summary *summary;
    nns_region *region;
    nns_region scratch;
    nns_shapes shapes;
    nns_layer_summary *layers;
    const nns_seen_value *seen; /* by value, if a request was run */
    bool caller_gave_shapes; /* so a shape rule that fails is the caller's error, not a trial's */
} summarizer;

static int value_of(const summarizer *s, const nns_layer_operand *operand)
{
    return operand->value ? nns_names_get(&s->graph->names, operand->value) : NNS_NONE;
}

static bool is_known(const summarizer *s, int value)
{
    return value != NNS_NONE && s->shapes.tensors[value].dtype != NNS_DTYPE_UNKNOWN;
}

static nns_status set_inputs(summarizer *s, const nns_named_shape *shapes, size_t shape_count,
                             nns_error *err)
{
    size_t count = s->import->input_count;
    nns_named_tensor *inputs = NNS_NEW(&s->scratch, nns_named_tensor, count, err);
    NNS_NEED(inputs, err);
    bool *assumed = NNS_NEW(&s->scratch, bool, count, err);
    NNS_NEED(assumed, err);
    NNS_TRY(nns_model_input_shapes(s->model, shapes, shape_count, inputs, assumed, err));
    nns_name_list names = {0};
    for (size_t i = 0; i < count; i++) {
        s->shapes.tensors[s->graph->inputs[i]] = inputs[i].tensor;
        if (assumed[i])
            NNS_TRY(NNS_APPEND(s->region, &names, err, inputs[i].name));
    }
    s->summary->assumed = names.items;
    s->summary->assumed_count = names.count;
    s->caller_gave_shapes = shape_count > 0 && names.count == 0;
    return NNS_OK;
}

/* NNS_UNSUPPORTED, with the reason, wherever shapes alone cannot tell the result. */
static nns_status infer(summarizer *s, size_t n, nns_error *err)
{
    const nns_node *node = &s->graph->nodes.items[n];
    if (node->type == &nns_op_placeholder) {
        const char *reason = node->layers.count ? node->layers.items[0]->unsupported_reason : NULL;
        nns_fail(err, NNS_UNSUPPORTED, "%s", reason ? reason : "the engine lacks this operator");
        return nns_fail_in_node(node, err);
    }
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] != NNS_NONE && !is_known(s, node->inputs[i]))
            return nns_fail(err, NNS_UNSUPPORTED, "the shape of an input is unknown");
    if (nns_shapes_awaited(&s->shapes, n) != NNS_NONE) {
        nns_fail(err, NNS_UNSUPPORTED, "its shape depends on the values in the request");
        return nns_fail_in_node(node, err);
    }
    NNS_TRY(nns_shapes_infer(&s->shapes, n, err));
    bool steers = false;
    for (int i = 0; i < node->output_count; i++)
        steers |= s->graph->values.items[node->outputs[i]].steers_shapes;
    if (steers && nns_shapes_can_evaluate(&s->shapes, n, NNS_MAX_STEERING_BYTES))
        return nns_shapes_evaluate(&s->shapes, n, &s->scratch, err);
    return NNS_OK;
}

/* Past what cannot be inferred, a shape that the file gives in full carries on. */
static void take_declared(summarizer *s, const nns_layer *layer)
{
    for (size_t i = 0; i < layer->output_count; i++) {
        const nns_tensor_info *declared = &layer->outputs[i].declared;
        int value = value_of(s, &layer->outputs[i]);
        nns_error ignored;
        if (value != NNS_NONE &&
            nns_shape_size(&declared->shape, declared->dtype, NULL, NULL, &ignored) == NNS_OK)
            s->shapes.tensors[value] = (nns_tensor){declared->dtype, declared->shape, NULL};
    }
}

static int64_t add_cost(int64_t a, int64_t b)
{
    return a == NNS_COST_UNKNOWN || b == NNS_COST_UNKNOWN ? NNS_COST_UNKNOWN
                                                          : nns_add_saturating(a, b);
}

static nns_status add_node(summarizer *s, size_t n, nns_error *err)
{
    const nns_node *node = &s->graph->nodes.items[n];
    const nns_layer *layer = node->layers.count ? node->layers.items[0] : NULL;
    nns_layer_summary outside_any_layer = {0};
    nns_layer_summary *entry = layer ? &s->layers[layer->index] : &outside_any_layer;
    nns_status status = infer(s, n, err);
    if (status == NNS_OK) {
        entry->macs = add_cost(entry->macs, nns_node_cost(node, &s->shapes.calls[n]).macs);
        return NNS_OK;
    }
    if (status == NNS_NO_MEMORY || (status != NNS_UNSUPPORTED && s->caller_gave_shapes))
        return status;

    for (int i = 0; i < node->output_count; i++)
        s->shapes.tensors[node->outputs[i]] =
            s->seen ? s->seen[node->outputs[i]].tensor : (nns_tensor){0};
    if (s->seen) /* the run has told the shapes, and what steers shapes has no MACs */
        return NNS_OK;
    if (layer && (layer->unsupported || !s->caller_gave_shapes)) {
        take_declared(s, layer);
        s->caller_gave_shapes = false;
    }
    entry->macs = NNS_COST_UNKNOWN;
    if (!entry->note) {
        entry->note = nns_region_string(s->region, err->message, err);
        NNS_NEED(entry->note, err);
    }
    s->summary->note = s->summary->note ? s->summary->note : entry->note;
    return NNS_OK;
}

static nns_tensor_info info_of(const summarizer *s, const nns_tensor_info *declared, int value)
{
    nns_tensor_info info = *declared;
    if (!info.name) {
        info.shape.rank = NNS_RANK_OMITTED;
    } else if (is_known(s, value)) {
        info.dtype = s->shapes.tensors[value].dtype;
        info.shape = s->shapes.tensors[value].shape;
    } else {
        info.shape.rank = NNS_RANK_UNKNOWN;
    }
    return info;
}

static const nns_tensor_info *list_operands(const summarizer *s, const nns_layer_operand *operands,
                                            size_t count, nns_error *err)
{
    nns_tensor_info *infos = NNS_NEW(s->region, nns_tensor_info, count, err);
    for (size_t i = 0; infos && i < count; i++)
        infos[i] = info_of(s, &operands[i].declared, value_of(s, &operands[i]));
    return infos;
}

static const nns_tensor_info *list_ports(const summarizer *s, const nns_tensor_info *declared,
                                         const int *values, size_t count, nns_error *err)
{
    nns_tensor_info *infos = NNS_NEW(s->region, nns_tensor_info, count, err);
    for (size_t i = 0; infos && i < count; i++)
        infos[i] = info_of(s, &declared[i], values[i]);
    return infos;
}

/* `counted` marks the weights that an earlier layer has. */
static void count_parameters(const summarizer *s, const nns_layer *layer, bool *counted,
                             nns_layer_summary *entry)
{
    for (size_t i = 0; i < layer->input_count; i++) {
        int value = value_of(s, &layer->inputs[i]);
        if (value == NNS_NONE || !s->graph->values.items[value].is_parameter || counted[value])
            continue;
        counted[value] = true;
        const nns_tensor *weights = &s->graph->values.items[value].constant;
        entry->parameters += nns_shape_count(&weights->shape);
        entry->parameter_bytes += (int64_t)nns_tensor_bytes(weights);
    }
}

static nns_status add_layer(summarizer *s, const nns_layer *layer, bool *counted, nns_error *err)
{
    nns_layer_summary *entry = &s->layers[layer->index];
    entry->name = layer->name;
    entry->type = layer->type;
    entry->attributes = layer->attributes;
    entry->attribute_count = layer->attribute_count;
    entry->input_count = layer->input_count;
    entry->output_count = layer->output_count;
    entry->inputs = list_operands(s, layer->inputs, layer->input_count, err);
    NNS_NEED(entry->inputs, err);
    entry->outputs = list_operands(s, layer->outputs, layer->output_count, err);
    NNS_NEED(entry->outputs, err);
    if (s->seen) {
        nns_value_stats *stats = NNS_NEW(s->region, nns_value_stats, layer->output_count, err);
        NNS_NEED(stats, err);
        for (size_t i = 0; i < layer->output_count; i++)
            if (value_of(s, &layer->outputs[i]) != NNS_NONE)
                stats[i] = s->seen[value_of(s, &layer->outputs[i])].stats;
        entry->output_stats = stats;
    }
    count_parameters(s, layer, counted, entry);
    s->summary->parameters += entry->parameters;
    s->summary->parameter_bytes += entry->parameter_bytes;
    s->summary->macs = add_cost(s->summary->macs, entry->macs);
    return NNS_OK;
}

typedef struct liveness {
    const summarizer *s;
    bool *live;
    int64_t bytes; /* or NNS_COST_UNKNOWN */
} liveness;

static void set_live(liveness *l, int value, bool live)
{
    if (value == NNS_NONE || !l->s->graph->values.items[value].depends_on_input ||
        l->live[value] == live || l->bytes == NNS_COST_UNKNOWN)
        return;
    l->live[value] = live;
    int64_t bytes = (int64_t)nns_tensor_bytes(&l->s->shapes.tensors[value]);
    l->bytes = !is_known(l->s, value) ? NNS_COST_UNKNOWN
               : live                 ? nns_add_saturating(l->bytes, bytes)
                                      : l->bytes - bytes;
}

/* From the last layer back: a value lives from its last reader up to its writer. */
static int64_t peak_activation_bytes(const summarizer *s, bool *live)
{
    liveness l = {s, live, 0};
    for (int i = 0; i < s->graph->output_count; i++)
        set_live(&l, s->graph->outputs[i], true);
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
    nns_summary *summary = s->summary;
    summary->layers = s->layers = NNS_NEW(s->region, nns_layer_summary, import->layer_count, err);
    NNS_NEED(s->layers, err);
    summary->layer_count = import->layer_count;
    bool *marks = NNS_NEW(&s->scratch, bool, 2 * s->graph->values.count, err);
    NNS_NEED(marks, err);
    NNS_TRY(nns_shapes_start(&s->shapes, s->graph, &s->scratch, err));
    NNS_TRY(set_inputs(s, shapes, shape_count, err));

    for (size_t n = 0; n < s->graph->nodes.count; n++)
        NNS_TRY(add_node(s, n, err));
    for (size_t i = 0; i < import->layer_count; i++)
        NNS_TRY(add_layer(s, import->layers[i], marks, err));
    summary->peak_activation_bytes = peak_activation_bytes(s, marks + s->graph->values.count);

    summary->model = s->model->info;
    summary->model.inputs =
        list_ports(s, import->inputs, s->graph->inputs, import->input_count, err);
    NNS_NEED(summary->model.inputs, err);
    summary->model.outputs =
        list_ports(s, import->outputs, s->graph->outputs, import->output_count, err);
    NNS_NEED(summary->model.outputs, err);
    return NNS_OK;
}

static nns_status make_summary(nns_model *model, const nns_named_shape *shapes, size_t shape_count,
                               const nns_seen_value *seen, nns_summary **summary, nns_error *err)
{
    nns_summary *made = nns_report_create(model, sizeof *made, err);
    NNS_NEED(made, err);
    summarizer s = {.model = model,
                    .import = &model->reading.import,
                    .graph = &model->described,
                    .summary = made,
                    .region = nns_report_region(made),
                    .scratch.budget = &model->engine->budget,
                    .seen = seen};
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
    return make_summary(model, shapes, shape_count, NULL, summary, err);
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
    return make_summary(model, shapes, request->input_count, seen, summary, err);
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
