#include "codec/tensor_json.h"

#include "util/number.h"

#include <string.h>

#define ELEMENTS_PER_RESERVE 256

/* Puts a comma after each element. */
static char *print_elements(char *out, const nns_tensor *tensor, size_t first, size_t count)
{
    const void *data = tensor->data;
    nns_dtype dtype = tensor->dtype;
    if (dtype == NNS_FP32)
        return print_floats(out, (const float *)data + first, count);

    bool is_float = nns_dtype_is_float(dtype);
    double reals[ELEMENTS_PER_RESERVE]; /* which hold all but the 64-bit integers exactly */
    nns_tensor_read_reals(tensor, (int64_t)first, 1, (int64_t)count, reals);
    for (size_t i = 0; i < count; i++) {
        if (is_float)
            out =
                dtype == NNS_FP64 ? print_double(out, reals[i]) : print_float(out, (float)reals[i]);
        else if (dtype == NNS_BOOL)
            out = stpcpy(out, reals[i] != 0 ? "true" : "false");
        else if (dtype == NNS_INT64)
            out = print_signed(out, ((const int64_t *)data)[first + i]);
        else if (dtype == NNS_UINT64)
            out = print_unsigned(out, ((const uint64_t *)data)[first + i]);
        else
            out = print_signed(out, (int64_t)reals[i]);
        *out++ = ',';
    }
    return out;
}

static void write_elements(buffer *out, const nns_tensor *tensor, size_t count)
{
    for (size_t index = 0; index < count;) {
        size_t batch = count - index < ELEMENTS_PER_RESERVE ? count - index : ELEMENTS_PER_RESERVE;
        char *room = buffer_reserve(out, batch * (NUMBER_MAX_TEXT + 1));
        if (!room)
            return;
        char *end = print_elements(room, tensor, index, batch);
        index += batch;
        buffer_commit(out, (size_t)(end - room) - (index == count));
    }
}

void tensor_json_write(buffer *out, const nns_tensor *tensor, size_t count)
{
    buffer_puts(out, "[");
    write_elements(out, tensor, count);
    buffer_puts(out, "]");
}

nns_tensor tensor_row(const nns_tensor *tensor, int64_t row)
{
    nns_tensor item = {tensor->dtype, {.rank = tensor->shape.rank - 1}, tensor->data};
    size_t bytes = nns_dtype_size(tensor->dtype);
    for (int i = 0; i < item.shape.rank; i++) {
        item.shape.dims[i] = tensor->shape.dims[i + 1];
        bytes *= (size_t)item.shape.dims[i];
    }
    if (bytes > 0)
        item.data = (char *)item.data + (size_t)row * bytes;
    return item;
}

void tensor_json_write_nested(buffer *out, const nns_tensor *tensor)
{
    const nns_shape *shape = &tensor->shape;
    if (shape->rank == 0) {
        write_elements(out, tensor, 1);
    } else if (shape->rank == 1) {
        tensor_json_write(out, tensor, (size_t)shape->dims[0]);
    } else {
        buffer_puts(out, "[");
        for (int64_t i = 0; i < shape->dims[0] && out->status == NNS_OK; i++) {
            nns_tensor row = tensor_row(tensor, i);
            buffer_puts(out, i > 0 ? "," : "");
            tensor_json_write_nested(out, &row);
        }
        buffer_puts(out, "]");
    }
}
