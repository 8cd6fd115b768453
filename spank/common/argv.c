#include "spank/common/argv.h"

#include <string.h>

#include "util/text.h"

void argv_add(strings *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_append(words, text_vformat(format, arguments));
    va_end(arguments);
}

void argv_add_split(strings *words, const char *text)
{
    struct error unused;
    text_split_words(text, words, &unused);
}

char **argv_terminated(strings *list)
{
    vec_append(list, NULL);
    list->count--;
    return list->at;
}

void argv_addenv(strings *environment, const char *name, const char *value)
{
    if (value)
        argv_add(environment, "%s=%s", name, value);
}

/* Programs differ on which of two variables with one name counts. */
void argv_putenv(strings *environment, const char *variable)
{
    size_t kept = 0, name_length = strcspn(variable, "=") + 1;
    vec_each (old, environment) {
        if (strncmp(*old, variable, name_length) == 0)
            free(*old);
        else
            environment->at[kept++] = *old;
    }
    environment->count = kept;
    argv_add(environment, "%s", variable);
}

static const char *value_if_named(const char *variable, const char *name)
{
    size_t length = strlen(name);
    return strncmp(variable, name, length) == 0 && variable[length] == '=' ? variable + length + 1
                                                                           : NULL;
}

const char *argv_getenv(char *const *environment, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; !value && environment && environment[i]; i++)
        value = value_if_named(environment[i], name);
    return value;
}

void argv_pack(char *const *list, struct buffer *packed)
{
    for (size_t i = 0; list && list[i]; i++)
        buffer_append(packed, list[i], strlen(list[i]) + 1);
}

/* A list that was cut short counts as empty. */
static size_t usable_size(struct bytes packed)
{
    return packed.size && packed.data[packed.size - 1] == '\0' ? packed.size : 0;
}

void argv_unpack(struct bytes packed, strings *list)
{
    const char *text = (const char *)packed.data;
    for (size_t at = 0; at < usable_size(packed); at += strlen(text + at) + 1)
        vec_append(list, xstrdup(text + at));
}

const char *argv_packed_getenv(struct bytes packed, const char *name)
{
    const char *text = (const char *)packed.data, *value = NULL;
    for (size_t at = 0; !value && at < usable_size(packed); at += strlen(text + at) + 1)
        value = value_if_named(text + at, name);
    return value;
}
