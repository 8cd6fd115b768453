/* Makes folders, which other nodes may be making at the same moment. Failures leave errno. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/*
 * GlusterFS makes a folder as root and then gives it away. If another node looks in between, the
 * folder is missing, root's or closed for a second or two, even to the node that made it.
 *
 * So after a failure to create `path`, this pauses and returns true if another try may succeed.
 * `tries` starts at 0, and errno is kept.
 */
bool wait_for_new_folder(const char *path, int *tries);

/* As open with O_CREAT and O_CLOEXEC, but it outwaits that. */
int create_in_new_folder(const char *path, int flags, mode_t mode);

/* As mkdir, but it outwaits that too, so after EEXIST the folder shows its true owner. */
int mkdir_among_nodes(const char *path, mode_t mode);

/* As mkdir -p, and durably. */
bool make_folders(const char *folder);

/* Whether this is a folder of the user's that is closed to all others. */
bool is_private_folder(const struct stat *status);

/* Fails with EPERM if the name is taken by anything but such a folder. */
bool make_private_folder(const char *path);
