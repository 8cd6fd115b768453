#include "spank/epilog/node_state.h"

#include <string.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/common/node_folder.h"
#include "util/fs.h"
#include "util/id_table.h"
#include "util/paths.h"

/* A stand-in's link is the same on all nodes, and so is a buffer's real path. */
static char *comparable_folder(const struct job *job)
{
    if (!job->folder)
        return NULL;
    return job->uses_stand_in ? xstrdup(job->folder) : realpath(job->folder, NULL);
}

void node_state_encode(const struct job *job, bool holds_lock, struct buffer *message)
{
    AUTO_BUFFER struct buffer status = {0};
    AUTO_BUFFER struct buffer encoded_names = {0};
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *folder = comparable_folder(job);
    if (holds_lock) {
        AUTO_FREE char *path = path_join(job->folder, JOB_FILES_STATUS);
        if (!job->outcome.size)
            file_read(path, &status);
        job_list_files(job, &names);
    }
    size_t in_folder = names.count;
    vec_each (other, &job->other_folders) {
        AUTO_FREE char *files = path_join(*other, JOB_FILES_DATA);
        list_files(files, &names);
    }
    vec_each (name, &names)
        put_string(&encoded_names, *name);
    AUTO_FREE char *host = node_host_name();
    put_string(message, host);
    put_u64(message, (uint64_t)job->run);
    put_u64(message, holds_lock);
    put_bytes(message, buffer_bytes(&job->saved_env));
    put_bytes(message, buffer_bytes(job->outcome.size ? &job->outcome : &status));
    put_bytes(message, buffer_bytes(&encoded_names));
    put_string(message, names.count > in_folder ? "several" : folder);
}

void node_state_decode(struct node_state *node)
{
    struct bytes rest = buffer_bytes(&node->message);
    node->host = get_string(&rest);
    node->run = (int64_t)get_u64(&rest);
    node->holds_lock = get_u64(&rest);
    node->saved_env = get_bytes(&rest);
    node->status = get_bytes(&rest);
    node->names = get_bytes(&rest);
    node->folder = rest.size ? get_string(&rest) : NULL; /* release 0.1.0 does not say */
}

int64_t node_states_latest_run(const node_states *nodes)
{
    int64_t latest = 0;
    vec_each (node, nodes)
        latest = node->run > latest ? node->run : latest;
    return latest;
}

void node_states_mark_stale(node_states *nodes)
{
    int64_t latest = node_states_latest_run(nodes);
    vec_each (node, nodes) {
        node->is_stale = node->run < latest;
        if (node->is_stale)
            node->names.size = 0;
    }
}

bool node_states_have_files(const node_states *nodes)
{
    vec_each (node, nodes) {
        if (node->names.size)
            return true;
    }
    return false;
}

bool node_states_have_files_outside(const node_states *nodes, const char *files)
{
    AUTO_FREE char *folder = files ? path_folder(files) : NULL;
    vec_each (node, nodes) {
        if (node->names.size && node->folder && files && !text_equal(node->folder, folder))
            return true;
    }
    return false;
}

bool node_states_have_name_clash(const node_states *nodes)
{
    struct id_table names = {0};
    size_t count = 0;
    vec_each (node, nodes) {
        for (struct bytes rest = node->names; rest.size; count++) {
            struct bytes name = get_bytes(&rest);
            id_table_add(&names, name.data, name.size);
        }
    }
    bool found = names.keys.count < count;
    id_table_free(&names);
    return found;
}
