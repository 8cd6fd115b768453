#include "util/notices.h"

#include "util/log.h"
#include "util/text.h"

void notices_free(struct notices *notices)
{
    strings_free(&notices->lines);
    strings_free(&notices->warnings);
}

void notices_add(struct notices *notices, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_append(&notices->lines, text_vformat(format, arguments));
    va_end(arguments);
}

void notices_warn(struct notices *notices, const char *text, const strings *items)
{
    AUTO_FREE char *list = text_list(items);
    if (items->count)
        vec_append(&notices->warnings, text_format("%s: %s", text, list));
}

void notices_log(const struct notices *notices, bool shows_all)
{
    size_t count = notices->lines.count;
    size_t shown = shows_all || count <= MAX_NOTICES ? count : MAX_NOTICES - 1;
    for (size_t i = 0; i < shown; i++)
        log_notice("%s", notices->lines.at[i]);
    if (shown < count)
        log_notice("there are %zu more notices; --dry-run shows all", count - shown);
    vec_each (warning, &notices->warnings)
        log_notice("%s", *warning);
}
