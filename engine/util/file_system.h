/* What kind of file system a file is on, and how its locks and writes behave between nodes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum file_system_kind {
    FILE_SYSTEM_UNKNOWN, /* such as any that comes through FUSE */
    FILE_SYSTEM_LOCAL,
    FILE_SYSTEM_SHARED,
};

/* By the f_type of statfs, or of an open file. */
enum file_system_kind file_system_kind(long type);
enum file_system_kind file_system_of(int fd);

/* "nfs4", as /proc names it. To be freed. */
char *file_system_name(int fd);

enum lock_result {
    LOCK_HELD,
    LOCK_HELD_ON_NODE, /* by the file system's kind or options, other nodes do not see it */
    LOCK_BUSY,
    LOCK_UNAVAILABLE, /* the cause is in errno */
};

/* Locks a whole file without waiting, until this process closes any descriptor of it. */
enum lock_result file_system_lock(int fd);

/*
 * Must precede the writes of several nodes to one file. An NFS client widens a write to whole
 * pages, over bytes that another node wrote, unless it holds a lock on some part of the file. Each
 * writer gives a number of its own.
 */
bool file_system_keep_writes_exact(int fd, uint32_t writer);
