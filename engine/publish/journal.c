/*
 * The journal has the lines "COMMAND COUNT", then COUNT identities, and at last FINAL_MARK. A part
 * never stands without its manifest, since that is how a pattern knows to pass it over.
 */
#include "publish/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "options/output_names.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

#define FINAL_MARK "final"

char *file_identity(const struct stat *status)
{
    return text_format("%" PRIu64 " %" PRIu64 " %" PRIu64 " ", (uint64_t)status->st_ino,
                       (uint64_t)status->st_size, modified_ns(status));
}

static bool is_part(size_t file)
{
    return file % 2 == 1;
}

static char *path_of(const struct swap *swap, size_t file)
{
    AUTO_FREE char *part = parts_name(swap->names, (uint32_t)(file / 2));
    return is_part(file) ? xstrdup(part) : manifest_path(part);
}

static char *aside_of(const struct swap *swap, size_t file)
{
    AUTO_FREE char *path = path_of(swap, file);
    return path_hidden(path, "old");
}

static bool has_identity(const char *path, const char *identity, bool *has)
{
    struct stat status;
    bool is_there = file_look(path, &status);
    AUTO_FREE char *own = is_there ? file_identity(&status) : NULL;
    *has = is_there && text_equal(own, identity);
    return is_there || errno == ENOENT;
}

static bool sync_folders(const struct swap *swap)
{
    bool is_spread = strchr(parts_own_names(swap->names), '/');
    for (size_t file = 0; file < (is_spread ? swap->identities.count : 1); file += 2) {
        AUTO_FREE char *path = path_of(swap, file);
        if (!sync_folder_of(path) && errno != ENOENT)
            return false;
    }
    return true;
}

static bool delete_old(const struct swap *swap, size_t count)
{
    for (size_t file = 0; file < count; file++) {
        AUTO_FREE char *aside = aside_of(swap, file);
        if (access(aside, F_OK) == 0 ? unlink(aside) != 0 : errno != ENOENT)
            return false;
    }
    return true;
}

static void encode(const struct swap *swap, struct buffer *journal)
{
    AUTO_FREE char *head =
        text_format("%016" PRIx64 " %zu\n", swap->command, swap->identities.count);
    buffer_append_text(journal, head);
    vec_each (identity, &swap->identities) {
        buffer_append_text(journal, *identity);
        buffer_append_text(journal, "\n");
    }
}

/* What a swap with no journal has put aside must not come back if this one is undone. */
bool swap_begin(struct swap *swap, const struct arrival *arrivals, size_t count)
{
    if (!delete_old(swap, count))
        return false;
    for (size_t file = 0; file < count; file++) {
        struct stat status;
        if (!file_look(arrivals[file].draft, &status))
            return false;
        vec_append(&swap->identities, file_identity(&status));
    }
    AUTO_BUFFER struct buffer journal = {0};
    encode(swap, &journal);
    return write_durably(swap->journal, buffer_bytes(&journal)) && sync_folders(swap);
}

bool swap_do(const struct swap *swap, const struct arrival *arrivals, size_t count)
{
    bool replaces_any = false;
    for (size_t file = count; file-- > 0;) {
        AUTO_FREE char *aside = aside_of(swap, file);
        replaces_any |= arrivals[file].replaces;
        if (arrivals[file].replaces && rename(arrivals[file].path, aside) != 0)
            return false;
    }
    if (replaces_any && !sync_folders(swap))
        return false;
    for (size_t file = 0; file < count; file++) {
        if (!rename_no_replace(arrivals[file].draft, arrivals[file].path))
            return false;
    }
    return sync_folders(swap);
}

static bool put_back(const char *aside, const char *path)
{
    struct stat status;
    if (!file_look(aside, &status))
        return errno == ENOENT;
    /* Where renaming is linking and unlinking, an earlier try may have got half way. */
    AUTO_FREE char *identity = file_identity(&status);
    bool is_back;
    return has_identity(path, identity, &is_back) &&
           (is_back ? unlink(aside) == 0 : rename_no_replace(aside, path));
}

bool swap_undo(const struct swap *swap)
{
    for (size_t file = swap->identities.count; file-- > 0;) {
        AUTO_FREE char *path = path_of(swap, file);
        bool is_new;
        if (!has_identity(path, swap->identities.at[file], &is_new) ||
            (is_new && unlink(path) != 0))
            return false;
    }
    for (size_t file = 0; file < swap->identities.count; file++) {
        AUTO_FREE char *path = path_of(swap, file);
        AUTO_FREE char *aside = aside_of(swap, file);
        if (!put_back(aside, path))
            return false;
    }
    return sync_folders(swap);
}

bool swap_finish(struct swap *swap)
{
    AUTO_BUFFER struct buffer journal = {0};
    encode(swap, &journal);
    swap->is_final = write_at(swap->journal, FINAL_MARK, strlen(FINAL_MARK), journal.size) &&
                     fsync(swap->journal) == 0;
    return swap->is_final && delete_old(swap, swap->identities.count);
}

/* A journal that is not whole was cut short before anything was renamed, and counts as empty. */
static bool read_journal(struct swap *swap)
{
    struct stat status;
    if (fstat(swap->journal, &status) != 0)
        return false;
    AUTO_FREE char *text = xcalloc((size_t)status.st_size + 1, 1);
    if (!read_at(swap->journal, text, (size_t)status.st_size, 0))
        return false;
    AUTO_STRINGS strings lines = {0};
    text_split(text, '\n', &lines);
    char *rest;
    swap->command = strtoull(text, &rest, 16);
    size_t count = strtoull(rest, NULL, 10);
    if (lines.count < 2 || count != lines.count - 2)
        return true;
    for (size_t file = 0; file < count; file++)
        vec_append(&swap->identities, xstrdup(lines.at[1 + file]));
    swap->is_final = text_equal(*vec_last(&lines), FINAL_MARK);
    return true;
}

bool swap_recover(struct swap *swap, bool *stands)
{
    *stands = false;
    if (!read_journal(swap))
        return false;
    if (!swap->identities.count)
        return true;
    size_t standing = 0, vacant = 0;
    bool is_new = false;
    for (size_t file = 0; file < swap->identities.count; file++) {
        AUTO_FREE char *path = path_of(swap, file);
        if (!has_identity(path, swap->identities.at[file], &is_new))
            return false;
        standing += is_new && is_part(file);
        vacant += access(path, F_OK) != 0;
    }
    /* The last part is the last to come and the first to go. Parts may have been touched since. */
    if (!swap->is_final && !is_new && (vacant || !standing))
        return swap_undo(swap);
    *stands = standing > 0;
    return sync_folders(swap) && swap_finish(swap);
}

void swap_free(struct swap *swap)
{
    strings_free(&swap->identities);
}
