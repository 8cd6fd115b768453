#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/arith.h"
#include "util/buffer.h"

#define BLANKS " \t\r\n"
#define ESCAPE_BYTES 4 /* of \xNN, and of the longest character */

char *text_vformat(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

int text_compare_numeric(const char *a, const char *b)
{
    int by_bytes = strcmp(a, b);
    while (*a || *b) {
        size_t a_length = 1, b_length = 1;
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            a_length = strspn(a, DIGITS);
            b_length = strspn(b, DIGITS);
        }
        int order = a_length == b_length ? memcmp(a, b, a_length) : compare_u64(a_length, b_length);
        if (order)
            return order;
        a += a_length;
        b += b_length;
    }
    return by_bytes;
}

bool text_to_integer(const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < least || number > most)
        return false;
    *value = number;
    return true;
}

/* The length of the UTF-8 character at `c`, or 0 if it is a control character or malformed. */
static size_t printable_length(const unsigned char *c)
{
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (*c < 0xc0 || *c >= 0xf8)
        return *c >= ' ' && *c <= '~';
    size_t length = 2 + (*c >= 0xe0) + (*c >= 0xf0);
    uint32_t code = *c & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

size_t text_escape(const char *text, char *to, size_t size)
{
    static const char hex[] = DIGITS "abcdef";
    size_t used = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c && used + ESCAPE_BYTES < size;) {
        const char escape[ESCAPE_BYTES] = {'\\', 'x', hex[*c >> 4], hex[*c & 15]};
        size_t length = printable_length(c);
        memcpy(to + used, length ? (const char *)c : escape, length ? length : sizeof escape);
        used += length ? length : sizeof escape;
        c += length ? length : 1;
    }
    to[used] = '\0';
    return used;
}

char *text_printable(const char *text)
{
    size_t size = ESCAPE_BYTES * strlen(text) + 1;
    char *safe = xmalloc(size);
    text_escape(text, safe, size);
    return safe;
}

bool text_is_utf8(const char *text)
{
    AUTO_FREE char *plain = xstrdup(text);
    for (char *c = plain; *c; c++)
        *c = iscntrl((unsigned char)*c) ? ' ' : *c;
    AUTO_FREE char *printable = text_printable(plain);
    return text_equal(plain, printable);
}

char *text_trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

char *text_cut_comment(char *line)
{
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#')) {
        if (mark > line && isblank((unsigned char)mark[-1])) {
            *mark = '\0';
            break;
        }
    }
    return line;
}

void text_split(const char *text, char separator, strings *pieces)
{
    for (;;) {
        const char *end = strchrnul(text, separator);
        vec_append(pieces, xstrndup(text, (size_t)(end - text)));
        if (!*end)
            return;
        text = end + 1;
    }
}

int64_t text_index_in(const char *list, char separator, const char *word)
{
    AUTO_STRINGS strings words = {0};
    text_split(list, separator, &words);
    vec_each (candidate, &words) {
        if (*word && text_equal(text_trim(*candidate), word))
            return candidate - words.at;
    }
    return -1;
}

bool text_split_words(const char *text, strings *words, struct error *error)
{
    for (const char *c = text + strspn(text, BLANKS); *c; c += strspn(c, BLANKS)) {
        struct buffer word = {0};
        char quote = '\0';
        for (; *c && (quote || !strchr(BLANKS, *c)); c++) {
            if (*c == quote) {
                quote = '\0';
            } else if (!quote && (*c == '\'' || *c == '"')) {
                quote = *c;
            } else {
                bool escapes = !quote || (quote == '"' && (c[1] == '"' || c[1] == '\\'));
                c += *c == '\\' && c[1] && escapes;
                buffer_append(&word, c, 1);
            }
        }
        vec_append(words, buffer_take_text(&word));
        if (quote)
            return fail(error, "the quote %c in \"%s\" is never closed", quote, text);
    }
    return true;
}

char *text_quote(const char *text)
{
    struct buffer quoted = {0};
    buffer_append_text(&quoted, "'");
    for (const char *c = text; *c; c++) {
        if (*c == '\'')
            buffer_append_text(&quoted, "'\\''");
        else
            buffer_append(&quoted, c, 1);
    }
    buffer_append_text(&quoted, "'");
    return buffer_take_text(&quoted);
}

struct label label_number(long double number)
{
    struct label label;
    bool is_whole = number > -0x1p63L && number < 0x1p63L && number == (int64_t)number;
    bool is_single = (float)number == number;
    for (int digits = is_whole ? 19 : 1; digits <= 21; digits++) {
        snprintf(label.text, sizeof label.text, "%.*Lg", digits, number);
        if (is_single ? strtof(label.text, NULL) == number
                      : strtod(label.text, NULL) == number || is_whole)
            break;
    }
    return label;
}

struct label label_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.95; unit++)
        amount /= 1000;
    struct label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", unit > 0, amount, units[unit]);
    return label;
}

struct label label_count(uint64_t count, const char *thing)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64 " %s%s", count, thing,
             count == 1 ? "" : "s");
    return label;
}

char *text_list(const strings *items)
{
    enum {
        MAX_NAMED = 5
    };
    struct buffer text = {0};
    for (size_t i = 0; i < items->count && i < MAX_NAMED; i++) {
        buffer_append_text(&text, i ? ", " : "");
        buffer_append_text(&text, items->at[i]);
    }
    AUTO_FREE char *more = text_format(" and %zu more", items->count - MAX_NAMED);
    buffer_append_text(&text, items->count > MAX_NAMED ? more : "");
    return buffer_take_text(&text);
}
