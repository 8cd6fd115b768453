#include "spank/plugin/outside_view.h"

#include <fcntl.h>

#include "spank/common/slurm_conf.h"
#include "util/fs.h"
#include "util/text.h"

#define ROOT_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* Not if the job has process ids of its own, nor if slurmd runs in a container on init's host. */
static bool init_is_outside_job(void)
{
    AUTO_BUFFER struct buffer contents = {0};
    struct stat own_root, its_root;
    if (!file_read("/proc/1/comm", &contents))
        return false;
    AUTO_FREE char *name = buffer_take_text(&contents);
    return !text_starts_with(name, "slurmstepd") && stat("/", &own_root) == 0 &&
           stat("/proc/1/root", &its_root) == 0 && is_same_inode(&own_root, &its_root);
}

struct outside_view outside_view_open(void)
{
    bool is_from_outside = init_is_outside_job();
    return (struct outside_view){.root = open(is_from_outside ? "/proc/1/root" : "/", ROOT_FLAGS),
                                 .is_from_outside = is_from_outside};
}

bool outside_view_agrees(const struct outside_view *view, const char *path)
{
    /* An absolute link would lead from that root back to this process's own. */
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat inside, outside;
    if (!real || stat(real, &inside) != 0)
        return false;
    if (fstatat(view->root, real + 1, &outside, AT_EMPTY_PATH) != 0)
        return false;
    AUTO_FREE char *private =
        view->is_from_outside ? NULL : slurm_conf_private_folder(slurm_conf_path(), real);
    return is_same_inode(&inside, &outside) && !private;
}
