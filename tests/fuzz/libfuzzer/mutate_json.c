/* Changes one value in JSON text, which may have other bytes around it. */
#include "fuzz/libfuzzer/mutate.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct span {
    size_t start, end;
} span;

static size_t skip_string(fuzz_bytes text, size_t at)
{
    for (at++; at < text.size && text.data[at] != '"'; at++)
        at += text.data[at] == '\\';
    return at < text.size ? at + 1 : text.size;
}

static size_t skip_value(fuzz_bytes text, size_t at)
{
    for (int depth = 0; at < text.size;) {
        uint8_t c = text.data[at];
        if (!depth && (c == ',' || c == ':' || c == ']' || c == '}'))
            break;
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        at = c == '"' ? skip_string(text, at) : at + 1;
    }
    return at;
}

/* Its first character, with '0' for any number. */
static uint8_t kind_of(uint8_t first)
{
    return isdigit(first) || first == '-' ? '0' : first;
}

/* A random value of a kind, or of any if `kind` is 0. It is empty if there is none. */
static span pick(fuzz_draft *draft, fuzz_bytes text, uint8_t kind)
{
    size_t start = text.size, seen = 0;
    uint8_t previous = 0;
    for (size_t at = 0; at < text.size;) {
        uint8_t c = text.data[at];
        bool starts_value = (previous == ':' || previous == ',' || previous == '[') && c != ' ';
        size_t next = c == '"' ? skip_string(text, at) : at + 1;
        bool is_key = next < text.size && text.data[next] == ':';
        if (starts_value && !is_key && (!kind || kind_of(c) == kind) && !fuzz_below(draft, ++seen))
            start = at;
        previous = c == ' ' ? previous : c;
        at = next;
    }
    return (span){start, skip_value(text, start)};
}

static bool change_number(fuzz_draft *draft, span old)
{
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)(old.end - old.start), draft->data + old.start);
    float real = fuzz_telling_float(draft);
    if (strpbrk(text, ".eE") && isfinite(real))
        snprintf(text, sizeof text, "%e", real);
    else
        snprintf(text, sizeof text, "%" PRId64,
                 fuzz_telling_integer(draft, strtoll(text, NULL, 10)));
    return fuzz_replace(draft, old.start, old.end - old.start,
                        (fuzz_bytes){(const uint8_t *)text, strlen(text)});
}

bool fuzz_mutate_json(fuzz_draft *draft, fuzz_bytes donor)
{
    fuzz_bytes text = {draft->data, draft->size};
    size_t choice = fuzz_below(draft, 10);
    span old = pick(draft, text, choice < 4 ? '0' : 0);
    size_t size = old.end - old.start;
    if (!size)
        return false;
    if (choice < 4)
        return change_number(draft, old);
    bool has_next = old.end < text.size && text.data[old.end] == ',';
    if (choice == 4 && has_next && text.data[old.start - 1] != ':')
        return fuzz_replace(draft, old.start, size + 1, (fuzz_bytes){0});
    if (choice == 5 && has_next && text.data[old.start - 1] != ':')
        return fuzz_replace(draft, old.start, 0, (fuzz_bytes){text.data + old.start, size + 1});
    span taken = pick(draft, donor, choice == 6 ? 0 : kind_of(text.data[old.start]));
    return taken.end > taken.start &&
           fuzz_replace(draft, old.start, size,
                        (fuzz_bytes){donor.data + taken.start, taken.end - taken.start});
}
