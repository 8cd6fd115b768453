#include "rows/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/output_names.h"
#include "util/fs.h"
#include "util/paths.h"

/* A record of this size is worth a write of its own, which saves copying it first. */
#define DIRECT_BYTES (32 * KIB)

static bool has_ample_room(const char *folder, uint64_t bytes)
{
    struct statfs system;
    if (statfs(folder, &system) != 0)
        return false;
    uint64_t sharers = is_local_file_system(system.f_type) ? team_topology()->node_count : 1;
    return (uint64_t)system.f_bavail * (uint64_t)system.f_bsize / 2 > bytes / sharers;
}

char *shelf_folder(const struct options *options, const char *output, uint64_t bytes)
{
    if (options->scratch)
        return xstrdup(options->scratch);
    if (options->job_folder && has_ample_room(options->job_folder, bytes))
        return xstrdup(options->job_folder);
    if (options->dry_run) /* which makes no folder for the output */
        return xstrdup(getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    AUTO_FREE char *first = options->parts ? parts_name(output, 0) : xstrdup(output);
    return path_folder(first);
}

static bool scratch_failed(const char *folder, struct error *error)
{
    return fail(error,
                "%s: rows that wait for their place cannot be kept there: %s; name a folder with "
                "room for them, uncompressed, with --scratch, or raise -b",
                folder, strerror(errno));
}

/* Network file systems have no O_TMPFILE. */
static int open_nameless(const char *folder)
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

bool shelf_check_folder(const char *folder, struct error *error)
{
    AUTO_CLOSE int fd = open_nameless(folder);
    return fd >= 0 || scratch_failed(folder, error);
}

static bool write_out(struct shelf *shelf, struct bytes bytes)
{
    if (!shelf->file_bytes && (shelf->fd = open_nameless(shelf->folder)) < 0)
        return false;
    shelf->file_bytes += bytes.size;
    return write_at(shelf->fd, bytes.data, bytes.size, shelf->file_bytes - bytes.size);
}

static bool spill(struct shelf *shelf, struct pile *pile, struct bytes records)
{
    struct spill before = pile->last;
    pile->last = (struct spill){shelf->file_bytes, records.size + sizeof before};
    return write_out(shelf, records) &&
           write_out(shelf, (struct bytes){(const unsigned char *)&before, sizeof before});
}

static bool spill_all(struct shelf *shelf)
{
    vec_each (pile, &shelf->piles) {
        if (pile->held.size && !spill(shelf, pile, buffer_bytes(&pile->held)))
            return false;
        buffer_free(&pile->held);
    }
    shelf->held_bytes = 0;
    return true;
}

bool shelf_add(struct shelf *shelf, uint64_t number, struct bytes record, uint64_t rows,
               struct error *error)
{
    uint32_t index = intern_add(&shelf->numbers, &number, sizeof number);
    if (index == shelf->piles.count)
        vec_append(&shelf->piles, (struct pile){0});
    struct pile *pile = &shelf->piles.at[index];
    pile->rows += rows;
    pile->bytes += record.size;
    bool fits = shelf->held_bytes + record.size <= shelf->most_bytes;
    if (!fits && record.size >= DIRECT_BYTES)
        return spill(shelf, pile, record) || scratch_failed(shelf->folder, error);
    if (!fits && !spill_all(shelf))
        return scratch_failed(shelf->folder, error);
    buffer_append(&pile->held, record.data, record.size);
    shelf->held_bytes += record.size;
    return true;
}

static struct pile *find_pile(const struct shelf *shelf, uint64_t number)
{
    uint32_t index = intern_find(&shelf->numbers, &number, sizeof number);
    return index == NOT_FOUND ? NULL : &shelf->piles.at[index];
}

uint64_t shelf_rows(const struct shelf *shelf, uint64_t number)
{
    const struct pile *pile = find_pile(shelf, number);
    return pile ? pile->rows : 0;
}

bool shelf_take(struct shelf *shelf, uint64_t number, struct buffer *records, struct error *error)
{
    struct pile *pile = find_pile(shelf, number);
    records->size = 0;
    if (!pile)
        return true;
    buffer_reserve(records, pile->bytes + sizeof pile->last);
    pile->bytes = 0;
    buffer_append(records, pile->held.data, pile->held.size);
    shelf->held_bytes -= pile->held.size;
    buffer_free(&pile->held);
    while (pile->last.size) {
        struct spill spill = pile->last;
        if (!read_at(shelf->fd, buffer_extend(records, spill.size), spill.size, spill.offset))
            return scratch_failed(shelf->folder, error);
        records->size -= sizeof pile->last;
        memcpy(&pile->last, records->data + records->size, sizeof pile->last);
    }
    return true;
}

void shelf_free(struct shelf *shelf)
{
    vec_each (pile, &shelf->piles)
        buffer_free(&pile->held);
    free(shelf->piles.at);
    intern_free(&shelf->numbers);
    if (shelf->file_bytes)
        close(shelf->fd);
}
