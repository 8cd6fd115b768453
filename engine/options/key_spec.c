#include "options/key_spec.h"

#include <string.h>

#include "util/paths.h"
#include "util/text.h"

#define DEFAULT_TABLE "/spill"

char *key_spec_path(const char *name)
{
    return path_join(strchr(name, '/') ? "/" : DEFAULT_TABLE, name);
}

bool key_spec_parse(const char *text, struct key_spec *key, struct error *error)
{
    AUTO_STRINGS strings names = {0};
    text_split(text, ',', &names);
    vec_each (name, &names) {
        AUTO_FREE char *path = key_spec_path(text_trim(*name));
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
        vec_append(&key->sources, NULL);
    }
    if (names.count > MAX_KEY_WIDTH)
        return fail(error, "-k names %zu columns; a key has at most %d", names.count,
                    MAX_KEY_WIDTH);
    key->seq = text_format("%s.seq", *vec_last(&key->columns));
    key->counts = text_format("%s_cnt", key->seq);
    return true;
}

bool key_spec_parse_window(const char *text, struct key_spec *key, struct error *error)
{
    text_split(text, ',', &key->window);
    bool ok = key->window.count == WINDOW_TIME + 1;
    vec_each (name, &key->window)
        ok = ok && **name && !strchr(*name, '/');
    return ok || fail(error,
                      "--key-window takes START,END,TIME, not '%s': the names of two columns of "
                      "%s, and of one in the other groups",
                      text, key->table);
}

bool key_spec_parse_source(const char *text, struct key_spec *key, struct error *error)
{
    size_t column = 0, from_sources = 1;
    while (column < key->columns.count && !text_equal(key->columns.at[column], path_name(text)))
        column++;
    if (column == key->columns.count || !strchr(text, '/') || key->sources.at[column])
        return fail(error, "--key-from %s: write /GROUP/NAME, once for a NAME that -k has", text);
    vec_each (source, &key->sources)
        from_sources += *source != NULL;
    key->sources.at[column] = path_join("/", text);
    return from_sources < key->columns.count ||
           fail(error, "--key-from %s leaves no column to tell events apart; add one to -k", text);
}

void key_spec_free(struct key_spec *key)
{
    free(key->table);
    strings_free(&key->columns);
    free(key->seq);
    free(key->counts);
    strings_free(&key->window);
    strings_free(&key->sources);
    *key = (struct key_spec){0};
}
