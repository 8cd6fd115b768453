#include "util/notices.h"

#include <string.h>

#include "util/id_table.h"
#include "util/log.h"
#include "util/text.h"

void notices_free(struct notices *notices)
{
    vec_each (notice, notices) {
        free(notice->key);
        free(notice->text);
    }
    free(notices->at);
    *notices = (struct notices){0};
}

static void add(struct notices *notices, enum notice_kind kind, const char *subject,
                const char *format, va_list arguments)
{
    vec_append(notices, (struct notice){.kind = kind,
                                        .key = text_format("%s\n%s", format, subject),
                                        .text = text_vformat(format, arguments)});
}

void notices_add(struct notices *notices, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(notices, NOTICE_PLAIN, subject, format, arguments);
    va_end(arguments);
}

void notices_doubt(struct notices *notices, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(notices, NOTICE_DOUBT, subject, format, arguments);
    va_end(arguments);
}

void notices_warn(struct notices *notices, const char *text, const strings *items)
{
    if (!items->count)
        return;
    AUTO_FREE char *list = text_list(items);
    char *line = text_format("%s: %s", text, list);
    vec_append(notices, (struct notice){.kind = NOTICE_WARNING,
                                        .key = text_format("%s\n%s", text, list),
                                        .text = line});
}

void notices_fault(struct notices *notices, const char *subject, const char *text)
{
    vec_append(notices, (struct notice){
                            .kind = NOTICE_FAULT, .key = xstrdup(subject), .text = xstrdup(text)});
}

bool notices_check(struct notices *notices, bool is_strict, struct error *error)
{
    vec_each (notice, notices) {
        if (notice->kind != NOTICE_DOUBT || !is_strict)
            continue;
        AUTO_FREE char *text = notice->text;
        notice->text = text_format("refused by --strict: %s", text);
        notice->kind = NOTICE_FAULT;
    }
    vec_each (notice, notices) {
        if (notice->kind == NOTICE_FAULT)
            return fail(error, "%s", notice->text);
    }
    return true;
}

void notices_encode(const struct notices *notices, size_t first, struct buffer *encoded)
{
    for (size_t i = first; i < notices->count; i++) {
        put_u64(encoded, notices->at[i].kind);
        put_string(encoded, notices->at[i].key);
        put_string(encoded, notices->at[i].text);
    }
}

void notices_absorb(struct notices *notices, struct bytes encoded)
{
    while (encoded.size) {
        struct notice notice = {.kind = (enum notice_kind)get_u64(&encoded)};
        notice.key = xstrdup(get_string(&encoded));
        notice.text = xstrdup(get_string(&encoded));
        vec_append(notices, notice);
    }
}

struct notices notices_copy(const struct notices *notices)
{
    struct notices copy = {0};
    AUTO_BUFFER struct buffer encoded = {0};
    notices_encode(notices, 0, &encoded);
    notices_absorb(&copy, buffer_bytes(&encoded));
    return copy;
}

void notices_log(const struct notices *notices, bool shows_all)
{
    AUTO_VEC VEC(const struct notice *) plain = {0}, warnings = {0};
    vec_each (notice, notices) {
        if (log_is_news(notice->key))
            vec_append(notice->kind == NOTICE_PLAIN ? &plain : &warnings, notice);
    }
    size_t shown = shows_all || plain.count <= MAX_NOTICES ? plain.count : MAX_NOTICES - 1;
    for (size_t i = 0; i < shown; i++)
        log_news(plain.at[i]->key, plain.at[i]->text);
    if (shown < plain.count)
        log_notice("there are %zu more notices; --dry-run shows all", plain.count - shown);
    vec_each (warning, &warnings)
        log_news((*warning)->key, (*warning)->text);
}

void notices_log_faults(const struct notices *notices, const struct error *error, bool shows_all)
{
    AUTO(id_table_free) struct id_table subjects = {0};
    AUTO_VEC word_list texts = {0};
    bool has_error = false;
    vec_each (notice, notices) {
        if (notice->kind == NOTICE_FAULT &&
            id_table_add(&subjects, notice->key, strlen(notice->key)) == texts.count) {
            vec_append(&texts, notice->text);
            has_error |= text_starts_with(notice->text, error->text);
        }
    }
    if (!has_error)
        vec_append(&texts, error->text);
    log_error("%s", texts.at[0]);
    size_t shown = shows_all || texts.count <= MAX_FAULTS ? texts.count : MAX_FAULTS;
    for (size_t i = 1; i < shown; i++)
        log_further_fault("%s", texts.at[i]);
    if (shown < texts.count)
        log_further_fault("%zu more faults; --dry-run shows all", texts.count - shown);
}
