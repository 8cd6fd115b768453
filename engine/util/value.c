#include "util/value.h"

#include <inttypes.h>

#include "util/text.h"

static bool parse_number(struct value_spec spec, const char *name, const char *text,
                         int64_t *number, struct error *error)
{
    if (text_to_integer(text, spec.least, spec.most ? spec.most : INT32_MAX, number))
        return true;
    if (!spec.most)
        return fail(error, "%s takes a whole number of at least %" PRId64 ", not '%s'", name,
                    spec.least, text);
    return fail(error, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                spec.least, spec.most, text);
}

static bool parse_choice(struct value_spec spec, const char *name, const char *text, int64_t *index,
                         struct error *error)
{
    *index = text_index_in(spec.choices, '|', text);
    return *index >= 0 || fail(error, "%s takes %s, not '%s'", name, spec.choices, text);
}

bool value_parse(struct value_spec spec, const char *name, const char *text, void *field,
                 struct error *error)
{
    switch (spec.kind) {
    case FLAG:
        *(bool *)field = true;
        break;
    case TEXT:
        *(const char **)field = text;
        break;
    case LIST:
        vec_append((word_list *)field, text);
        break;
    case NUMBER:
        return parse_number(spec, name, text, field, error);
    case CHOICE:
        return parse_choice(spec, name, text, field, error);
    case IGNORED:
        break;
    }
    return true;
}
