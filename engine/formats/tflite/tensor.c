/* A tensor's name, type, shape and quantization, and whether its buffer fits them. */
#include "formats/tflite/parser.h"

#include <float.h>
#include <math.h>

#define MOST_RENAMINGS 8

static const nns_dtype DTYPES[NNS_TFLITE_TYPE_COUNT] = {
    [NNS_TFLITE_FLOAT16] = NNS_FP16,   [NNS_TFLITE_BFLOAT16] = NNS_BF16,
    [NNS_TFLITE_FLOAT32] = NNS_FP32,   [NNS_TFLITE_FLOAT64] = NNS_FP64,
    [NNS_TFLITE_INT4] = NNS_INT8,      [NNS_TFLITE_INT8] = NNS_INT8,
    [NNS_TFLITE_INT16] = NNS_INT16,    [NNS_TFLITE_INT32] = NNS_INT32,
    [NNS_TFLITE_INT64] = NNS_INT64,    [NNS_TFLITE_UINT8] = NNS_UINT8,
    [NNS_TFLITE_UINT16] = NNS_UINT16,  [NNS_TFLITE_UINT32] = NNS_UINT32,
    [NNS_TFLITE_UINT64] = NNS_UINT64,  [NNS_TFLITE_BOOL] = NNS_BOOL,
    [NNS_TFLITE_RESOURCE] = NNS_INT32,
};

/* INT4 and RESOURCE come after the types that they are read as. */
nns_tflite_type nns_tflite_type_of(nns_dtype dtype)
{
    int type = 0;
    while (type < NNS_TFLITE_TYPE_COUNT && DTYPES[type] != dtype)
        type++;
    return (nns_tflite_type)type;
}

/* The file's name, or else one made of it and the tensor's place in the model. */
static void name_tensor(nns_tflite_parser *p, const nns_tflite_subgraph *subgraph, size_t index)
{
    nns_tflite_tensor *tensor = &subgraph->tensors[index];
    if (tensor->info.name || nns_flat_failed(p->file))
        return;
    const char *name = nns_flat_string(tensor->table, NNS_TFLITE_TENSOR_NAME);
    const char *stem = name && *name ? name : "tensor";
    ptrdiff_t owner = subgraph - p->model->subgraphs;
    nns_error *err = p->file->err;
    for (int tries = 0; name != stem || nns_names_get(&p->tensor_names, name) != NNS_NONE;
         tries++) {
        name = stem = owner ? nns_region_format(p->region, err, "%s_%td_%zu", stem, owner, index)
                            : nns_region_format(p->region, err, "%s_%zu", stem, index);
        if (tries == MOST_RENAMINGS)
            NNS_FLAT_REJECT(p->file, "tensor %zu cannot be given a name of its own", index);
        if (nns_flat_failed(p->file))
            return;
    }
    tensor->info.name = name;
    nns_names_set(&p->tensor_names, p->region, name, 0, err);
}

static void parse_type(nns_tflite_parser *p, nns_tflite_tensor *tensor)
{
    static const char *const NAMES[] = {NNS_TFLITE_TYPES(NNS_TFLITE_NAME)};
    int64_t type = nns_flat_integer(tensor->table, NNS_TFLITE_TENSOR_TYPE, NNS_UINT8, 0);
    if (type >= NNS_TFLITE_TYPE_COUNT) {
        NNS_FLAT_REJECT(p->file, "its type, %" PRId64 ", is unknown", type);
        return;
    }
    tensor->type = (nns_tflite_type)type;
    tensor->info.dtype = DTYPES[type];
    if (!tensor->info.dtype)
        tensor->foreign =
            nns_region_format(p->region, p->file->err, "tensors of type %s", NAMES[type]);
}

static void parse_shape(nns_tflite_parser *p, nns_tflite_tensor *tensor)
{
    nns_flat_vector dims = nns_flat_numbers(tensor->table, NNS_TFLITE_TENSOR_SHAPE, NNS_INT32);
    nns_flat_vector open = nns_flat_numbers(tensor->table, NNS_TFLITE_TENSOR_SIGNATURE, NNS_INT32);
    if (dims.count > NNS_MAX_RANK) {
        tensor->foreign =
            nns_region_format(p->region, p->file->err, "tensors of rank %zu", dims.count);
        tensor->shape.rank = tensor->info.shape.rank = NNS_RANK_UNKNOWN;
        return;
    }
    tensor->shape.rank = tensor->info.shape.rank = (int)dims.count;
    for (size_t i = 0; i < dims.count; i++) {
        int64_t size = tensor->shape.dims[i] = nns_flat_integer_at(dims, i);
        bool resizes =
            !tensor->data && open.count == dims.count && nns_flat_integer_at(open, i) < 0;
        tensor->info.shape.dims[i] = resizes ? -1 : size;
        if (size < (tensor->data ? 0 : -1))
            NNS_FLAT_REJECT(p->file, "it has a dimension of %" PRId64, size);
    }
}

