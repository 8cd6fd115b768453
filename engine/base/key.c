#include "base/key.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"

#define DEFAULT_TABLE "/spill"

bool key_parse(const char *text, struct key *key, struct error *error)
{
    AUTO_STRINGS strings names = {0};
    text_split(text, ',', &names);
    vec_each (name, &names) {
        const char *column = text_trim(*name);
        AUTO_FREE char *path = path_join(strchr(column, '/') ? "/" : DEFAULT_TABLE, column);
        AUTO_FREE char *table = path_folder(path);
        if (!*path_name(path))
            return fail(error, "-k %s: a column has no name; write NAME or /GROUP/NAME", text);
        if (!key->table)
            key->table = xstrdup(table);
        if (!text_equal(table, key->table))
            return fail(error,
                        "-k %s: the columns are in both %s and %s; name columns of one group", text,
                        key->table, table);
        vec_append(&key->columns, xstrdup(path_name(path)));
    }
    key->seq = text_format("%s.seq", *vec_last(&key->columns));
    return true;
}

void key_free(struct key *key)
{
    free(key->table);
    strings_free(&key->columns);
    free(key->seq);
    *key = (struct key){0};
}
