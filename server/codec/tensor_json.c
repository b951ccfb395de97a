#include "codec/tensor_json.h"

#include "codec/number.h"
#include "util/fail.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_QUOTE = 40,
    ELEMENTS_PER_RESERVE = 256,
};

/* The largest magnitudes of an integer type, below and above zero. */
typedef struct whole_range {
    uint64_t below, above;
} whole_range;

static const whole_range whole_ranges[] = {
    [NNS_BOOL] = {0, 1},
    [NNS_UINT8] = {0, UINT8_MAX},
    [NNS_UINT16] = {0, UINT16_MAX},
    [NNS_UINT32] = {0, UINT32_MAX},
    [NNS_UINT64] = {0, UINT64_MAX},
    [NNS_INT8] = {INT8_MAX + UINT64_C(1), INT8_MAX},
    [NNS_INT16] = {INT16_MAX + UINT64_C(1), INT16_MAX},
    [NNS_INT32] = {INT32_MAX + UINT64_C(1), INT32_MAX},
    [NNS_INT64] = {INT64_MAX + UINT64_C(1), INT64_MAX},
};

/* The text ends in "]", which stops every scan: none of them needs to know the size. */
typedef struct reader {
    const nns_tensor *tensor;
    size_t element_size;
    bool is_float;
    size_t capacity; /* elements past it are only counted */
    size_t count;
    const char *end;
    nns_error *err;
} reader;

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static const char *skip_spaces(const char *at)
{
    while (is_space(*at))
        at++;
    return at;
}

