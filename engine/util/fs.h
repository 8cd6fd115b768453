/* Reads, writes, renames and lists files. A function without an error argument leaves the cause in
 * errno. */
#pragma once

#include <sys/stat.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/memory.h"

void close_descriptor(const int *fd);
#define AUTO_CLOSE __attribute__((cleanup(close_descriptor)))

/* All of `size` or failure. A file that ends too soon gives ENODATA. */
bool read_at(int fd, void *data, size_t size, uint64_t offset);
bool write_at(int fd, const void *data, size_t size, uint64_t offset);

/* Replaces all that the file holds, and waits for the storage. */
bool write_durably(int fd, struct bytes contents);

/* As open, but a network file system finds a file that another node has just created. */
int open_fresh(const char *path, int flags);

/* As fstat and stat, but a network file system reports the present, and not what it remembers. */
bool descriptor_stat_fresh(int fd, struct stat *status);
bool file_stat_fresh(const char *path, struct stat *status);

bool file_read(const char *path, struct buffer *contents);

/* Gives up with EILSEQ at a zero byte, so that a data file named by mistake is not read whole. */
bool file_read_text(const char *path, struct buffer *contents);

/* Makes a private file that readers see whole or not at all. */
bool file_post(const char *path, struct bytes contents);

/*
 * The lines of a text file as people save them: without a byte order mark, line ends or the
 * blanks around them. Blank lines and # comments come back empty, so that numbering holds.
 */
bool file_read_lines(const char *path, strings *lines, struct error *error);

/* As unlink, but a file that is not there counts as deleted. */
bool file_delete(const char *path);

/* Deletes a temp file after a failure, whose errno it keeps. */
void file_discard(const char *path);

/* Fails with EEXIST rather than replace `to`. */
bool rename_no_replace(const char *from, const char *to);

/* Makes the name of `path` survive a crash. */
bool sync_folder_of(const char *path);

/* Appends the path, relative to `folder`, of all that is below it and is no folder itself. */
bool list_files(const char *folder, strings *paths);

/* Appends the names in `folder` that are not hidden, with numbers in order. */
void list_folder(const char *folder, strings *names);

/* Removes the empty folders below `folder`, and that too if it is then empty. */
void remove_empty_folders(const char *folder);

/* Removes a folder with all that is in it. It follows no link, and enters no mount. */
void remove_tree(const char *folder);

/* What a user can do about a file that cannot be written, for this errno. */
const char *errno_advice(int cause);

/* Whether two results of stat on one node are of one file. */
static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* What tells a file from another, and from an earlier state of itself. */
struct file_id {
    uint64_t inode, size, modified_ns;
};

struct file_id file_id_of(const struct stat *status);
bool file_id_read(const char *path, struct file_id *id); /* as file_stat_fresh */

/* Leaves the inode out, since the clients of a network file system may each have their own. */
bool file_id_unchanged(struct file_id before, struct file_id now);

/* The same inode, and unchanged. */
bool file_id_same_file(struct file_id a, struct file_id b);
