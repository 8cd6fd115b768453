#include "spank/plugin/job_groups.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/node_folder.h"
#include "util/fs.h"
#include "util/text.h"

/* Nodes that are containers may share /run. */
static char *groups_path(const struct job_identity *job)
{
    AUTO_FREE char *host = node_host_name();
    return text_format(NODE_FOLDER "/%" PRIu32 ".%u.%s", job->id, (unsigned)job->uid, host);
}

void job_groups_save(const struct job_identity *job, const gid_t *groups, size_t count)
{
    AUTO_FREE char *path = groups_path(job);
    node_folder_create();
    file_post(path, bytes_of(groups, count * sizeof *groups));
}

bool job_groups_load(const struct job_identity *job, group_list *groups)
{
    AUTO_FREE char *path = groups_path(job);
    AUTO_BUFFER struct buffer contents = {0};
    if (!file_read(path, &contents))
        return false;
    for (size_t at = 0; at + sizeof(gid_t) <= contents.size; at += sizeof(gid_t)) {
        gid_t group;
        memcpy(&group, contents.data + at, sizeof group);
        vec_append(groups, group);
    }
    return groups->count > 0;
}

void job_groups_forget(const struct job_identity *job)
{
    AUTO_FREE char *path = groups_path(job);
    unlink(path);
}
