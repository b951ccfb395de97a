/* Writes a draft as a TFLite file. What did not change is the old file's own tables. */
#include "requantize/draft.h"

#include "base/integers.h"
#include "requantize/flat_writer.h"

#include <string.h>

#define MODEL_LAYOUT "4rrrrrrrrr"
#define CODE_LAYOUT "1r44"
#define SUBGRAPH_LAYOUT "rrrrr4"
#define TENSOR_LAYOUT "r14rr1rr1r4"
#define OPERATOR_LAYOUT "4rr1rr1rrp81r4"
#define BUFFER_LAYOUT "rp8"

/* It places each tensor by its old size, so tflite-micro would let them overlap. */
#define MEMORY_PLAN "OfflineMemoryAllocation"

typedef struct code {
    int builtin, version;
} code;

typedef struct writer {
    nns_flat_writer flat;
    nns_draft *draft;
    nns_names code_indices;
    NNS_LIST(code) codes;
    size_t old_buffer_count;
    NNS_LIST(const nns_draft_tensor *) buffers; /* the new ones */
} writer;

static size_t nth(size_t first, size_t index)
{
    return first + index * NNS_FLAT_REFERENCE_BYTES;
}

static void renew(nns_flat_record *record, int slot, bool is_present)
{
    nns_flat_set(record, slot, is_present ? NNS_FLAT_NEW_CHILD : NNS_FLAT_ABSENT, 0);
}

static void write_quantization(writer *w, size_t referrer, const nns_quantization *q)
{
    nns_flat_record record = {0};
    renew(&record, NNS_TFLITE_QUANTIZATION_SCALES, true);
    renew(&record, NNS_TFLITE_QUANTIZATION_ZERO_POINTS, true);
    if (q->axis)
        nns_flat_set(&record, NNS_TFLITE_QUANTIZATION_AXIS, NNS_FLAT_WORD, (uint64_t)q->axis);
    nns_flat_write_table(&w->flat, referrer, &record);
    nns_flat_write_numbers(&w->flat, record.slots[NNS_TFLITE_QUANTIZATION_SCALES].place, q->scales,
                           q->count, sizeof *q->scales);
    nns_flat_write_numbers(&w->flat, record.slots[NNS_TFLITE_QUANTIZATION_ZERO_POINTS].place,
                           q->zero_points, q->count, sizeof *q->zero_points);
}

static nns_status retype(writer *w, const nns_draft_tensor *tensor, nns_flat_record *record)
{
    nns_flat_set(record, NNS_TFLITE_TENSOR_TYPE, NNS_FLAT_BYTE, nns_tflite_type_of(tensor->dtype));
    renew(record, NNS_TFLITE_TENSOR_QUANTIZATION, tensor->quantization.count);
    renew(record, NNS_TFLITE_TENSOR_SPARSITY, false);
    nns_flat_set(record, NNS_TFLITE_TENSOR_BUFFER, NNS_FLAT_WORD,
                 tensor->size ? w->old_buffer_count + w->buffers.count : 0);
    return tensor->size ? NNS_APPEND(w->draft->region, &w->buffers, w->draft->err, tensor) : NNS_OK;
}

static nns_status write_tensor(writer *w, size_t referrer, const nns_draft_tensor *tensor)
{
    nns_flat_record record = {0};
    if (tensor->origin && !tensor->name && !tensor->dtype) {
        nns_flat_refer_to_old(&w->flat, referrer, tensor->origin->table);
        return NNS_OK;
    }
    if (tensor->origin)
        record = nns_flat_inherit(tensor->origin->table, TENSOR_LAYOUT, "a tensor");
    else
        renew(&record, NNS_TFLITE_TENSOR_SHAPE, true);
    if (tensor->name) {
        renew(&record, NNS_TFLITE_TENSOR_NAME, true);
        renew(&record, NNS_TFLITE_TENSOR_IS_VARIABLE, false);
    }
    if (tensor->dtype)
        NNS_TRY(retype(w, tensor, &record));
    nns_flat_write_table(&w->flat, referrer, &record);

    if (!tensor->origin)
        nns_flat_write_numbers(&w->flat, record.slots[NNS_TFLITE_TENSOR_SHAPE].place,
                               &tensor->length, tensor->is_vector, sizeof tensor->length);
    if (tensor->name)
        nns_flat_write_string(&w->flat, record.slots[NNS_TFLITE_TENSOR_NAME].place, tensor->name);
    if (tensor->quantization.count)
        write_quantization(w, record.slots[NNS_TFLITE_TENSOR_QUANTIZATION].place,
                           &tensor->quantization);
    return NNS_OK;
}

