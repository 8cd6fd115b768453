/* A commit is all or nothing, wherever it fails or is killed, and wherever its recovery is. */
#include "publish/journal.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "options/output_names.h"
#include "tap.h"
#include "util/text.h"

/*
 * These replace the calls by which the journal changes files. Those from first_bad to last_bad fail
 * without effect. To the files, a kill is a failure of all the rest.
 */
static struct {
    int count, first_bad, last_bad;
    bool lacks_no_replace; /* as NFS and Lustre do */
    char trace[256];       /* a letter for each */
} calls;

static void spoil(int first, int last)
{
    calls.count = 0;
    calls.first_bad = first;
    calls.last_bad = last;
    memset(calls.trace, 0, sizeof calls.trace);
}

static bool is_spoilt(char letter)
{
    if (calls.count + 1 < (int)sizeof calls.trace)
        calls.trace[calls.count] = letter;
    calls.count++;
    errno = EIO;
    return calls.count >= calls.first_bad && calls.count <= calls.last_bad;
}

int rename(const char *old, const char *new)
{
    return is_spoilt('r') ? -1 : renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    errno = EINVAL;
    if (calls.lacks_no_replace || is_spoilt('n'))
        return -1;
    return (int)syscall(SYS_renameat2, oldfd, old, newfd, new, flags);
}

int link(const char *from, const char *to)
{
    return is_spoilt('n') ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *name)
{
    return is_spoilt('u') ? -1 : unlinkat(AT_FDCWD, name, 0);
}

/* A few bytes at a time, so that records are torn too. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    size_t most = n < 8 ? 3 : 40;
    return is_spoilt('w') ? -1 : syscall(SYS_pwrite64, fd, buf, n < most ? n : most, offset);
}

int fsync(int fd)
{
    struct stat status;
    fstat(fd, &status);
    return is_spoilt(S_ISDIR(status.st_mode) ? 'F' : 'S') ? -1 : 0;
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert(file);
    fputs(text, file);
    fclose(file);
}

static bool holds(const char *path, const char *text)
{
    AUTO_BUFFER struct buffer contents = {0};
    if (!file_read(path, &contents))
        return false;
    AUTO_FREE char *own = buffer_take_text(&contents);
    return text_equal(own, text);
}

static size_t count_backups(void)
{
    AUTO_STRINGS strings paths = {0};
    list_files(".", &paths);
    size_t count = 0;
    vec_each (path, &paths)
        count += text_ends_with(*path, "-old");
    return count;
}

struct shape {
    const char *title;
    uint32_t parts; /* 0 for one file */
    bool replaces;
};

static locked_file_list files;
static struct journal journal;
static struct error error;

static void clear(void)
{
    AUTO_STRINGS strings paths = {0};
    list_files(".", &paths);
    vec_each (path, &paths)
        unlinkat(AT_FDCWD, *path, 0);
    vec_each (file, &files)
        locked_file_free(file);
    if (files.count)
        close(journal.fd);
    files.count = 0;
    spoil(0, 0);
}

