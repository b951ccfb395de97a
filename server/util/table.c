#include "util/table.h"

#include "util/text.h"

#include <string.h>

enum {
    COLUMN_GAP = 2,
};

table table_begin(const table_column *columns, size_t column_count)
{
    table self = {.columns = columns, .column_count = column_count};
    for (size_t i = 0; i < column_count; i++)
        table_cell(&self, columns[i].heading);
    return self;
}

void table_cell(table *self, const char *text)
{
    text_append_printable(&self->cells, text);
    buffer_append(&self->cells, "", 1);
}

void table_cell_take(table *self, buffer *text)
{
    table_cell(self, buffer_text(text));
    buffer_free_scratch(text, &self->cells);
}

typedef struct cell_line {
    const char *text;
    size_t size;
    size_t width;
} cell_line;

/* Takes from `*rest` the words that fit on one line of the column, and at least one. */
static cell_line take_line(const table_column *column, const char **rest)
{
    const char *text = *rest;
    size_t size = column->wrap_width ? strcspn(text, " ") : strlen(text);
    while (text[size] != '\0') {
        size_t longer = size + 1 + strcspn(text + size + 1, " ");
        if (text_width(text, longer) > column->wrap_width)
            break;
        size = longer;
    }
    *rest = text + size + (text[size] == ' ');
    return (cell_line){text, size, text_width(text, size)};
}

static void measure(const table *self, size_t *widths)
{
    const char *cell = self->cells.data;
    for (size_t i = 0; cell < self->cells.data + self->cells.size; i++, cell++) {
        size_t column = i % self->column_count;
        while (*cell != '\0') {
            size_t width = take_line(&self->columns[column], &cell).width;
            if (width > widths[column])
                widths[column] = width;
        }
    }
}

/* Writes one line of a row, and returns whether any of its cells has more. */
static bool write_line(const table *self, const size_t *widths, const char **rests, buffer *out)
{
    bool more = false;
    size_t owed_spaces = 0; /* written only before text, so that no line ends in a space */
    for (size_t i = 0; i < self->column_count; i++) {
        cell_line line = take_line(&self->columns[i], &rests[i]);
        size_t slack = widths[i] - line.width;
        size_t before = self->columns[i].align_right ? slack : 0;
        owed_spaces += before;
        if (line.size > 0) {
            buffer_repeat(out, ' ', owed_spaces);
            buffer_append(out, line.text, line.size);
            owed_spaces = 0;
        }
        owed_spaces += slack - before + COLUMN_GAP;
        more |= *rests[i] != '\0';
    }
    buffer_puts(out, "\n");
    return more;
}

/* Returns the next row. */
static const char *write_row(const table *self, const size_t *widths, const char *cell, buffer *out)
{
    const char *rests[TABLE_MAX_COLUMNS];
    for (size_t i = 0; i < self->column_count; i++, cell += strlen(cell) + 1)
        rests[i] = cell;
    while (write_line(self, widths, rests, out))
        continue;
    return cell;
}

static void write_rule(const table *self, const size_t *widths, buffer *out)
{
    for (size_t i = 0; i < self->column_count; i++) {
        buffer_repeat(out, ' ', i > 0 ? COLUMN_GAP : 0);
        buffer_repeat(out, '-', widths[i]);
    }
    buffer_puts(out, "\n");
}

void table_end(table *self, buffer *out)
{
    if (self->cells.status == NNS_OK) {
        size_t widths[TABLE_MAX_COLUMNS] = {0};
        measure(self, widths);
        const char *row = write_row(self, widths, self->cells.data, out);
        write_rule(self, widths, out);
        while (row < self->cells.data + self->cells.size)
            row = write_row(self, widths, row, out);
    }
    buffer_free_scratch(&self->cells, out);
}
