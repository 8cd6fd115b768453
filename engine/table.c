#include "table.h"

#include <assert.h>
#include <string.h>

#include "util/arith.h"
#include "util/buffer.h"
#include "util/log.h"
#include "util/text.h"

static void print_row(const struct table_column *columns, const size_t *widths, size_t count,
                      char *const *cells)
{
    AUTO_BUFFER struct buffer line = {0};
    while (count > 1 && !*cells[count - 1])
        count--;
    for (size_t i = 0; i < count; i++) {
        int width = columns[i].is_right || i + 1 < count ? (int)widths[i] : 0;
        AUTO_FREE char *cell = text_format("  %*s", columns[i].is_right ? width : -width, cells[i]);
        buffer_append_text(&line, cell);
    }
    log_result("%.*s", (int)line.size, (const char *)line.data);
}

void table_print(const struct table_column *columns, size_t column_count, const strings *cells)
{
    assert(cells->count % column_count == 0);
    AUTO_FREE size_t *widths = xcalloc(column_count, sizeof *widths);
    AUTO_FREE char **headings = xcalloc(column_count, sizeof *headings);
    for (size_t i = 0; i < column_count; i++) {
        headings[i] = (char *)columns[i].heading;
        size_t longest = headings[i] ? strlen(headings[i]) : 0;
        for (size_t cell = i; cell < cells->count; cell += column_count)
            longest = max_u64(longest, strlen(cells->at[cell]));
        widths[i] = columns[i].width ? columns[i].width : min_u64(longest, TABLE_MAX_WIDTH);
    }
    if (headings[0])
        print_row(columns, widths, column_count, headings);
    for (size_t first = 0; first < cells->count; first += column_count)
        print_row(columns, widths, column_count, cells->at + first);
}
