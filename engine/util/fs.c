#include "util/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/folders.h"
#include "util/paths.h"
#include "util/text.h"

void close_descriptor(const int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    errno = cause;
}

static bool transfer(int fd, char *data, size_t size, uint64_t offset, bool writing)
{
    while (size) {
        ssize_t done =
            writing ? pwrite(fd, data, size, (off_t)offset) : pread(fd, data, size, (off_t)offset);
        if (done < 0 && errno == EINTR)
            continue;
        if (done == 0)
            errno = writing ? EIO : ENODATA;
        if (done <= 0)
            return false;
        data += done;
        offset += (size_t)done;
        size -= (size_t)done;
    }
    return true;
}

bool read_at(int fd, void *data, size_t size, uint64_t offset)
{
    return transfer(fd, data, size, offset, false);
}

bool write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    return transfer(fd, (char *)data, size, offset, true);
}

bool write_durably(int fd, struct bytes contents)
{
    if (ftruncate(fd, 0) != 0)
        return false;
    if (!write_at(fd, contents.data, contents.size, 0))
        return false;
    return fsync(fd) == 0;
}

/* Opening a folder makes NFS forget which names were not in it, and the folder may be new too. */
int open_fresh(const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC);
    AUTO_FREE char *folder = path_folder(path);
    if (fd >= 0 || errno != ENOENT || text_equal(folder, path))
        return fd;
    AUTO_CLOSE int folder_fd = open_fresh(folder, O_RDONLY | O_DIRECTORY);
    return open(path, flags | O_CLOEXEC);
}

bool descriptor_stat_fresh(int fd, struct stat *status)
{
    struct statx unused; /* the call refreshes what fstat then reads */
    statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_MTIME, &unused);
    return fstat(fd, status) == 0;
}

bool file_stat_fresh(const char *path, struct stat *status)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0 ? descriptor_stat_fresh(fd, status) : stat(path, status) == 0;
}

static bool read_whole(const char *path, struct buffer *contents, bool is_text)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    for (;;) {
        char block[16 * KIB];
        ssize_t got = read(fd, block, sizeof block);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0;
        if (is_text && memchr(block, '\0', (size_t)got)) {
            errno = EILSEQ;
            return false;
        }
        buffer_append(contents, block, (size_t)got);
    }
}

bool file_read(const char *path, struct buffer *contents)
{
    return read_whole(path, contents, false);
}

bool file_read_text(const char *path, struct buffer *contents)
{
    return read_whole(path, contents, true);
}

bool file_post(const char *path, struct bytes contents)
{
    AUTO_FREE char *temp_file = path_temporary(path);
    int fd = create_in_new_folder(temp_file, O_WRONLY | O_EXCL, 0600);
    if (fd < 0)
        return false;
    bool ok = write_at(fd, contents.data, contents.size, 0);
    ok &= close(fd) == 0;
    if (ok && rename(temp_file, path) == 0)
        return true;
    file_discard(temp_file);
    return false;
}

bool file_read_lines(const char *path, strings *lines, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    AUTO_BUFFER struct buffer contents = {0};
    if (!file_read_text(path, &contents))
        return fail(error, "%s: %s", path,
                    errno == EILSEQ ? "this is binary or UTF-16, not text; give a UTF-8 text file"
                                    : strerror(errno));

    AUTO_FREE char *text = buffer_take_text(&contents);
    size_t skip = text_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    text_split(text + skip, strchr(text, '\n') ? '\n' : '\r', lines);
    vec_each (line, lines) {
        const char *kept = text_trim(*line);
        if (kept[0] == '#')
            kept = "";
        memmove(*line, kept, strlen(kept) + 1);
    }
    return true;
}

bool file_delete(const char *path)
{
    return unlink(path) == 0 || errno == ENOENT;
}

void file_discard(const char *path)
{
    int cause = errno;
    unlink(path);
    errno = cause;
}

bool rename_no_replace(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return false;

    /* NFS and Lustre lack the flag, but a link is just as exclusive. */
    if (link(from, to) == 0) {
        unlink(from);
        return true;
    }
    if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS)
        return false;

    /* With neither, a check just before the rename must do. */
    struct stat status;
    if (lstat(to, &status) == 0)
        errno = EEXIST;
    return errno == ENOENT && rename(from, to) == 0;
}

bool sync_folder_of(const char *path)
{
    AUTO_FREE char *folder = path_folder(path);
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* A drop box cannot be opened, and some file systems cannot sync a folder. */
    return fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL;
}

bool list_files(const char *folder, strings *paths)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return false;
    int cause = 0;
    for (FTSENT *item = fts_read(walk); item; item = fts_read(walk)) {
        int kind = item->fts_info;
        if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
            cause = item->fts_errno == ENOENT ? cause : item->fts_errno;
        } else if (kind != FTS_D && kind != FTS_DP && item->fts_level > 0) {
            const char *below = item->fts_path + strlen(folder);
            vec_append(paths, xstrdup(below + (*below == '/')));
        }
    }
    fts_close(walk);
    errno = cause;
    return cause == 0;
}

void list_folder(const char *folder, strings *names)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            vec_append(names, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
}

static int remove_if_empty(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)walk;
    if (kind == FTW_DP)
        rmdir(path);
    return 0;
}

void remove_empty_folders(const char *folder)
{
    nftw(folder, remove_if_empty, 16, FTW_DEPTH | FTW_PHYS);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void remove_tree(const char *folder)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *errno_advice(int cause)
{
    switch (cause) {
    case ENOSPC:
    case EDQUOT:
        return "free some space";
    case EFBIG:
        return "raise the limit with ulimit -f";
    case EMFILE:
        return "raise the limit with ulimit -n";
    case ENAMETOOLONG:
        return "shorten its name";
    case EIO:
        return "check its storage";
    default:
        return "check its folder";
    }
}

struct file_id file_id_of(const struct stat *status)
{
    return (struct file_id){.inode = status->st_ino,
                            .size = (uint64_t)status->st_size,
                            .modified_ns = (uint64_t)status->st_mtim.tv_sec * 1000000000 +
                                           (uint64_t)status->st_mtim.tv_nsec};
}

bool file_id_read(const char *path, struct file_id *id)
{
    struct stat status;
    if (!file_stat_fresh(path, &status))
        return false;
    *id = file_id_of(&status);
    return true;
}

bool file_id_unchanged(struct file_id before, struct file_id now)
{
    return before.size == now.size && before.modified_ns == now.modified_ns;
}

bool file_id_same_file(struct file_id a, struct file_id b)
{
    return a.inode == b.inode && file_id_unchanged(a, b);
}
