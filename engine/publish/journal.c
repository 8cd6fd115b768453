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
    struct file_id id = file_id_of(status);
    return text_format("%" PRIu64 " %" PRIu64 " %" PRIu64 " ", id.inode, id.size, id.modified_ns);
}

static bool is_part(size_t file)
{
    return file % 2 == 1;
}

static char *path_of(const struct journal *journal, size_t file)
{
    AUTO_FREE char *part = output_names_fill(journal->names, (uint32_t)(file / 2));
    return is_part(file) ? xstrdup(part) : manifest_path(part);
}

static char *backup_of(const struct journal *journal, size_t file)
{
    AUTO_FREE char *path = path_of(journal, file);
    return path_hidden(path, "old");
}

static bool has_identity(const char *path, const char *identity, bool *has)
{
    struct stat status;
    bool is_there = file_stat_fresh(path, &status);
    AUTO_FREE char *own = is_there ? file_identity(&status) : NULL;
    *has = is_there && text_equal(own, identity);
    return is_there || errno == ENOENT;
}

static bool sync_folders(const struct journal *journal)
{
    bool is_spread = strchr(output_names_relative(journal->names), '/');
    for (size_t file = 0; file < (is_spread ? journal->identities.count : 1); file += 2) {
        AUTO_FREE char *path = path_of(journal, file);
        if (!sync_folder_of(path) && errno != ENOENT)
            return false;
    }
    return true;
}

static bool delete_old(const struct journal *journal, size_t count)
{
    for (size_t file = 0; file < count; file++) {
        AUTO_FREE char *backup = backup_of(journal, file);
        if (access(backup, F_OK) == 0 ? unlink(backup) != 0 : errno != ENOENT)
            return false;
    }
    return true;
}

static void encode(const struct journal *journal, struct buffer *text)
{
    AUTO_FREE char *head =
        text_format("%016" PRIx64 " %zu\n", journal->command, journal->identities.count);
    buffer_append_text(text, head);
    vec_each (identity, &journal->identities) {
        buffer_append_text(text, *identity);
        buffer_append_text(text, "\n");
    }
}

/* What a swap with no journal has put aside must not come back if this one is undone. */
bool journal_begin(struct journal *journal, const struct pending_rename *renames, size_t count)
{
    if (!delete_old(journal, count))
        return false;
    for (size_t file = 0; file < count; file++) {
        struct stat status;
        if (!file_stat_fresh(renames[file].temp_file, &status))
            return false;
        vec_append(&journal->identities, file_identity(&status));
    }
    AUTO_BUFFER struct buffer text = {0};
    encode(journal, &text);
    return write_durably(journal->fd, buffer_bytes(&text)) && sync_folders(journal);
}

bool journal_rename(const struct journal *journal, const struct pending_rename *renames,
                    size_t count)
{
    bool replaces_any = false;
    for (size_t file = count; file-- > 0;) {
        AUTO_FREE char *backup = backup_of(journal, file);
        replaces_any |= renames[file].replaces;
        if (renames[file].replaces && rename(renames[file].path, backup) != 0)
            return false;
    }
    if (replaces_any && !sync_folders(journal))
        return false;
    for (size_t file = 0; file < count; file++) {
        if (!rename_no_replace(renames[file].temp_file, renames[file].path))
            return false;
    }
    return sync_folders(journal);
}

static bool put_back(const char *backup, const char *path)
{
    struct stat status;
    if (!file_stat_fresh(backup, &status))
        return errno == ENOENT;
    /* Where renaming is linking and unlinking, an earlier try may have got half way. */
    AUTO_FREE char *identity = file_identity(&status);
    bool is_back;
    return has_identity(path, identity, &is_back) &&
           (is_back ? unlink(backup) == 0 : rename_no_replace(backup, path));
}

bool journal_undo(const struct journal *journal)
{
    for (size_t file = journal->identities.count; file-- > 0;) {
        AUTO_FREE char *path = path_of(journal, file);
        bool is_new;
        if (!has_identity(path, journal->identities.at[file], &is_new) ||
            (is_new && unlink(path) != 0))
            return false;
    }
    for (size_t file = 0; file < journal->identities.count; file++) {
        AUTO_FREE char *path = path_of(journal, file);
        AUTO_FREE char *backup = backup_of(journal, file);
        if (!put_back(backup, path))
            return false;
    }
    return sync_folders(journal);
}

bool journal_finish(struct journal *journal)
{
    AUTO_BUFFER struct buffer text = {0};
    encode(journal, &text);
    journal->is_final =
        write_at(journal->fd, FINAL_MARK, strlen(FINAL_MARK), text.size) && fsync(journal->fd) == 0;
    return journal->is_final && delete_old(journal, journal->identities.count);
}

/* A journal that is not whole was cut short before anything was renamed, and counts as empty. */
static bool read_journal(struct journal *journal)
{
    struct stat status;
    if (fstat(journal->fd, &status) != 0)
        return false;
    AUTO_FREE char *text = xcalloc((size_t)status.st_size + 1, 1);
    if (!read_at(journal->fd, text, (size_t)status.st_size, 0))
        return false;
    AUTO_STRINGS strings lines = {0};
    text_split(text, '\n', &lines);
    char *rest;
    journal->command = strtoull(text, &rest, 16);
    size_t count = strtoull(rest, NULL, 10);
    if (lines.count < 2 || count != lines.count - 2)
        return true;
    for (size_t file = 0; file < count; file++)
        vec_append(&journal->identities, xstrdup(lines.at[1 + file]));
    journal->is_final = text_equal(*vec_last(&lines), FINAL_MARK);
    return true;
}

bool journal_recover(struct journal *journal, bool *stands)
{
    *stands = false;
    if (!read_journal(journal))
        return false;
    if (!journal->identities.count)
        return true;
    size_t standing = 0, vacant = 0;
    bool is_new = false;
    for (size_t file = 0; file < journal->identities.count; file++) {
        AUTO_FREE char *path = path_of(journal, file);
        if (!has_identity(path, journal->identities.at[file], &is_new))
            return false;
        standing += is_new && is_part(file);
        vacant += access(path, F_OK) != 0;
    }
    /* The last part is the last to come and the first to go. Parts may have been touched since. */
    if (!journal->is_final && !is_new && (vacant || !standing))
        return journal_undo(journal);
    *stands = standing > 0;
    return sync_folders(journal) && journal_finish(journal);
}

void journal_free(struct journal *journal)
{
    strings_free(&journal->identities);
}
