/* Types, shapes and stored tensors. */
#include "formats/onnx/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    INFO_NAME = 1,
    INFO_TYPE = 2
};
enum {
    TYPE_TENSOR = 1,
    TYPE_SEQUENCE = 4,
    TYPE_MAP = 5,
    TYPE_SPARSE = 8,
    TYPE_OPTIONAL = 9
};
enum {
    TENSOR_TYPE_ELEMENT = 1,
    TENSOR_TYPE_SHAPE = 2
};
enum {
    SHAPE_DIMENSION = 1
};
enum {
    DIMENSION_VALUE = 1
};
enum {
    TENSOR_DIMS = 1,
    TENSOR_ELEMENT = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_LOCATION = 14
};
enum {
    SPARSE_VALUES = 1,
    SPARSE_INDICES = 2,
    SPARSE_DIMS = 3
};
enum {
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2
};

nns_dtype nns_onnx_dtype_of_code(int64_t code, const char **foreign)
{
    static const nns_dtype
        OURS[] =
            {
                [1] = NNS_FP32, NNS_UINT8,  NNS_INT8,        NNS_UINT16, NNS_INT16,
                NNS_INT32,      NNS_INT64,  [9] = NNS_BOOL,  NNS_FP16,   NNS_FP64,
                NNS_UINT32,     NNS_UINT64, [16] = NNS_BF16,
            };
    static const char *const OTHERS[] = {
        [8] = "type string",   [14] = "type complex64",
        "type complex128",     [17] = "type float8e4m3fn",
        "type float8e4m3fnuz", "type float8e5m2",
        "type float8e5m2fnuz", "type uint4",
        "type int4",           "type float4e2m1",
        "type float8e8m0",     "type uint2",
        "type int2",
    };
    if ((uint64_t)code < NNS_COUNT(OURS) && OURS[code])
        return OURS[code];
    *foreign =
        (uint64_t)code < NNS_COUNT(OTHERS) && OTHERS[code] ? OTHERS[code] : "an unknown type";
    return NNS_DTYPE_UNKNOWN;
}

static void add_dimension(nns_onnx_info *info, int64_t size)
{
    nns_shape *shape = &info->declared.shape;
    if (shape->rank == NNS_MAX_RANK) {
        shape->rank = NNS_RANK_UNKNOWN;
        info->foreign = "more than 8 axes";
    } else if (shape->rank != NNS_RANK_UNKNOWN) {
        shape->dims[shape->rank++] = size;
    }
}

static void parse_shape(nns_proto m, nns_onnx_info *info)
{
    info->declared.shape.rank = 0;
    while (nns_proto_next(&m)) {
        if (m.field != SHAPE_DIMENSION)
            continue;
        int64_t size = -1;
        for (nns_proto dimension = nns_proto_message(&m); nns_proto_next(&dimension);)
            if (dimension.field == DIMENSION_VALUE)
                size = nns_max(nns_proto_integer(&dimension), -1);
        add_dimension(info, size);
    }
}

static void parse_tensor_type(nns_proto m, nns_onnx_info *info)
{
    while (nns_proto_next(&m))
        if (m.field == TENSOR_TYPE_ELEMENT)
            info->declared.dtype = nns_onnx_dtype_of_code(nns_proto_integer(&m), &info->foreign);
        else if (m.field == TENSOR_TYPE_SHAPE)
            parse_shape(nns_proto_message(&m), info);
}

static void parse_type(nns_proto m, nns_onnx_info *info)
{
    static const char *const CONTAINERS[] = {
        [TYPE_SEQUENCE] = "a sequence",
        [TYPE_MAP] = "a map",
        [TYPE_SPARSE] = "a sparse tensor",
        [TYPE_OPTIONAL] = "an optional value",
    };
    while (nns_proto_next(&m))
        if (m.field == TYPE_TENSOR)
            parse_tensor_type(nns_proto_message(&m), info);
        else if (m.field < NNS_COUNT(CONTAINERS) && CONTAINERS[m.field])
            info->foreign = CONTAINERS[m.field];
}

