#include "options/output_names.h"

#include <inttypes.h>
#include <string.h>

#include "util/buffer.h"
#include "util/paths.h"
#include "util/text.h"

bool output_names_has_part(const char *names)
{
    for (const char *field = names; (field = strstr(field, PART_FIELD)); field++) {
        if (field == names || field[-1] != '\\')
            return true;
    }
    return false;
}

char *output_names_add_part(const char *output)
{
    return path_marked(output, PART_FIELD);
}

bool output_names_check(int64_t parts, const char *output, struct error *error)
{
    if (!output)
        return true;
    if (output_names_has_part(output))
        return parts ||
               fail(error,
                    "%s: " PART_FIELD
                    " numbers the outputs of --parts; give --parts N, or take it out of the name",
                    output);
    AUTO_FREE char *proposal = output_names_add_part(output);
    return parts <= 1 || text_ends_with(output, "/") ||
           fail(error, "%s: --parts needs a name for each part; write %s", output, proposal);
}

char *output_names_fill(const char *names, uint32_t part)
{
    AUTO_FREE char *number = text_format("%" PRIu32, part);
    struct buffer name = {0};
    for (const char *field; (field = strstr(names, PART_FIELD));
         names = field + strlen(PART_FIELD)) {
        buffer_append(&name, names, (size_t)(field - names));
        buffer_append_text(&name, number);
    }
    buffer_append_text(&name, names);
    return buffer_take_text(&name);
}

const char *output_names_relative(const char *names)
{
    const char *field = strstr(names, PART_FIELD);
    const char *slash = field ? memrchr(names, '/', (size_t)(field - names)) : NULL;
    return slash ? slash + 1 : names;
}
