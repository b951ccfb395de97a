/* The INI file: general keys, then a [model NAME] section for each model that differs. */
#include "settings/settings.h"

#include "util/fail.h"
#include "util/text.h"

#include <ini.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define NO_BREAK_SPACE "\xC2\xA0"
#define SECTION_WORD "model"

typedef struct ini_reading {
    settings *values;
    size_t section_capacity;
    FILE *file;
    int line;
    int line_that_set[sizeof(settings)]; /* in this section, by the value's offset */
    int failed_line;
    nns_error *err;
} ini_reading;

static nns_status add_section(ini_reading *reading, const char *name, size_t name_size)
{
    settings *values = reading->values;
    if (values->section_count == reading->section_capacity) {
        size_t capacity = 2 * reading->section_capacity + 1;
        model_section *grown = reallocarray(values->sections, capacity, sizeof *grown);
        if (!grown)
            return fail_no_memory(reading->err);
        values->sections = grown;
        reading->section_capacity = capacity;
    }
    char *copy = strndup(name, name_size);
    if (!copy)
        return fail_no_memory(reading->err);
    values->sections[values->section_count++] =
        (model_section){copy, reading->line, SETTING_UNSET, SETTING_UNSET, SETTING_UNSET};
    memset(reading->line_that_set, 0, sizeof reading->line_that_set);
    return NNS_OK;
}

/* inih cuts a heading short at 49 bytes and passes over an empty section, so they are read here. */
static nns_status read_heading(ini_reading *reading, const char *heading)
{
    const char *end = strchr(heading, ']');
    const char *word = heading + 1 + strspn(heading + 1, BLANKS);
    const char *name = word + strcspn(word, BLANKS "]");
    bool is_model = name - word == strlen(SECTION_WORD) &&
                    strncasecmp(word, SECTION_WORD, strlen(SECTION_WORD)) == 0;
    name += strspn(name, BLANKS);
    if (!end || !is_model || name == end || !strchr("#;", end[1 + strspn(end + 1, BLANKS)]))
        return nns_fail(reading->err, NNS_BAD_INPUT,
                        "expected [model NAME], got %.*s; other settings belong in no section",
                        (int)strcspn(heading, "\r\n"), heading);
    while (strchr(BLANKS, end[-1]))
        end--;
    bool is_quoted = end - name > 2 && *name == '"' && end[-1] == '"'; /* as git writes them */
    return add_section(reading, name + is_quoted, (size_t)(end - name - (is_quoted ? 2 : 0)));
}

