/* A table whose columns line up in a terminal. */
#ifndef SERVER_UTIL_TABLE_H
#define SERVER_UTIL_TABLE_H

#include "util/buffer.h"

#define TABLE_MAX_COLUMNS 12

typedef struct table_column {
    const char *heading;
    bool align_right;
    size_t wrap_width; /* if set, a wider cell goes on to the next line at a space */
} table_column;

typedef struct table {
    const table_column *columns;
    size_t column_count;
    buffer cells; /* row by row, each ended by a NUL */
} table;

table table_begin(const table_column *columns, size_t column_count);

/* Adds the next cell, of any bytes. Every row must be filled. */
void table_cell(table *self, const char *text);

/* Adds the next cell from `text`, and frees that. */
void table_cell_take(table *self, buffer *text);

/* Writes the table and frees it. */
void table_end(table *self, buffer *out);

#endif
