#include "options/rules_file.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "options/file_pattern.h"
#include "util/fs.h"
#include "util/id_table.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

#define PRESET_EXTENSION ".rules"

static const char *installed_folder(void)
{
    const char *folder = getenv("H5CONCAT_PRESETS");
    return folder && *folder ? folder : PRESETS_DIR;
}

/* In the order in which they are searched. */
static void preset_folders(strings *folders)
{
    AUTO_STRINGS strings own = {0};
    const char *path = getenv("H5CONCAT_PRESET_PATH");
    text_split(path ? path : "", ':', &own);
    vec_each (folder, &own) {
        if (**folder)
            vec_append(folders, xstrdup(*folder));
    }
    vec_append(folders, xstrdup(installed_folder()));
}

/* The presets that are being read, each extending the next. */
static word_list open_presets;

static bool is_open(const char *path)
{
    vec_each (each, &open_presets) {
        if (text_equal(*each, path))
            return true;
    }
    return false;
}

/* NULL if there is none. Passing over the open ones lets a preset extend its installed namesake. */
static char *preset_path(const char *name, bool *is_circle)
{
    AUTO_STRINGS strings folders = {0};
    preset_folders(&folders);
    vec_each (folder, &folders) {
        char *path = text_format("%s/%s" PRESET_EXTENSION, *folder, name);
        *is_circle |= is_open(path);
        if (!strchr(name, '/') && !is_open(path) && access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

static void add_presets_in(const char *folder, struct id_table *known, strings *names)
{
    AUTO_FREE char *literal = pattern_escape(folder);
    AUTO_FREE char *pattern = path_join(literal, "*" PRESET_EXTENSION);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = path_name(found.gl_pathv[i]);
        size_t length = strlen(name) - strlen(PRESET_EXTENSION), count = known->keys.count;
        if (id_table_add(known, name, length) == count)
            vec_append(names, xstrndup(name, length));
    }
    globfree(&found);
}

void presets_list(strings *names)
{
    AUTO_STRINGS strings folders = {0};
    AUTO(id_table_free) struct id_table known = {0};
    preset_folders(&folders);
    vec_each (folder, &folders)
        add_presets_in(*folder, &known, names);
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
    return fail(error, "there is no %s '%s'; %s%s these presets:%s", kinds, name,
                installed_folder(),
                getenv("H5CONCAT_PRESET_PATH") ? " and H5CONCAT_PRESET_PATH hold" : " holds",
                *text ? text : " none");
}

bool preset_read(struct rule_set *set, const char *name, struct error *error)
{
    bool is_circle = false;
    AUTO_FREE char *path = preset_path(name, &is_circle);
    if (!path && is_circle)
        return fail(error, "the preset %s extends itself", name);
    if (!path)
        return no_such_preset(name, "preset", error);
    vec_append(&open_presets, path);
    bool ok = rules_file_read(set, path, FROM_PRESET, error);
    open_presets.count--;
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

static bool set_number(struct rule_set *set, const char *text, struct error *error)
{
    if (!selector_parse(text, &set->number, &set->arena, error))
        return false;
    if (!set->number.attribute || set->number.path[0] != '/' || set->number.column)
        return fail(error, "'%s' is not one attribute; write /PATH@NAME", text);
    return true;
}

static bool set_storage(struct rule_set *set, const char *text, struct error *error)
{
    set->is_contiguous = text_equal(text, "contiguous");
    return set->is_contiguous || text_equal(text, "chunked") ||
           fail(error, "'%s' is no kind of storage; write contiguous or chunked", text);
}

static bool set_tables(struct rule_set *set, const char *text, struct error *error)
{
    set->has_wide_tables = text_equal(text, "span-groups");
    return set->has_wide_tables || text_equal(text, "groups") ||
           fail(error, "'%s' is no kind of table; write groups or span-groups", text);
}

static const struct keyword {
    const char *name;
    bool (*apply)(struct rule_set *set, const char *value, struct error *error);
} keywords[] = {
    {"extends", preset_read}, {"expect", rule_set_expect},   {"number", set_number},
    {"match", add_match},     {"require", rule_set_require}, {"storage", set_storage},
    {"tables", set_tables},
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

/* The settings of a tile go on after a comma that ends a line. */
static char *take_line(const strings *lines, size_t *index)
{
    char *line = xstrdup(text_trim(text_cut_comment(lines->at[*index])));
    while (strstr(line, "tile:") && text_ends_with(line, ",") && *index + 1 < lines->count) {
        const char *next = text_trim(text_cut_comment(lines->at[++*index]));
        AUTO_FREE char *start = line;
        line = text_format("%s%s%s", start, *next ? " " : "", next);
    }
    return line;
}

bool rules_file_parse(struct rule_set *set, const strings *lines, const char *path,
                      enum precedence precedence, struct error *error)
{
    for (size_t i = 0; i < lines->count; i++) {
        AUTO_FREE char *source = text_format("%s:%zu", path, i + 1);
        AUTO_FREE char *line = take_line(lines, &i);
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
    vec_each (line, &lines) {
        if (!text_is_utf8(*line)) {
            log_notice("%s:%td is not UTF-8, so it matches only names that have the same bytes; "
                       "save the file as UTF-8",
                       path, line - lines.at + 1);
            break;
        }
    }
    return rules_file_parse(set, &lines, path, precedence, error);
}

bool rules_read_named(struct rule_set *set, const char *name, struct error *error)
{
    bool unused = false;
    AUTO_FREE char *path = preset_path(name, &unused);
    if (text_equal(name, "none"))
        return true;
    if (path)
        return preset_read(set, name, error);
    if (!strchr(name, '/') && access(name, F_OK) != 0)
        return no_such_preset(name, "preset or file", error);
    return rules_file_read(set, name, FROM_FILE, error);
}
