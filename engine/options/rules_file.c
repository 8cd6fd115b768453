#include "options/rules_file.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "options/file_pattern.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

#define PRESET_EXTENSION ".rules"

enum {
    MAX_EXTENDS_DEPTH = 8
};

static const char *presets_folder(void)
{
    const char *folder = getenv("H5CONCAT_PRESETS");
    return folder && *folder ? folder : PRESETS_DIR;
}

static char *preset_path(const char *name)
{
    return text_format("%s/%s" PRESET_EXTENSION, presets_folder(), name);
}

void presets_list(strings *names)
{
    AUTO_FREE char *folder = pattern_escape(presets_folder());
    AUTO_FREE char *pattern = path_join(folder, "*" PRESET_EXTENSION);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *name = path_name(found.gl_pathv[i]);
            vec_append(names, xstrndup(name, strlen(name) - strlen(PRESET_EXTENSION)));
        }
    }
    globfree(&found);
}

static bool no_such_preset(const char *name, const char *kinds, struct error *error)
{
    AUTO_STRINGS strings names = {0};
    presets_list(&names);
    struct buffer list = {0};
    vec_each (known, &names) {
        buffer_append_text(&list, " ");
        buffer_append_text(&list, *known);
    }
    AUTO_FREE char *text = buffer_take_text(&list);
    return fail(error, "there is no %s '%s'; %s holds these presets:%s", kinds, name,
                presets_folder(), *text ? text : " none");
}

bool preset_read(struct rule_set *set, const char *name, struct error *error)
{
    static int depth;
    AUTO_FREE char *path = preset_path(name);
    if (strchr(name, '/') || access(path, F_OK) != 0)
        return no_such_preset(name, "preset", error);
    if (depth == MAX_EXTENDS_DEPTH)
        return fail(error, "the preset %s extends itself", name);
    depth++;
    bool ok = rules_file_read(set, path, FROM_PRESET, error);
    depth--;
    set->preset = arena_adopt(&set->arena, xstrdup(name));
    return ok;
}

/* What follows "KEYWORD =", or NULL. A rule for an object of that name starts with a slash. */
static const char *value_of(const char *line, const char *keyword)
{
    if (!text_starts_with(line, keyword))
        return NULL;
    line += strlen(keyword);
    line += strspn(line, " \t");
    return *line == '=' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static bool add_match(struct rule_set *set, const char *text, struct error *error)
{
    AUTO_STRINGS strings choices = {0};
    text_split(text, '|', &choices);
    vec_each (choice, &choices) {
        struct test test;
        if (!test_parse(*choice, &test, &set->arena, error))
            return false;
        test.continues = choice > choices.at;
        vec_append(&set->matches, test);
    }
    return true;
}

static bool name_attribute(struct rule_set *set, const char *text, struct selector *selector,
                           struct error *error)
{
    if (!selector_parse(text, selector, &set->arena, error))
        return false;
    if (!selector->attribute || selector->path[0] != '/' || selector->column)
        return fail(error, "'%s' is not one attribute; write /PATH@NAME", text);
    return true;
}

static bool set_expect(struct rule_set *set, const char *text, struct error *error)
{
    return name_attribute(set, text, &set->expect, error);
}

static bool set_number(struct rule_set *set, const char *text, struct error *error)
{
    return name_attribute(set, text, &set->number, error);
}

static const struct keyword {
    const char *name;
    bool (*apply)(struct rule_set *set, const char *value, struct error *error);
} keywords[] = {
    {"extends", preset_read},
    {"expect", set_expect},
    {"number", set_number},
    {"match", add_match},
};

static bool add_line(struct rule_set *set, const char *line, enum precedence precedence,
                     const char *source, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        const char *value = value_of(line, keywords[i].name);
        if (value)
            return keywords[i].apply(set, value, error) ||
                   fail(error, "%s: %s", source, error->text);
    }
    return rule_set_add(set, line, precedence, source, error);
}

bool rules_file_parse(struct rule_set *set, const strings *lines, const char *path,
                      enum precedence precedence, struct error *error)
{
    for (size_t i = 0; i < lines->count; i++) {
        AUTO_FREE char *source = text_format("%s:%zu", path, i + 1);
        const char *line = text_trim(text_cut_comment(lines->at[i]));
        if (*line && !add_line(set, line, precedence, source, error))
            return false;
    }
    return true;
}

bool rules_file_read(struct rule_set *set, const char *path, enum precedence precedence,
                     struct error *error)
{
    AUTO_STRINGS strings lines = {0};
    if (!file_read_lines(path, &lines, error))
        return false;
    return rules_file_parse(set, &lines, path, precedence, error);
}

bool rules_read_named(struct rule_set *set, const char *name, struct error *error)
{
    AUTO_FREE char *path = preset_path(name);
    if (text_equal(name, "none"))
        return true;
    if (!strchr(name, '/') && access(path, F_OK) == 0)
        return preset_read(set, name, error);
    if (!strchr(name, '/') && access(name, F_OK) != 0)
        return no_such_preset(name, "preset or file", error);
    return rules_file_read(set, name, FROM_FILE, error);
}
