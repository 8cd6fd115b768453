#include "append.h"

#include <errno.h>
#include <string.h>

#include "comm/comm.h"
#include "read/rule_match.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/text.h"
#include "verify/manifest_json.h"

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

enum listing {
    MERGED,   /* the manifest says that the output holds it */
    UNLISTED, /* it was neither merged nor skipped */
};

static const struct input *first_input(const struct input_set *set, const struct manifest *manifest,
                                       enum listing wanted)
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

static bool check_all_new(const struct input_set *set, const struct manifest *manifest,
                          struct error *error)
{
    const struct input *input = first_input(set, manifest, MERGED);
    return !input ||
           fail(
               error,
               "%s is in %s already, says its manifest, so its rows would come twice; leave it out",
               input->label, set->output);
}

bool append_check_none_new(const struct input_set *set, const struct manifest *manifest,
                           struct error *error)
{
    const struct input *input = first_input(set, manifest, UNLISTED);
    return !input || fail(error,
                          "%s is new or has changed since this command wrote %s, which may be the "
                          "only copy of the other inputs; move that away, or choose another output",
                          input->label, set->output);
}

/* A file that ph5concat wrote has no manifest. */
static bool take_earlier_manifest(struct input_set *set, struct manifest *manifest,
                                  struct error *error)
{
    if (!manifest_exists(set->output))
        return true;
    if (!manifest_load(set->output, manifest, error) || !check_all_new(set, manifest, error))
        return false;
    vec_each (input, &manifest->inputs) {
        input->is_earlier = true;
        input->is_to_be_removed = false;
        set->earlier_inputs += !input->damage;
    }
    vec_each (dataset, &manifest->datasets) {
        if (text_equal(dataset->rule, rule_kind_text(RULE_STACK)))
            vec_append(&set->earlier_stacks, xstrdup(dataset->path));
        if (text_equal(dataset->rule, rule_kind_text(RULE_FIRST)) ||
            text_equal(dataset->rule, rule_kind_text(RULE_SAME)))
            id_table_add(&set->earlier_singles, dataset->path, strlen(dataset->path));
    }
    manifest_forget_datasets(manifest);
    return true;
}

bool append_with_earlier_output(struct input_set *set, struct manifest *manifest,
                                struct error *error)
{
    AUTO_BUFFER struct buffer message = {0};
    struct stat *status = (struct stat *)buffer_resize(&message, sizeof *status);
    if (!comm_all_ok(!comm_is_root() || file_stat_fresh(set->output, status) ||
                         fail(error, "%s: %s; leave out -a", set->output, strerror(errno)),
                     error) ||
        !take_earlier_manifest(set, manifest, error))
        return false;
    comm_bcast(&message);
    status = (struct stat *)message.data;

    vec_append(&set->inputs, (struct input){0});
    memmove(set->inputs.at + 1, set->inputs.at, (set->inputs.count - 1) * sizeof *set->inputs.at);
    set->inputs.at[0] = (struct input){.path = xstrdup(set->output),
                                       .label = xstrdup(set->output),
                                       .node = EVERY_NODE,
                                       .id = file_id_of(status),
                                       .is_earlier_output = true};
    return true;
}

static bool equal_but_for_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* What was dropped may be absent now, and a --rule must match something. */
static bool is_idle_drop(const char *text, const struct catalog *catalog)
{
    struct rule_set set = {0};
    struct error unused;
    bool is_idle =
        rule_set_add(&set, text, FROM_FILE, "", &unused) && set.rules.at->kind == RULE_DROP;
    vec_each (entry, &catalog->entries)
        is_idle = is_idle && !rule_names(set.rules.at, catalog, entry);
    rule_set_free(&set);
    return is_idle;
}