static nns_status check_line(ini_reading *reading, char *line, int size)
{
    const char *end = line + strcspn(line, "\r\n");
    end += strspn(end, "\r");
    if (*end != '\n' && (*end != '\0' || !feof(reading->file)))
        return nns_fail(
            reading->err, NNS_BAD_INPUT,
            "expected a line of UTF-8 text, under %d bytes long and ended by LF or CRLF", size);
    /* Files that were joined have one in the middle. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        memset(line, ' ', strlen(BYTE_ORDER_MARK));
    const char *start = line + strspn(line, BLANKS "\f\v");
    if (*start == '[') {
        TRY(read_heading(reading, start));
        *line = '\0';
    }
    return NNS_OK;
}

/* inih tells its handler no line number, so count the lines as it takes them. */
static char *next_line(char *line, int size, void *context)
{
    ini_reading *reading = context;
    if (reading->failed_line || !fgets(line, size, reading->file))
        return NULL;
    reading->line++;
    if (check_line(reading, line, size) == NNS_OK)
        return line;
    reading->failed_line = reading->line;
    return NULL;
}

/* A message that only quoted the text would not show these. `row` may be NULL. */
static nns_status check_typing(const option *row, const char *key, const char *text, nns_error *err)
{
    const char *space = strstr(text, NO_BREAK_SPACE);
    bool is_inside_path = space && space > text && space[strlen(NO_BREAK_SPACE)] != '\0' && row &&
                          row->type == OPTION_PATH;
    if (strstr(key, NO_BREAK_SPACE) || (space && !is_inside_path))
        return nns_fail(err, NNS_BAD_INPUT, "expected a plain space, got a no-break space");
    size_t size = strlen(text);
    if (size > 1 && strchr("\"'", *text) && text[size - 1] == *text)
        return nns_fail(err, NNS_BAD_INPUT, "expected a value without quotes, got %.200s", text);
    return NNS_OK;
}

static nns_status refuse_key(const char *key, nns_error *err)
{
    nns_nearest nearest = {.mistaken = key};
    options_offer_names(server_settings, &nearest);
    options_offer_names(engine_settings, &nearest);
    return nns_fail(err, NNS_BAD_INPUT, "no such setting%s",
                    *nearest.hint ? nearest.hint : "; `nnservd serve --help` lists them");
}

static nns_status set_key(ini_reading *reading, const char *key, const char *text)
{
    nns_error *err = reading->err;
    const option *row = option_find(server_settings, key, strlen(key));
    if (!row)
        row = option_find(engine_settings, key, strlen(key));
    TRY(check_typing(row, key, text, err));
    if (!row)
        return refuse_key(key, err);

    void *values = reading->values;
    if (reading->values->section_count > 0) {
        values = &reading->values->sections[reading->values->section_count - 1];
        row = option_find(section_settings, key, strlen(key));
    }
    if (!row)
        return nns_fail(
            err, NNS_BAD_INPUT,
            "a model's section takes only max-batch, batch-delay-us and max-queue; move "
            "this line above the first section");

    int *line_that_set = &reading->line_that_set[row->offset];
    if (*line_that_set)
        return nns_fail(err, NNS_BAD_INPUT, "already set on line %d", *line_that_set);
    *line_that_set = reading->line;
    return option_set(row, values, text, err);
}

static int on_key(void *context, const char *section, const char *key, const char *text)
{
    (void)section;
    ini_reading *reading = context;
    if (set_key(reading, key, text) == NNS_OK)
        return true;
    nns_fail_within(reading->err, "%s", key);
    reading->failed_line = reading->line;
    return false;
}

static int compare_sections(const void *left, const void *right)
{
    const model_section *first = left, *second = right;
    int order = strcmp(first->name, second->name);
    return order ? order : first->line - second->line;
}

static nns_status sort_sections(settings *self, const char *path, nns_error *err)
{
    if (self->section_count > 0)
        qsort(self->sections, self->section_count, sizeof *self->sections, compare_sections);
    for (size_t i = 1; i < self->section_count; i++) {
        const model_section *first = &self->sections[i - 1], *second = &self->sections[i];
        if (strcmp(first->name, second->name) == 0)
            return nns_fail(err, NNS_BAD_INPUT, "%s:%d: [model %.255s] is already on line %d", path,
                            second->line, second->name, first->line);
    }
    return NNS_OK;
}

nns_status settings_read_stream(settings *self, FILE *file, const char *path, nns_error *err)
{
    static char comment_prefixes[] = ";#";
    ini_inline_comment_prefixes = comment_prefixes;
    ini_allow_multiline = false; /* an indented key is a key, not more of the last value */
    ini_max_line = PATH_MAX;

    settings_free_sections(self);
    ini_reading reading = {.values = self, .file = file, .err = err};
    int bad_line = ini_parse_stream(next_line, &reading, on_key, &reading);
    if (ferror(file))
        return nns_fail(err, NNS_NOT_FOUND, "cannot read %s: %m", path);
    if (bad_line < 0)
        return fail_no_memory(err);
    if (bad_line > 0 && bad_line != reading.failed_line)
        return nns_fail(err, NNS_BAD_INPUT, "%s:%d: expected KEY = VALUE", path, bad_line);
    if (reading.failed_line)
        return nns_fail_within(err, "%s:%d", path, reading.failed_line);
    return sort_sections(self, path, err);
}

nns_status settings_read_file(settings *self, const char *path, nns_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return nns_fail(err, NNS_NOT_FOUND, "cannot read %s: %m", path);
    nns_status status = settings_read_stream(self, file, path, err);
    fclose(file);
    return status;
}
