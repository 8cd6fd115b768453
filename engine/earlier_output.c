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
        ok = verify_file(output, output, earlier, resources_of(options), NULL, error);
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
