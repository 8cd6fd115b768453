#include "plan/rule_operands.h"

#include <string.h>

#include "util/text.h"

static const struct form *find(const struct view *view, const char *path, const char *attribute)
{
    return view->holdings ? view_form(view, path, attribute)
                          : catalog_first_form(view->catalog, path, attribute);
}

static const struct form *find_upwards(const struct view *view, const char *from, const char *name)
{
    AUTO_FREE char *path = xstrdup(from);
    for (;;) {
        const struct form *form = find(view, path, name);
        char *slash = strrchr(path, '/');
        if (form || !slash || text_equal(path, "/"))
            return form;
        slash[slash == path] = '\0';
    }
}

const struct form *term_form(const struct term *term, const struct view *view, const char *path,
                             const char *scale, const struct selector **choice)
{
    const struct form *form = NULL;
    for (size_t i = 0; !form && i < term->choice_count; i++) {
        const struct selector *selector = *choice = &term->choices[i];
        if (!*selector->path) {
            form = find_upwards(view, path, selector->attribute);
        } else if (text_equal(selector->path, SCALE_PATH)) {
            form = scale ? find(view, scale, selector->attribute) : NULL;
        } else {
            AUTO_FREE char *owner = path_beside(path, selector->path);
            form = find(view, owner, selector->attribute);
        }
    }
    return form;
}

const struct form *term_first_form(const struct term *term, const struct catalog *catalog,
                                   const char *path)
{
    const struct selector *choice;
    return term_form(term, &(struct view){catalog, NULL}, path, NULL, &choice);
}
