#include "codec/classes.h"

#include "codec/ranking.h"
#include "codec/tensor_names.h"
#include "util/fail.h"
#include "util/number.h"

static bool has_labels(const nns_tensor_info *output, const label_sets *labels)
{
    size_t classes = 1;
    for (int i = output->shape.rank > 1; i < output->shape.rank; i++)
        classes *= output->shape.dims[i] > 0 ? (size_t)output->shape.dims[i] : 0;
    return classes > 0 && label_set_fits(label_sets_find(labels, output->name, classes), classes);
}

/* The only one, or else the only one with labels; or NULL. */
static const nns_tensor_info *obvious_output(const nns_model_info *model, const label_sets *labels)
{
    const nns_tensor_info *found = NULL;
    for (size_t i = 0; i < model->output_count; i++) {
        if (model->output_count > 1 && !has_labels(&model->outputs[i], labels))
            continue;
        if (found)
            return NULL;
        found = &model->outputs[i];
    }
    return found;
}

nns_status classes_ask_for_top(infer_request *request, size_t top, const nns_model_info *model,
                               const label_sets *labels, nns_error *err)
{
    if (request->output_count > 1)
        return nns_fail(err, NNS_BAD_INPUT, "top ranks one output, but the request names %zu",
                        request->output_count);
    if (request->output_count == 0) {
        const nns_tensor_info *obvious = obvious_output(model, labels);
        if (!obvious)
            return nns_fail(err, NNS_BAD_INPUT,
                            "top ranks one output: choose among %s with output=NAME",
                            tensor_list_names(model->outputs, model->output_count).text);
        TRY(infer_request_make_outputs(request, 1, err));
        request->outputs[0] = obvious->name;
    }
    const nns_tensor_info *declared =
        tensor_named(model->outputs, model->output_count, request->outputs[0]);
    request->output_is_dequantized[0] |=
        declared && declared->quantization && !nns_dtype_is_float(declared->dtype);
    request->top = top;
    return NNS_OK;
}

static void write_class(buffer *out, ranked item, const char *label, nns_dtype dtype)
{
    char score[NUMBER_MAX_TEXT + 1];
    bool is_single = nns_dtype_is_float(dtype) && dtype != NNS_FP64;
    *(is_single ? print_float(score, (float)item.score) : print_double(score, item.score)) = '\0';
    buffer_printf(out, "{\"index\":%zu,\"label\":", item.index);
    json_write(out, json_of_text(label));
    buffer_printf(out, ",\"score\":%s}", score);
}

static void write_top_rows(buffer *out, ranking *ranks, const label_set *labels)
{
    buffer_puts(out, "{\"top\":[");
    for (size_t row = 0; row < ranks->rows && out->status == NNS_OK; row++) {
        const ranked *best = ranking_of_row(ranks, row);
        buffer_puts(out, row > 0 ? ",[" : "[");
        for (size_t i = 0; i < ranks->count; i++) {
            buffer_puts(out, i > 0 ? "," : "");
            write_class(out, best[i], label_of(labels, ranks->classes, best[i].index),
                        ranks->scores->dtype);
        }
        buffer_puts(out, "]");
    }
    buffer_puts(out, "]");
}

/* Labels that are off by one look right, so the client is told why it has none, or wrong ones. */
static void write_warning(buffer *out, const label_sets *all, const label_set *labels,
                          size_t classes)
{
    if (classes == 0 ||
        (labels ? label_set_has_count(labels, classes) : !label_sets_have_inherited(all)))
        return;
    buffer text = {0};
    if (!labels)
        buffer_printf(
            &text,
            "expected exactly one part with labels for the output's %zu classes, or a " LABELS_FILE
            " beside net.json",
            classes);
    else if (labels->fault.status != NNS_OK)
        buffer_puts(&text, labels->fault.message);
    else
        buffer_printf(&text, "%s has %zu labels, but the output has %zu classes",
                      label_set_source(labels), labels->count, classes);
    buffer_puts(out, ",\"warning\":");
    json_write(out, json_of_text(buffer_text(&text)));
    buffer_free_scratch(&text, out);
}

nns_status classes_write_top(const infer_response *response, buffer *out, nns_error *err)
{
    const nns_named_tensor *output = &response->result.outputs[0];
    ranking ranks;
    nns_status status = ranking_start(&ranks, out->engine, output, output->tensor.shape.rank > 1,
                                      response->request->top, err);
    if (status == NNS_OK) {
        const label_set *labels = label_sets_find(response->labels, output->name, ranks.classes);
        write_top_rows(out, &ranks, labels);
        write_warning(out, response->labels, labels, ranks.classes);
        buffer_puts(out, "}\n");
        status = buffer_check(out, err);
    }
    ranking_free(&ranks);
    return status;
}

/* SCORE:INDEX or SCORE:INDEX:LABEL, with the score as C++'s to_string gives it to Triton. */
static void write_string(buffer *out, ranked item, const char *label, nns_dtype dtype,
                         bool is_binary)
{
    buffer text = {0};
    buffer_printf(&text, "%.*f:%zu%s%s", nns_dtype_is_float(dtype) ? 6 : 0, item.score, item.index,
                  label ? ":" : "", label ? label : "");
    if (is_binary) {
        buffer_append(out, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
        buffer_append(out, text.data, text.size);
    } else {
        json_write(out, json_of_text(buffer_text(&text)));
    }
    buffer_free_scratch(&text, out);
}

nns_status classes_write_strings(const infer_response *response, size_t output, buffer *out,
                                 nns_shape *shape, nns_error *err)
{
    const nns_named_tensor *scores = &response->result.outputs[output];
    output_form form = response->request->output_forms[output];
    bool has_rows = response->has_batch && scores->tensor.shape.rank > 0;
    ranking ranks;
    nns_status status = ranking_start(&ranks, out->engine, scores, has_rows, form.classes, err);
    const label_set *labels = label_sets_find(response->labels, scores->name, ranks.classes);
    for (size_t row = 0; status == NNS_OK && row < ranks.rows; row++) {
        const ranked *best = ranking_of_row(&ranks, row);
        for (size_t i = 0; i < ranks.count; i++) {
            buffer_puts(out, !form.is_binary && row + i > 0 ? "," : "");
            write_string(out, best[i], label_of(labels, ranks.classes, best[i].index),
                         scores->tensor.dtype, form.is_binary);
        }
        status = buffer_check(out, err);
    }
    *shape = has_rows ? (nns_shape){2, {(int64_t)ranks.rows, (int64_t)ranks.count}}
                      : (nns_shape){1, {(int64_t)ranks.count}};
    ranking_free(&ranks);
    return status;
}
