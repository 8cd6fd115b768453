#include "read/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/output_names.h"
#include "util/file_system.h"
#include "util/paths.h"

bool scratch_has_room(const char *folder, uint64_t bytes)
{
    struct statfs system;
    if (statfs(folder, &system) != 0)
        return false;
    uint64_t sharers =
        file_system_kind(system.f_type) == FILE_SYSTEM_LOCAL ? comm_topology()->node_count : 1;
    return (uint64_t)system.f_bavail * (uint64_t)system.f_bsize / 2 > bytes / sharers;
}

char *scratch_folder(const struct options *options, const char *output, uint64_t bytes)
{
    if (options->rows.scratch)
        return xstrdup(options->rows.scratch);
    if (options->job_folder && scratch_has_room(options->job_folder, bytes))
        return xstrdup(options->job_folder);
    if (options->dry_run) /* which makes no folder for the output */
        return xstrdup(getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    AUTO_FREE char *first = options->rows.parts ? output_names_fill(output, 0) : xstrdup(output);
    return path_folder(first);
}

/* Network file systems have no O_TMPFILE. */
int scratch_open(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    AUTO_FREE char *name = path_join(folder, ".h5concat-scratch-XXXXXX");
    fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0)
        unlink(name);
    return fd;
}
