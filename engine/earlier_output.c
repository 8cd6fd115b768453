#include "earlier_output.h"

#include <errno.h>
#include <string.h>

#include "comm/comm.h"
#include "util/log.h"
#include "verify/manifest_json.h"
#include "verify/verify.h"

/* Unverified, the earlier rows would get new, matching checksums whatever has become of them. */
static bool load_verified(const struct options *options, const char *output,
                          struct manifest *earlier, struct error *error)
{
    bool ok = manifest_load(output, earlier, error);
    if (ok)
        ok = verify_file(output, output, earlier, resources_of(options), error);
    return ok || fail(error, "%s; to add to it as it is, delete its manifest", error->text);
}

bool earlier_output_load(const struct options *options, const char *output,
                         struct manifest *earlier, struct error *error)
{
    if (!manifest_exists(output))
        return true;
    if (options_verify(options))
        return load_verified(options, output, earlier, error);
    if (!manifest_load(output, earlier, error))
        return false;
    if (earlier->has_statistics && options->no_verify) {
        log_notice("%s loses its statistics, since --no-verify keeps them from being taken again",
                   output);
        earlier->has_statistics = false;
    }
    return true;
}

bool earlier_output_add(struct input_set *set, const struct manifest *earlier, struct error *error)
{
    AUTO_BUFFER struct buffer message = {0};
    struct file_id *id = (struct file_id *)buffer_resize(&message, sizeof *id);
    bool ok = !comm_is_root() || file_id_read(set->output, id);
    if (!ok)
        error_set(error, "%s: %s; leave out -a", set->output, strerror(errno));
    if (!comm_all_ok(ok, error))
        return false;
    comm_bcast(&message);

    vec_each (input, &earlier->inputs)
        set->earlier_inputs += !input->damage;
    vec_append(&set->inputs, (struct input){0});
    memmove(set->inputs.at + 1, set->inputs.at, (set->inputs.count - 1) * sizeof *set->inputs.at);
    set->inputs.at[0] = (struct input){.path = xstrdup(set->output),
                                       .label = xstrdup(set->output),
                                       .node = EVERY_NODE,
                                       .id = *(struct file_id *)message.data,
                                       .is_earlier_output = true};
    return true;
}

/* A file is known by its path or, since it may have been moved or linked, by its inode. */
static struct bytes identity(struct buffer *key, const struct manifest_input *file, bool by_inode)
{
    key->size = 0;
    put_string(key, by_inode ? NULL : file->path);
    put_u64(key, by_inode ? file->id.inode : 0);
    put_string(key, file->node);
    put_u64(key, file->id.size);
    put_u64(key, file->id.modified_ns);
    return buffer_bytes(key);
}

const struct input *earlier_output_find_input(const struct input_set *set,
                                              const struct manifest *manifest, enum listing wanted)
{
    AUTO_BUFFER struct buffer key = {0};
    struct id_table known = {0};
    vec_each (file, &manifest->inputs) {
        for (int by_inode = 0; by_inode <= 1 && !(wanted == MERGED && file->damage); by_inode++) {
            struct bytes name = identity(&key, file, by_inode);
            id_table_add(&known, name.data, name.size);
        }
    }
    const struct input *found = NULL;
    vec_each (input, &set->inputs) {
        struct manifest_input file = manifest_input_of(input, comm_topology());
        bool is_known = false;
        for (int by_inode = 0; by_inode <= 1; by_inode++) {
            struct bytes name = identity(&key, &file, by_inode);
            is_known |= id_table_find(&known, name.data, name.size) != NOT_FOUND;
        }
        if (!found && is_known == (wanted == MERGED))
            found = input;
    }
    id_table_free(&known);
    return found;
}
