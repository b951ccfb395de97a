#include "codec/labels.h"

#include "util/fail.h"
#include "util/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>
#include <wchar.h>

static bool is_utf16(const buffer *file)
{
    return file->size >= 2 &&
           (memcmp(file->data, "\xFF\xFE", 2) == 0 || memcmp(file->data, "\xFE\xFF", 2) == 0);
}

/* Not with iconv, whose converters are files that a small image lacks. */
static nns_status convert_utf16(const buffer *file, buffer *utf8, nns_error *err)
{
    const uint8_t *bytes = (const uint8_t *)file->data;
    size_t high = bytes[0] == 0xFF;
    mbstate_t state = {0};
    for (size_t at = 0; at < file->size; at += 2) {
        char character[MB_LEN_MAX];
        size_t size =
            c16rtomb(character, (char16_t)(bytes[at + high] << 8 | bytes[at + !high]), &state);
        if (size > sizeof character || at + 1 == file->size)
            return nns_fail(err, NNS_BAD_MODEL, "expected UTF-16 at byte %zu, as at its start", at);
        buffer_append(utf8, character, size);
    }
    return buffer_check(utf8, err);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* A label of nothing but blanks keeps them: it is the space in an alphabet. */
static void add_label(label_set *self, const char *line, size_t size)
{
    size_t indent = strspn(line, " \t");
    if (indent < size) {
        line += indent;
        for (size -= indent; is_blank(line[size - 1]);)
            size--;
    }
    buffer_append(&self->starts, &(uint32_t){(uint32_t)self->text.size}, sizeof(uint32_t));
    buffer_append(&self->text, line, size);
    buffer_append(&self->text, "", 1);
}

static nns_status split_lines(label_set *self, const buffer *utf8, nns_error *err)
{
    const char *at = buffer_text(utf8), *file_end = at + utf8->size, *end = file_end;
    if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        at += strlen(BYTE_ORDER_MARK);
    while (end > at && (end[-1] == '\n' || end[-1] == '\r' || is_blank(end[-1])))
        end--;
    size_t count = 0;
    for (; at < end; count++) {
        size_t size = strcspn(at, "\r\n");
        const char *unread = at;
        mbstate_t state = {0};
        if ((at + size < end && at[size] == '\0') ||
            mbsnrtowcs(NULL, &unread, size + 1, 0, &state) == (size_t)-1)
            return nns_fail(err, NNS_BAD_MODEL, "line %zu is not UTF-8; save the file as that",
                            count + 1);
        if (count == LABELS_MAX_COUNT)
            return nns_fail(err, NNS_BAD_MODEL, "expected at most %d lines, got more",
                            LABELS_MAX_COUNT);
        add_label(self, at, size);
        at += size + (strncmp(at + size, "\r\n", 2) == 0 ? 2 : 1);
    }
    TRY(buffer_check(&self->starts, err));
    TRY(buffer_check(&self->text, err));
    self->count = count;
    self->may_end_in_space = at < file_end && *at == ' ' && strcspn(at, "\r\n") == 1;
    return NNS_OK;
}

static void free_labels(label_set *self)
{
    buffer_free(&self->text);
    buffer_free(&self->starts);
}

nns_status label_set_parse(label_set *self, const buffer *file, nns_error *err)
{
    buffer converted = {0};
    nns_status status = is_utf16(file) ? convert_utf16(file, &converted, err) : NNS_OK;
    if (status == NNS_OK)
        status = split_lines(self, is_utf16(file) ? &converted : file, err);
    buffer_free(&converted);
    if (status != NNS_OK)
        free_labels(self);
    return status;
}

const char *label_set_source(const label_set *self)
{
    return self->output ? "the file of label_filename" : LABELS_FILE;
}

bool label_set_has_count(const label_set *self, size_t classes)
{
    return classes == self->count || classes == self->count + self->may_end_in_space;
}

bool label_set_fits(const label_set *self, size_t classes)
{
    return self && (self->output || label_set_has_count(self, classes));
}

const char *label_of(const label_set *self, size_t classes, size_t index)
{
    if (!label_set_fits(self, classes))
        return NULL;
    if (index >= self->count)
        return index == self->count && self->may_end_in_space ? " " : NULL;
    const char *label = self->text.data + ((const uint32_t *)self->starts.data)[index];
    return *label ? label : NULL;
}

static bool are_same(const label_set *one, const label_set *other)
{
    return one->may_end_in_space == other->may_end_in_space && one->text.size == other->text.size &&
           memcmp(buffer_text(&one->text), buffer_text(&other->text), one->text.size) == 0;
}

/* Parts with the same labels, such as those of an ensemble, leave no doubt. */
static bool wants(const label_sets *self, const label_set *offered)
{
    for (const label_set *set = self->items; set < self->items + self->count; set++) {
        if (set->is_inherited ? are_same(set, offered) : !set->output)
            return false;
    }
    return offered->count > 0;
}

nns_status label_sets_inherit(label_sets *self, const label_sets *part, nns_error *err)
{
    for (const label_set *offered = part->items; offered < part->items + part->count; offered++) {
        if (!wants(self, offered))
            continue;
        label_set *items = reallocarray(self->items, self->count + 1, sizeof *items);
        if (!items)
            return fail_no_memory(err);
        self->items = items;
        label_set *copy = &items[self->count++];
        *copy = (label_set){.count = offered->count,
                            .is_inherited = true,
                            .may_end_in_space = offered->may_end_in_space};
        buffer_append(&copy->text, offered->text.data, offered->text.size);
        buffer_append(&copy->starts, offered->starts.data, offered->starts.size);
        TRY(buffer_check(&copy->text, err));
        TRY(buffer_check(&copy->starts, err));
    }
    return NNS_OK;
}

bool label_sets_have_inherited(const label_sets *self)
{
    return self && self->count > 0 && self->items[self->count - 1].is_inherited;
}

const label_set *label_sets_find(const label_sets *self, const char *output, size_t classes)
{
    const label_set *general = NULL;
    size_t choices = 0;
    for (size_t i = 0; self && i < self->count; i++) {
        const label_set *set = &self->items[i];
        if (set->output && strcmp(set->output, output) == 0)
            return set;
        if (!set->output && (!set->is_inherited || label_set_has_count(set, classes))) {
            general = set;
            choices++;
        }
    }
    return choices == 1 ? general : NULL;
}

void label_sets_free(label_sets *self)
{
    for (size_t i = 0; i < self->count; i++)
        free_labels(&self->items[i]);
    free(self->items);
    *self = (label_sets){0};
}