/* The tables whose options change hold only integers and bytes, and list them slot by slot. */
static void write_options(writer *w, size_t referrer, const nns_draft_operator *op)
{
    nns_flat_record record = {0};
    nns_flat_check_known(op->origin->options_table, op->origin->option_count,
                         op->origin->code->name);
    for (size_t i = 0; i < op->origin->option_count; i++)
        nns_flat_set(&record, (int)i,
                     op->options[i].kind == NNS_ATTRIBUTE_INTEGER ? NNS_FLAT_WORD : NNS_FLAT_BYTE,
                     (uint64_t)*op->options[i].integers);
    nns_flat_write_table(&w->flat, referrer, &record);
}

static nns_status find_code(writer *w, const nns_draft_operator *op, int *index)
{
    nns_draft *draft = w->draft;
    const char *key =
        nns_region_format(draft->region, draft->err, "%d %d", op->builtin, op->version);
    NNS_NEED(key, draft->err);
    *index = nns_names_get(&w->code_indices, key);
    if (*index != NNS_NONE)
        return NNS_OK;
    *index = (int)w->codes.count;
    NNS_TRY(nns_names_set(&w->code_indices, draft->region, key, *index, draft->err));
    return NNS_APPEND(draft->region, &w->codes, draft->err, (code){op->builtin, op->version});
}

static nns_status write_operator(writer *w, size_t referrer, const nns_draft_operator *op)
{
    nns_flat_record record = {0};
    int code_index = 0;
    NNS_TRY(find_code(w, op, &code_index));
    if (op->origin)
        record = nns_flat_inherit(op->origin->table, OPERATOR_LAYOUT, "an operator");
    nns_flat_set(&record, NNS_TFLITE_OPERATOR_CODE, NNS_FLAT_WORD, (uint64_t)code_index);
    renew(&record, NNS_TFLITE_OPERATOR_INPUTS, true);
    renew(&record, NNS_TFLITE_OPERATOR_OUTPUTS, true);
    if (op->options)
        renew(&record, NNS_TFLITE_OPERATOR_OPTIONS, true);
    if (op->drops_intermediates)
        renew(&record, NNS_TFLITE_OPERATOR_INTERMEDIATES, false);
    if (op->origin && op->inputs.count != op->origin->inputs.count)
        renew(&record, NNS_TFLITE_OPERATOR_MUTATED_INPUTS, false);
    nns_flat_write_table(&w->flat, referrer, &record);

    nns_flat_write_numbers(&w->flat, record.slots[NNS_TFLITE_OPERATOR_INPUTS].place,
                           op->inputs.items, op->inputs.count, sizeof(int32_t));
    nns_flat_write_numbers(&w->flat, record.slots[NNS_TFLITE_OPERATOR_OUTPUTS].place,
                           op->outputs.items, op->outputs.count, sizeof(int32_t));
    if (op->origin && op->options)
        write_options(w, record.slots[NNS_TFLITE_OPERATOR_OPTIONS].place, op);
    return NNS_OK;
}

static nns_status write_subgraph(writer *w, size_t referrer, const nns_draft_subgraph *subgraph)
{
    nns_flat_record record = nns_flat_inherit(subgraph->file->table, SUBGRAPH_LAYOUT, "a subgraph");
    renew(&record, NNS_TFLITE_SUBGRAPH_TENSORS, true);
    renew(&record, NNS_TFLITE_SUBGRAPH_OPERATORS, true);
    nns_flat_write_table(&w->flat, referrer, &record);

    size_t first = nns_flat_write_references(
        &w->flat, record.slots[NNS_TFLITE_SUBGRAPH_TENSORS].place, subgraph->tensors.count);
    for (size_t i = 0; i < subgraph->tensors.count; i++)
        NNS_TRY(write_tensor(w, nth(first, i), &subgraph->tensors.items[i]));
    first = nns_flat_write_references(&w->flat, record.slots[NNS_TFLITE_SUBGRAPH_OPERATORS].place,
                                      subgraph->operators.count);
    for (size_t i = 0; i < subgraph->operators.count; i++)
        NNS_TRY(write_operator(w, nth(first, i), &subgraph->operators.items[i]));
    return NNS_OK;
}

