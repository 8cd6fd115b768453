#include "util/paths.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <xxhash.h>

#include "util/random.h"
#include "util/text.h"

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_join(const char *folder, const char *path)
{
    if (path[0] == '/')
        return xstrdup(path);
    return text_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", path);
}

const char *path_extension(const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

char *path_hidden(const char *path, const char *suffix)
{
    /* A long name keeps its end, and a hash stands for the rest. */
    const char *name = path_name(path);
    size_t length = strlen(name), most = NAME_MAX - 64;
    int folder_length = (int)(name - path);
    if (length <= most)
        return text_format("%.*s.%s.h5concat-%s", folder_length, path, name, suffix);
    return text_format("%.*s.%016" PRIx64 "%s.h5concat-%s", folder_length, path,
                       XXH3_64bits(name, length), name + length - most, suffix);
}

char *path_temporary(const char *path)
{
    AUTO_FREE char *suffix = text_format("%016" PRIx64 ".tmp", random_u64());
    return path_hidden(path, suffix);
}

char *path_marked(const char *path, const char *mark)
{
    const char *extension = path_extension(path);
    return text_format("%.*s.%s%s", (int)(extension - path), path, mark, extension);
}

bool path_is_inside(const char *path, const char *folder)
{
    return folder && text_starts_with(path, folder) &&
           (!path[strlen(folder)] || path[strlen(folder)] == '/');
}
