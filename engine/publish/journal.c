#include "publish/journal.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "options/output_names.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

/* A step that has no error argument leaves the cause of its failure in errno. */

#define FINAL_MARK "final"

/* A new file, and the name that it is to have. */
struct new_file {
    char *path;
    char *backup; /* where the file that it replaces waits, or NULL if it needs no backup */
    struct file_id id;
    bool is_manifest;

    /* Known only to the merge that commits. */
    const char *temp_file;
    bool replaces;
};

struct record {
    uint64_t command_hash;
    VEC(struct new_file) files; /* in the order of their renames */
    size_t size;                /* of its text, without the final mark */
    bool is_final;
};

static void record_free(struct record *record)
{
    vec_each (file, &record->files) {
        free(file->path);
        free(file->backup);
    }
    free(record->files.at);
}
#define AUTO_RECORD __attribute__((cleanup(record_free)))

static void record_add(const struct journal *journal, struct record *record, const char *path,
                       struct new_file file)
{
    file.path = xstrdup(path);
    file.backup = journal->has_parts ? path_hidden(path, "old") : NULL;
    vec_append(&record->files, file);
}

static bool write_record(const struct journal *journal, struct record *record)
{
    char hash[32], line[128];
    snprintf(hash, sizeof hash, "%016" PRIx64, record->command_hash);
    snprintf(line, sizeof line, "%s %zu", hash, record->files.count);
    AUTO_BUFFER struct buffer text = {0};
    if (journal->has_parts) {
        const char *names = output_names_relative(journal->output);
        AUTO_FREE char *hex =
            bytes_to_hex(bytes_of(names, output_names_has_split(names) ? strlen(names) : 0));
        AUTO_FREE char *head = text_format("%s%s%s\n", line, *hex ? " " : "", hex);
        buffer_append_text(&text, head);
    }
    vec_each (file, &record->files) {
        snprintf(line, sizeof line, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", file->id.inode,
                 file->id.size, file->id.modified_ns, journal->has_parts ? "" : hash);
        buffer_append_text(&text, line);
    }
    record->size = text.size;
    return write_durably(journal->fd, buffer_bytes(&text));
}

static struct file_id parse_id(char **text)
{
    struct file_id id;
    id.inode = strtoull(*text, text, 10);
    id.size = strtoull(*text, text, 10);
    id.modified_ns = strtoull(*text, text, 10);
    return id;
}

/* The merges of one lock have the same first part, and so that leads from one to the other. */
static char *recorded_names(const struct journal *journal, const char *hex)
{
    AUTO_BUFFER struct buffer bytes = {0};
    bytes_from_hex(hex + strspn(hex, " "), &bytes);
    AUTO_FREE char *names = buffer_take_text(&bytes);
    AUTO_FREE char *end = output_names_fill(names, 0);
    AUTO_FREE char *first = output_names_fill(journal->output, 0);
    if (!*names || !text_ends_with(first, end))
        return xstrdup(journal->output);
    return text_format("%.*s%s", (int)(strlen(first) - strlen(end)), first, names);
}

/* A record that is not whole was cut short in step 1, and gets no files. */
static void parse_record(const struct journal *journal, char *text, struct record *record)
{
    AUTO_STRINGS strings lines = {0};
    text_split(text, '\n', &lines);
    if (lines.count < 2)
        return;
    if (!journal->has_parts) {
        record_add(journal, record, journal->output, (struct new_file){.id = parse_id(&text)});
        record->command_hash = strtoull(text, NULL, 16);
        return;
    }

    record->size = strlen(text) - strlen(*vec_last(&lines));
    record->command_hash = strtoull(lines.at[0], &text, 16);
    size_t count = strtoull(text, &text, 10);
    AUTO_FREE char *names = recorded_names(journal, text);
    if (count == 0 || count != lines.count - 2)
        return;
    for (size_t i = 0; i < count; i++) {
        char *line = lines.at[1 + i];
        struct new_file file = {.id = parse_id(&line), .is_manifest = i % 2 == 0};
        AUTO_FREE char *part = output_names_fill(names, (uint32_t)(i / 2));
        AUTO_FREE char *manifest = manifest_path(part);
        record_add(journal, record, file.is_manifest ? manifest : part, file);
    }
    record->is_final = text_equal(*vec_last(&lines), FINAL_MARK);
}

static bool read_record(const struct journal *journal, struct record *record)
{
    struct stat status;
    if (fstat(journal->fd, &status) != 0)
        return false;
    AUTO_FREE char *text = xcalloc((size_t)status.st_size + 1, 1);
    if (!read_at(journal->fd, text, (size_t)status.st_size, 0))
        return false;
    parse_record(journal, text, record);
    return true;
}

/* What stands under a name. */
enum occupant {
    OCCUPANT_UNKNOWN, /* see errno */
    OCCUPANT_NONE,
    OCCUPANT_SAME,
    OCCUPANT_OTHER,
};

