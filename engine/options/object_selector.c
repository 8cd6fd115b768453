#include "options/object_selector.h"

#include <ctype.h>
#include <string.h>

#include "util/buffer.h"
#include "util/text.h"

const char *find_unescaped(const char *text, const char *characters)
{
    for (; *text && !strchr(characters, *text); text++)
        text += text[0] == '\\' && text[1];
    return text;
}

char *unescape(const char *text)
{
    char *plain = xstrdup(text), *end = plain;
    for (; *text; text++) {
        text += text[0] == '\\' && text[1];
        *end++ = *text;
    }
    *end = '\0';
    return plain;
}

char *plain_path(const char *text)
{
    AUTO_FREE char *plain = unescape(text + (*text == '/'));
    size_t length = strlen(plain);
    while (length && plain[length - 1] == '/')
        length--;
    return text_format("/%.*s", (int)length, plain);
}

bool plain_paths(const char *text, word_list *paths, struct arena *arena)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *name = copy, *rest; name; name = rest) {
        rest = cut_at(name, find_unescaped(name, ","));
        name = text_trim(name);
        if (!*name)
            return false;
        vec_append(paths, arena_adopt(arena, plain_path(name)));
    }
    return true;
}

char *cut_at(char *text, const char *separator)
{
    if (!*separator)
        return NULL;
    text[separator - text] = '\0';
    return text_trim(text + (separator - text) + 1);
}

static char *piece(const char *start, const char *end, struct arena *arena)
{
    return arena_adopt(arena, xstrndup(start, (size_t)(end - start)));
}

bool selector_parse(const char *text, struct selector *selector, struct arena *arena,
                    struct error *error)
{
    const char *at = find_unescaped(text, "@["), *bracket = find_unescaped(at, "[");
    const char *path_end = at;
    while (path_end > text + 1 && path_end[-1] == '/')
        path_end--;
    *selector = (struct selector){.path = piece(text, path_end, arena)};
    if (*at == '@') {
        if (bracket == at + 1)
            return fail(error, "'%s' has no attribute name after its @", text);
        selector->attribute = piece(at + 1, bracket, arena);
    }
    if (*bracket) {
        const char *last = bracket + strlen(bracket) - 1;
        if (*last != ']' || last == bracket + 1)
            return fail(error,
                        "'%s' must end in [NUMBER] or [FIELD]; write \\[ for the character itself",
                        text);
        selector->column = piece(bracket + 1, last, arena);
    }
    return true;
}

/* Advances the set of lengths of `text` that the glob so far can match, so no input is slow. */
bool glob_matches(const char *glob, const char *text)
{
    size_t plain = strcspn(glob, "*?\\");
    if (strncmp(glob, text, plain) != 0 || !glob[plain])
        return strcmp(glob, text) == 0 && !glob[plain];
    size_t length = strlen(text);
    AUTO_FREE bool *reached = xcalloc(length + 1, sizeof *reached);
    reached[0] = true;
    for (const char *g = glob; *g; g++) {
        if (text_starts_with(g, "/**/")) { /* any number of whole components, or none */
            bool before = false;
            for (size_t i = 0; i <= length; i++) {
                before |= reached[i] && text[i] == '/';
                reached[i] = before && text[i] == '/';
            }
            g += 2;
        } else if (*g == '*') {
            bool crosses = g[1] == '*';
            for (size_t i = 0; i < length; i++)
                reached[i + 1] |= reached[i] && (crosses || text[i] != '/');
            g += crosses;
        } else {
            bool any = *g == '?';
            g += *g == '\\' && g[1];
            for (size_t i = length; i > 0; i--)
                reached[i] = reached[i - 1] && (any ? text[i - 1] != '/' : text[i - 1] == *g);
            reached[0] = false;
        }
    }
    return reached[length];
}

bool selector_matches(const struct selector *selector, const char *path, const char *attribute)
{
    if (!selector->attribute != !attribute)
        return false;
    /* In an attribute's name a slash is a character like any other. */
    if (attribute && !text_equal(selector->attribute, "*") &&
        !glob_matches(selector->attribute, attribute))
        return false;
    if (selector->path[0] == '/')
        return glob_matches(selector->path, path);
    AUTO_FREE char *absolute = text_format("/%s", selector->path);
    return glob_matches(absolute, path);
}

/* A rule is trimmed before it is read, so only ? can stand for a last blank. */
static void append_escaped(struct buffer *rule, const char *name)
{
    for (; *name; name++) {
        if (strchr("\\*?@[=", *name))
            buffer_append_text(rule, "\\");
        buffer_append(rule, isspace((unsigned char)*name) && !name[1] ? "?" : name, 1);
    }
}

char *selector_of(const char *path, const char *attribute)
{
    struct buffer selector = {0};
    append_escaped(&selector, path);
    if (attribute) {
        buffer_append_text(&selector, "@");
        append_escaped(&selector, attribute);
    }
    return buffer_take_text(&selector);
}

char *selector_suggest_with(const char *glob, const char *name, const char *path)
{
    AUTO_FREE char *rule = text_format("%s=%s:%s", glob, name, path);
    return text_quote(rule);
}

char *selector_suggest(const char *path, const char *attribute, const char *action)
{
    AUTO_FREE char *escaped = selector_of(path, attribute);
    AUTO_FREE char *rule = text_format("%s=%s", escaped, action);
    return text_quote(rule);
}
