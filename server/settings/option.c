#include "settings/option.h"

#include "util/fail.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHORTEST_SECONDS 0.001
#define SECRET_LIKE_BYTES 16

static bool is_named(const option *row, const char *name, size_t name_size)
{
    if (strlen(row->name) != name_size)
        return false;
    for (size_t i = 0; i < name_size; i++) {
        if (row->name[i] != (name[i] == '_' ? '-' : tolower((unsigned char)name[i])))
            return false;
    }
    return true;
}

const option *option_find(const option *rows, const char *name, size_t name_size)
{
    for (; rows->name; rows++) {
        if (is_named(rows, name, name_size))
            return rows;
    }
    return NULL;
}

void options_offer_names(const option *rows, nns_nearest *nearest)
{
    for (; rows->name; rows++)
        nns_nearest_offer(nearest, rows->name);
}

/* The position of `text` among `words`, which "|" separates, or -1. */
static int find_word(const char *words, const char *text)
{
    for (int position = 0;; position++) {
        size_t size = strcspn(words, "|");
        if (size == strlen(text) && strncasecmp(words, text, size) == 0)
            return position;
        if (words[size] == '\0')
            return -1;
        words += size + 1;
    }
}

static bool read_switch(const char *text, bool *value)
{
    int position = find_word("false|true|no|yes|off|on|0|1", text);
    *value = position % 2 == 1;
    return position >= 0;
}

static bool read_count(const option *row, const char *text, int *value)
{
    uint64_t count;
    if (!text_to_count(text, &count) || count < row->min || count > row->max)
        return false;
    *value = (int)count;
    return true;
}

static bool read_size(const option *row, const char *text, size_t *value)
{
    uint64_t count;
    if (!text_read_count(&text, &count))
        return false;
    int unit = find_word("|K|M|G", text + strspn(text, " "));
    if (unit < 0 || count > row->max >> (10 * unit))
        return false;
    *value = count << (10 * unit);
    return *value >= row->min;
}

static bool read_seconds(const option *row, const char *text, uint64_t *ns)
{
    char *end;
    double seconds = strtod(text, &end);
    bool is_off = row->may_be_zero && seconds == 0 && end > text;
    if (*end != '\0' || !(is_off || (seconds >= SHORTEST_SECONDS && seconds <= (double)row->max)))
        return false;
    *ns = (uint64_t)llround(seconds * 1e9);
    return true;
}

static bool read_address(const char *text, host_port *address)
{
    const char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || !text_to_count(colon + 1, &port) || port > UINT16_MAX)
        return false;

    bool bracketed = text[0] == '[' && colon[-1] == ']';
    const char *host = text + bracketed;
    size_t size = (size_t)(colon - bracketed - host);
    if (size == 0 || size >= sizeof address->host || (!bracketed && strcspn(host, ":/") < size))
        return false;
    snprintf(address->host, sizeof address->host, "%.*s", (int)size, host);
    address->port = (uint16_t)port;
    return true;
}

static bool read_dimensions(const char *text, nns_shape *shape)
{
    for (shape->rank = 0; *text != '\0'; shape->rank++) {
        uint64_t size;
        if (shape->rank == NNS_MAX_RANK || (shape->rank > 0 && *text++ != 'x') ||
            !text_read_count(&text, &size) || size > INT64_MAX)
            return false;
        shape->dims[shape->rank] = (int64_t)size;
    }
    return true;
}

