#include "util/text_proto.h"

#include "util/fail.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define END (-1)

typedef struct parser {
    const char *at, *end;
    int line;
    proto_field *free_field;
    char *free_text;
    nns_error *err;
} parser;

static int peek(const parser *self)
{
    return self->at < self->end ? (unsigned char)*self->at : END;
}

static bool is_among(int byte, const char *bytes)
{
    return byte > 0 && strchr(bytes, byte);
}

static bool is_at(const parser *self, const char *bytes)
{
    size_t size = strlen(bytes);
    return (size_t)(self->end - self->at) >= size && memcmp(self->at, bytes, size) == 0;
}

/* Moves past spaces and comments, and returns the byte that follows. */
static int next_token(parser *self)
{
    for (bool in_comment = false; peek(self) != END; self->at++) {
        if (is_among(peek(self), "\r\n")) {
            self->line += !is_at(self, "\r\n");
            in_comment = false;
        } else if (peek(self) == '#') {
            in_comment = true;
        } else if (!in_comment && !is_among(peek(self), " \t\v\f")) {
            break;
        }
    }
    return peek(self);
}

static bool skip(parser *self, int byte)
{
    bool found = next_token(self) == byte;
    self->at += found;
    return found;
}

/* What an editor may have put there, unseen. */
static const char *describe_stray(const parser *self)
{
    if (is_at(self, "\u201c") || is_at(self, "\u201d") || is_at(self, "\u2018") ||
        is_at(self, "\u2019"))
        return "a curly quote; use a straight one";
    if (is_at(self, "\u00a0"))
        return "a no-break space; use a plain one";
    if (peek(self) == '\0' || peek(self) >= 0xfe)
        return "bytes that are not UTF-8 text; if the file is UTF-16, save it as UTF-8";
    return peek(self) == END ? "the end of the file" : NULL;
}

static nns_status unexpected(const parser *self, const char *expected)
{
    char shown[32];
    const char *stray = describe_stray(self);
    int byte = peek(self);
    snprintf(shown, sizeof shown, byte >= ' ' && byte <= '~' ? "'%c'" : "the byte 0x%02x", byte);
    return nns_fail(self->err, NNS_BAD_MODEL, "line %d: expected %s, got %s", self->line, expected,
                    stray ? stray : shown);
}

static void put(parser *self, uint32_t byte)
{
    *self->free_text++ = (char)byte;
}

static bool is_in_word(int byte, const char *punctuation)
{
    return (byte > 0 && byte < 0x80 && isalnum(byte)) || is_among(byte, punctuation);
}

static nns_status read_word(parser *self, const char *punctuation, const char *expected)
{
    if (!is_in_word(next_token(self), punctuation))
        return unexpected(self, expected);
    while (is_in_word(peek(self), punctuation))
        put(self, (unsigned char)*self->at++);
    put(self, '\0');
    return NNS_OK;
}

/* Reads up to `most` digits. Fewer than `least` give 0. */
static uint32_t read_digits(parser *self, uint32_t base, int least, int most)
{
    const char *digits = base == 8 ? "01234567" : "0123456789abcdefABCDEF";
    uint32_t value = 0;
    int count = 0;
    for (; count < most && is_among(peek(self), digits); count++) {
        uint32_t place = (uint32_t)(strchr(digits, *self->at++) - digits);
        value = value * base + (place < 16 ? place : place - 6);
    }
    return count < least ? 0 : value;
}

static void put_utf8(parser *self, uint32_t code)
{
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    put(self, (following ? 0xff80U >> following : 0) | code >> 6 * following);
    while (following-- > 0)
        put(self, 0x80 | (code >> 6 * following & 0x3f));
}

/* After the backslash. */
static nns_status read_escape(parser *self)
{
    static const char letters[] = "abfnrtv?\\'\"", bytes[] = "\a\b\f\n\r\t\v?\\'\"";
    int letter = peek(self), unicode_digits = letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    uint32_t code;
    self->at += is_among(letter, letters) || is_among(letter, "xXuU");
    if (is_among(letter, letters))
        code = (uint32_t)bytes[strchr(letters, letter) - letters];
    else if (unicode_digits)
        code = read_digits(self, 16, unicode_digits, unicode_digits);
    else
        code = is_among(letter, "xX") ? read_digits(self, 16, 1, 2) : read_digits(self, 8, 1, 3);

    if (code == 0 || code > (unicode_digits ? 0x10ffffU : 0xffU))
        return nns_fail(self->err, NNS_BAD_MODEL,
                        "line %d: expected an escape for a character other than NUL after '\\'",
                        self->line);
    (unicode_digits ? put_utf8 : put)(self, code);
    return NNS_OK;
}

/* Strings that follow one another are one. */
static nns_status read_string(parser *self)
{
    while (is_among(next_token(self), "\"'")) {
        int quote = (unsigned char)*self->at++;
        for (int byte; (byte = peek(self)) != quote;) {
            if (byte <= 0 || is_among(byte, "\r\n"))
                return nns_fail(self->err, NNS_BAD_MODEL, "line %d: a string lacks its closing %c",
                                self->line, quote);
            self->at++;
            if (byte == '\\')
                TRY(read_escape(self));
            else
                put(self, (uint32_t)byte);
        }
        self->at++;
    }
    put(self, '\0');
    return NNS_OK;
}

static nns_status read_fields(parser *self, proto_field *message, int closer, int depth);

