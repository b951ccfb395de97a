/* A table whose columns line up in a terminal, and which can be made to fit one. */
#ifndef SERVER_UTIL_TABLE_H
#define SERVER_UTIL_TABLE_H

#include "util/buffer.h"

#define TABLE_MAX_COLUMNS 16

typedef struct table_column {
    const char *heading;
    size_t wrap_width;  /* if set, a wider cell goes on to the next line at a space */
    size_t least_width; /* rather than wrap or cut it to less, spare columns are left out */
    int spare;    /* from 1: the highest go first, equal ones together, and an empty one always */
    bool may_cut; /* to fit, a name may lose its start */
    bool align_right;
} table_column;

typedef struct table {
    const table_column *columns;
    size_t column_count;
    buffer cells; /* row by row, each ended by a NUL */
    size_t width; /* to fit; 0 for no limit */
} table;

table table_begin(const table_column *columns, size_t column_count);

/* Adds the next cell, of any bytes. Every row must be filled. */
void table_cell(table *self, const char *text);

/* Adds the next cell from `text`, and frees that. */
void table_cell_take(table *self, buffer *text);

/* Writes the table, and a line that names any columns that did not fit. Frees it. */
void table_end(table *self, buffer *out);

#endif
