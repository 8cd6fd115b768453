#include "plan/rule_operands.h"

#include <string.h>

#include "util/text.h"

static const struct object_info *find(const struct input_view *view, const char *path,
                                      const char *attribute)
{
    return view->input_entries ? input_view_info(view, path, attribute)
                               : catalog_first_info(view->catalog, path, attribute);
}

static const struct object_info *find_upwards(const struct input_view *view, const char *from,
                                              const char *name)
{
    AUTO_FREE char *path = xstrdup(from);
    for (;;) {
        const struct object_info *info = find(view, path, name);
        char *slash = strrchr(path, '/');
        if (info || !slash || text_equal(path, "/"))
            return info;
        slash[slash == path] = '\0';
    }
}

const struct object_info *operand_info(const struct operand *operand, const struct input_view *view,
                                       const char *path, const char *scale,
                                       const struct selector **choice)
{
    const struct object_info *info = NULL;
    for (size_t i = 0; !info && i < operand->choice_count; i++) {
        const struct selector *selector = *choice = &operand->choices[i];
        if (!*selector->path) {
            info = find_upwards(view, path, selector->attribute);
        } else if (text_equal(selector->path, SCALE_PATH)) {
            info = scale ? find(view, scale, selector->attribute) : NULL;
        } else {
            AUTO_FREE char *owner = path_beside(path, selector->path);
            info = find(view, owner, selector->attribute);
        }
    }
    return info;
}

const struct object_info *operand_first_info(const struct operand *operand,
                                             const struct catalog *catalog, const char *path)
{
    const struct selector *choice;
    return operand_info(operand, &(struct input_view){.catalog = catalog}, path, NULL, &choice);
}
