#include "options/checkpoint_spec.h"

#include <string.h>

#include "options/file_pattern.h"
#include "options/object_selector.h"
#include "util/text.h"

static bool leaves_folder(const char *path)
{
    return text_index_in(path, '/', "..") >= 0 || text_index_in(path, '/', ".") >= 0 ||
           text_index_in(path, '/', "") >= 0;
}

static bool has_two_fields(const char *pattern)
{
    const char *first = NULL;
    for (const char *field = pattern; *(field = find_unescaped(field, "{")); field++) {
        if (text_starts_with(field, "{rank}"))
            continue;
        first = first ? first : field;
        if (strncmp(first, field, strcspn(first, "}") + 1) != 0)
            return true;
    }
    return false;
}

bool checkpoint_spec_parse(const char *text, struct checkpoint_spec *spec, struct error *error)
{
    const char *slash = memrchr(text, '/', (size_t)(find_unescaped(text, "{") - text));
    const char *pattern = slash ? slash + 1 : text;
    *spec = (struct checkpoint_spec){.folder = slash ? xstrndup(text, (size_t)(pattern - text))
                                                     : xstrdup("./"),
                                     .pattern = xstrdup(pattern)};
    if (!*pattern || leaves_folder(pattern))
        return fail(error, "%s names no files; write it as checkpoints/state_{step}.{rank}.h5",
                    text);
    if (*find_unescaped(text, "*?["))
        return fail(error,
                    "%s: each task must get its own file back, so write {rank} and a field such as "
                    "{step} in place of *, ? and [",
                    text);
    if (has_two_fields(pattern))
        return fail(error,
                    "%s: a checkpoint is one file for each rank, and only the newest comes back; "
                    "write one field beside {rank}, which tells which is the newer",
                    text);
    return pattern_check(pattern, spec->folder, error);
}

void checkpoint_spec_free(struct checkpoint_spec *spec)
{
    free(spec->folder);
    free(spec->pattern);
}

const char *checkpoint_spec_name(const struct checkpoint_spec *spec, const char *path)
{
    for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL) {
        if (!leaves_folder(name) && pattern_match(spec->pattern, name, &(struct match){0}))
            return name;
    }
    return NULL;
}
