/* Reads net.json as JSON, in the forms that editors save. */
#include "formats/compose/choices.h"
#include "formats/compose/network.h"

#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

static bool is_utf16(const uint8_t *text, size_t size)
{
    return size >= 2 && (!text[0] || !text[1] || (text[0] >= 0xfe && text[1] >= 0xfe));
}

static nns_status parse(const char *text, size_t size, json_t **root, nns_error *err)
{
    if (is_utf16((const uint8_t *)text, size))
        return nns_fail(err, NNS_BAD_MODEL, "the file is UTF-16; save it as UTF-8");
    size_t mark = strlen(UTF8_MARK);
    if (size >= mark && memcmp(text, UTF8_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }
    if (!size)
        return nns_fail(err, NNS_BAD_MODEL, "the file is empty");
    json_error_t syntax;
    NNS_TRY(nns_json_parse(text, size, JSON_REJECT_DUPLICATES, root, &syntax, err));
    if (!*root)
        return nns_fail(err, NNS_BAD_MODEL, "line %d, column %d: %s%s", syntax.line, syntax.column,
                        syntax.text, nns_json_advice(text, size, &syntax));
    return NNS_OK;
}

static nns_status read_open(nns_file *file, nns_budget *budget, json_t **root, nns_error *err)
{
    if (file->size > NNS_MAX_NETWORK_BYTES)
        return nns_fail(err, NNS_BAD_MODEL, "the file has %" PRIu64 " bytes, and may have %d",
                        file->size, NNS_MAX_NETWORK_BYTES);
    char *text = nns_alloc(budget, file->size, err);
    NNS_NEED(text, err);
    nns_status status = nns_file_read(file, text, file->size, err);
    if (status == NNS_OK)
        status = parse(text, file->size, root, err);
    nns_free(text);
    return status;
}

nns_status nns_network_read(nns_files *files, nns_budget *budget, json_t **root, nns_error *err)
{
    nns_file file;
    NNS_TRY(nns_file_open(files, NNS_NETWORK_FILE, &file, err));
    nns_status status = read_open(&file, budget, root, err);
    nns_file_close(&file);
    return status;
}

const char *nns_json_kind(const json_t *value)
{
    if (!value || json_is_null(value))
        return value ? "null" : "nothing";
    if (json_is_object(value) || json_is_array(value))
        return json_is_object(value) ? "an object" : "a list";
    if (json_is_string(value))
        return json_string_length(value) ? "text" : "empty text";
    return json_is_number(value) ? "a number" : "true or false";
}

static nns_status check_key(const char *key, const char *const *known, nns_error *err)
{
    for (size_t i = 0; known[i]; i++)
        if (strcmp(key, known[i]) == 0)
            return NNS_OK;
    nns_choices keys = {.nearest.mistaken = key};
    for (size_t i = 0; known[i]; i++)
        nns_choices_add(&keys, known[i]);
    return nns_fail(err, NNS_BAD_MODEL, "unknown key '%.100s': expected %s%s", key,
                    keys.list[0] ? keys.list : "none", keys.nearest.hint);
}

nns_status nns_json_check_keys(json_t *object, const char *const *known, nns_error *err)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        NNS_TRY(check_key(json_object_iter_key(at), known, err));
    return NNS_OK;
}
