#include "spank/common/stand_in.h"

#include <limits.h>
#include <unistd.h>

#include "spank/common/node_folder.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

char *stand_in_link(const char *job_id, enum stand_in_place place)
{
    static const char *const names[] = {
        [IN_WORK_DIR] = "work", [IN_SUBMIT_DIR] = "submit", [IN_HOME] = "home"};
    return text_format(NODE_FOLDER "/%s.%s", job_id, names[place]);
}

void stand_in_offer(const char *job_id, enum stand_in_place place, const char *parent)
{
    if (!parent || parent[0] != '/')
        return;
    AUTO_FREE char *link = stand_in_link(job_id, place);
    AUTO_FREE char *host = node_host_name();
    AUTO_FREE char *target = text_format("%s/h5concat-%s.buffer/%s", parent, job_id, host);
    node_folder_create();
    if (symlink(target, link) != 0)
        return; /* a task then finds that the place will not do */
}

void stand_in_withdraw(const char *job_id)
{
    for (enum stand_in_place place = 0; place < STAND_IN_PLACES; place++) {
        AUTO_FREE char *link = stand_in_link(job_id, place);
        unlink(link);
    }
}

/* Nodes that are containers may share /run, and with it another's link. */
char *stand_in_target(const char *link)
{
    char target[PATH_MAX] = "";
    AUTO_FREE char *host = node_host_name();
    if (readlink(link, target, sizeof target - 1) < 0 || !text_equal(path_name(target), host))
        return NULL;
    return xstrdup(target);
}

bool stand_in_is_own(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == getuid();
}

void stand_in_list(const char *job_id, strings *links)
{
    struct stat found[STAND_IN_PLACES];
    size_t count = 0;
    for (enum stand_in_place place = 0; place < STAND_IN_PLACES; place++) {
        AUTO_FREE char *link = stand_in_link(job_id, place);
        AUTO_FREE char *target = stand_in_target(link);
        AUTO_FREE char *shared = target ? path_folder(target) : NULL;
        bool is_new = target && stand_in_is_own(shared) && stat(target, &found[count]) == 0;
        for (size_t i = 0; is_new && i < count; i++)
            is_new = !is_same_inode(&found[i], &found[count]);
        if (is_new)
            vec_append(links, xstrdup(link));
        count += is_new;
    }
}