nns_onnx_info nns_onnx_parse_info(nns_proto message)
{
    nns_onnx_info info = {.declared = {.name = "", .shape.rank = NNS_RANK_UNKNOWN}};
    while (nns_proto_next(&message))
        if (message.field == INFO_NAME)
            info.declared.name = nns_proto_name(&message);
        else if (message.field == INFO_TYPE)
            parse_type(nns_proto_message(&message), &info);
    return info;
}

nns_onnx_tensor nns_onnx_parse_tensor(nns_proto message)
{
    nns_onnx_info info = {.declared.name = ""};
    int64_t code = 0;
    for (nns_proto m = message; nns_proto_next(&m);)
        if (m.field == TENSOR_NAME)
            info.declared.name = nns_proto_name(&m);
        else if (m.field == TENSOR_ELEMENT)
            code = nns_proto_integer(&m);
        else if (m.field == TENSOR_DIMS)
            for (size_t i = 0; nns_proto_next_number(&m, PB_WT_VARINT, i); i++)
                add_dimension(&info, (int64_t)m.bits);
    info.declared.dtype = nns_onnx_dtype_of_code(code, &info.foreign);
    return (nns_onnx_tensor){info, message, false};
}

/* The values or the indices of a sparse tensor. One that is absent is of an unknown type. */
static nns_onnx_tensor sparse_part(nns_proto m, uint32_t field)
{
    nns_onnx_tensor part = {.info = {.declared.name = "", .foreign = "an unknown type"}};
    while (nns_proto_next(&m))
        if (m.field == field)
            part = nns_onnx_parse_tensor(nns_proto_message(&m));
    return part;
}

nns_onnx_tensor nns_onnx_parse_sparse_tensor(nns_proto message)
{
    nns_onnx_info info = sparse_part(message, SPARSE_VALUES).info;
    info.declared.shape.rank = 0;
    for (nns_proto m = message; nns_proto_next(&m);)
        for (size_t i = 0; m.field == SPARSE_DIMS && nns_proto_next_number(&m, PB_WT_VARINT, i);
             i++)
            add_dimension(&info, (int64_t)m.bits);
    return (nns_onnx_tensor){info, message, true};
}

/* Where a tensor's elements are: in another file, in raw bytes, or else in a list of numbers. */
typedef struct source {
    bool is_external;
    const char *location;
    uint64_t offset;
    bool has_size;
    uint64_t size; /* in bytes */
    const uint8_t *raw;
} source;

static uint64_t parse_count(nns_builder *b, const char *key, const char *text)
{
    char *end;
    errno = 0;
    long long count = strtoll(text, &end, 10);
    if (errno || end == text || *end || count < 0)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "its external %s '%s' is no count of bytes", key, text);
    return (uint64_t)count;
}

static void parse_external_entry(nns_builder *b, nns_proto m, source *from)
{
    const char *key = "", *value = "";
    while (nns_proto_next(&m))
        if (m.field == ENTRY_KEY)
            key = nns_proto_name(&m);
        else if (m.field == ENTRY_VALUE)
            value = nns_proto_name(&m);
    if (strcmp(key, "location") == 0) {
        from->location = value;
    } else if (strcmp(key, "offset") == 0) {
        from->offset = parse_count(b, key, value);
    } else if (strcmp(key, "length") == 0) {
        from->size = parse_count(b, key, value);
        from->has_size = true;
    }
}

static source find_source(nns_builder *b, nns_proto m)
{
    source external = {.location = ""}, inside = {0};
    while (nns_proto_next(&m))
        if (m.field == NNS_ONNX_TENSOR_RAW) {
            size_t size;
            inside.raw = nns_proto_bytes(&m, &size);
            inside.size = size;
            inside.has_size = true;
        } else if (m.field == TENSOR_LOCATION) {
            external.is_external = nns_proto_integer(&m) != 0;
        } else if (m.field == TENSOR_EXTERNAL) {
            parse_external_entry(b, nns_proto_message(&m), &external);
        }
    return external.is_external ? external : inside;
}

