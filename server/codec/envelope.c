#include "codec/envelope.h"

#include "util/fail.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define PLACEHOLDER "[]"
#define SEARCH_BLOCK_BYTES 16384
#define WHITE_SPACE " \t\r\n"

/* Open brackets around the members of the root, the items of `inputs`, and an item's members. */
enum {
    IN_ROOT = 1,
    IN_INPUTS = 2, /* or the members of `parameters` */
    IN_INPUT = 3,
};

/* Follows only strings and brackets. Whether the rest is JSON is for jansson to say. */
typedef struct splitter {
    const char *end;
    const char *last_string; /* before a value in an object, that is its key */
    int depth;
    bool under_inputs, under_parameters;
    size_t input;
} splitter;

static const char *skip_string(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < end;
    return at < end ? at + 1 : end;
}

/* The next quote or closing brace, or `end`. In blocks, so that the second search is in cache. */
static const char *find_quote_or_brace(const char *at, const char *end)
{
    for (size_t size; at < end; at += size) {
        size = end - at < SEARCH_BLOCK_BYTES ? (size_t)(end - at) : SEARCH_BLOCK_BYTES;
        const char *quote = memchr(at, '"', size);
        const char *brace = memchr(at, '}', quote ? (size_t)(quote - at) : size);
        if (quote || brace)
            return brace ? brace : quote;
    }
    return end;
}

/*
 * Returns the end of the array that opens at `at`, or NULL. It is the last bracket before the next
 * key or brace, which memchr finds at the speed of memory. The array's reader pairs the brackets.
 */
static const char *skip_array(const char *at, const char *end)
{
    for (;;) {
        const char *stop = find_quote_or_brace(at, end);
        const char *next = stop < end && *stop == '"' ? skip_string(stop, end) : end;
        if (next == end || next[strspn(next, WHITE_SPACE)] == ':') {
            const char *bracket = memrchr(at, ']', (size_t)(stop - at));
            return bracket ? bracket + 1 : NULL;
        }
        at = next;
    }
}

static bool follows_key(const splitter *self, const char *quoted_key)
{
    return self->last_string && strncmp(self->last_string, quoted_key, strlen(quoted_key)) == 0;
}

static bool opens_data(const splitter *self, char c)
{
    return c == '[' && self->depth == IN_INPUT && self->under_inputs &&
           follows_key(self, "\"data\"");
}

/* At the colon before a sequence's id of 2^63 or more: sets `id`, and returns the id's end. */
static const char *skip_large_id(const splitter *self, const char *at, uint64_t *id)
{
    if (*at != ':' || self->depth != IN_INPUTS || !self->under_parameters ||
        !follows_key(self, "\"" ENVELOPE_SEQUENCE_ID "\""))
        return NULL;
    at += 1 + strspn(at + 1, WHITE_SPACE);
    uint64_t number;
    if (*at == '0' || !text_read_count(&at, &number) || number <= INT64_MAX || at >= self->end ||
        strspn(at, WHITE_SPACE ",}") == 0)
        return NULL;
    *id = number;
    return at;
}

/* Returns where the next token starts. */
static const char *step(splitter *self, const char *at)
{
    if (*at == '"') {
        self->last_string = at;
        return skip_string(at, self->end);
    }
    if (*at == '[' || *at == '{') {
        if (self->depth++ == IN_ROOT) {
            self->under_inputs = follows_key(self, "\"inputs\"");
            self->under_parameters = follows_key(self, "\"parameters\"");
        }
    } else if (*at == ']' || *at == '}') {
        self->depth--;
    } else if (*at == ',' && self->depth == IN_INPUTS && self->under_inputs) {
        self->input++;
    }
    return at + 1;
}

