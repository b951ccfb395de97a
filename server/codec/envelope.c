#include "codec/envelope.h"

#include "util/fail.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

#define PLACEHOLDER "[]"

/* Open brackets around the members of the root, the items of `inputs`, and an item's members. */
enum {
    IN_ROOT = 1,
    IN_INPUTS = 2, /* or the members of `parameters` */
    IN_INPUT = 3,
};

/* Follows only strings and brackets. Whether the rest is JSON is for jansson to say. */
typedef struct splitter {
    envelope_kind kind;
    const char *end;
    const char *last_string; /* before a value in an object, that is its key */
    int depth;
    bool under_inputs, under_parameters;
    size_t input;
} splitter;

static bool follows_key(const splitter *self, const char *quoted_key)
{
    return self->last_string && strncmp(self->last_string, quoted_key, strlen(quoted_key)) == 0;
}

/* Returns where the value starts, if `at` is the colon before tensors; else NULL. */
static const char *find_tensors(const splitter *self, const char *at)
{
    if (*at != ':')
        return NULL;
    at += 1 + strspn(at + 1, JSON_SPACES);
    bool are_next =
        self->kind == ENVELOPE_PREDICT
            ? self->depth == IN_ROOT && strncmp(at, "null", strlen("null")) != 0 &&
                  (follows_key(self, "\"instances\"") || follows_key(self, "\"inputs\""))
            : *at == '[' && self->depth == IN_INPUT && self->under_inputs &&
                  follows_key(self, "\"data\"");
    return are_next && at < self->end ? at : NULL;
}

static nns_status refuse_unended(const splitter *self, nns_error *err)
{
    if (self->kind == ENVELOPE_PREDICT)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected \"instances\" or \"inputs\" to have a value, with its brackets "
                        "and braces closed");
    return nns_fail(err, NNS_BAD_INPUT,
                    "inputs[%zu]: expected \"data\" to hold numbers and end with ]", self->input);
}

static nns_status refuse_size(const splitter *self, nns_error *err)
{
    return nns_fail(
        err, NNS_BAD_INPUT, "expected at most %d bytes of JSON besides %s", ENVELOPE_MAX_BYTES,
        self->kind == ENVELOPE_PREDICT ? "\"instances\" or \"inputs\""
                                       : "the \"data\" arrays of \"inputs\"; binary tensors need "
                                         "Inference-Header-Content-Length");
}

/* At the colon before a sequence's id of 2^63 or more: sets `id`, and returns the id's end. */
static const char *skip_large_id(const splitter *self, const char *at, uint64_t *id)
{
    if (*at != ':' || self->depth != IN_INPUTS || !self->under_parameters ||
        !follows_key(self, "\"" ENVELOPE_SEQUENCE_ID "\""))
        return NULL;
    at += 1 + strspn(at + 1, JSON_SPACES);
    uint64_t number;
    if (*at == '0' || !text_read_count(&at, &number) || number <= INT64_MAX || at >= self->end ||
        strspn(at, JSON_SPACES ",}") == 0)
        return NULL;
    *id = number;
    return at;
}

/* Returns where the next token starts. */
static const char *step(splitter *self, const char *at)
{
    if (*at == '"') {
        self->last_string = at;
        return json_skip_string(at, self->end);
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

/* Copies the text to `rest`, but for the tensors, and a large id. */
static nns_status split(envelope_kind kind, const char *text, size_t size, buffer *rest,
                        envelope *parsed, nns_error *err)
{
    buffer *spans = &parsed->spans;
    splitter self = {.kind = kind, .end = text + size};
    const char *uncopied = text;
    for (const char *at = text, *end; at < self.end;) {
        json_span tensors = {find_tensors(&self, at), self.end};
        if (tensors.at) {
            data_span span = {.input = self.input};
            if (!json_take_value(&tensors, &span.text))
                return refuse_unended(&self, err);
            buffer_append(spans, &span, sizeof span);
            buffer_append(rest, uncopied, (size_t)(span.text.at - uncopied));
            buffer_puts(rest, PLACEHOLDER);
            uncopied = at = span.text.end;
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
            return refuse_size(&self, err);
    }
    buffer_append(rest, uncopied, (size_t)(self.end - uncopied));
    TRY(buffer_check(spans, err));
    return buffer_check(rest, err);
}

static size_t span_count(const envelope *self)
{
    return self->spans.size / sizeof(data_span);
}

/* What a shell or a hand most likely did to the body. `rest` is the text that jansson read. */
static const char *likely_cause(const buffer *rest, const json_error_t *syntax)
{
    const char *start = buffer_text(rest), *first = start + strspn(start, JSON_SPACES);
    bool is_cut = json_error_code(syntax) == json_error_premature_end_of_input;
    if (!is_cut && (*first == '\'' || (*first == '{' && !strchr(first, '"'))))
        return "; JSON needs plain double quotes, and a shell may have changed them: send a file "
               "with -d @FILE";
    if (!is_cut && !strpbrk(first, "{[\n"))
        return "; if that is a file's name, curl sends the file with -d @FILE";
    return nns_json_advice(start, rest->size, syntax);
}

/* jansson's position is in the text without the spans; the user needs one in theirs. */
static nns_status refuse_syntax(const envelope *self, const char *text, const buffer *rest,
                                const json_error_t *syntax, nns_error *err)
{
    const data_span *spans = (const data_span *)self->spans.data;
    const char *fault = text + syntax->position;
    for (size_t i = 0; i < span_count(self) && spans[i].text.at + 1 < fault; i++)
        fault += (ptrdiff_t)json_span_size(spans[i].text) - (ptrdiff_t)strlen(PLACEHOLDER);

    size_t line = 1;
    for (const char *end; (end = memchr(text, '\n', (size_t)(fault - text))); text = end + 1)
        line++;
    return nns_fail(err, NNS_BAD_INPUT, "invalid JSON at line %zu, column %td: %s%s", line,
                    fault - text, syntax->text, likely_cause(rest, syntax));
}

nns_status envelope_parse(envelope *self, envelope_kind kind, const char *text, size_t size,
                          nns_error *err)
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
    nns_status status = split(kind, text, size, &rest, self, err);
    json_error_t syntax;
    if (status == NNS_OK)
        status =
            nns_json_parse(rest.data, rest.size, JSON_REJECT_DUPLICATES, &self->root, &syntax, err);
    if (status == NNS_OK) {
        if (!self->root)
            status = refuse_syntax(self, text, &rest, &syntax, err);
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