static void find_buffer(nns_tflite_parser *p, nns_tflite_tensor *tensor)
{
    tensor->buffer =
        (size_t)nns_flat_integer(tensor->table, NNS_TFLITE_TENSOR_BUFFER, NNS_UINT32, 0);
    if (nns_flat_integer(tensor->table, NNS_TFLITE_TENSOR_EXTERNAL_BUFFER, NNS_UINT32, 0))
        tensor->foreign = "weights in another file";
    /* Buffer 0 stands for none, whatever it holds. */
    if (tensor->buffer && tensor->buffer >= p->model->buffer_count)
        NNS_FLAT_REJECT(p->file, "there is no buffer %zu, as there are %zu", tensor->buffer,
                        p->model->buffer_count);
    else if (tensor->buffer)
        tensor->data = p->model->buffers[tensor->buffer].data;
}

static nns_status check_size(const nns_tflite_model *model, const nns_tflite_tensor *tensor,
                             nns_error *err)
{
    size_t count;
    size_t bytes;
    if (nns_shape_size(&tensor->shape, tensor->info.dtype, &count, &bytes, err) != NNS_OK)
        return err->status = NNS_BAD_MODEL;
    if (tensor->type == NNS_TFLITE_INT4)
        bytes = (count + 1) / 2;
    if (!tensor->data || tensor->sparsity.position || model->buffers[tensor->buffer].size >= bytes)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_MODEL, "its shape %s takes %zu bytes, but its buffer has %zu",
                    nns_shape_format(&tensor->shape).text, bytes,
                    model->buffers[tensor->buffer].size);
}

static bool fits_type(int64_t zero_point, nns_dtype dtype)
{
    uint64_t element;
    nns_tensor held = {nns_dtype_size(dtype) < sizeof(int32_t) ? dtype : NNS_INT32,
                       .data = &element};
    nns_tensor_set_integer(&held, 0, zero_point);
    return nns_tensor_integer(&held, 0) == zero_point;
}

static nns_status check_quantization(const nns_tflite_tensor *tensor, const nns_quantization *q,
                                     nns_error *err)
{
    const nns_shape *shape = &tensor->shape;
    if (q->axis < 0 || (q->count > 1 && q->axis >= shape->rank))
        return nns_fail(err, NNS_BAD_MODEL, "its %zu scales lie along axis %d, but its shape is %s",
                        q->count, q->axis, nns_shape_format(shape).text);
    if (q->count > 1 && (int64_t)q->count != shape->dims[q->axis])
        return nns_fail(err, NNS_BAD_MODEL, "it has %zu scales for %" PRId64 " channels", q->count,
                        shape->dims[q->axis]);
    for (size_t i = 0; i < q->count; i++) {
        if (!(q->scales[i] > 0) || isinf(q->scales[i]))
            return nns_fail(err, NNS_BAD_MODEL, "its scale is %g, not positive and finite",
                            (double)q->scales[i]);
        if (!fits_type(q->zero_points[i], tensor->info.dtype))
            return nns_fail(err, NNS_BAD_MODEL, "its zero point, %" PRId64 ", does not fit %s",
                            q->zero_points[i], nns_dtype_name(tensor->info.dtype));
    }
    return NNS_OK;
}

/* Converters leave scales on tensors that have no use for them, and a lone 0 on indices. */
static bool has_scales(const nns_tflite_tensor *tensor, nns_flat_vector scales)
{
    nns_dtype dtype = tensor->info.dtype;
    if (!scales.count || tensor->foreign || nns_dtype_is_float(dtype) || dtype == NNS_BOOL)
        return false;
    return nns_dtype_size(dtype) < sizeof(int32_t) || scales.count > 1 ||
           nns_flat_float_at(scales, 0) != 0;
}