static enum occupant occupant_of(const char *path, struct file_id expected)
{
    struct file_id id;
    if (!file_id_read(path, &id))
        return errno == ENOENT ? OCCUPANT_NONE : OCCUPANT_UNKNOWN;
    return file_id_same_file(id, expected) ? OCCUPANT_SAME : OCCUPANT_OTHER;
}

/* Keeps a crash from reordering two steps. A single rename needs no such barrier. */
static bool barrier(const struct journal *journal, const struct record *record)
{
    if (!journal->has_parts)
        return true;
    /* Each part may have a folder of its own, which a user may have deleted since a kill. */
    bool is_spread = strchr(output_names_relative(journal->output), '/');
    vec_each (file, &record->files) {
        bool is_next_folder = is_spread ? file->is_manifest : file == record->files.at;
        if (is_next_folder && !sync_folder_of(file->path) && errno != ENOENT)
            return false;
    }
    return true;
}

static bool delete_backups(const struct record *record)
{
    vec_each (file, &record->files) {
        /* Most are absent, and a network file system looks more cheaply than it deletes. */
        if (!file->backup || (access(file->backup, F_OK) != 0 && errno == ENOENT))
            continue;
        if (!file_delete(file->backup))
            return false;
    }
    return true;
}

/* Step 1. */
static bool begin(struct journal *journal, struct record *record)
{
    vec_each (file, journal->files) {
        if (journal->has_parts)
            record_add(journal, record, file->manifest,
                       (struct new_file){.is_manifest = true,
                                         .temp_file = file->temp_manifest,
                                         .replaces = file->replaces_manifest});
        record_add(journal, record, file->output,
                   (struct new_file){.temp_file = file->temp_file, .replaces = file->replaces});
    }
    vec_each (file, &record->files) {
        if (!file_id_read(file->temp_file, &file->id))
            return false;
    }
    /* Backups whose record was deleted must not come back if this commit is undone. */
    if (!delete_backups(record))
        return false;

    journal->state = JOURNAL_EMPTY; /* another command's record is overwritten here */
    if (!write_record(journal, record))
        return false;
    /* The lock file's name must survive a crash before there is anything to undo. */
    return barrier(journal, record);
}

/* Step 2. */
static bool back_up(const struct journal *journal, struct record *record)
{
    bool has_any = false;
    for (size_t i = record->files.count; i-- > 0;) {
        struct new_file *file = &record->files.at[i];
        if (!file->replaces || !file->backup)
            continue;
        if (rename(file->path, file->backup) != 0)
            return false;
        file->replaces = false; /* the name is vacant */
        has_any = true;
    }
    return !has_any || barrier(journal, record);
}

/* Steps 2 and 3. A file that has appeared since the lock was taken is never replaced. */
static bool rename_all(const struct journal *journal, struct record *record)
{
    if (!back_up(journal, record))
        return false;
    vec_each (file, &record->files) {
        if (file->replaces && rename(file->temp_file, file->path) != 0)
            return false;
        if (!file->replaces && !rename_no_replace(file->temp_file, file->path))
            return false;
    }
    return barrier(journal, record);
}

/* A temp manifest is what tells journal_recover that there is work left, so it goes last. */
static bool name_companions(const struct locked_file *file)
{
    if (access(file->temp_undo, F_OK) == 0) {
        if (rename(file->temp_undo, file->undo) != 0 || !sync_folder_of(file->output))
            return false;
    } else if (errno != ENOENT) {
        return false;
    }
    if (rename(file->temp_manifest, file->manifest) != 0)
        return false;
    return sync_folder_of(file->output);
}

/* Step 4. */
static bool finish(const struct journal *journal, const struct record *record)
{
    if (!journal->has_parts)
        return name_companions(journal->files->at);
    if (!write_at(journal->fd, FINAL_MARK, strlen(FINAL_MARK), record->size))
        return false;
    if (fsync(journal->fd) != 0)
        return false;
    return delete_backups(record);
}

static bool put_back(const struct new_file *file)
{
    struct file_id backup;
    if (!file_id_read(file->backup, &backup))
        return errno == ENOENT;
    enum occupant occupant = occupant_of(file->path, backup);
    if (occupant == OCCUPANT_UNKNOWN)
        return false;
    /* Where a rename is a link and an unlink, an earlier try may have got half way. */
    if (occupant == OCCUPANT_SAME)
        return unlink(file->backup) == 0;
    return rename_no_replace(file->backup, file->path);
}

static bool undo(const struct journal *journal, const struct record *record)
{
    assert(!record->is_final);
    if (!journal->has_parts) /* never delete the one file: it has no backup */
        return locked_file_delete_companions(journal->files->at);
    for (size_t i = record->files.count; i-- > 0;) {
        const struct new_file *file = &record->files.at[i];
        enum occupant occupant = occupant_of(file->path, file->id);
        if (occupant == OCCUPANT_UNKNOWN)
            return false;
        if (occupant == OCCUPANT_SAME && unlink(file->path) != 0)
            return false;
    }
    vec_each (file, &record->files) {
        if (!put_back(file))
            return false;
    }
    return barrier(journal, record);
}