bool append_check_same_rules(struct merge *merge, const struct manifest *manifest,
                             struct error *error)
{
    if (merge->options->command == COMMAND_KEYS) /* there are no new rows */
        return true;
    if (merge->options->append && manifest->reshaping.count)
        log_notice("%s was made with %s%s, which does not apply to the new rows",
                   merge->set->output, manifest->reshaping.at[0],
                   manifest->reshaping.count > 1 ? " and more" : "");
    if (manifest->key && !merge->options->keys.text)
        return fail(error, "%s was merged with -k %s, which the new rows need too; give it again",
                    merge->set->output, manifest->key);
    vec_each (earlier, &manifest->rules) {
        bool is_kept = false;
        vec_each (rule, &merge->rules.rules)
            is_kept |= equal_but_for_blanks(rule->text, *earlier);
        /* An idle one goes on into the manifest, for the next -a. */
        if (!is_kept && !(is_idle_drop(*earlier, &merge->catalog) &&
                          rule_set_add(&merge->rules, *earlier, FROM_FILE, "the manifest", error)))
            return fail(error,
                        "%s was merged by the rule %s, which the new rows need too; give the same "
                        "rules again, or delete its manifest to change them",
                        merge->set->output, *earlier);
    }
    return true;
}

/* Whether a rule needs each earlier file's own values, which only the same rule would have kept. */
static bool comes_too_late(const struct rule *rule, const struct output_object *object,
                           const struct manifest *manifest)
{
    if (!rule ||
        !(rule->kind == RULE_SUM || rule->kind == RULE_MIN || rule->kind == RULE_MAX ||
          rule->kind == RULE_OFFSET ||
          (rule->kind == RULE_CONCAT && object->info->fields.rank == 0 && !object->extends_stack)))
        return false;
    vec_each (earlier, &manifest->rules) {
        if (equal_but_for_blanks(rule->text, *earlier))
            return false;
    }
    return true;
}

bool append_check_new_rules(const struct plan *plan, const struct manifest *manifest,
                            struct error *error)
{
    if (plan->set->earlier_inputs < 2)
        return true;
    for_each_object (object, plan) {
        if (object->action < ACTION_VALUE ||
            !plan->set->inputs.at[object->entry->variants->first_input].is_earlier_output)
            continue;
        const struct rule *late =
            comes_too_late(object->rule, object, manifest) ? object->rule : NULL;
        vec_each (op, &object->ops)
            late = comes_too_late(op->rule, object, manifest) ? op->rule : late;
        if (late)
            return fail(error,
                        "%s: %s was merged without the rule '%s', which cannot be applied to the "
                        "earlier files now; merge all the files again without -a",
                        plan->set->output, object->entry->label, late->text);
    }
    return true;
}

bool append_keep_rules(const char *output, struct manifest *manifest, struct error *error)
{
    if (!manifest_exists(output))
        return true;
    struct manifest earlier = {0};
    struct id_table paths = {0};
    bool ok = manifest_load(output, &earlier, error);
    manifest->preset = manifest_keep(manifest, earlier.preset);
    manifest->rules.count = 0;
    vec_each (rule, &earlier.rules)
        vec_append(&manifest->rules, manifest_keep(manifest, *rule));
    vec_each (dataset, &manifest->datasets)
        id_table_add(&paths, dataset->path, strlen(dataset->path));
    for (size_t i = 0; ok && i < earlier.datasets.count; i++) {
        const struct manifest_dataset *old = &earlier.datasets.at[i];
        uint32_t place = id_table_find(&paths, old->path, strlen(old->path));
        if (place != NOT_FOUND)
            manifest->datasets.at[place].rule = manifest_keep(manifest, old->rule);
    }
    id_table_free(&paths);
    manifest_free(&earlier);
    return ok;
}

bool append_without_damaged(struct merge *merge, struct error *error)
{
    struct input_set *set = merge->set;
    if (error->code != ERROR_DAMAGED_INPUT)
        return false;
    if (!merge->options->skip_damaged)
        return set->inputs.count > 1 &&
               fail(error, "%s, or merge the others with --skip-damaged", error->text);

    put_u64(&merge->damage, error->input);
    put_string(&merge->damage, error->text);
    comm_allgather(&merge->damage);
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
