#include "options/selector_index.h"

#include <string.h>

#include "util/arith.h"

void selector_index_free(struct selector_index *index)
{
    for (struct selector_ends *ends = index->ends; ends < index->ends + 2; ends++) {
        id_table_free(&ends->texts);
        vec_each (numbers, &ends->filed)
            free(numbers->at);
        free(ends->filed.at);
        free(ends->lengths.at);
    }
}

/* An object is spelt as its path, a zero byte, and the name of its attribute. */
struct spelling {
    struct buffer text;         /* without wildcards */
    size_t first_gap, last_gap; /* where those stood */
};

static void spell(struct spelling *spelling, const char *glob)
{
    for (; *glob; glob++) {
        if (*glob == '*' || *glob == '?') {
            spelling->last_gap = spelling->text.size;
            spelling->first_gap = min_u64(spelling->first_gap, spelling->last_gap);
            continue;
        }
        glob += *glob == '\\' && glob[1];
        buffer_append(&spelling->text, glob, 1);
    }
}

static void file_under(struct selector_ends *ends, struct bytes text, uint32_t number)
{
    uint32_t id = id_table_add(&ends->texts, text.data, text.size);
    if (id == ends->filed.count)
        vec_append(&ends->filed, (selector_numbers){0});
    vec_append(&ends->filed.at[id], number);
    vec_each (length, &ends->lengths) {
        if (*length == text.size)
            return;
    }
    vec_append(&ends->lengths, text.size);
}

void selector_index_add(struct selector_index *index, const struct selector *selector)
{
    struct spelling spelling = {.first_gap = SIZE_MAX};
    spell(&spelling, selector->path[0] == '/' ? "" : "/");
    spell(&spelling, selector->path);
    buffer_append(&spelling.text, "", 1);
    spell(&spelling, selector->attribute ? selector->attribute : "");
    struct bytes all = buffer_bytes(&spelling.text);
    struct bytes start = bytes_of(all.data, min_u64(spelling.first_gap, all.size));
    struct bytes end = bytes_of(all.data + spelling.last_gap, all.size - spelling.last_gap);
    bool by_end = end.size > start.size;
    file_under(&index->ends[by_end], by_end ? end : start, index->count++);
    buffer_free(&spelling.text);
}

static int compare_numbers(const void *left, const void *right)
{
    return compare_u64(*(const uint32_t *)left, *(const uint32_t *)right);
}

selector_numbers selector_index_find(const struct selector_index *index, const char *path,
                                     const char *attribute)
{
    selector_numbers found = {0};
    if (!index->count)
        return found;
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, path, strlen(path) + 1);
    buffer_append_text(&text, attribute ? attribute : "");
    for (int by_end = 0; by_end <= 1; by_end++) {
        const struct selector_ends *ends = &index->ends[by_end];
        vec_each (length, &ends->lengths) {
            uint32_t id =
                *length > text.size
                    ? NOT_FOUND
                    : id_table_find(&ends->texts, text.data + (by_end ? text.size - *length : 0),
                                    *length);
            for (size_t i = 0; id != NOT_FOUND && i < ends->filed.at[id].count; i++)
                vec_append(&found, ends->filed.at[id].at[i]);
        }
    }
    vec_sort(&found, compare_numbers);
    return found;
}
