#include "util/table.h"

#include "util/text.h"

#include <string.h>
#include <sys/param.h>

enum {
    COLUMN_GAP = 2,
    NARROWEST_CUT = 8,
};

static const char CUT_MARK[] = "...";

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

/* Takes from `*rest` the words that fit in `width`, and at least one; all, if it never wraps. */
static cell_line take_line(const table_column *column, size_t width, const char **rest)
{
    const char *text = *rest;
    size_t size = column->wrap_width ? strcspn(text, " ") : strlen(text);
    while (text[size] != '\0') {
        size_t longer = size + 1 + strcspn(text + size + 1, " ");
        if (text_width(text, longer) > width)
            break;
        size = longer;
    }
    *rest = text + size + (text[size] == ' ');
    return (cell_line){text, size, text_width(text, size)};
}

typedef struct column_fit {
    size_t width;
    size_t floor; /* what it can be narrowed to and still read well */
    bool is_empty, is_shown;
} column_fit;

static size_t widest_line(const table_column *column, size_t width, const char *cell)
{
    size_t widest = 0;
    while (*cell != '\0') {
        size_t line = take_line(column, width, &cell).width;
        widest = MAX(widest, line);
    }
    return widest;
}

static void measure(const table *self, column_fit *fits)
{
    const char *cell = self->cells.data;
    for (size_t i = 0; cell < self->cells.data + self->cells.size; i++, cell += strlen(cell) + 1) {
        const table_column *column = &self->columns[i % self->column_count];
        column_fit *fit = &fits[i % self->column_count];
        bool is_heading = i < self->column_count;
        size_t width = widest_line(column, column->wrap_width, cell);
        size_t floor = column->may_cut && !is_heading ? 0 : widest_line(column, 0, cell);
        fit->width = MAX(fit->width, width);
        fit->floor = MAX(fit->floor, MAX(floor, MIN(width, column->least_width)));
        fit->is_empty = is_heading || (fit->is_empty && *cell == '\0');
    }
}

/* Takes the columns that are most needed first, as long as their floors fit. */
static void choose_columns(const table *self, column_fit *fits)
{
    size_t used = 0;
    for (int spare = 0; spare < TABLE_MAX_COLUMNS; spare++) {
        size_t needed = used;
        for (size_t i = 0; i < self->column_count; i++)
            if (self->columns[i].spare == spare) {
                fits[i].is_shown = !spare || !fits[i].is_empty;
                needed += fits[i].is_shown ? fits[i].floor + COLUMN_GAP : 0;
            }
        if (!spare || !self->width || needed <= self->width + COLUMN_GAP)
            used = needed;
        else
            for (size_t i = 0; i < self->column_count; i++)
                fits[i].is_shown &= self->columns[i].spare != spare;
    }
}

/* Narrows the widest column that can give, until the table fits or none can. */
static void narrow(const table *self, column_fit *fits)
{
    for (;;) {
        column_fit *widest = NULL;
        size_t total = 0;
        for (column_fit *fit = fits; fit < fits + self->column_count; fit++) {
            fit->width = MIN(fit->width, MAX(self->width, fit->floor));
            total += fit->is_shown ? fit->width + COLUMN_GAP : 0;
            if (fit->is_shown && fit->width > fit->floor && (!widest || fit->width > widest->width))
                widest = fit;
        }
        if (!widest || total <= self->width + COLUMN_GAP)
            return;
        widest->width--;
    }
}

static void fit_columns(const table *self, column_fit *fits)
{
    measure(self, fits);
    choose_columns(self, fits);
    if (!self->width)
        return;
    narrow(self, fits);
    for (size_t i = 0; i < self->column_count; i++)
        if (self->columns[i].may_cut || self->columns[i].wrap_width)
            fits[i].floor = NARROWEST_CUT;
    narrow(self, fits);
}

/* The end of a name tells the most. Its indentation stays, up to half of the width. */
static void append_cut(buffer *out, cell_line line, size_t width)
{
    size_t indent = MIN(strspn(line.text, " "), width / 2);
    size_t room = width - indent - strlen(CUT_MARK);
    const char *end = line.text + line.size, *tail = line.text;
    while (line.width > room) {
        size_t size = text_fitting(tail, (size_t)(end - tail), line.width - room);
        line.width -= text_width(tail, size);
        tail += size;
    }
    buffer_repeat(out, ' ', indent);
    buffer_puts(out, CUT_MARK);
    buffer_repeat(out, '.', room - line.width);
    buffer_append(out, tail, (size_t)(end - tail));
}

/* Writes one line of a row, and returns whether any of its cells has more. */
static bool write_line(const table *self, const column_fit *fits, const char **rests, buffer *out)
{
    bool more = false;
    size_t owed_spaces = 0; /* written only before text, so that no line ends in a space */
    for (size_t i = 0; i < self->column_count; i++) {
        if (!fits[i].is_shown)
            continue;
        const table_column *column = &self->columns[i];
        size_t width = fits[i].width;
        cell_line line = take_line(column, MIN(width, column->wrap_width), &rests[i]);
        size_t slack = width - MIN(line.width, width);
        size_t before = column->align_right ? slack : 0;
        owed_spaces += before;
        if (line.size > 0) {
            buffer_repeat(out, ' ', owed_spaces);
            if (line.width > width)
                append_cut(out, line, width);
            else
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
static const char *write_row(const table *self, const column_fit *fits, const char *cell,
                             buffer *out)
{
    const char *rests[TABLE_MAX_COLUMNS];
    for (size_t i = 0; i < self->column_count; i++, cell += strlen(cell) + 1)
        rests[i] = cell;
    while (write_line(self, fits, rests, out))
        continue;
    return cell;
}

static void write_rule(const table *self, const column_fit *fits, buffer *out)
{
    size_t gap = 0;
    for (size_t i = 0; i < self->column_count; i++) {
        if (!fits[i].is_shown)
            continue;
        buffer_repeat(out, ' ', gap);
        buffer_repeat(out, '-', fits[i].width);
        gap = COLUMN_GAP;
    }
    buffer_puts(out, "\n");
}

static void write_left_out(const table *self, const column_fit *fits, buffer *out)
{
    buffer text = {0};
    for (size_t i = 0; i < self->column_count; i++) {
        bool goes_with_last = i > 0 && self->columns[i].spare == self->columns[i - 1].spare;
        if (!fits[i].is_shown && !fits[i].is_empty && !goes_with_last)
            buffer_printf(&text, "%s %s", text.size > 0 ? "," : "The format wide also shows:",
                          self->columns[i].heading);
    }
    if (text.size > 0)
        text_append_paragraph(out, "", &text, self->width);
    buffer_free_scratch(&text, out);
}

void table_end(table *self, buffer *out)
{
    if (self->cells.status == NNS_OK) {
        column_fit fits[TABLE_MAX_COLUMNS] = {0};
        fit_columns(self, fits);
        const char *row = write_row(self, fits, self->cells.data, out);
        write_rule(self, fits, out);
        while (row < self->cells.data + self->cells.size)
            row = write_row(self, fits, row, out);
        write_left_out(self, fits, out);
    }
    buffer_free_scratch(&self->cells, out);
}
