#include "codec/file_input.h"

#include "util/fail.h"

#include <gnutls/gnutls.h>
#include <stdlib.h>
#include <string.h>

#define DATA_URL "data:"
#define DATA_URL_END ";base64,"

enum {
    GROUP = 4,                   /* digits, which stand for three bytes */
    BLOCK_DIGITS = 2048 * GROUP, /* decoded at a time, since gnutls allocates outside the budget */
    LONGEST_MEDIA_TYPE = 200,
};

bool model_takes_files(const nns_model_info *model)
{
    for (size_t i = 0; i < model->input_count; i++) {
        if (model->inputs[i].is_file)
            return true;
    }
    return false;
}

nns_tensor file_input_at(const char *bytes, size_t size)
{
    return (nns_tensor){NNS_UINT8, {1, {(int64_t)size}}, (char *)bytes};
}

bool file_input_take_wrapper(json_span *rest)
{
    json_span after = *rest;
    if (!json_take(&after, "{") || !json_take(&after, "\"b64\"") || !json_take(&after, ":"))
        return false;
    *rest = after;
    return true;
}

/* JSON writers escape more than they must: PHP writes \/, .NET \u002B and Gson \u003d. */
static int take_character(json_span *text)
{
    unsigned char c = (unsigned char)*text->at++;
    if (c != '\\' || text->at == text->end)
        return c;
    c = (unsigned char)*text->at++;
    if (c != 'u' || json_span_size(*text) < strlen("002B"))
        return c == '/' ? c : c == 'n' || c == 'r' || c == 't' ? ' ' : '\\';
    char hex[sizeof "002B"] = "";
    memcpy(hex, text->at, strlen("002B"));
    text->at += strlen("002B");
    return (int)strtol(hex, NULL, 16);
}

static bool is_digit(int c)
{
    return (unsigned)((c | ' ') - 'a') < 26 || (unsigned)(c - '/') <= 10 || c == '+';
}

/* Fills `block` with digits of the standard alphabet, and pads the last group. */
static nns_status gather_digits(json_span *text, const char *start, gnutls_datum_t *block,
                                nns_error *err)
{
    bool is_padded = false;
    for (block->size = 0; text->at < text->end && block->size < BLOCK_DIGITS;) {
        const char *place = text->at;
        int c = take_character(text);
        c = c == '-' ? '+' : c == '_' ? '/' : c;
        if (is_digit(c) && !is_padded)
            block->data[block->size++] = (unsigned char)c;
        else if (c == '=')
            is_padded = true;
        else if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return nns_fail(err, NNS_BAD_INPUT, "expected base64, got '%.*s' at character %td%s",
                            (int)(text->at - place), place, place - start + 1,
                            is_padded ? ", after its padding" : "");
    }
    while (block->size % GROUP != 0)
        block->data[block->size++] = '=';
    return NNS_OK;
}

static nns_status decode_base64(nns_engine *engine, json_span text, nns_tensor *file,
                                nns_error *err)
{
    *file = file_input_at(nns_engine_alloc(engine, (json_span_size(text) / GROUP + 1) * 3, err), 0);
    if (!file->data)
        return err->status;
    for (const char *start = text.at;;) {
        unsigned char digits[BLOCK_DIGITS];
        gnutls_datum_t block = {digits, 0}, bytes;
        TRY(gather_digits(&text, start, &block, err));
        if (block.size == 0)
            return NNS_OK;
        int failure = gnutls_base64_decode2(&block, &bytes);
        if (failure == GNUTLS_E_MEMORY_ERROR)
            return fail_no_memory(err);
        if (failure)
            return nns_fail(err, NNS_BAD_INPUT,
                            "expected base64, got text that ends within a byte");
        memcpy((char *)file->data + file->shape.dims[0], bytes.data, bytes.size);
        file->shape.dims[0] += bytes.size;
        gnutls_free(bytes.data);
    }
}

static nns_status skip_data_url_head(json_span *text, nns_error *err)
{
    if (!json_take(text, DATA_URL))
        return NNS_OK;
    size_t size = json_span_size(*text);
    const char *end = memmem(text->at, size < LONGEST_MEDIA_TYPE ? size : LONGEST_MEDIA_TYPE,
                             DATA_URL_END, strlen(DATA_URL_END));
    if (!end)
        return nns_fail(err, NNS_BAD_INPUT, "expected a data URL to have \"" DATA_URL_END "\"");
    text->at = end + strlen(DATA_URL_END);
    return NNS_OK;
}

/* Sets `contents` to what lies between its quotes. */
static bool take_only_string(json_span *rest, json_span *contents)
{
    size_t lists = 0;
    while (json_take(rest, "["))
        lists++;
    bool is_wrapped = file_input_take_wrapper(rest);
    if (!json_take(rest, "\""))
        return false;
    *contents = (json_span){rest->at, json_skip_string(rest->at - 1, rest->end) - 1};
    if (contents->end < contents->at || *contents->end != '"')
        return false;
    rest->at = contents->end + 1;
    if (is_wrapped && !json_take(rest, "}"))
        return false;
    while (lists > 0 && json_take(rest, "]"))
        lists--;
    return lists == 0 && rest->at == rest->end;
}

nns_status file_input_read_json(nns_engine *engine, json_span text, nns_tensor *file,
                                nns_error *err)
{
    json_span contents;
    file->data = NULL;
    if (!take_only_string(&text, &contents))
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected one image in each request, as a string of base64 or as "
                        "{\"b64\": \"...\"}, got %s",
                        json_take(&text, ",") ? "more" : "other JSON");
    TRY(skip_data_url_head(&contents, err));
    return decode_base64(engine, contents, file, err);
}
