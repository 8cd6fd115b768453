#include "publish/removal.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "util/paths.h"
#include "util/text.h"
#include "util/writers.h"

#define TAKEN_SUFFIX "taken"

static bool has_changed(const char *path, const char *output, struct error *error)
{
    return fail(error, "%s changed after it was read, so it is kept; %s has what it held before",
                path, output);
}

static bool remove_input(const struct manifest_input *input, const char *output,
                         struct error *error)
{
    struct file_id now;
    if (file_id_read(input->path, &now)) {
        if (!file_id_unchanged(input->id, now))
            return has_changed(input->path, output, error);
        if (unlink(input->path) == 0)
            return true;
    }
    if (errno == ENOENT) /* a killed run has removed it */
        return true;
    return fail(error,
                "%s cannot be removed: %s; %s is complete, so delete it by hand, or run the same "
                "command again",
                input->path, strerror(errno), output);
}

static bool is_on_this_node(const struct manifest_input *input)
{
    return !input->node || text_equal(input->node, comm_topology()->node_names[comm_node()]);
}

/* An input on one node's own disk goes to the first rank there, and the others go round. */
static bool is_for_this_rank(const struct manifest_input *input, size_t index)
{
    if (!input->node)
        return index % comm_size() == comm_rank();
    return is_on_this_node(input) && comm_rank_on_node() == 0;
}

bool removal_finish(struct output_lock *lock, const struct manifest *manifest, struct error *error)
{
    assert(lock->is_published);
    bool ok = true;
    for (size_t i = 0; i < manifest->inputs.count; i++) {
        const struct manifest_input *input = &manifest->inputs.at[i];
        struct error later; /* the first is the one that is reported */
        if (input->is_to_be_removed && is_for_this_rank(input, i))
            ok &= remove_input(input, lock->output, ok ? error : &later);
    }
    if (!comm_all_ok(ok, error))
        return false;
    lock->journal.state = JOURNAL_EMPTY;
    return true;
}

void removal_postpone(struct output_lock *lock)
{
    lock->journal.state = JOURNAL_EMPTY;
}

/* `paths` are this node's. */
static bool is_any_open(const strings *paths)
{
    AUTO(writers_free) struct writers users = {0};
    writers_find_with_readers(&users);
    bool is_open = false;
    vec_each (path, paths) {
        struct stat status;
        is_open |= stat(*path, &status) == 0 && writers_of(&users, &status);
    }
    return comm_any(is_open);
}

bool removal_is_set_open(const struct input_set *set)
{
    AUTO_STRINGS strings paths = {0};
    vec_each (input, &set->inputs) {
        if (input_is_seen_by(input, comm_topology(), comm_rank()))
            vec_append(&paths, xstrdup(input->path));
    }
    return is_any_open(&paths);
}

/* With `is_hidden`, by the names that they have once they are taken. */
static bool is_any_listed_open(const struct manifest *manifest, bool is_hidden)
{
    AUTO_STRINGS strings paths = {0};
    vec_each (input, &manifest->inputs) {
        if (input->is_to_be_removed && is_on_this_node(input))
            vec_append(&paths,
                       is_hidden ? path_hidden(input->path, TAKEN_SUFFIX) : xstrdup(input->path));
    }
    return is_any_open(&paths);
}

typedef VEC(const struct manifest_input *) taken_list;

static bool take_own(const struct manifest *manifest, taken_list *taken, struct error *error)
{
    vec_each (input, &manifest->inputs) {
        if (!input->is_to_be_removed ||
            !is_for_this_rank(input, (size_t)(input - manifest->inputs.at)))
            continue;
        AUTO_FREE char *hidden = path_hidden(input->path, TAKEN_SUFFIX);
        if (rename_no_replace(input->path, hidden))
            vec_append(taken, input);
        else if (errno != ENOENT)
            return fail(error, "%s cannot be removed: %s", input->path, strerror(errno));
    }
    return true;
}

static bool check_unchanged(const taken_list *taken, const char *output, struct error *error)
{
    vec_each (input, taken) {
        AUTO_FREE char *hidden = path_hidden((*input)->path, TAKEN_SUFFIX);
        struct file_id now;
        if (!file_id_read(hidden, &now) || !file_id_unchanged((*input)->id, now))
            return has_changed((*input)->path, output, error);
    }
    return true;
}

static bool release(const taken_list *taken, bool deletes, struct error *error)
{
    bool ok = true;
    vec_each (input, taken) {
        AUTO_FREE char *hidden = path_hidden((*input)->path, TAKEN_SUFFIX);
        if (!(deletes && unlink(hidden) == 0) && !rename_no_replace(hidden, (*input)->path))
            ok = fail(error, "%s cannot get its name back: %s; it is kept as %s", (*input)->path,
                      strerror(errno), hidden);
    }
    return ok;
}

/* One whose name is taken again, or was too long to be kept, leaves the buffer as it is. */
void removal_restore_hidden(const char *job_folder)
{
    static const char suffix[] = ".h5concat-" TAKEN_SUFFIX;
    AUTO_STRINGS strings names = {0};
    if (comm_rank_on_node() == 0)
        list_files(job_folder, &names);
    vec_each (name, &names) {
        const char *hidden = path_name(*name);
        if (hidden[0] != '.' || !text_ends_with(hidden + 1, suffix))
            continue;
        AUTO_FREE char *from = path_join(job_folder, *name);
        AUTO_FREE char *to = text_format("%s/%.*s%.*s", job_folder, (int)(hidden - *name), *name,
                                         (int)(strlen(hidden + 1) - strlen(suffix)), hidden + 1);
        rename_no_replace(from, to);
    }
    comm_any(false); /* before another node searches a folder that they share */
}

bool removal_finish_live(struct output_lock *lock, const struct manifest *manifest,
                         struct error *error)
{
    assert(lock->is_published);
    removal_postpone(lock);
    if (is_any_listed_open(manifest, false))
        return true;
    AUTO_VEC taken_list taken = {0};
    bool ok = comm_all_ok(take_own(manifest, &taken, error), error);
    bool is_open = is_any_listed_open(manifest, true);
    ok = ok && comm_all_ok(check_unchanged(&taken, lock->output, error), error);
    return comm_all_ok(release(&taken, ok && !is_open, error), error) && ok;
}
