#include "options/file_pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <xxhash.h>

#include "options/output_names.h"
#include "util/buffer.h"
#include "util/paths.h"
#include "util/text.h"

#define SPECIAL_CHARACTERS "*?[]{}\\"
#define SEPARATORS "._-"
#define RANK_TOKEN "{rank}"

enum {
    MAX_RANK_DIGITS = 18
};

struct token {
    enum {
        END,
        LITERAL,
        ONE_OF, /* ? or [...] */
        STAR,
        RANK,
        SET
    } kind;
    const char *text;
    size_t length;
};

static struct token token_at(const char *text)
{
    size_t length;
    switch (*text) {
    case '\0':
        return (struct token){.kind = END, .text = text};
    case '\\':
        return (struct token){.kind = LITERAL, .text = text, .length = text[1] ? 2 : 1};
    case '*':
        return (struct token){.kind = STAR, .text = text, .length = strspn(text, "*")};
    case '?':
        return (struct token){.kind = ONE_OF, .text = text, .length = 1};
    case '[':
        length = text[1] == '!' || text[1] == '^' ? 2 : 1;
        length += text[length] == ']';
        length += strcspn(text + length, "]/");
        if (text[length] == ']')
            return (struct token){.kind = ONE_OF, .text = text, .length = length + 1};
        break;
    case '{':
        length = 1 + strspn(text + 1, NAME_CHARACTERS);
        if (length > 1 && text[length] == '}')
            return (struct token){.kind = text_starts_with(text, RANK_TOKEN) ? RANK : SET,
                                  .text = text,
                                  .length = length + 1};
        break;
    default:
        break;
    }
    return (struct token){.kind = LITERAL, .text = text, .length = 1};
}

static struct token token_after(struct token token)
{
    return token_at(token.text + token.length);
}

static char literal_of(struct token token)
{
    return token.text[token.length - 1];
}

bool pattern_has_wildcards(const char *text)
{
    return strpbrk(text, "*?[{") != NULL;
}

/* {Rank} or {rnak} would put every file in a set of its own. */
static bool is_misspelt_rank(struct token token)
{
    if (token.kind != SET || token.length != strlen(RANK_TOKEN))
        return false;
    for (const char *c = "rank"; *c; c++) {
        if (!memchr(token.text, *c, token.length) && !memchr(token.text, toupper(*c), token.length))
            return false;
    }
    return true;
}

static bool is_part(struct token token)
{
    return token.kind == SET && text_starts_with(token.text, PART_FIELD);
}

static bool mentions(const char *text, struct token token)
{
    return memmem(text, strlen(text), token.text, token.length) != NULL;
}

bool pattern_check(const char *pattern, const char *output, struct error *error)
{
    bool names_a_file = output && !text_ends_with(output, "/");
    size_t wildcards = 0;
    for (struct token t = token_at(pattern); t.kind != END; t = token_after(t)) {
        if (t.kind == LITERAL && (t.text[0] == '{' || t.text[0] == '}'))
            return fail(error,
                        "%s: a brace must enclose a name, as in {rank}; write \\%c for the "
                        "character itself",
                        pattern, t.text[0]);
        if (is_part(t))
            return fail(error, "%s: {part} numbers outputs only; write {rank} to merge parts",
                        pattern);
        if (is_misspelt_rank(t))
            return fail(error, "%s: %.*s is no placeholder; write {rank}", pattern, (int)t.length,
                        t.text);
        if (t.kind == SET && names_a_file && !mentions(output, t))
            return fail(error,
                        "%s: %.*s separates sets, and each needs its own output; put it in the "
                        "output's name, %s, too",
                        pattern, (int)t.length, t.text, output);
        if (t.kind >= STAR && ++wildcards > PATTERN_MAX_WILDCARDS)
            return fail(error, "%s: more than %d wildcards; use fewer", pattern,
                        PATTERN_MAX_WILDCARDS);
    }
    for (struct token t = token_at(output ? output : ""); t.kind != END; t = token_after(t)) {
        if (t.kind == RANK || (t.kind == SET && !is_part(t) && !mentions(pattern, t)))
            return fail(error, "%s: %.*s names no set of %s; take it out of the output's name%s",
                        output, (int)t.length, t.text, pattern,
                        text_starts_with(t.text, "{split}") ? ", or give --split" : "");
    }
    return true;
}

static const struct capture *capture_of(const struct match *match, struct token token)
{
    for (size_t i = 0; i < match->count; i++) {
        const struct capture *capture = &match->captures[i];
        if (capture->name_length == token.length &&
            memcmp(capture->name, token.text, token.length) == 0)
            return capture;
    }
    return NULL;
}

static bool match_from(struct token token, const char *path, struct match *match);

/* Lets `token` stand for `length` characters, the same ones as before if it is a repeat. */
static bool match_with(struct token token, const char *path, size_t length, struct match *match)
{
    struct match trial = *match;
    const struct capture *earlier = capture_of(match, token);
    if (token.kind == RANK) {
        trial.rank = strtoull(path, NULL, 10);
        if (match->rank != NO_RANK && match->rank != trial.rank)
            return false;
    } else if (earlier) {
        if (earlier->text_length != length || memcmp(earlier->text, path, length) != 0)
            return false;
    } else if (token.kind == SET && trial.count < PATTERN_MAX_WILDCARDS) {
        trial.captures[trial.count++] = (struct capture){
            .name = token.text, .text = path, .name_length = token.length, .text_length = length};
    }
    if (!match_from(token_after(token), path + length, &trial))
        return false;
    *match = trial;
    return true;
}

