/*
 * Nearly all of a tensor's text is a run: plain numbers, with the same bytes between every two,
 * and other same bytes between every two rows.
 */
#ifndef SERVER_CODEC_NUMBER_RUN_H
#define SERVER_CODEC_NUMBER_RUN_H

#include <nnservd.h>

/* The largest magnitudes of an integer type, below and above zero. */
typedef struct whole_range {
    uint64_t below, above;
} whole_range;

extern const whole_range whole_ranges[];

void store_whole(void *element, size_t size, uint64_t bits);

typedef struct separator {
    const char *text;
    size_t size;
    uint64_t head, head_mask; /* its first eight bytes at most */
} separator;

separator separator_of(const char *text, size_t size);

typedef struct number_run {
    const nns_tensor *tensor;
    size_t count, capacity; /* of elements */
    const char *end;
    separator gap, row_gap;
    size_t row_length; /* 0 ends the run with its row */
    size_t row_first;
} number_run;

/*
 * Reads from `at` for as long as it can, and updates `count` and `row_first`. Returns the end of
 * the last number, or NULL if it read none. Whatever is wrong or unusual is left to the caller.
 */
const char *number_run_read(number_run *self, const char *at);

static inline bool is_json_space(char c)
{
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

static inline bool ends_element(char c)
{
    return c == ',' || c == ']' || is_json_space(c);
}

#endif