/* Leaves a merge that is about to commit. */
static void prepare(struct shape shape)
{
    clear();
    journal = (struct journal){.output = shape.parts ? "p{part}" : "p0",
                               .has_parts = shape.parts > 0,
                               .files = &files,
                               .command_hash = 0xabc,
                               .fd = open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    for (uint32_t part = 0; part == 0 || part < shape.parts; part++) {
        AUTO_FREE char *output = output_names_fill("p{part}", part);
        struct locked_file file = locked_file_named(output, 1);
        if (shape.replaces) {
            put(file.output, "old");
            put(file.manifest, "old");
            stat(file.output, &file.replaced);
        }
        file.replaces = file.replaces_manifest = shape.replaces;
        put(file.temp_file, "fresh");
        put(file.temp_manifest, "fresh");
        vec_append(&files, file);
    }
}

static size_t count_holding(const char *text)
{
    size_t count = 0;
    vec_each (file, &files)
        count += (size_t)holds(file->output, text) + holds(file->manifest, text);
    return count;
}

static bool is_new(void)
{
    return count_holding("fresh") == 2 * files.count && count_backups() == 0;
}

static bool is_as_before(struct shape shape)
{
    return count_holding("fresh") == 0 && count_backups() == 0 &&
           count_holding("old") == (shape.replaces ? 2 * files.count : 0);
}

/* What must hold at every instant. */
static bool is_consistent(struct shape shape)
{
    if (!shape.parts)
        return holds("p0", "fresh") || is_as_before(shape);
    vec_each (file, &files) {
        if (access(file->output, F_OK) == 0 && access(file->manifest, F_OK) != 0)
            return false;
    }
    return count_holding("old") == 0 || count_holding("fresh") == 0;
}

static bool recovers_to(enum journal_state state)
{
    spoil(0, 0);
    return journal_recover(&journal, &error) && journal.state == state;
}

/* The outcome is decided by the kill of the commit. No kill of a recovery changes it. */
static bool survives_kills(struct shape shape)
{
    for (int first = 1;; first++) {
        for (int second = 1, is_recovered = false; !is_recovered; second++) {
            prepare(shape);
            spoil(first, INT_MAX);
            if (journal_commit(&journal, &error))
                return first > 1 && is_new();
            bool is_committed = holds(vec_last(&files)->output, "fresh");
            if (!is_consistent(shape))
                return false;
            spoil(second, INT_MAX);
            is_recovered = journal_recover(&journal, &error);
            if (!is_consistent(shape))
                return false;
            if (!recovers_to(is_committed ? JOURNAL_COMMITTED : JOURNAL_EMPTY))
                return false;
            if (is_committed ? !is_new() : !is_as_before(shape))
                return false;
        }
    }
}

/* The lock file is deleted if the journal is empty, so then there must be nothing to recover. */
static bool survives_failures(struct shape shape, int in_a_row)
{
    for (int first = 1;; first++) {
        prepare(shape);
        spoil(first, first + in_a_row - 1);
        bool is_done = journal_commit(&journal, &error);
        if (calls.count < first)
            return is_done && first > 1;
        if (is_done != (journal.state == JOURNAL_COMMITTED))
            return false;
        spoil(0, 0);
        if (journal.state == JOURNAL_UNSETTLED && !journal_recover(&journal, &error))
            return false;
        if (journal.state == JOURNAL_EMPTY ? !is_as_before(shape) : !is_new())
            return false;
    }
}

/* Kills a commit once `path` holds its new contents. */
static void kill_after(struct shape shape, const char *path)
{
    for (int first = 1; first == 1 || !holds(path, "fresh"); first++) {
        prepare(shape);
        spoil(first, INT_MAX);
        journal_commit(&journal, &error);
    }
    spoil(0, 0);
}

/* Without the writes: S syncs the lock file and F the folder, r replaces and n does not. */
static bool commits_by(struct shape shape, const char *expected)
{
    prepare(shape);
    journal_commit(&journal, &error);
    for (const char *call = calls.trace; *call; call++) {
        if (*call != 'w' && *call != *expected++)
            return false;
    }
    return !*expected;
}

static void test_users_changes(struct shape one, struct shape parts)
{
    for (int i = 0; i < 2; i++) {
        struct shape shape = i ? parts : one;
        prepare(shape);
        put("p0", "edited");
        ok(!journal_commit(&journal, &error), "%s: an edited output fails the commit", shape.title);
        ok(holds("p0", "edited") && !count_holding("fresh"), "and stays");

        shape.replaces = false;
        prepare(shape);
        put(vec_last(&files)->output, "mine");
        ok(!journal_commit(&journal, &error), "so does a file that has appeared");
        ok(count_holding("mine") == 1 && !count_holding("fresh"), "and stays");

        kill_after(shape, i ? "p2" : "p0");
        journal.command_hash++;
        ok(recovers_to(JOURNAL_OTHER_COMMITTED), "another command finishes, and is told apart");
        vec_each (file, &files)
            unlink(file->output);
        ok(recovers_to(JOURNAL_EMPTY), "the record of a deleted output is not needed");
    }

    kill_after(parts, "p0");
    put("p1", "mine");
    ok(!journal_recover(&journal, &error), "a file in the way of a backup fails the recovery");
    ok(holds("p1", "mine") && journal.state == JOURNAL_UNSETTLED, "and stays, as does the record");
    unlink("p1");
    ok(recovers_to(JOURNAL_EMPTY), "once it is gone the recovery works");
    ok(is_as_before(parts), "and puts the backups back");

    kill_after(parts, "p2");
    utimensat(AT_FDCWD, "p2", (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}, 0);
    ok(recovers_to(JOURNAL_COMMITTED), "a touch of the last part does not undo the commit");
    unlink("p2");
    ok(recovers_to(JOURNAL_COMMITTED), "a final record is not undone, though a part is missing");
    ok(count_holding("fresh") == 5, "and the other parts stay");

    static const char *const garbage[] = {"\n", "abc 0\nfinal", "abc 99999999999\n1 2 3 \n",
                                          "x\ny\n"};
    for (size_t i = 0; i < 2 * COUNT_OF(garbage); i++) {
        struct shape shape = i % 2 ? parts : one;
        prepare(shape);
        put("lock", garbage[i / 2]);
        bool is_empty = recovers_to(JOURNAL_EMPTY);
        ok(is_empty && is_as_before(shape), "%s: garbage %zu is no record", shape.title, i / 2);
    }

    parts.replaces = false;
    prepare(parts);
    put(".p1.h5concat-old", "old");
    put("p2", "mine");
    journal_commit(&journal, &error);
    ok(!count_holding("old"), "a backup without a record does not come back");
}

int main(void)
{
    static const struct shape shapes[] = {
        {.title = "one file replaced", .replaces = true},
        {.title = "three parts replaced", .parts = 3, .replaces = true},
        {.title = "one part replaced", .parts = 1, .replaces = true},
        {.title = "one file"},
        {.title = "three parts", .parts = 3},
    };
    AUTO_FREE char *folder =
        text_format("%s/journal.XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) != 0) {
        perror(folder);
        return EXIT_FAILURE;
    }

    for (int links = 0; links < 2; links++) {
        calls.lacks_no_replace = links;
        const char *how = links ? ", by links" : "";
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            ok(survives_kills(shapes[i]), "%s%s: any two kills", shapes[i].title, how);
            ok(survives_failures(shapes[i], 1), "%s%s: any failure", shapes[i].title, how);
            ok(survives_failures(shapes[i], 2), "%s%s: any two in a row", shapes[i].title, how);
        }
    }
    calls.lacks_no_replace = false;
    ok(commits_by(shapes[0], "SrrF"), "one file is replaced by one rename");
    ok(commits_by(shapes[1], "SFrrrrrrFnnnnnnFSuuuuuu"), "parts are synced after each step");
    test_users_changes(shapes[0], shapes[1]);

    clear();
    free(files.at);
    rmdir(folder);
    return done_testing();
}
