#include "split/file_check.h"

#include <string.h>

#include "undo/bands.h"
#include "undo/original.h"
#include "util/arith.h"
#include "util/text.h"

#define MAX_BAND_BYTES (4 * MIB)

struct file_check {
    const struct rebuilt_file *file;
    struct original rebuilt;
    struct id_table names; /* of the recipe's lines */
    struct item expected, found;
    struct manifest_undo sums;
    struct buffer name;
};

static void file_check_free(struct file_check *check)
{
    original_close(&check->rebuilt);
    id_table_free(&check->names);
    item_free(&check->expected);
    item_free(&check->found);
    buffer_free(&check->name);
}

/* How it is stored may differ, and so may the encoding of its type. */
static bool is_same_object(const struct object_info *a, const struct object_info *b)
{
    int rank = a->fields.rank;
    if (b->problem || a->fields.kind != b->fields.kind || rank != b->fields.rank)
        return false;
    if (rank > 0 && memcmp(a->dims, b->dims, (size_t)rank * sizeof(hsize_t)) != 0)
        return false;
    return text_equal(a->comment, b->comment) && text_equal(a->link_target, b->link_target) &&
           text_equal(a->link_file, b->link_file) && types_are_equal(a->type, b->type) &&
           bytes_equal(a->fill, b->fill) && bytes_equal(a->value, b->value);
}

static bool add_sum(struct file_check *check, struct resources resources, struct error *error)
{
    const struct item *item = &check->expected;
    bool is_apart = item->check == CHECK_CHUNKS && check->file->input->undo.chunks_checksum;
    const struct item_summing how = {
        .reader = original_reader(&check->rebuilt),
        .is_of_chunks = is_apart || item->check == CHECK_UNDECODABLE,
        .band_bytes = min_u64(MAX_BAND_BYTES * resources.threads, resources.round_bytes),
        .file_size = check->file->input->id.size};
    uint64_t sum;
    if (!item_sum(item, &how, &sum, error))
        return false;
    *(is_apart ? &check->sums.chunks_checksum : &check->sums.checksum) += item_weigh(item, sum);
    return true;
}

static bool differs(const struct rebuilt_file *file, const char *what, struct error *error)
{
    return fail(error, "%s: %s does not read back as it was written; check its storage",
                file->label, what);
}

bool file_check(const struct rebuilt_file *file, const char *merged, const struct undo_file *undo,
                struct resources resources, struct error *error)
{
    const struct recipe *recipe = &file->recipe;
    AUTO(file_check_free) struct file_check check = {.file = file, .sums.checksum = recipe->hash};
    if (!original_open_file(&check.rebuilt, file->path, file->label, resources.threads, error))
        return false;
    vec_each (line, &recipe->lines)
        id_table_add(&check.names, line->name.data, line->name.size);

    size_t count = 0;
    for (; original_next_item(&check.rebuilt, &check.found); count++) {
        struct bytes name = item_name(&check.found, &check.name);
        uint32_t line = id_table_find(&check.names, name.data, name.size);
        if (line == NOT_FOUND)
            return differs(file, check.found.path, error);
        if (!undo_file_item(undo, recipe, line, &check.expected, error))
            return false;
        if (!is_same_object(&check.expected.info, &check.found.info))
            return differs(file, check.found.path, error);
        if (item_is_array(&check.expected) && !add_sum(&check, resources, error))
            return false;
    }
    if (count != recipe->lines.count)
        return differs(file, "the list of its objects", error);
    const struct manifest_undo *original = &file->input->undo;
    if (check.sums.checksum == original->checksum &&
        check.sums.chunks_checksum == original->chunks_checksum)
        return true;
    AUTO_FREE char *quoted = text_quote(merged);
    return fail(error,
                "%s would not match the checksum of its original, so %s has changed since the "
                "merge; h5concat verify %s tells where, and a copy of it may still be whole",
                file->label, merged, quoted);
}