bool journal_commit(struct journal *journal, struct error *error)
{
    assert(journal->state == JOURNAL_EMPTY || journal->state == JOURNAL_OTHER_COMMITTED);
    assert(journal->has_parts ? journal->files->count > 0 : journal->files->count == 1);
    AUTO_RECORD struct record record = {.command_hash = journal->command_hash};
    if (!begin(journal, &record))
        return locked_file_cannot(journal->output, "finished", error);
    /* As late as can be, since the syncs of step 1 take time. */
    vec_each (file, journal->files) {
        if (!locked_file_check_unchanged(file, error))
            return false;
    }

    if (!rename_all(journal, &record)) {
        if (!journal->has_parts)
            return locked_file_cannot(journal->output, "given its name", error);
        locked_file_cannot(journal->output, "given its names", error);
        if (undo(journal, &record))
            return false;
        journal->state = JOURNAL_UNSETTLED;
        return fail(error, "%s; some parts are out of place until the next merge to these names",
                    error->text);
    }

    journal->state = JOURNAL_UNSETTLED;
    if (!finish(journal, &record))
        return fail(error,
                    "%s is complete, but %s (%s), so the inputs are kept; run the same command "
                    "again to finish",
                    journal->output,
                    journal->has_parts ? "clearing up failed"
                                       : "it or its manifest may not survive a crash",
                    strerror(errno));
    journal->state = JOURNAL_COMMITTED;
    return true;
}

/* What has become of the files of a record. */
struct progress {
    bool has_new_output; /* any file stands that is no manifest */
    bool is_committed;
};

static bool find_progress(const struct record *record, struct progress *progress)
{
    enum occupant last = OCCUPANT_NONE;
    bool has_vacancy = false;
    vec_each (file, &record->files) {
        last = occupant_of(file->path, file->id);
        if (last == OCCUPANT_UNKNOWN)
            return false;
        has_vacancy |= last == OCCUPANT_NONE;
        progress->has_new_output |= last == OCCUPANT_SAME && !file->is_manifest;
    }
    /* The last file is the last to come and the first to go, but a touch changes its id. */
    progress->is_committed =
        record->is_final || last == OCCUPANT_SAME || (progress->has_new_output && !has_vacancy);
    return true;
}

static bool check_describes(const char *path, struct file_id output, bool *describes)
{
    struct manifest manifest = {0};
    if (!locked_file_read_manifest(path, &manifest))
        return false;
    *describes = file_id_unchanged(manifest.output, output);
    manifest_free(&manifest);
    return true;
}

/* Step 4 for a killed merge, which may have taken some or all of it. */
static bool finish_again(const struct journal *journal, const struct record *record)
{
    if (!barrier(journal, record))
        return false;
    if (journal->has_parts)
        return finish(journal, record);

    const struct locked_file *file = journal->files->at;
    if (access(file->temp_manifest, F_OK) != 0)
        return errno == ENOENT && sync_folder_of(file->output);
    /* Every merge gives its temp manifest this name, so it may be that of a later, killed one. */
    bool temp_fits, standing_fits;
    if (!check_describes(file->temp_manifest, record->files.at->id, &temp_fits))
        return false;
    if (temp_fits)
        return finish(journal, record);
    if (!check_describes(file->manifest, record->files.at->id, &standing_fits))
        return false;
    if (!standing_fits) /* a network file system may have changed the time after the last write */
        return finish(journal, record);
    if (!locked_file_delete_companions(file))
        return false;
    return sync_folder_of(file->output);
}

bool journal_recover(struct journal *journal, struct error *error)
{
    static const char cleared[] = "cleared of an earlier merge";
    const char *output = journal->output;
    AUTO_RECORD struct record record = {0};
    struct progress progress = {0};
    journal->state = JOURNAL_UNSETTLED;
    const char *verb = journal->has_parts ? cleared : "locked";
    if (!read_record(journal, &record))
        return locked_file_cannot(output, verb, error);
    if (!find_progress(&record, &progress))
        return locked_file_cannot(output, verb, error);
    if (!record.files.count)
        journal->state = JOURNAL_EMPTY;

    if (progress.is_committed) {
        if (!finish_again(journal, &record))
            return locked_file_cannot(output, journal->has_parts ? cleared : "given its manifest",
                                      error);
    } else if (!undo(journal, &record)) {
        if (errno != EEXIST)
            return locked_file_cannot(output, cleared, error);
        return fail(error,
                    "%s: a killed merge put the earlier parts aside, and another file has taken "
                    "the name of one; move that away",
                    output);
    }

    if (!progress.is_committed || !progress.has_new_output)
        journal->state = JOURNAL_EMPTY;
    else if (record.command_hash == journal->command_hash)
        journal->state = JOURNAL_COMMITTED;
    else
        journal->state = JOURNAL_OTHER_COMMITTED;
    return true;
}
