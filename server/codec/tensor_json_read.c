#include "codec/tensor_json.h"

#include "codec/json_scan.h"
#include "codec/number_run.h"
#include "util/digits.h"
#include "util/fail.h"
#include "util/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_QUOTE 40

typedef struct open_list {
    size_t first;
    size_t fit_length, fit_end; /* of the last list at this depth, which fitted the shape */
} open_list;

/* The text ends in "]", which stops every scan of single bytes. */
typedef struct reader {
    number_run run; /* elements past its capacity are only counted */
    size_t element_size;
    bool is_float;
    bool is_regular; /* the lists must be those of the shape, with no level left out */
    open_list lists[NNS_MAX_RANK];
    int depth;
    nns_error *err;
} reader;

static const char *skip_spaces(const reader *self, const char *at)
{
    while (is_json_space(*at)) {
        at++;
        while (self->run.end - at > 8 && load_word(at) == EACH_BYTE(' '))
            at += 8;
    }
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

/* Returns what the element's type has made of it. */
static double store_real(const nns_tensor *element, double value)
{
    nns_tensor_write_reals(element, 0, 1, 1, &value);
    nns_tensor_read_reals(element, 0, 1, 1, &value);
    return value;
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
    double value = decimal_to_double(&number), stored = store_real(element, value);
    if (stored != value)
        stored = store_real(element, decimal_break_tie(&number, value));
    return isinf(stored) ? NULL : end;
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

    store_whole(element->data, element_size, number.negative ? -magnitude : magnitude);
    return end;
}

static nns_status refuse_text(const reader *self, const char *expected, const char *at)
{
    size_t size = strcspn(at, ",] \t\r\n");
    size = size == 0 ? 1 : size < LONGEST_QUOTE ? size : LONGEST_QUOTE;
    return nns_fail(self->err, NNS_BAD_INPUT, "data[%zu]: expected %s, got '%.*s'", self->run.count,
                    expected, (int)size, at);
}

static nns_status refuse_element(const reader *self, const char *at)
{
    nns_dtype dtype = self->run.tensor->dtype;
    char expected[96] = "true or false";
    if (*at == ']')
        return refuse_text(self, "an element, since JSON allows no trailing comma", at);
    if (self->is_float)
        snprintf(expected, sizeof expected, "a number that fits %s", nns_dtype_name(dtype));
    else if (dtype != NNS_BOOL)
        snprintf(expected, sizeof expected, "a whole number from %s%" PRIu64 " to %" PRIu64,
                 whole_ranges[dtype].below ? "-" : "", whole_ranges[dtype].below,
                 whole_ranges[dtype].above);
    return refuse_text(self, expected, at);
}

/* Reads one element, however it is written. Returns its end, or NULL. */
static const char *read_element(reader *self, const char *at)
{
    uint64_t spare;
    nns_tensor element = {.dtype = self->run.tensor->dtype, .data = &spare};
    if (self->run.count < self->run.capacity)
        element.data = (char *)self->run.tensor->data + self->run.count * self->element_size;
    at = self->is_float ? read_real(&element, at) : read_whole(&element, self->element_size, at);
    if (!at || !ends_element(*at))
        return NULL;
    self->run.count++;
    return at;
}

/* Reads one element or more. Returns the end of the last, or NULL. */
static const char *read_elements(reader *self, const char *at)
{
    open_list *row = &self->lists[self->depth - 1];
    size_t first = self->run.row_first = row->first;
    self->run.row_length = first == row->fit_end ? row->fit_length : 0;
    const char *end = number_run_read(&self->run, at);
    if (self->run.row_first != first)
        row->first = row->fit_end = self->run.row_first;
    return end ? end : read_element(self, at);
}

/* An inner list that is no whole slice along the last dimensions means another shape. */
static nns_status check_slice(const reader *self, size_t first)
{
    const nns_shape *shape = &self->run.tensor->shape;
    size_t length = self->run.count - first;
    size_t slice = 1;
    for (int axis = shape->rank;
         self->is_regular ? axis > self->depth : axis > 0 && slice != length && slice != 0; axis--)
        slice *= (size_t)shape->dims[axis - 1];
    if (slice == length && (length == 0 || first % length == 0))
        return NNS_OK;
    return nns_fail(self->err, NNS_BAD_INPUT,
                    "data[%zu]: a nested list of %zu elements does not fit shape %s", first, length,
                    nns_shape_format(shape).text);
}

/* A list fits if it follows one of its own length that did. */
static nns_status close_inner_list(const reader *self, open_list *list)
{
    size_t length = self->run.count - list->first;
    if (length == 0 || length != list->fit_length || list->first != list->fit_end)
        TRY(check_slice(self, list->first));
    list->fit_length = length;
    list->fit_end = self->run.count;
    return NNS_OK;
}

static nns_status refuse_depth(nns_error *err)
{
    return nns_fail(err, NNS_BAD_INPUT, "data is nested more than %d deep", NNS_MAX_RANK);
}

/* These two move `*at` past the brackets there, if any, and the spaces after them. */
static nns_status open_lists(reader *self, const char **at)
{
    for (; **at == '['; *at = skip_spaces(self, *at + 1)) {
        if (self->depth == NNS_MAX_RANK)
            return refuse_depth(self->err);
        self->lists[self->depth++].first = self->run.count;
    }
    return NNS_OK;
}

static nns_status close_lists(reader *self, const char **at)
{
    for (; **at == ']'; *at = skip_spaces(self, *at + 1)) {
        bool is_last = *at + 1 == self->run.end;
        if (--self->depth == 0)
            return is_last ? NNS_OK
                           : nns_fail(self->err, NNS_BAD_INPUT,
                                      "data goes on after its closing bracket");
        TRY(close_inner_list(self, &self->lists[self->depth]));
        if (is_last)
            return nns_fail(self->err, NNS_BAD_INPUT, "data lacks its closing bracket");
    }
    return NNS_OK;
}

/* Each turn takes opening brackets, elements, closing brackets and a comma. */
static nns_status read_lists(reader *self, const char *at)
{
    const char *after = at; /* the last element */
    for (int closed = 0;;) {
        int outer_depth = self->depth;
        TRY(open_lists(self, &at));
        int opened = self->depth - outer_depth;
        if (opened == closed && opened <= 1)
            *(opened ? &self->run.row_gap : &self->run.gap) =
                separator_of(after, (size_t)(at - after));

        bool is_empty = opened > 0 && *at == ']';
        if (self->is_regular && !is_empty && self->depth != self->run.tensor->shape.rank)
            return refuse_text(self, "an element that is nested as deeply as the first", at);
        after = is_empty ? at : read_elements(self, at);
        if (!after)
            return refuse_element(self, at);
        at = skip_spaces(self, after);

        int inner_depth = self->depth;
        TRY(close_lists(self, &at));
        if (self->depth == 0)
            return NNS_OK;
        closed = inner_depth - self->depth;
        if (*at != ',')
            return refuse_text(self, "a comma before it", at);
        at = skip_spaces(self, at + 1);
    }
}

static nns_status read_shaped(nns_engine *engine, const char *text, size_t size, bool is_regular,
                              nns_tensor *tensor, nns_error *err)
{
    size_t count, bytes;
    tensor->data = NULL;
    TRY(nns_shape_size(&tensor->shape, tensor->dtype, &count, &bytes, err));

    reader self = {.run = {.tensor = tensor,
                           .end = text + size,
                           .gap = separator_of(",", 1),
                           .row_gap = separator_of("],[", 3)},
                   .element_size = nns_dtype_size(tensor->dtype),
                   .is_float = nns_dtype_is_float(tensor->dtype),
                   .is_regular = is_regular,
                   .err = err};
    /* An element and its comma take two bytes, so a shorter text cannot fill the tensor. */
    if (count <= size / 2) {
        tensor->data = nns_engine_alloc(engine, bytes, err);
        if (!tensor->data)
            return err->status;
        self.run.capacity = count;
    }
    TRY(read_lists(&self, text));
    if (self.run.count != count)
        return nns_fail(err, NNS_BAD_INPUT, "expected %zu elements for shape %s, got %zu", count,
                        nns_shape_format(&tensor->shape).text, self.run.count);
    return NNS_OK;
}

nns_status tensor_json_read(nns_engine *engine, const char *text, size_t size, nns_tensor *tensor,
                            nns_error *err)
{
    return read_shaped(engine, text, size, false, tensor, err);
}

/* The length of the first list at each depth. The reader holds the others to that. */
static nns_status measure_lists(const char *at, const char *end, nns_shape *shape, nns_error *err)
{
    *shape = (nns_shape){0};
    for (; *at == '[' || is_json_space(*at); at++) {
        if (*at == '[' && shape->rank == NNS_MAX_RANK)
            return refuse_depth(err);
        if (*at == '[')
            shape->dims[shape->rank++] = 1;
    }
    int64_t *innermost = &shape->dims[shape->rank - 1];
    for (*innermost = *at != ']'; *at != ']'; at++)
        *innermost += *at == ',';

    for (int depth = shape->rank, firsts_open = depth; at < end && depth > 0; at++) {
        if (*at == '[') {
            shape->dims[firsts_open - 1] += depth == firsts_open;
            if (++depth == shape->rank)
                at = (const char *)memchr(at, ']', (size_t)(end - at)) - 1;
        } else if (*at == ']' && --depth < firsts_open) {
            firsts_open = depth;
        }
    }
    return NNS_OK;
}

/* The last of `dims` is 0. */
static bool take_empty_lists(json_span *rest, const int64_t *dims)
{
    bool fits = json_take(rest, "[");
    for (int64_t i = 0; fits && i < *dims; i++)
        fits = (i == 0 || json_take(rest, ",")) && take_empty_lists(rest, dims + 1);
    return fits && json_take(rest, "]");
}

static nns_status read_scalar(nns_engine *engine, const char *text, size_t size, nns_tensor *tensor,
                              nns_error *err)
{
    buffer list = {.engine = engine};
    buffer_reserve(&list, size + strlen("[]"));
    buffer_puts(&list, "[");
    buffer_append(&list, text, size);
    buffer_puts(&list, "]");
    tensor->shape = (nns_shape){0};
    nns_status status = buffer_check(&list, err);
    if (status == NNS_OK)
        status = tensor_json_read(engine, list.data, list.size, tensor, err);
    buffer_free(&list);
    return status;
}

nns_status tensor_json_read_nested(nns_engine *engine, const char *text, size_t size,
                                   nns_tensor *tensor, nns_error *err)
{
    tensor->data = NULL;
    if (size == 0 || text[0] != '[' || text[size - 1] != ']')
        return read_scalar(engine, text, size, tensor, err);
    const nns_shape *shape = &tensor->shape;
    TRY(measure_lists(text, text + size, &tensor->shape, err));
    /* The reader counts elements, so without any a short text could stand for 2^40 lists. */
    if (shape->dims[shape->rank - 1] == 0 &&
        !take_empty_lists(&(json_span){text, text + size}, shape->dims))
        return nns_fail(err, NNS_BAD_INPUT, "expected each list to fit shape %s, as the first do",
                        nns_shape_format(shape).text);
    return read_shaped(engine, text, size, true, tensor, err);
}
