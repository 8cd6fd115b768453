#include "rows/spill.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "comm/resources.h"
#include "read/scratch.h"
#include "util/fs.h"

/* A record of this size is worth a write of its own, which saves copying it first. */
#define DIRECT_BYTES (32 * KIB)

static bool scratch_failed(const char *folder, struct error *error)
{
    int cause = errno; /* the advice reads files */
    return fail(error,
                "%s: rows that wait for their place cannot be kept there: %s; name a folder with "
                "room for them, uncompressed, with --scratch, or raise -b%s",
                folder, strerror(cause), resources_memory_advice());
}

bool spill_store_check_folder(const char *folder, struct error *error)
{
    AUTO_CLOSE int fd = scratch_open(folder);
    return fd >= 0 || scratch_failed(folder, error);
}

static bool write_out(struct spill_store *store, struct bytes bytes)
{
    if (!store->file_bytes)
        store->fd = scratch_open(store->folder);
    if (store->fd < 0)
        return false;
    store->file_bytes += bytes.size;
    return write_at(store->fd, bytes.data, bytes.size, store->file_bytes - bytes.size);
}

static bool spill(struct spill_store *store, struct spill_list *list, struct bytes records)
{
    struct spill before = list->last;
    list->last = (struct spill){.offset = store->file_bytes, .size = records.size + sizeof before};
    if (!write_out(store, records))
        return false;
    return write_out(store,
                     (struct bytes){.data = (const unsigned char *)&before, .size = sizeof before});
}

static bool spill_all(struct spill_store *store)
{
    vec_each (list, &store->lists) {
        if (list->held.size && !spill(store, list, buffer_bytes(&list->held)))
            return false;
        buffer_free(&list->held);
    }
    store->held_bytes = 0;
    return true;
}

bool spill_store_add(struct spill_store *store, uint64_t number, struct bytes record, uint64_t rows,
                     struct error *error)
{
    uint32_t index = id_table_add(&store->numbers, &number, sizeof number);
    if (index == store->lists.count)
        vec_append(&store->lists, (struct spill_list){0});
    struct spill_list *list = &store->lists.at[index];
    list->rows += rows;
    list->bytes += record.size;
    bool fits = store->held_bytes + record.size <= store->most_bytes;
    if (!fits && record.size >= DIRECT_BYTES)
        return spill(store, list, record) || scratch_failed(store->folder, error);
    if (!fits && !spill_all(store))
        return scratch_failed(store->folder, error);
    buffer_append(&list->held, record.data, record.size);
    store->held_bytes += record.size;
    return true;
}

static struct spill_list *find_list(const struct spill_store *store, uint64_t number)
{
    uint32_t index = id_table_find(&store->numbers, &number, sizeof number);
    return index == NOT_FOUND ? NULL : &store->lists.at[index];
}

uint64_t spill_store_rows(const struct spill_store *store, uint64_t number)
{
    const struct spill_list *list = find_list(store, number);
    return list ? list->rows : 0;
}

bool spill_store_read(const struct spill_store *store, uint64_t number, struct buffer *records,
                      struct error *error)
{
    const struct spill_list *list = find_list(store, number);
    records->size = 0;
    if (!list)
        return true;
    buffer_reserve(records, list->bytes + sizeof list->last);
    buffer_append(records, list->held.data, list->held.size);
    for (struct spill spill = list->last; spill.size;) {
        if (!read_at(store->fd, buffer_extend(records, spill.size), spill.size, spill.offset))
            return scratch_failed(store->folder, error);
        records->size -= sizeof spill;
        memcpy(&spill, records->data + records->size, sizeof spill);
    }
    return true;
}

bool spill_store_take(struct spill_store *store, uint64_t number, struct buffer *records,
                      struct error *error)
{
    struct spill_list *list = find_list(store, number);
    bool ok = spill_store_read(store, number, records, error);
    if (list) {
        store->held_bytes -= list->held.size;
        buffer_free(&list->held);
        *list = (struct spill_list){.rows = list->rows};
    }
    return ok;
}

void spill_store_free(struct spill_store *store)
{
    vec_each (list, &store->lists)
        buffer_free(&list->held);
    free(store->lists.at);
    id_table_free(&store->numbers);
    if (store->file_bytes)
        close(store->fd);
}
