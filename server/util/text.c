#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#define LAST_CODE_POINT 0x10FFFF

void text_init(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

/* The length of the first character, or 0 if it is not UTF-8. */
static size_t decode(const char *bytes, size_t size, wchar_t *character)
{
    mbstate_t state = {0};
    size_t length = mbrtowc(character, bytes, size, &state);
    return length <= size && *character <= LAST_CODE_POINT ? length : 0;
}

static bool is_printable(wchar_t character)
{
    bool reorders_text = (character >= 0x202A && character <= 0x202E) ||
                         (character >= 0x2066 && character <= 0x2069);
    return iswprint((wint_t)character) && !reorders_text;
}

static void append_escaped(buffer *out, const char *bytes, bool printable_only)
{
    for (const char *end = bytes + strlen(bytes); bytes < end;) {
        wchar_t character;
        size_t length = decode(bytes, (size_t)(end - bytes), &character);
        if (length > 0 && (!printable_only || is_printable(character))) {
            buffer_append(out, bytes, length);
            bytes += length;
        } else {
            buffer_printf(out, "\\x%02x", (unsigned char)*bytes++);
        }
    }
}

void text_append_valid(buffer *out, const char *bytes)
{
    append_escaped(out, bytes, false);
}

void text_append_printable(buffer *out, const char *bytes)
{
    append_escaped(out, bytes, true);
}

size_t text_width(const char *text, size_t size)
{
    size_t width = 0;
    for (size_t at = 0, length; at < size; at += length) {
        wchar_t character;
        length = decode(text + at, size - at, &character);
        if (length == 0)
            break;
        width += (size_t)wcwidth(character);
    }
    return width;
}

size_t text_fitting(const char *text, size_t size, size_t width)
{
    size_t at = 0;
    for (size_t used = 0, length; at < size; at += length) {
        wchar_t character;
        length = decode(text + at, size - at, &character);
        if (length == 0)
            return size;
        used += (size_t)wcwidth(character);
        if (at > 0 && used > width)
            break;
    }
    return at;
}

void text_append_paragraph(buffer *out, const char *label, buffer *text, size_t width)
{
    buffer printable = {0};
    text_append_printable(&printable, buffer_text(text));
    size_t indent = strlen(label), room = width > indent ? width - indent : SIZE_MAX;
    const char *line = buffer_text(&printable), *end = line + printable.size;
    buffer_puts(out, label);
    do {
        size_t size = text_fitting(line, (size_t)(end - line), room);
        const char *space = line + size < end ? memrchr(line + 1, ' ', size) : NULL;
        size = space ? (size_t)(space - line) : size;
        buffer_append(out, line, size);
        buffer_puts(out, "\n");
        line += size + (space != NULL);
        buffer_repeat(out, ' ', line < end ? indent : 0);
    } while (line < end);
    buffer_free_scratch(&printable, out);
    buffer_free_scratch(text, out);
}

bool text_read_count(const char **cursor, uint64_t *count)
{
    if (!isdigit((unsigned char)**cursor))
        return false;
    char *end;
    errno = 0;
    *count = strtoull(*cursor, &end, 10);
    *cursor = end;
    return errno == 0;
}

bool text_to_count(const char *text, uint64_t *count)
{
    return text_read_count(&text, count) && *text == '\0';
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
