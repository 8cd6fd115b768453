#include "stage/amend.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "io/manifest_file.h"
#include "io/team.h"

static void put_identity(struct buffer *key, const char *path, const char *node, uint64_t size,
                         uint64_t modified_ns)
{
    key->size = 0;
    put_string(key, path);
    put_string(key, node);
    put_u64(key, size);
    put_u64(key, modified_ns);
}

static bool check_all_new(const struct input_set *set, const struct manifest *manifest,
                          struct error *error)
{
    AUTO_BUFFER struct buffer key = {0};
    struct intern merged = {0};
    vec_each (input, &manifest->inputs) {
        put_identity(&key, input->path, input->node, input->size, input->modified_ns);
        if (!input->damage)
            intern_add(&merged, key.data, key.size);
    }
    bool ok = true;
    vec_each (input, &set->inputs) {
        put_identity(&key, input->absolute_path,
                     input->node == EVERY_NODE ? NULL : team_topology()->node_names[input->node],
                     input->size, input->modified_ns);
        if (ok && intern_find(&merged, key.data, key.size) != NOT_FOUND)
            ok = fail(error,
                      "%s is in %s already, says its manifest, so its rows would come twice; leave "
                      "it out",
                      input->label, set->output);
    }
    intern_free(&merged);
    return ok;
}

/* A file that ph5concat wrote has no manifest. */
static bool take_earlier_manifest(struct input_set *set, struct manifest *manifest,
                                  struct error *error)
{
    AUTO_FREE char *path = manifest_path(set->output);
    if (!team_any(team_leads() && access(path, F_OK) == 0))
        return true;
    if (!manifest_load(set->output, manifest, error) || !check_all_new(set, manifest, error))
        return false;
    vec_each (input, &manifest->inputs) {
        input->is_earlier = true;
        input->is_to_be_removed = false;
        set->earlier_inputs += !input->damage;
    }
    vec_each (dataset, &manifest->datasets) {
        if (text_equal(dataset->rule, verb_text(VERB_STACK)))
            vec_append(&set->earlier_stacks, xstrdup(dataset->path));
    }
    manifest->datasets.count = manifest->structure_checksum = 0;
    return true;
}

bool amend_with_earlier_output(struct input_set *set, struct manifest *manifest,
                               struct error *error)
{
    AUTO_BUFFER struct buffer message = {0};
    struct stat *status = (struct stat *)buffer_resize(&message, sizeof *status);
    if (!team_agree(!team_leads() || stat(set->output, status) == 0 ||
                        fail(error, "%s: %s; leave out -a", set->output, strerror(errno)),
                    error) ||
        !take_earlier_manifest(set, manifest, error))
        return false;
    team_broadcast(&message);
    status = (struct stat *)message.data;

    vec_append(&set->inputs, (struct input){0});
    memmove(set->inputs.at + 1, set->inputs.at, (set->inputs.count - 1) * sizeof *set->inputs.at);
    set->inputs.at[0] = (struct input){.path = xstrdup(set->output),
                                       .label = xstrdup(set->output),
                                       .node = EVERY_NODE,
                                       .size = (uint64_t)status->st_size,
                                       .modified_ns = modified_ns(status),
                                       .is_earlier_output = true};
    return true;
}

bool amend_without_damaged(struct merge *merge, struct error *error)
{
    struct input_set *set = merge->set;
    if (!error->damaged_input)
        return false;
    if (!merge->options->skip_damaged)
        return set->inputs.count > 1 &&
               fail(error, "%s, or merge the others with --skip-damaged", error->text);

    put_u64(&merge->damage, error->damaged_input - 1);
    put_string(&merge->damage, error->text);
    team_share(&merge->damage);
    for (struct bytes rest = buffer_bytes(&merge->damage); rest.size;) {
        struct input *input = &set->inputs.at[get_u64(&rest)];
        free(input->damage);
        input->damage = xstrdup(get_string(&rest));
    }
    size_t kept = 0;
    vec_each (input, &set->inputs) {
        if (input->damage)
            vec_append(&set->skipped, *input);
        else
            set->inputs.at[kept++] = *input;
    }
    set->inputs.count = kept;
    return kept > merge->options->append ||
           fail(error, "no input is left to merge: %s", error->text);
}
