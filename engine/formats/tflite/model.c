#include "formats/tflite/parser.h"

#include <string.h>

#define SCHEMA_VERSION 3

static size_t checked_index(nns_tflite_parser *p, int64_t index, size_t count, const char *what)
{
    if (index >= 0 && (uint64_t)index < count)
        return (size_t)index;
    NNS_FLAT_REJECT(p->file, "there is no %s %" PRId64 ", as there are %zu", what, index, count);
    return 0;
}

const char *nns_tflite_builtin_name(nns_tflite_builtin builtin)
{
    static const char *const NAMES[] = {NNS_TFLITE_OPERATORS(NNS_TFLITE_NAME)};
    return NAMES[builtin];
}

static void parse_code(nns_tflite_parser *p, nns_flat_table table, nns_tflite_code *code)
{
    /* Old files fill only the first field, and codes that outgrew it leave 127 there. */
    int builtin = (int)nns_max(nns_flat_integer(table, NNS_TFLITE_CODE_OLD_BUILTIN, NNS_INT8, 0),
                               nns_flat_integer(table, NNS_TFLITE_CODE_BUILTIN, NNS_INT32, 0));
    const char *name = nns_flat_string(table, NNS_TFLITE_CODE_CUSTOM);
    if (builtin < 0 || builtin >= NNS_TFLITE_BUILTIN_COUNT)
        name = nns_region_format(p->region, p->file->err, "BUILTIN_%d", builtin);
    else if (builtin != NNS_TFLITE_CUSTOM || !name || !*name)
        name = nns_tflite_builtin_name((nns_tflite_builtin)builtin);
    int version = (int)nns_flat_integer(table, NNS_TFLITE_CODE_VERSION, NNS_INT32, 1);
    *code = (nns_tflite_code){table, builtin, name, version};
}

static void parse_buffer(nns_tflite_parser *p, nns_flat_table table, nns_tflite_buffer *buffer)
{
    nns_flat_vector data = nns_flat_blob(table, NNS_TFLITE_BUFFER_DATA);
    uint64_t offset = (uint64_t)nns_flat_integer(table, NNS_TFLITE_BUFFER_OFFSET, NNS_INT64, 0);
    uint64_t size = (uint64_t)nns_flat_integer(table, NNS_TFLITE_BUFFER_SIZE, NNS_INT64, 0);
    *buffer = (nns_tflite_buffer){table, .is_appended = !data.count && offset > 1};
    if (!buffer->is_appended) {
        offset = data.position;
        size = data.count;
    }
    if (offset > p->file->size || size > p->file->size - offset) {
        NNS_FLAT_REJECT(p->file, "the file is cut short or corrupt: a buffer lies outside it");
    } else if (size) {
        buffer->data = p->file->bytes + offset;
        buffer->size = size;
    }
}

static nns_tflite_indices parse_indices(nns_tflite_parser *p, const nns_tflite_subgraph *subgraph,
                                        nns_flat_table table, int slot, bool may_omit)
{
    nns_flat_vector listed = nns_flat_numbers(table, slot, NNS_INT32);
    int32_t *items = NNS_TFLITE_NEW(p, int32_t, listed.count);
    for (size_t i = 0; items && i < listed.count; i++) {
        items[i] = (int32_t)nns_flat_integer_at(listed, i);
        if (items[i] != NNS_NONE || !may_omit)
            checked_index(p, items[i], subgraph->tensor_count, "tensor");
    }
    return (nns_tflite_indices){items, !items || nns_flat_failed(p->file) ? 0 : listed.count};
}

static void mark_used(const nns_tflite_subgraph *subgraph, nns_tflite_indices indices)
{
    for (size_t i = 0; i < indices.count; i++)
        if (indices.items[i] != NNS_NONE)
            subgraph->tensors[indices.items[i]].is_used = true;
}

static void parse_operator(nns_tflite_parser *p, const nns_tflite_subgraph *subgraph,
                           nns_flat_table table, nns_tflite_operator *op)
{
    size_t code = checked_index(p, nns_flat_integer(table, NNS_TFLITE_OPERATOR_CODE, NNS_UINT32, 0),
                                p->model->code_count, "operator code");
    if (nns_flat_failed(p->file))
        return;
    op->table = table;
    op->code = &p->model->codes[code];
    op->inputs = parse_indices(p, subgraph, table, NNS_TFLITE_OPERATOR_INPUTS, true);
    op->outputs = parse_indices(p, subgraph, table, NNS_TFLITE_OPERATOR_OUTPUTS, true);
    op->intermediates = parse_indices(p, subgraph, table, NNS_TFLITE_OPERATOR_INTERMEDIATES, true);
    mark_used(subgraph, op->inputs);
    mark_used(subgraph, op->outputs);
    nns_tflite_parse_options(p, op);
}

static void parse_subgraph(nns_tflite_parser *p, nns_flat_table table,
                           nns_tflite_subgraph *subgraph)
{
    nns_flat_vector tensors = nns_flat_tables(table, NNS_TFLITE_SUBGRAPH_TENSORS);
    nns_flat_vector operators = nns_flat_tables(table, NNS_TFLITE_SUBGRAPH_OPERATORS);
    subgraph->table = table;
    subgraph->name = nns_flat_string(table, NNS_TFLITE_SUBGRAPH_NAME);
    subgraph->tensors = NNS_TFLITE_NEW(p, nns_tflite_tensor, tensors.count);
    subgraph->tensor_count = tensors.count;
    subgraph->operators = NNS_TFLITE_NEW(p, nns_tflite_operator, operators.count);
    subgraph->operator_count = operators.count;
    if (!subgraph->tensors || !subgraph->operators)
        return;
    subgraph->inputs = parse_indices(p, subgraph, table, NNS_TFLITE_SUBGRAPH_INPUTS, false);
    subgraph->outputs = parse_indices(p, subgraph, table, NNS_TFLITE_SUBGRAPH_OUTPUTS, false);
    mark_used(subgraph, subgraph->inputs);
    mark_used(subgraph, subgraph->outputs);
    for (size_t i = 0; i < operators.count && !nns_flat_failed(p->file); i++) {
        parse_operator(p, subgraph, nns_flat_table_at(operators, i), &subgraph->operators[i]);
        if (nns_flat_failed(p->file))
            nns_fail_within(p->file->err, "operator %zu", i);
    }
    nns_tflite_parse_tensors(p, subgraph, tensors);
}

