#include "codec/number_run.h"

#include "codec/plain_number.h"

const whole_range whole_ranges[] = {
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

void store_whole(void *element, size_t size, uint64_t bits)
{
    if (size == 1)
        *(uint8_t *)element = (uint8_t)bits;
    else if (size == 2)
        *(uint16_t *)element = (uint16_t)bits;
    else if (size == 4)
        *(uint32_t *)element = (uint32_t)bits;
    else
        *(uint64_t *)element = bits;
}

separator separator_of(const char *text, size_t size)
{
    separator made = {.text = text, .size = size};
    for (size_t i = size < sizeof made.head ? size : sizeof made.head; i > 0; i--) {
        made.head = made.head << 8 | (uint8_t)text[i - 1];
        made.head_mask = made.head_mask << 8 | UINT8_MAX;
    }
    return made;
}

/* From the front, so that a comparison that fails has read only what the caller then skips. */
ALWAYS_INLINE bool is_separator(const separator *gap, const char *at)
{
    if ((load_word(at) & gap->head_mask) != gap->head)
        return false;
    for (size_t done = 8; done < gap->size; done += 8) {
        size_t next = done + 8 < gap->size ? done : gap->size - 8;
        if (load_word(at + next) != load_word(gap->text + next))
            return false;
    }
    return true;
}

/* What an element can be, in a form that takes one comparison. */
typedef struct whole_limits {
    size_t size;
    int64_t least;
    uint64_t span;
} whole_limits;

ALWAYS_INLINE const char *read_plain_whole(const char *at, const whole_limits *limits,
                                           void *element)
{
    int64_t value;
    at = plain_whole(at, &value);
    if (!at || (uint64_t)(value - limits->least) > limits->span)
        return NULL;
    store_whole(element, limits->size, (uint64_t)value);
    return at;
}

/* Without `limits`, the elements are FP32. */
ALWAYS_INLINE const char *read_run(number_run *self, const char *at, const whole_limits *limits)
{
    size_t reach = PLAIN_NUMBER_REACH + self->gap.size + self->row_gap.size + sizeof(uint64_t);
    if ((size_t)(self->end - at) < reach || self->count >= self->capacity)
        return NULL;
    const char *last_start = self->end - reach, *last_end = NULL;
    char *data = self->tensor->data;
    size_t count = self->count;
    for (bool goes_on = true; goes_on;) {
        const char *end = limits ? read_plain_whole(at, limits, data + count * limits->size)
                                 : plain_float(at, (float *)data + count);
        if (!end)
            break;
        if (is_separator(&self->gap, end)) {
            at = end + self->gap.size;
        } else if (count + 1 - self->row_first == self->row_length &&
                   is_separator(&self->row_gap, end)) {
            at = end + self->row_gap.size;
            self->row_first = count + 1;
        } else if (ends_element(*end)) {
            at = self->end;
        } else {
            break;
        }
        last_end = end;
        goes_on = ++count < self->capacity && at <= last_start;
    }
    self->count = count;
    /* The caller reads the last separator again. */
    if (last_end && self->row_first == count)
        self->row_first -= self->row_length;
    return last_end;
}

static __attribute__((noinline)) const char *read_floats(number_run *self, const char *at)
{
    return read_run(self, at, NULL);
}

static uint64_t within_32_bits(uint64_t magnitude)
{
    return magnitude < UINT32_MAX ? magnitude : UINT32_MAX;
}

static __attribute__((noinline)) const char *read_wholes(number_run *self, const char *at)
{
    nns_dtype dtype = self->tensor->dtype;
    uint64_t below = within_32_bits(whole_ranges[dtype].below);
    whole_limits limits = {nns_dtype_size(dtype), -(int64_t)below,
                           below + within_32_bits(whole_ranges[dtype].above)};
    return read_run(self, at, &limits);
}

const char *number_run_read(number_run *self, const char *at)
{
    if (self->tensor->dtype == NNS_FP32)
        return read_floats(self, at);
    return nns_dtype_is_float(self->tensor->dtype) ? NULL : read_wholes(self, at);
}
