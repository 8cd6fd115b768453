#include "verify/part_set.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/output_names.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/text.h"
#include "verify/manifest_json.h"

static bool list_file(const char *path, uint32_t part, part_file_list *list)
{
    struct part_file file = {.part = part};
    if (!file_id_read(path, &file.id))
        return false;
    vec_append(list, file);
    return true;
}

void part_set_list(const char *names, uint32_t count, part_file_list *list)
{
    for (uint32_t part = 0;; part++) {
        AUTO_FREE char *path = output_names_fill(names, part);
        AUTO_FREE char *manifest = manifest_path(path);
        if (!list_file(path, part, list) && part >= count)
            return;
        list_file(manifest, part, list);
    }
}

const struct part_file *part_set_find(const part_file_list *list, struct file_id id)
{
    vec_each (part_file, list) {
        if (file_id_same_file(part_file->id, id))
            return part_file;
    }
    return NULL;
}

/* Which part the file at `path` is, by its manifest: a count of 0 if none. It has no names. */
static struct manifest_part part_at(const char *path)
{
    AUTO_FREE char *json = manifest_path(path);
    AUTO(manifest_free) struct manifest manifest = {0};
    struct stat status;
    if (!manifest_read(json, &manifest))
        return (struct manifest_part){0};
    if (file_stat_fresh(path, &status) && (uint64_t)status.st_size != manifest.output.size)
        return (struct manifest_part){0};
    manifest.part.names = NULL;
    return manifest.part;
}

bool part_set_has_part(const char *names, uint32_t part)
{
    AUTO_FREE char *path = output_names_fill(names, part);
    return part_at(path).count > 0;
}

static bool exists(const char *names, uint32_t part)
{
    AUTO_FREE char *path = output_names_fill(names, part);
    return access(path, F_OK) == 0;
}

void part_set_notice_surplus(const char *names, uint32_t count)
{
    uint32_t end = count;
    while (exists(names, end))
        end++;
    if (end == count)
        return;
    AUTO_FREE char *first = output_names_fill(names, count);
    AUTO_FREE char *last = output_names_fill(names, end - 1);
    AUTO_FREE char *subject =
        end == count + 1 ? text_format("%s is", first) : text_format("%s to %s are", first, last);
    log_notice("%s not among the %s of this merge; delete or move what is left from an earlier one",
               subject, label_count(count, "part").text);
}

/* The names of all parts as seen from here, or NULL if this one has been renamed. */
static char *names_around(const char *path, const struct manifest_part *part)
{
    AUTO_FREE char *own = output_names_fill(part->names, part->index);
    AUTO_FREE char *ending = text_format("/%s", own);
    AUTO_FREE char *real = realpath(path, NULL);
    if (!text_equal(path, own) && !text_ends_with(path, ending)) {
        if (!real || !text_ends_with(real, ending))
            return NULL;
        path = real;
    }
    return text_format("%.*s%s", (int)(strlen(path) - strlen(own)), path, part->names);
}

static bool check_others(const char *path, const struct manifest_part *part,
                         struct id_table *checked, struct error *error)
{
    AUTO_FREE char *names = names_around(path, part);
    if (!names) {
        log_notice("%s was written as part %" PRIu32 " of the %" PRIu32
                   " in %s, and has been renamed, so the others are not looked for",
                   path, part->index, part->count, part->names);
        return true;
    }
    if (id_table_find(checked, names, strlen(names)) != NOT_FOUND)
        return true;
    id_table_add(checked, names, strlen(names));

    AUTO_FREE char *first_missing = NULL;
    uint32_t missing = 0;
    for (uint32_t index = 0; index < part->count; index++) {
        AUTO_FREE char *other = output_names_fill(names, index);
        if (!exists(names, index)) {
            if (missing++ == 0)
                first_missing = xstrdup(other);
            continue;
        }
        struct manifest_part found = part_at(other);
        if (index != part->index && (found.merge != part->merge || found.index != index))
            return fail(error,
                        "%s is sound, but %s is not part %" PRIu32
                        " of the same merge, or lacks its manifest; restore it, or merge again",
                        path, other, index);
    }
    if (missing)
        log_notice("%s is one of %" PRIu32 " parts, of which %" PRIu32 " %s missing, first %s",
                   path, part->count, missing, missing == 1 ? "is" : "are", first_missing);
    part_set_notice_surplus(names, part->count);
    return true;
}

bool part_set_check(const char *path, const struct manifest_part *part, struct id_table *checked,
                    struct error *error)
{
    return !part->count ||
           comm_all_ok(!comm_is_root() || check_others(path, part, checked, error), error);
}