static nns_status refuse(const option *row, const char *text, nns_error *err)
{
    char form[128];
    switch (row->type) {
    case OPTION_SWITCH:
        snprintf(form, sizeof form, "true or false");
        break;
    case OPTION_COUNT:
        snprintf(form, sizeof form, "a whole number from %" PRIu64 " to %" PRIu64, row->min,
                 row->max);
        break;
    case OPTION_SIZE:
        snprintf(form, sizeof form, "a size from %" PRIu64 "K to %" PRIu64 "G, such as 64M",
                 row->min >> 10, row->max >> 30);
        break;
    case OPTION_SECONDS:
        snprintf(form, sizeof form, "%sseconds from %g to %" PRIu64 ", such as 2.5",
                 row->may_be_zero ? "0, or " : "", SHORTEST_SECONDS, row->max);
        break;
    case OPTION_CHOICE:
    case OPTION_ISA:
        snprintf(form, sizeof form, "one of %s", row->form);
        break;
    case OPTION_PATH:
    case OPTION_NAME:
        snprintf(form, sizeof form, row->type == OPTION_PATH ? "a path" : "a name");
        break;
    case OPTION_ADDRESS:
        snprintf(form, sizeof form, "HOST:PORT, such as 127.0.0.1:8000 or [::1]:8000");
        break;
    case OPTION_SHAPE:
        snprintf(form, sizeof form, "NAME:1x3x224x224, with at most %d dimensions", NNS_MAX_RANK);
        break;
    }
    return nns_fail(err, NNS_BAD_INPUT, "expected %s, got \"%.200s\"", form, text);
}

static nns_status add_shape(const option *row, const char *text, shape_list *list, nns_error *err)
{
    const char *colon = strrchr(text, ':'); /* the last: a name may hold some too */
    nns_named_shape added = {0};
    if (!colon || colon == text || !read_dimensions(colon + 1, &added.shape))
        return refuse(row, text, err);
    TRY(nns_shape_size(&added.shape, NNS_UINT8, NULL, NULL, err));

    nns_named_shape *items = reallocarray(list->items, list->count + 1, sizeof *items);
    if (!items)
        return fail_no_memory(err);
    list->items = items;
    added.name = strndup(text, (size_t)(colon - text));
    if (!added.name)
        return fail_no_memory(err);
    items[list->count++] = added;
    return NNS_OK;
}

static nns_status set_text(const char *text, char **value, nns_error *err)
{
    free(*value);
    *value = strdup(text);
    return *value ? NNS_OK : fail_no_memory(err);
}

nns_status option_set(const option *row, void *values, const char *text, nns_error *err)
{
    void *value = (char *)values + row->offset;
    bool accepted = false;
    switch (row->type) {
    case OPTION_SWITCH:
        accepted = read_switch(text, value);
        break;
    case OPTION_COUNT:
        accepted = read_count(row, text, value);
        break;
    case OPTION_SIZE:
        accepted = read_size(row, text, value);
        break;
    case OPTION_SECONDS:
        accepted = read_seconds(row, text, value);
        break;
    case OPTION_CHOICE:
        *(int *)value = find_word(row->form, text);
        accepted = *(int *)value >= 0;
        break;
    case OPTION_ISA:
        accepted = nns_isa_from_name(text, value);
        break;
    case OPTION_ADDRESS:
        accepted = read_address(text, value);
        break;
    case OPTION_PATH:
    case OPTION_NAME:
        if (*text != '\0')
            return set_text(text, value, err);
        break;
    case OPTION_SHAPE:
        return add_shape(row, text, value, err);
    }
    return accepted ? NNS_OK : refuse(row, text, err);
}

const char *option_show_secret_path(const char *path)
{
    if (*path == '/' || access(path, F_OK) == 0)
        return path;
    for (const char *word = path; *word != '\0'; word += strspn(word, "./")) {
        size_t size = strcspn(word, "./");
        if (size >= SECRET_LIKE_BYTES)
            return "expected a file's path, got what may be the secret itself, so it is not shown";
        word += size;
    }
    return path;
}

nns_status options_init(const option *rows, void *values, nns_error *err)
{
    for (; rows->name; rows++) {
        if (rows->initial)
            TRY(option_set(rows, values, rows->initial, err));
    }
    return NNS_OK;
}

static void free_shapes(shape_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->items[i].name);
    free(list->items);
    *list = (shape_list){0};
}

void options_free(const option *rows, void *values)
{
    for (; rows->name; rows++) {
        void *value = (char *)values + rows->offset;
        if (rows->type == OPTION_PATH || rows->type == OPTION_NAME) {
            free(*(char **)value);
            *(char **)value = NULL;
        } else if (rows->type == OPTION_SHAPE) {
            free_shapes(value);
        }
    }
}
