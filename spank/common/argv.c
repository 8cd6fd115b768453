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