static void write_codes(writer *w, size_t referrer)
{
    const nns_tflite_model *model = w->draft->model;
    for (size_t i = 0; i < model->code_count; i++)
        nns_flat_check_known(model->codes[i].table, strlen(CODE_LAYOUT), "an operator code");
    size_t first = nns_flat_write_references(&w->flat, referrer, w->codes.count);
    for (size_t i = 0; i < w->codes.count; i++) {
        code next = w->codes.items[i];
        nns_flat_record record = {0};
        nns_flat_set(&record, NNS_TFLITE_CODE_OLD_BUILTIN, NNS_FLAT_BYTE,
                     (uint64_t)nns_min(next.builtin, NNS_TFLITE_PLACEHOLDER_FOR_GREATER_OP_CODES));
        nns_flat_set(&record, NNS_TFLITE_CODE_VERSION, NNS_FLAT_WORD, (uint64_t)next.version);
        nns_flat_set(&record, NNS_TFLITE_CODE_BUILTIN, NNS_FLAT_WORD, (uint64_t)next.builtin);
        nns_flat_write_table(&w->flat, nth(first, i), &record);
    }
}

static void write_buffers(writer *w, size_t referrer)
{
    const nns_tflite_model *model = w->draft->model;
    size_t first =
        nns_flat_write_references(&w->flat, referrer, w->old_buffer_count + w->buffers.count);
    for (size_t i = 0; i < w->old_buffer_count; i++) {
        nns_flat_record record = {0};
        if (i < model->buffer_count && !model->buffers[i].is_appended) {
            nns_flat_refer_to_old(&w->flat, nth(first, i), model->buffers[i].table);
            continue;
        }
        if (i < model->buffer_count)
            record = nns_flat_inherit(model->buffers[i].table, BUFFER_LAYOUT, "a buffer");
        nns_flat_write_table(&w->flat, nth(first, i), &record);
    }
    for (size_t i = 0; i < w->buffers.count; i++) {
        nns_flat_record record = {0};
        renew(&record, NNS_TFLITE_BUFFER_DATA, true);
        nns_flat_write_table(&w->flat, nth(first, w->old_buffer_count + i), &record);
        nns_flat_write_blob(&w->flat, record.slots[NNS_TFLITE_BUFFER_DATA].place,
                            w->buffers.items[i]->data, w->buffers.items[i]->size);
    }
}

static bool is_memory_plan(const nns_tflite_entry *entry)
{
    return entry->name && strcmp(entry->name, MEMORY_PLAN) == 0;
}

static void write_other_metadata(writer *w, size_t referrer)
{
    const nns_tflite_entries *entries = &w->draft->model->metadata;
    size_t place = nns_flat_write_references(&w->flat, referrer,
                                             entries->count - w->draft->counts.memory_plans);
    for (size_t i = 0, kept = 0; i < entries->count; i++)
        if (!is_memory_plan(&entries->items[i]))
            nns_flat_refer_to_old(&w->flat, nth(place, kept++), entries->items[i].table);
}

static nns_status write_model(writer *w)
{
    nns_draft *draft = w->draft;
    const nns_tflite_model *model = draft->model;
    for (size_t i = 0; i < model->metadata.count; i++)
        draft->counts.memory_plans += is_memory_plan(&model->metadata.items[i]);
    nns_flat_record record = nns_flat_inherit(model->table, MODEL_LAYOUT, "the model");
    renew(&record, NNS_TFLITE_MODEL_CODES, true);
    renew(&record, NNS_TFLITE_MODEL_SUBGRAPHS, true);
    renew(&record, NNS_TFLITE_MODEL_BUFFERS, true);
    if (draft->counts.memory_plans)
        renew(&record, NNS_TFLITE_MODEL_METADATA, true);
    nns_flat_write_table(&w->flat, 0, &record);

    size_t first = nns_flat_write_references(
        &w->flat, record.slots[NNS_TFLITE_MODEL_SUBGRAPHS].place, model->subgraph_count);
    for (size_t i = 0; i < model->subgraph_count; i++)
        NNS_TRY(write_subgraph(w, nth(first, i), &draft->subgraphs[i]));
    write_codes(w, record.slots[NNS_TFLITE_MODEL_CODES].place);
    write_buffers(w, record.slots[NNS_TFLITE_MODEL_BUFFERS].place);
    if (draft->counts.memory_plans)
        write_other_metadata(w, record.slots[NNS_TFLITE_MODEL_METADATA].place);
    return NNS_OK;
}

nns_status nns_draft_write(nns_draft *draft, const uint8_t **bytes, size_t *size)
{
    const nns_tflite_model *model = draft->model;
    /* Buffer 0 stands for none, so there must be one before ours. */
    writer w = {nns_flat_begin(model->file, draft->region), draft,
                .old_buffer_count = model->buffer_count ? model->buffer_count : 1};
    (void)write_model(&w); /* its failure stays in `err`, for the next call to give */
    return nns_flat_finish(&w.flat, bytes, size);
}