/* Copies the text to `rest`, but for the `data` arrays, and a large id. */
static nns_status split(const char *text, size_t size, buffer *rest, envelope *parsed,
                        nns_error *err)
{
    buffer *spans = &parsed->spans;
    splitter self = {.end = text + size};
    const char *uncopied = text;
    for (const char *at = text, *end; at < self.end;) {
        if (opens_data(&self, *at)) {
            end = skip_array(at, self.end);
            if (!end)
                return nns_fail(err, NNS_BAD_INPUT,
                                "inputs[%zu]: expected \"data\" to hold numbers and end with ]",
                                self.input);
            data_span span = {self.input, at, (size_t)(end - at)};
            buffer_append(spans, &span, sizeof span);
            buffer_append(rest, uncopied, (size_t)(at - uncopied));
            buffer_puts(rest, PLACEHOLDER);
            uncopied = at = end;
        } else if ((end = skip_large_id(&self, at, &parsed->large_id))) {
            /* Of the same length, so that the position of an error holds. */
            buffer_append(rest, uncopied, (size_t)(at - uncopied));
            buffer_puts(rest, ":1");
            buffer_repeat(rest, ' ', (size_t)(end - at) - strlen(":1"));
            uncopied = at = end;
        } else {
            at = step(&self, at);
        }
        if (self.depth > ENVELOPE_MAX_DEPTH)
            return nns_fail(err, NNS_BAD_INPUT, "the JSON is nested more than %d deep",
                            ENVELOPE_MAX_DEPTH);
        if (rest->size + (size_t)(at - uncopied) > ENVELOPE_MAX_BYTES)
            return nns_fail(err, NNS_BAD_INPUT,
                            "expected at most %d bytes of JSON besides the \"data\" arrays of "
                            "\"inputs\"; binary tensors need Inference-Header-Content-Length",
                            ENVELOPE_MAX_BYTES);
    }
    buffer_append(rest, uncopied, (size_t)(self.end - uncopied));
    TRY(buffer_check(spans, err));
    return buffer_check(rest, err);
}

static size_t span_count(const envelope *self)
{
    return self->spans.size / sizeof(data_span);
}

/* jansson's position is in the text without the spans; the user needs one in theirs. */
static nns_status refuse_syntax(const envelope *self, const char *text, const json_error_t *syntax,
                                nns_error *err)
{
    const data_span *spans = (const data_span *)self->spans.data;
    const char *fault = text + syntax->position;
    for (size_t i = 0; i < span_count(self) && spans[i].text + 1 < fault; i++)
        fault += spans[i].size - strlen(PLACEHOLDER);

    size_t line = 1;
    for (const char *end; (end = memchr(text, '\n', (size_t)(fault - text))); text = end + 1)
        line++;
    return nns_fail(err, NNS_BAD_INPUT, "invalid JSON at line %zu, column %td: %s", line,
                    fault - text, syntax->text);
}

nns_status envelope_parse(envelope *self, const char *text, size_t size, nns_error *err)
{
    *self = (envelope){0};
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }
    if (size == 0)
        return nns_fail(err, NNS_BAD_INPUT, "expected a JSON object, got an empty body");
    if (memchr(text, '\0', size < 4 ? size : 4))
        return nns_fail(err, NNS_BAD_INPUT, "expected JSON in UTF-8, got UTF-16 or binary data");

    buffer rest = {0};
    nns_status status = split(text, size, &rest, self, err);
    json_error_t syntax;
    if (status == NNS_OK)
        status =
            nns_json_parse(rest.data, rest.size, JSON_REJECT_DUPLICATES, &self->root, &syntax, err);
    if (status == NNS_OK) {
        if (!self->root)
            status = refuse_syntax(self, text, &syntax, err);
        else if (!json_is_object(self->root))
            status = nns_fail(err, NNS_BAD_INPUT, "expected a JSON object, got an array");
    }
    buffer_free(&rest);
    return status;
}

static int compare_input(const void *input, const void *span)
{
    size_t wanted = *(const size_t *)input, found = ((const data_span *)span)->input;
    return (wanted > found) - (wanted < found);
}

const data_span *envelope_data(const envelope *self, size_t input)
{
    return bsearch(&input, buffer_text(&self->spans), span_count(self), sizeof(data_span),
                   compare_input);
}

void envelope_free(envelope *self)
{
    json_decref(self->root);
    buffer_free(&self->spans);
}
