#include "split/names.h"

#include <string.h>

#include "util/paths.h"
#include "util/text.h"

enum naming {
    BY_NAME,
    BY_FOLDER,
    BY_NODE,
    BY_NUMBER
};

static size_t common_folder_length(const struct manifest *manifest)
{
    const char *first = manifest->inputs.at->path;
    size_t length = strlen(first);
    vec_each (input, &manifest->inputs) {
        while (length && (first[length - 1] != '/' || strncmp(first, input->path, length) != 0))
            length--;
    }
    return length;
}

/* Anyone may have written the manifest. */
static char *confine(const char *path)
{
    AUTO_STRINGS strings components = {0};
    text_split(path, '/', &components);
    struct buffer name = {0};
    vec_each (component, &components) {
        if (!**component)
            continue;
        buffer_append_text(&name, name.size ? "/" : "");
        buffer_append_text(&name,
                           text_equal(*component, ".") || text_equal(*component, "..") ? "_" : "");
        buffer_append_text(&name, *component);
    }
    buffer_append_text(&name, name.size ? "" : "_");
    return buffer_take_text(&name);
}

static char *name_by(enum naming naming, const struct manifest_input *input, size_t number,
                     size_t common)
{
    AUTO_FREE char *name =
        naming == BY_NUMBER
            ? text_format("%zu/%s", number, path_name(input->path))
            : text_format("%s/%s", naming == BY_NODE && input->node ? input->node : "",
                          naming == BY_NAME ? path_name(input->path) : input->path + common);
    return confine(name);
}

static bool try_naming(const struct manifest *manifest, enum naming naming, strings *names)
{
    size_t common = common_folder_length(manifest), wanted = 0;
    AUTO(id_table_free) struct id_table distinct = {0};
    for (size_t i = 0; i < manifest->inputs.count; i++) {
        const struct manifest_input *input = &manifest->inputs.at[i];
        char *name = input->damage ? NULL : name_by(naming, input, i, common);
        vec_append(names, name);
        if (name && id_table_add(&distinct, name, strlen(name)) != wanted++)
            return false;
    }
    return true;
}

void split_names(const struct manifest *manifest, strings *names)
{
    for (enum naming naming = BY_NAME;
         manifest->inputs.count && !try_naming(manifest, naming, names); naming++) {
        strings_free(names);
        *names = (strings){0};
    }
}
