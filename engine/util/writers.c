#include "util/writers.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static void find(struct writers *writers, mode_t modes)
{
    glob_t links = {0};
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        const char *link = links.gl_pathv[i];
        pid_t process = (pid_t)strtol(link + strlen("/proc/"), NULL, 10);
        struct stat descriptor; /* its mode tells how the file was opened */
        if (process == getpid() || lstat(link, &descriptor) != 0 || !(descriptor.st_mode & modes))
            continue;
        /* The file may be on a server that does not answer. */
        struct statx file;
        if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) != 0 ||
            !S_ISREG(file.stx_mode))
            continue;
        const uint64_t key[] = {makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino};
        if (id_table_add(&writers->files, key, sizeof key) == writers->processes.count)
            vec_append(&writers->processes, process);
    }
    globfree(&links);
}

void writers_find(struct writers *writers)
{
    find(writers, S_IWUSR);
}

void writers_find_with_readers(struct writers *writers)
{
    find(writers, S_IWUSR | S_IRUSR);
}

void writers_free(struct writers *writers)
{
    id_table_free(&writers->files);
    free(writers->processes.at);
}

pid_t writers_of(const struct writers *writers, const struct stat *file)
{
    const uint64_t key[] = {file->st_dev, file->st_ino};
    uint32_t number = id_table_find(&writers->files, key, sizeof key);
    return number == NOT_FOUND ? 0 : writers->processes.at[number];
}
