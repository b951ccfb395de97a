/* Where a run's values went wrong: NaNs, infinities, and quantized tensors that clip. */
#include "report/fields.h"
#include "report/findings.h"
#include "util/figure.h"
#include "util/text.h"

#include <string.h>

#define LEAST_CLIPPED_SHARE 0.01

typedef uint64_t element_counter(const nns_value_stats *stats);

static uint64_t count_nans(const nns_value_stats *stats)
{
    return stats->non_finite - stats->infinite;
}

static uint64_t count_infinities(const nns_value_stats *stats)
{
    return stats->infinite;
}

/* The position of the first tensor that has such elements, or `count`. */
static size_t first_with(element_counter *counter, const nns_value_stats *stats, size_t count)
{
    size_t i = 0;
    while (i < count && counter(&stats[i]) == 0)
        i++;
    return i;
}

/* Says where such elements first appear. Returns whether the request itself brought them. */
static bool append_origin(buffer *text, const nns_summary *summary, const nns_layer_summary *layer,
                          element_counter *counter, const char *what)
{
    size_t input = first_with(counter, summary->input_stats, summary->model.input_count);
    bool was_given = input < summary->model.input_count;
    if (was_given)
        buffer_printf(text, "Input '%s' holds %s already, in %s of its %s elements.",
                      summary->model.inputs[input].name, what,
                      figure_count((int64_t)counter(&summary->input_stats[input])).text,
                      figure_count((int64_t)summary->input_stats[input].count).text);
    if (!layer)
        return was_given;
    size_t output = first_with(counter, layer->output_stats, layer->output_count);
    const nns_value_stats *stats = &layer->output_stats[output];
    buffer_printf(text, "%sLayer '%s' (%s) is the first to give %s: %s of the %s elements of '%s'.",
                  was_given ? " " : "", layer->name, layer->type, what,
                  figure_count((int64_t)counter(stats)).text,
                  figure_count((int64_t)stats->count).text, layer->outputs[output].name);
    return was_given;
}

static void append_cause_of_nan(buffer *text, const nns_summary *summary)
{
    const nns_layer_summary *layer = summary->first_nan;
    size_t infinite = first_with(count_infinities, layer->input_stats, layer->input_count);
    if (infinite < layer->input_count) {
        buffer_printf(text, " It reads an infinity in '%s'.", layer->inputs[infinite].name);
        if (summary->first_infinity)
            buffer_printf(text, " The first layer to give one is '%s'.",
                          summary->first_infinity->name);
        return;
    }
    const char *lead = " It reads no computed NaN or infinity, so look at its weights: ";
    size_t before = text->size;
    for (size_t i = 0; i < layer->input_count; i++) {
        if (layer->inputs[i].name && !layer->input_stats[i].known &&
            nns_dtype_is_float(layer->inputs[i].dtype)) {
            buffer_printf(text, "%s'%s'", lead, layer->inputs[i].name);
            lead = ", ";
        }
    }
    buffer_puts(text, text->size > before
                          ? "."
                          : " It has no weights, so its own arithmetic is at fault, "
                            "as in 0/0 or the root of a negative number.");
}

static json_t *name_of(const nns_layer_summary *layer)
{
    return json_of_texts(layer ? &layer->name : NULL, layer != NULL);
}

static json_t *with_nan(json_t *findings, const nns_summary *summary)
{
    buffer text = {0};
    bool was_given = append_origin(&text, summary, summary->first_nan, count_nans, "NaN");
    if (!was_given && !summary->first_nan)
        return findings;
    if (!was_given)
        append_cause_of_nan(&text, summary);
    size_t output = first_with(count_nans, summary->output_stats, summary->model.output_count);
    if (output < summary->model.output_count)
        buffer_printf(&text, " Output '%s' has NaN too.", summary->model.outputs[output].name);
    else
        buffer_puts(&text, " No output has any, but they may still be wrong.");
    return json_with_item(findings, finding_create("nan", &text, name_of(summary->first_nan)));
}

static json_t *with_infinity(json_t *findings, const nns_summary *summary)
{
    size_t count = summary->model.output_count;
    size_t output = first_with(count_infinities, summary->output_stats, count);
    if (output == count)
        return findings;
    buffer text = {0};
    buffer_printf(&text, "Output '%s' is not finite. ", summary->model.outputs[output].name);
    append_origin(&text, summary, summary->first_infinity, count_infinities, "infinity");
    return json_with_item(findings,
                          finding_create("infinity", &text, name_of(summary->first_infinity)));
}