static const char *skip_word(const char *at, const char *word)
{
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

static const char *read_non_finite(const nns_tensor *element, const char *at)
{
    double value = *at == 'N' ? NAN : *at == '-' ? -INFINITY : INFINITY;
    nns_tensor_write_reals(element, 0, 1, 1, &value);
    return *at == 'N' ? skip_word(at, "NaN") : skip_word(at + (*at == '-'), "Infinity");
}

static const char *read_real(const nns_tensor *element, const char *at)
{
    decimal number;
    const char *end = decimal_scan(at, &number);
    if (!end)
        return read_non_finite(element, at);

    if (element->dtype == NNS_FP32) {
        float value = decimal_to_float(&number);
        memcpy(element->data, &value, sizeof value);
        return isinf(value) ? NULL : end;
    }
    double value = decimal_to_double(&number);
    nns_tensor_write_reals(element, 0, 1, 1, &value);
    nns_tensor_read_reals(element, 0, 1, 1, &value);
    return isinf(value) ? NULL : end;
}

static const char *read_whole(const nns_tensor *element, size_t element_size, const char *at)
{
    if (element->dtype == NNS_BOOL && (*at == 't' || *at == 'f')) {
        *(uint8_t *)element->data = *at == 't';
        return skip_word(at, *at == 't' ? "true" : "false");
    }
    decimal number;
    uint64_t magnitude;
    const char *end = decimal_scan(at, &number);
    const whole_range *range = &whole_ranges[element->dtype];
    if (!end || !decimal_to_whole(&number, &magnitude) ||
        magnitude > (number.negative ? range->below : range->above))
        return NULL;

    uint64_t bits = number.negative ? -magnitude : magnitude;
    if (element_size == 1)
        *(uint8_t *)element->data = (uint8_t)bits;
    else if (element_size == 2)
        *(uint16_t *)element->data = (uint16_t)bits;
    else if (element_size == 4)
        *(uint32_t *)element->data = (uint32_t)bits;
    else
        *(uint64_t *)element->data = bits;
    return end;
}

static nns_status refuse_text(const reader *self, const char *expected, const char *at)
{
    size_t size = strcspn(at, ",] \t\r\n");
    size = size == 0 ? 1 : size < LONGEST_QUOTE ? size : LONGEST_QUOTE;
    return nns_fail(self->err, NNS_BAD_INPUT, "data[%zu]: expected %s, got '%.*s'", self->count,
                    expected, (int)size, at);
}

static nns_status refuse_element(const reader *self, const char *at)
{
    nns_dtype dtype = self->tensor->dtype;
    char expected[96] = "true or false";
    if (self->is_float)
        snprintf(expected, sizeof expected, "a number that fits %s", nns_dtype_name(dtype));
    else if (dtype != NNS_BOOL)
        snprintf(expected, sizeof expected, "a whole number from %s%" PRIu64 " to %" PRIu64,
                 whole_ranges[dtype].below ? "-" : "", whole_ranges[dtype].below,
                 whole_ranges[dtype].above);
    return refuse_text(self, expected, at);
}

/* Returns the element's end, or NULL. */
static const char *read_element(const reader *self, nns_tensor *element, void *spare,
                                const char *at)
{
    element->data = self->count < self->capacity
                        ? (char *)self->tensor->data + self->count * self->element_size
                        : spare;
    at = self->is_float ? read_real(element, at) : read_whole(element, self->element_size, at);
    return at && (*at == ',' || *at == ']' || is_space(*at)) ? at : NULL;
}

/* An inner list must be a whole slice along the last dimensions, or the data means another shape.
 */
static nns_status check_slice(const reader *self, size_t first)
{
    const nns_shape *shape = &self->tensor->shape;
    size_t length = self->count - first;
    size_t slice = 1;
    for (int axis = shape->rank; axis > 0 && slice != length && slice != 0; axis--)
        slice *= (size_t)shape->dims[axis - 1];
    if (slice == length && (length == 0 || first % length == 0))
        return NNS_OK;
    return nns_fail(self->err, NNS_BAD_INPUT,
                    "data[%zu]: a nested list of %zu elements does not fit shape %s", first, length,
                    nns_shape_format(shape).text);
}

/* Reads the list that opens at `*cursor`, and moves past it. */
static nns_status read_list(reader *self, const char **cursor, int depth)
{
    if (depth > NNS_MAX_RANK)
        return nns_fail(self->err, NNS_BAD_INPUT, "data is nested more than %d deep", NNS_MAX_RANK);

    nns_tensor element = {.dtype = self->tensor->dtype};
    uint64_t spare;
    const char *at = skip_spaces(*cursor + 1);
    for (bool more = *at != ']'; more;) {
        if (*at == '[') {
            size_t first = self->count;
            TRY(read_list(self, &at, depth + 1));
            TRY(check_slice(self, first));
            if (at == self->end)
                return nns_fail(self->err, NNS_BAD_INPUT, "data lacks its closing bracket");
        } else {
            const char *end = read_element(self, &element, &spare, at);
            if (!end)
                return refuse_element(self, at);
            at = end;
            self->count++;
        }
        at = skip_spaces(at);
        more = *at == ',';
        if (more)
            at = skip_spaces(at + 1);
        else if (*at != ']')
            return refuse_text(self, "a comma before it", at);
    }
    *cursor = at + 1;
    return NNS_OK;
}

nns_status tensor_json_read(nns_engine *engine, const char *text, size_t size, nns_tensor *tensor,
                            nns_error *err)
{
    size_t count, bytes;
    tensor->data = NULL;
    TRY(nns_shape_size(&tensor->shape, tensor->dtype, &count, &bytes, err));

    reader self = {.tensor = tensor,
                   .element_size = nns_dtype_size(tensor->dtype),
                   .is_float = nns_dtype_is_float(tensor->dtype),
                   .end = text + size,
                   .err = err};
    /* An element and its comma take two bytes, so a shorter text cannot fill the tensor. */
    if (count <= size / 2) {
        tensor->data = nns_engine_alloc(engine, bytes, err);
        if (!tensor->data)
            return err->status;
        self.capacity = count;
    }
    TRY(read_list(&self, &text, 1));
    if (self.count != count)
        return nns_fail(err, NNS_BAD_INPUT, "expected %zu elements for shape %s, got %zu", count,
                        nns_shape_format(&tensor->shape).text, self.count);
    return NNS_OK;
}

static char *print_element(char *out, const nns_tensor *tensor, size_t index)
{
    const void *data = tensor->data;
    double real;
    switch (tensor->dtype) {
    case NNS_FP32:
        return print_float(out, ((const float *)data)[index]);
    case NNS_FP64:
        return print_double(out, ((const double *)data)[index]);
    case NNS_BOOL:
        return stpcpy(out, ((const uint8_t *)data)[index] ? "true" : "false");
    case NNS_INT64:
        return print_signed(out, ((const int64_t *)data)[index]);
    case NNS_UINT64:
        return print_unsigned(out, ((const uint64_t *)data)[index]);
    default: /* a double holds each of the narrower types exactly */
        nns_tensor_read_reals(tensor, (int64_t)index, 1, 1, &real);
        return nns_dtype_is_float(tensor->dtype) ? print_float(out, (float)real)
                                                 : print_signed(out, (int64_t)real);
    }
}

void tensor_json_write(buffer *out, const nns_tensor *tensor, size_t count)
{
    buffer_puts(out, "[");
    for (size_t index = 0; index < count;) {
        size_t batch = count - index < ELEMENTS_PER_RESERVE ? count - index : ELEMENTS_PER_RESERVE;
        char *room = buffer_reserve(out, batch * (NUMBER_MAX_TEXT + 1));
        if (!room)
            return;
        char *at = room;
        for (size_t stop = index + batch; index < stop; index++) {
            *at = ',';
            at = print_element(at + (index > 0), tensor, index);
        }
        buffer_commit(out, (size_t)(at - room));
    }
    buffer_puts(out, "]");
}
