#include "plan/rule_operands.h"

#include <math.h>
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

const struct object_info *operand_info(const struct expression *leaf, const struct input_view *view,
                                       const char *path, const char *scale)
{
    const struct selector *selector = &leaf->selector;
    if (leaf->operation != OPERATION_VALUE)
        return NULL;
    if (!*selector->path)
        return find_upwards(view, path, selector->attribute);
    if (text_equal(selector->path, SCALE_PATH))
        return scale ? find(view, scale, selector->attribute) : NULL;
    AUTO_FREE char *owner = path_beside(path, selector->path);
    return find(view, owner, selector->attribute);
}

const struct object_info *operand_first_info(const struct expression *expression,
                                             const struct catalog *catalog, const char *path)
{
    if (!expression)
        return NULL;
    if (expression->operation != OPERATION_ELSE)
        return operand_info(expression, &(struct input_view){.catalog = catalog}, path, NULL);
    const struct object_info *info = operand_first_info(expression->left, catalog, path);
    return info ? info : operand_first_info(expression->right, catalog, path);
}

long double operand_first_number(void *place, const struct expression *leaf)
{
    const struct operand_place *at = place;
    const struct object_info *info = operand_first_info(leaf, at->catalog, at->path);
    return info ? info_number_at(info, leaf->index) : NAN;
}