typedef struct clipper {
    const nns_layer_summary *layer; /* NULL for an input of the model */
    const nns_tensor_info *tensor;
    const nns_value_stats *stats;
    double share;
} clipper;

typedef struct clippers {
    size_t count;
    clipper worst[FINDING_CULPRITS + 1]; /* the last is only room to sort in */
} clippers;

static void consider(clippers *found, const nns_layer_summary *layer, const nns_tensor_info *tensor,
                     const nns_value_stats *stats)
{
    /* A calibrated range ends at some element, so one at a limit says nothing. */
    uint64_t clipped = field_has_one_scale(tensor) ? field_clipped(tensor, stats) : 0;
    if (clipped < 2 || (double)clipped < LEAST_CLIPPED_SHARE * (double)stats->count)
        return;
    clipper made = {layer, tensor, stats, (double)clipped / (double)stats->count};
    size_t place = FINDING_CULPRITS;
    for (; place > 0 && found->worst[place - 1].share < made.share; place--)
        found->worst[place] = found->worst[place - 1];
    found->worst[place] = made;
    found->count++;
}

/* Whether a result can lie at its limits although this layer has cut nothing off. */
static bool is_blameless(const nns_layer_summary *layer, size_t index)
{
    static const char *const bounded[] = {"softmax", "logistic", "sigmoid", "tanh", "lstm"};
    for (size_t i = 0; i < COUNT_OF(bounded); i++)
        if (strcasestr(layer->type, bounded[i]))
            return true;
    const nns_tensor_info *input = layer->inputs, *output = &layer->outputs[index];
    if (layer->macs != 0 || layer->input_count == 0 || !layer->input_stats->known ||
        !field_has_one_scale(output))
        return false;
    const nns_value_stats *before = layer->input_stats, *after = &layer->output_stats[index];
    bool is_real = nns_dtype_is_float(input->dtype);
    bool only_moves = field_has_one_scale(input) && field_real(input, 0) == field_real(output, 0) &&
                      field_real(input, 1) == field_real(output, 1);
    /* What is quantized here shows exactly whether it fitted. */
    double step = output->quantization->scales[0];
    return is_real ? before->min >= field_real(output, after->min) - step &&
                         before->max <= field_real(output, after->max) + step
                   : only_moves && before->at_lowest + before->at_highest > 0;
}

static void find_clippers(clippers *found, const nns_layer_summary *layers, size_t count)
{
    for (const nns_layer_summary *layer = layers; layer < layers + count; layer++) {
        if (layer->layer_count > 0)
            find_clippers(found, layer->layers, layer->layer_count);
        else if (layer->activation_bytes != 0) /* weights are scaled to reach their limits */
            for (size_t i = 0; i < layer->output_count; i++)
                if (!is_blameless(layer, i))
                    consider(found, layer, &layer->outputs[i], &layer->output_stats[i]);
    }
}

static json_t *with_clipping(json_t *findings, const nns_summary *summary)
{
    clippers found = {0};
    for (size_t i = 0; i < summary->model.input_count; i++)
        consider(&found, NULL, &summary->model.inputs[i], &summary->input_stats[i]);
    find_clippers(&found, summary->layers, summary->layer_count);
    if (found.count == 0)
        return findings;
    buffer text = {0};
    json_t *layers = json_array();
    buffer_printf(&text, "Values reach the limits of %zu quantized tensor%s, and clip there",
                  found.count, text_plural(found.count));
    for (size_t i = 0; i < found.count && i < FINDING_CULPRITS; i++) {
        const clipper *c = &found.worst[i];
        buffer_printf(&text, "%s %s in %s '%s' (%.4g to %.4g)", i > 0 ? "," : ":",
                      figure_share(c->share, 1).text, c->layer ? "layer" : "input",
                      c->layer ? c->layer->name : c->tensor->name,
                      field_real(c->tensor, c->stats->min), field_real(c->tensor, c->stats->max));
        if (c->layer)
            layers = json_with_item(layers, json_of_text(c->layer->name));
    }
    buffer_puts(&text, ". Check how the input is scaled, or calibrate on inputs like this one.");
    return json_with_item(findings, finding_create("clipping", &text, layers));
}

json_t *summary_findings(const nns_summary *summary)
{
    return with_clipping(with_infinity(with_nan(json_array(), summary), summary), summary);
}