static bool is_one_of(struct token token, char c)
{
    AUTO_FREE char *choices = xstrndup(token.text, token.length);
    return c && fnmatch(choices, (char[]){c, '\0'}, FNM_PATHNAME) == 0;
}

/* Wildcards take as little as they can, which leaves {rank} all of its digits. */
static bool match_from(struct token token, const char *path, struct match *match)
{
    for (; token.kind == LITERAL || token.kind == ONE_OF; token = token_after(token), path++) {
        if (token.kind == LITERAL ? literal_of(token) != *path : !is_one_of(token, *path))
            return false;
    }
    if (token.kind == END)
        return *path == '\0';
    if (token.kind == RANK) {
        size_t digits = strspn(path, DIGITS);
        return digits && digits - strspn(path, "0") <= MAX_RANK_DIGITS &&
               match_with(token, path, digits, match);
    }
    for (size_t length = token.kind == SET, most = strcspn(path, "/"); length <= most; length++) {
        if (match_with(token, path, length, match))
            return true;
    }
    return false;
}

bool pattern_match(const char *pattern, const char *path, struct match *match)
{
    *match = (struct match){.rank = NO_RANK};
    return match_from(token_at(pattern), path, match);
}

uint64_t match_set_hash(const struct match *match)
{
    uint64_t sum = 0;
    for (const struct capture *capture = match->captures; capture < match->captures + match->count;
         capture++)
        sum += XXH3_64bits_withSeed(capture->text, capture->text_length,
                                    XXH3_64bits(capture->name, capture->name_length));
    return sum;
}

char *match_set_fields(const struct match *match)
{
    struct buffer fields = {0};
    for (size_t i = 0; i < match->count; i++) {
        buffer_append_text(&fields, i ? "/" : "");
        buffer_append(&fields, match->captures[i].text, match->captures[i].text_length);
    }
    return buffer_take_text(&fields);
}

char *pattern_to_glob(const char *pattern)
{
    struct buffer glob = {0};
    for (struct token t = token_at(pattern); t.kind != END; t = token_after(t)) {
        if (t.kind == RANK || t.kind == SET)
            buffer_append_text(&glob, "*");
        else
            buffer_append(&glob, t.text, t.length);
    }
    return buffer_take_text(&glob);
}

char *pattern_escape(const char *text)
{
    struct buffer escaped = {0};
    for (; *text; text++) {
        if (strchr(SPECIAL_CHARACTERS, *text))
            buffer_append_text(&escaped, "\\");
        buffer_append(&escaped, text, 1);
    }
    return buffer_take_text(&escaped);
}

/* Where the set's own name starts: at the file's name, or at a folder that tells sets apart. */
static const char *own_name(const char *pattern)
{
    const char *component = pattern;
    for (struct token t = token_at(pattern); t.kind != END && t.kind != SET; t = token_after(t)) {
        if (t.text[0] == '/')
            component = t.text + 1;
    }
    return component;
}

/*
 * Appends `text` with its sets filled in. A pattern loses its other wildcards. An output's name
 * keeps them, and any backslash that protects nothing. Without a match, a pattern stays one.
 */
static void append_filled(struct buffer *name, const char *text, const struct match *match,
                          bool is_pattern)
{
    for (struct token t = token_at(text); t.kind != END; t = token_after(t)) {
        const struct capture *capture = match ? capture_of(match, t) : NULL;
        bool stays = !match && (t.kind == SET || t.kind == LITERAL);
        if (capture) {
            buffer_append(name, capture->text, capture->text_length);
        } else if (!stays && t.kind == LITERAL &&
                   (is_pattern || strchr(SPECIAL_CHARACTERS, literal_of(t)))) {
            buffer_append(name, (char[]){literal_of(t)}, 1);
        } else if (stays || !is_pattern) {
            buffer_append(name, t.text, t.length);
        } else if (name->size && strchr(SEPARATORS, name->data[name->size - 1])) {
            name->size--; /* snap.{rank}.h5 becomes snap.h5 */
        } else if (name->size && name->data[name->size - 1] == '/' &&
                   token_after(t).kind == LITERAL) {
            buffer_append_text(name, "merged"); /* and {rank}.h5 is not hidden */
        }
    }
}

char *pattern_output_in_tree(const char *pattern, const struct match *match, const char *output)
{
    struct buffer name = {0};
    append_filled(&name, output, match, false);
    if (text_ends_with(output, "/")) {
        append_filled(&name, pattern, match, true);
        if (name.size && name.data[name.size - 1] == '/')
            buffer_append_text(&name, "merged.h5");
    }
    return buffer_take_text(&name);
}

char *pattern_output(const char *pattern, const struct match *match, const char *output)
{
    return pattern_output_in_tree(own_name(pattern), match, output);
}

char *pattern_of_outputs(const char *pattern)
{
    AUTO_FREE char *rooted = pattern_output(pattern, NULL, "/");
    return xstrdup(rooted + 1);
}

char *pattern_guess(const char *path)
{
    /* In ocean.nc.0003 the extension is the number. */
    const char *end = path_extension(path);
    if (end[0] && end[1 + strspn(end + 1, DIGITS)] == '\0')
        end += strlen(end);
    while (end > path && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > path && isdigit((unsigned char)start[-1]))
        start--;
    if (start == end)
        return NULL;
    AUTO_FREE char *head = xstrndup(path, (size_t)(start - path));
    AUTO_FREE char *before = pattern_escape(head);
    AUTO_FREE char *after = pattern_escape(end);
    return text_format("%s" RANK_TOKEN "%s", before, after);
}