static void parse_quantization(nns_tflite_parser *p, nns_tflite_tensor *tensor)
{
    nns_flat_table table = nns_flat_child(tensor->table, NNS_TFLITE_TENSOR_QUANTIZATION);
    tensor->quantization_table = table;
    if (nns_flat_integer(table, NNS_TFLITE_QUANTIZATION_DETAILS_TAG, NNS_UINT8, 0))
        tensor->foreign = "blockwise or custom quantization";
    nns_flat_vector listed = nns_flat_numbers(table, NNS_TFLITE_QUANTIZATION_SCALES, NNS_FP32);
    nns_flat_vector zeros = nns_flat_numbers(table, NNS_TFLITE_QUANTIZATION_ZERO_POINTS, NNS_INT64);
    if (!has_scales(tensor, listed))
        return;
    if (zeros.count != listed.count && zeros.count != 1)
        NNS_FLAT_REJECT(p->file, "it has %zu scales, but %zu zero points", listed.count,
                        zeros.count);
    nns_quantization *q = NNS_TFLITE_NEW(p, nns_quantization, 1);
    float *scales = NNS_TFLITE_NEW(p, float, listed.count);
    int64_t *zero_points = NNS_TFLITE_NEW(p, int64_t, listed.count);
    if (!q || !scales || !zero_points)
        return;
    for (size_t i = 0; i < listed.count; i++) {
        scales[i] = nns_flat_float_at(listed, i);
        zero_points[i] = nns_flat_integer_at(zeros, i % zeros.count);
        /* The 16x8 converter gives zeros a scale of 0. They mean the same at any other. */
        if (tensor->holds_zeros && scales[i] == 0 && zero_points[i] == 0)
            scales[i] = FLT_MIN;
    }
    *q = (nns_quantization){listed.count, 0, scales, zero_points};
    /* Old converters gave a bias the axis of its weights. */
    if (listed.count > 1 && tensor->shape.rank != 1)
        q->axis = (int)nns_flat_integer(table, NNS_TFLITE_QUANTIZATION_AXIS, NNS_INT32, 0);
    nns_error unheeded;
    if (check_quantization(tensor, q, tensor->is_used ? p->file->err : &unheeded) == NNS_OK)
        tensor->info.quantization = q;
}

static void parse_tensor(nns_tflite_parser *p, nns_tflite_tensor *tensor)
{
    tensor->is_variable =
        nns_flat_integer(tensor->table, NNS_TFLITE_TENSOR_IS_VARIABLE, NNS_UINT8, 0);
    tensor->sparsity = nns_flat_child(tensor->table, NNS_TFLITE_TENSOR_SPARSITY);
    parse_type(p, tensor);
    find_buffer(p, tensor);
    parse_shape(p, tensor);
    parse_quantization(p, tensor);
    if (!nns_flat_failed(p->file) && !tensor->foreign && nns_shape_is_concrete(&tensor->shape))
        check_size(p->model, tensor, p->file->err);
}

static void mark_zero_fill(nns_tflite_parser *p, nns_tflite_tensor *tensors,
                           const nns_tflite_operator *op)
{
    if (nns_flat_failed(p->file) || op->code->builtin != NNS_TFLITE_FILL || op->inputs.count != 2 ||
        op->outputs.count != 1 || op->inputs.items[1] == NNS_NONE ||
        op->outputs.items[0] == NNS_NONE)
        return;
    nns_tflite_tensor *value = &tensors[op->inputs.items[1]];
    size_t index = (size_t)nns_flat_integer(value->table, NNS_TFLITE_TENSOR_BUFFER, NNS_UINT32, 0);
    if (!index || index >= p->model->buffer_count)
        return;
    const nns_tflite_buffer *buffer = &p->model->buffers[index];
    if (buffer->size == sizeof(int16_t) && !buffer->data[0] && !buffer->data[1])
        value->holds_zeros = tensors[op->outputs.items[0]].holds_zeros = true;
}

void nns_tflite_parse_tensors(nns_tflite_parser *p, nns_tflite_subgraph *subgraph,
                              nns_flat_vector tables)
{
    for (size_t i = 0; i < tables.count; i++)
        subgraph->tensors[i].table = nns_flat_table_at(tables, i);
    for (size_t i = 0; i < subgraph->operator_count; i++)
        mark_zero_fill(p, subgraph->tensors, &subgraph->operators[i]);
    /* The interface has the first claim on a name. */
    for (size_t i = 0; i < subgraph->inputs.count; i++)
        name_tensor(p, subgraph, (size_t)subgraph->inputs.items[i]);
    for (size_t i = 0; i < subgraph->outputs.count; i++)
        name_tensor(p, subgraph, (size_t)subgraph->outputs.items[i]);
    for (size_t i = 0; i < tables.count; i++) {
        name_tensor(p, subgraph, i);
        if (nns_flat_failed(p->file))
            return;
        parse_tensor(p, &subgraph->tensors[i]);
        if (nns_flat_failed(p->file))
            nns_fail_within(p->file->err, "tensor '%s'", subgraph->tensors[i].info.name);
    }
}