static uint32_t list_field(nns_dtype dtype)
{
    switch (dtype) {
    case NNS_FP32:
        return TENSOR_FLOATS;
    case NNS_FP64:
        return TENSOR_DOUBLES;
    case NNS_INT64:
        return TENSOR_INT64S;
    case NNS_UINT32:
    case NNS_UINT64:
        return TENSOR_UINT64S;
    default:
        return TENSOR_INT32S;
    }
}

/* Counts the listed numbers, and stores them if `to` is given. Each holds its element's bits. */
static size_t read_list(nns_proto m, nns_dtype dtype, char *to)
{
    pb_wire_type_t wire_type = dtype == NNS_FP32   ? PB_WT_32BIT
                               : dtype == NNS_FP64 ? PB_WT_64BIT
                                                   : PB_WT_VARINT;
    size_t size = nns_dtype_size(dtype), count = 0;
    while (nns_proto_next(&m)) {
        if (m.field != list_field(dtype))
            continue;
        /* Packed numbers of a fixed size lie as the elements do. */
        if (wire_type != PB_WT_VARINT && m.wire_type == PB_WT_STRING &&
            m.payload.bytes_left % size == 0) {
            size_t bytes;
            const uint8_t *packed = nns_proto_bytes(&m, &bytes);
            if (to)
                memcpy(to + count * size, packed, bytes);
            count += bytes / size;
            continue;
        }
        for (size_t i = 0; nns_proto_next_number(&m, wire_type, i); i++, count++)
            if (to)
                memcpy(to + count * size, &m.bits, size);
    }
    return count;
}

static nns_value *allocate(nns_builder *b, const nns_tensor_info *stored)
{
    return stored->name ? nns_builder_add_weight(b, stored)
                        : nns_builder_add_constant(b, stored->dtype, &stored->shape);
}

static nns_value *read_external(nns_onnx_model *model, const source *from,
                                const nns_tensor_info *stored, size_t bytes)
{
    nns_builder *b = model->b;
    nns_file file;
    if (nns_builder_failed(b) ||
        nns_file_open(model->files, from->location, &file, b->err) != NNS_OK)
        return NULL;
    if (from->offset + bytes > file.size)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL,
                         "%s is cut: it has %" PRIu64 " bytes, and %" PRIu64 " are needed",
                         file.name, file.size, from->offset + bytes);
    nns_value *value = allocate(b, stored);
    file.position = from->offset;
    if (value && nns_file_read(&file, value->constant.data, bytes, b->err) != NNS_OK)
        nns_fail_within(b->err, "%s", file.name);
    nns_file_close(&file);
    return value;
}

/* Nothing is allocated until the file has shown that it holds that much. */
static nns_value *read_elements(nns_onnx_model *model, nns_proto message,
                                const nns_tensor_info *stored, int packed_bits)
{
    nns_builder *b = model->b;
    size_t count, bytes;
    if (nns_shape_size(&stored->shape, stored->dtype, &count, &bytes, b->err) != NNS_OK)
        return NULL;
    if (packed_bits)
        bytes = (size_t)nns_divide_up((int64_t)count, CHAR_BIT / packed_bits);
    source from = find_source(b, message);
    if (!from.is_external && !from.raw) {
        from.size = read_list(message, stored->dtype, NULL) * nns_dtype_size(stored->dtype);
        from.has_size = true;
    }
    if (from.has_size && from.size != bytes)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "%s %s takes %zu bytes, but it holds %" PRIu64,
                         nns_dtype_name(stored->dtype), nns_shape_format(&stored->shape).text,
                         bytes, from.size);
    if (from.is_external)
        return read_external(model, &from, stored, bytes);
    nns_value *value = allocate(b, stored);
    if (value && from.raw)
        nns_onnx_outline_read(model->outline, from.raw, bytes, value->constant.data, b->err);
    else if (value)
        read_list(message, stored->dtype, value->constant.data);
    return value;
}

