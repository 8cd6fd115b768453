/* Prints results in aligned columns. */
#pragma once

#include "util/memory.h"

enum {
    TABLE_MAX_WIDTH = 48 /* a longer cell pushes the rest of its line aside */
};

struct table_column {
    const char *heading; /* NULL in the first column leaves the headings out */
    size_t width;        /* 0 fits the cells */
    bool is_right;       /* as numbers are aligned */
};

/* Takes the cells row after row. An empty cell at the end of a row is left out. */
void table_print(const struct table_column *columns, size_t column_count, const strings *cells);