/* Puts the new field at `*tail`, and moves that on. */
static nns_status read_value(parser *self, const char *name, proto_field ***tail, int depth)
{
    int first = next_token(self);
    proto_field *field = self->free_field++;
    *field = (proto_field){.name = name, .text = "", .line = self->line};
    **tail = field;
    *tail = &field->next;
    if (skip(self, '{') || skip(self, '<'))
        return read_fields(self, field, first == '{' ? '}' : '>', depth + 1);

    field->text = self->free_text;
    field->kind = is_among(first, "\"'") ? PROTO_STRING : PROTO_WORD;
    if (field->kind == PROTO_STRING)
        return read_string(self);
    if (skip(self, '-'))
        put(self, '-');
    return read_word(self, "_.+-", "a value");
}

static nns_status read_field(parser *self, proto_field ***tail, int depth)
{
    const char *name = self->free_text;
    TRY(read_word(self, "_", "a field's name"));
    if (!skip(self, ':') && !is_among(peek(self), "{<["))
        return unexpected(self, "':' after a field's name");
    if (!skip(self, '['))
        return read_value(self, name, tail, depth);
    while (!skip(self, ']')) {
        TRY(read_value(self, name, tail, depth));
        if (!skip(self, ',') && peek(self) != ']')
            return unexpected(self, "',' or ']'");
    }
    return NNS_OK;
}

static nns_status read_fields(parser *self, proto_field *message, int closer, int depth)
{
    if (depth > TEXT_PROTO_MAX_DEPTH)
        return nns_fail(self->err, NNS_BAD_MODEL, "line %d: expected at most %d levels of messages",
                        self->line, TEXT_PROTO_MAX_DEPTH);
    for (proto_field **tail = &message->first; next_token(self) != closer;) {
        if (peek(self) == END)
            return proto_fail(message, self->err, "the file ends before its '%c'", closer);
        TRY(read_field(self, &tail, depth));
        if (!skip(self, ','))
            skip(self, ';');
    }
    self->at += closer != END;
    return NNS_OK;
}

nns_status text_proto_parse(const char *text, size_t size, proto_field **root, nns_error *err)
{
    *root = NULL;
    if (size > TEXT_PROTO_MAX_BYTES)
        return nns_fail(err, NNS_BAD_MODEL, "line 1: expected a file of at most %zu bytes",
                        TEXT_PROTO_MAX_BYTES);

    /* A field takes two bytes of the source at least, and a text one for each that it keeps. */
    size_t most_fields = size / 2 + 2;
    proto_field *fields = malloc(most_fields * sizeof *fields + 2 * size);
    if (!fields)
        return fail_no_memory(err);
    fields[0] = (proto_field){.name = "", .text = "", .line = 1};
    parser self = {text, text + size, 1, fields + 1, (char *)(fields + most_fields), err};
    if (is_at(&self, BYTE_ORDER_MARK))
        self.at += strlen(BYTE_ORDER_MARK);

    nns_status status = read_fields(&self, fields, END, 0);
    if (status == NNS_OK)
        *root = fields;
    else
        free(fields);
    return status;
}

static proto_field *find_from(proto_field *field, const char *name)
{
    while (field && field->name != name && strcmp(field->name, name) != 0)
        field = field->next;
    return field;
}

proto_field *proto_first(const proto_field *message, const char *name)
{
    return message ? find_from(message->first, name) : NULL;
}

proto_field *proto_next(const proto_field *field)
{
    return find_from(field->next, field->name);
}

size_t proto_count(const proto_field *message, const char *name)
{
    size_t count = 0;
    for (const proto_field *field = proto_first(message, name); field; field = proto_next(field))
        count++;
    return count;
}

nns_status proto_fail(const proto_field *field, nns_error *err, const char *format, ...)
{
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return nns_fail(err, NNS_BAD_MODEL, "line %d: %.60s: %s", field->line, field->name, message);
}

static nns_status fail_value(const proto_field *field, const char *expected, nns_error *err)
{
    const char *quote = field->kind == PROTO_STRING ? "\"" : "";
    return proto_fail(field, err, "expected %s, got %s%.60s%s", expected, quote,
                      field->kind == PROTO_MESSAGE ? "a message" : field->text, quote);
}

nns_status proto_take(proto_field *field, proto_kind kind, nns_error *err)
{
    static const char *const kinds[] = {"a message in braces", "a string in quotes",
                                        "a value without quotes"};
    if (field && field->kind != kind)
        return fail_value(field, kinds[kind], err);
    if (field)
        field->taken = true;
    return NNS_OK;
}

nns_status proto_take_bool(proto_field *field, bool *value, nns_error *err)
{
    static const char *const words[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
    if (!field)
        return NNS_OK;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(field->text, words[i]) == 0) {
            *value = i % 2;
            return proto_take(field, PROTO_WORD, err);
        }
    }
    return fail_value(field, "true or false", err);
}

nns_status proto_take_integer(proto_field *field, int64_t min, int64_t max, int64_t *value,
                              nns_error *err)
{
    if (!field)
        return NNS_OK;
    TRY(proto_take(field, PROTO_WORD, err));
    char *end, expected[80];
    int64_t number = strtoll(field->text, &end, 0); /* it saturates, as suits a uint64's "never" */
    if (*end == '\0' && number >= min && number <= max) {
        *value = number;
        return NNS_OK;
    }
    snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, min, max);
    return fail_value(field, expected, err);
}

nns_status proto_take_one(const proto_field *message, const char *name, proto_kind kind,
                          proto_field **field, nns_error *err)
{
    *field = proto_first(message, name);
    const proto_field *again = *field ? proto_next(*field) : NULL;
    if (again)
        return proto_fail(again, err, "it was given on line %d already", (*field)->line);
    return proto_take(*field, kind, err);
}
