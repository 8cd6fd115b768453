#include "resume.h"

#include "cmd_verify.h"
#include "util/log.h"
#include "verify/part_set.h"

bool resume_check(const struct options *options, const struct input_set *set,
                  const struct output_lock *lock, struct manifest *manifest, struct error *error)
{
    log_notice("this command has written %s, but did not finish; doing that now", set->output);
    vec_each (file, &lock->files) {
        manifest_free(manifest);
        if (!cmd_verify_values(options, file->output, manifest, NULL, error))
            return false;
    }
    AUTO(id_table_free) struct id_table checked_sets = {0};
    if (!part_set_check(vec_last(&lock->files)->output, &manifest->part, &checked_sets, error))
        return false;
    const struct input *input = manifest_find_input(manifest, set, UNLISTED);
    return !input || fail(error,
                          "%s is new or has changed since this command wrote %s, which may be the "
                          "only copy of the other inputs; move that away, or choose another output",
                          input->label, set->output);
}