static const nns_tensor *read_sparse_part(nns_onnx_model *model, nns_proto message, uint32_t field)
{
    nns_onnx_tensor part = sparse_part(message, field);
    part.info.declared.name = NULL;
    if (part.info.foreign)
        NNS_BUILDER_FAIL(model->b, NNS_BAD_MODEL, "its values or indices have %s",
                         part.info.foreign);
    nns_value *value = nns_builder_failed(model->b)
                           ? NULL
                           : read_elements(model, part.message, &part.info.declared, 0);
    return value ? &value->constant : NULL;
}

/* Each index is an element's number, or else its coordinates. */
static void spread(nns_builder *b, const nns_tensor *dense, const nns_tensor *values,
                   const nns_tensor *indices)
{
    int64_t count = nns_shape_count(&values->shape);
    nns_shape addressed =
        indices->shape.rank == 2 ? dense->shape : (nns_shape){1, {nns_shape_count(&dense->shape)}};
    if (nns_dtype_is_float(indices->dtype) ||
        nns_shape_count(&indices->shape) != count * addressed.rank)
        NNS_BUILDER_FAIL(b, NNS_BAD_MODEL, "its indices %s %s do not fit %" PRId64 " values",
                         nns_dtype_name(indices->dtype), nns_shape_format(&indices->shape).text,
                         count);
    memset(dense->data, 0, nns_tensor_bytes(dense));
    for (int64_t i = 0; i < count && !nns_builder_failed(b); i++) {
        int64_t place = 0;
        for (int axis = 0; axis < addressed.rank; axis++) {
            int64_t index = nns_tensor_integer(indices, i * addressed.rank + axis);
            place = place * addressed.dims[axis] +
                    nns_builder_bounded(b, "indices", index, 0, addressed.dims[axis] - 1);
        }
        if (!nns_builder_failed(b))
            nns_tensor_copy(dense, place, values, i, 1);
    }
}

static nns_value *read_sparse(nns_onnx_model *model, nns_proto message,
                              const nns_tensor_info *stored)
{
    const nns_tensor *values = read_sparse_part(model, message, SPARSE_VALUES);
    const nns_tensor *indices = values && nns_shape_count(&values->shape)
                                    ? read_sparse_part(model, message, SPARSE_INDICES)
                                    : &(nns_tensor){NNS_INT64, {1, {0}}, NULL};
    nns_value *dense = values && indices ? allocate(model->b, stored) : NULL;
    if (dense)
        spread(model->b, &dense->constant, values, indices);
    return dense;
}

nns_value *nns_onnx_read_tensor(nns_onnx_model *model, const nns_onnx_tensor *tensor,
                                const char *name)
{
    nns_builder *b = model->b;
    nns_onnx_spend(model, tensor->message.rest.bytes_left);
    if (nns_builder_failed(b))
        return NULL;
    nns_tensor_info stored = tensor->info.declared;
    stored.name = name;
    int bits = nns_onnx_packed_bits(tensor->info.foreign, &stored.dtype);
    nns_value *value = tensor->is_sparse ? read_sparse(model, tensor->message, &stored)
                                         : read_elements(model, tensor->message, &stored, bits);
    if (!value || nns_builder_failed(b)) {
        nns_fail_within(b->err, "the tensor '%s'", name ? name : tensor->info.declared.name);
        return NULL;
    }
    if (bits) {
        nns_onnx_unpack(&value->constant, bits);
        nns_names_set(&model->packed_bits, &b->scratch, value->name, bits, b->err);
    }
    uint8_t *flags = value->constant.data;
    for (size_t i = stored.dtype == NNS_BOOL ? nns_tensor_bytes(&value->constant) : 0; i-- > 0;)
        flags[i] = flags[i] != 0;
    return value;
}