/* TFLite runs a model whose entries lead nowhere, so those are passed over. */
static nns_tflite_entries parse_entries(nns_tflite_parser *p, nns_flat_table owner, int slot,
                                        size_t limit)
{
    nns_flat_vector tables = nns_flat_tables(owner, slot);
    nns_tflite_entries entries = {NNS_TFLITE_NEW(p, nns_tflite_entry, tables.count), 0};
    for (size_t i = 0; entries.items && i < tables.count; i++) {
        nns_flat_table table = nns_flat_table_at(tables, i);
        nns_tflite_entry entry = {
            table, nns_flat_string(table, NNS_TFLITE_ENTRY_NAME),
            (size_t)nns_flat_integer(table, NNS_TFLITE_ENTRY_INDEX, NNS_UINT32, 0)};
        if (entry.index < limit)
            entries.items[entries.count++] = entry;
    }
    return entries;
}

static void parse_signature(nns_tflite_parser *p, nns_flat_table table,
                            nns_tflite_signature *signature)
{
    signature->table = table;
    signature->key = nns_flat_string(table, NNS_TFLITE_SIGNATURE_KEY);
    signature->subgraph =
        checked_index(p, nns_flat_integer(table, NNS_TFLITE_SIGNATURE_SUBGRAPH, NNS_UINT32, 0),
                      p->model->subgraph_count, "subgraph");
    size_t tensors = p->model->subgraphs[signature->subgraph].tensor_count;
    signature->inputs = parse_entries(p, table, NNS_TFLITE_SIGNATURE_INPUTS, tensors);
    signature->outputs = parse_entries(p, table, NNS_TFLITE_SIGNATURE_OUTPUTS, tensors);
}

/* Fills one of the model's arrays, and its count, from a vector of tables. */
#define PARSE_ALL(p, slot, type, array, length, parse, what)                                       \
    do {                                                                                           \
        nns_flat_vector tables = nns_flat_tables((p)->model->table, slot);                         \
        (array) = NNS_TFLITE_NEW(p, type, tables.count);                                           \
        NNS_NEED(array, (p)->file->err);                                                           \
        for (; (length) < tables.count; (length)++) {                                              \
            parse(p, nns_flat_table_at(tables, length), &(array)[length]);                         \
            if (nns_flat_failed((p)->file))                                                        \
                return nns_fail_within((p)->file->err, what " %zu", length);                       \
        }                                                                                          \
    } while (0)

static nns_status parse_resources(nns_tflite_parser *p, nns_tflite_model *model)
{
    PARSE_ALL(p, NNS_TFLITE_MODEL_CODES, nns_tflite_code, model->codes, model->code_count,
              parse_code, "operator code");
    PARSE_ALL(p, NNS_TFLITE_MODEL_BUFFERS, nns_tflite_buffer, model->buffers, model->buffer_count,
              parse_buffer, "buffer");
    model->metadata =
        parse_entries(p, model->table, NNS_TFLITE_MODEL_METADATA, model->buffer_count);
    return p->file->err->status;
}

static nns_status parse_programs(nns_tflite_parser *p, nns_tflite_model *model)
{
    PARSE_ALL(p, NNS_TFLITE_MODEL_SUBGRAPHS, nns_tflite_subgraph, model->subgraphs,
              model->subgraph_count, parse_subgraph, "subgraph");
    if (!model->subgraph_count)
        return nns_fail(p->file->err, NNS_BAD_MODEL, "the model has no subgraph");
    PARSE_ALL(p, NNS_TFLITE_MODEL_SIGNATURES, nns_tflite_signature, model->signatures,
              model->signature_count, parse_signature, "signature");
    return NNS_OK;
}

nns_status nns_tflite_parse(const uint8_t *bytes, size_t size, nns_region *region,
                            nns_tflite_model *model, nns_error *err)
{
    if (size < 8 || memcmp(bytes + 4, "TFL3", 4) != 0)
        return nns_fail(err, NNS_BAD_MODEL, "this is not a TFLite file");
    *model = (nns_tflite_model){.file = NNS_NEW(region, nns_flat_file, 1, err)};
    NNS_NEED(model->file, err);
    model->table = nns_flat_open(model->file, bytes, size, err);
    int64_t version = nns_flat_integer(model->table, NNS_TFLITE_MODEL_VERSION, NNS_UINT32, 0);
    NNS_TRY(err->status);
    if (version != SCHEMA_VERSION)
        return nns_fail(err, NNS_UNSUPPORTED, "the schema's version is %" PRId64 ", not %d",
                        version, SCHEMA_VERSION);
    nns_tflite_parser parser = {model, model->file, .region = region};
    NNS_TRY(parse_resources(&parser, model));
    return parse_programs(&parser, model);
}

const nns_tflite_tensor *nns_tflite_tensor_at(const nns_tflite_subgraph *subgraph,
                                              nns_tflite_indices indices, size_t position)
{
    int index = nns_tflite_index_at(indices, position);
    return index == NNS_NONE ? NULL : &subgraph->tensors[index];
}
