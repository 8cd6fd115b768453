#include "undo/original.h"

#include <errno.h>
#include <fcntl.h>

#include "read/catalog_file.h"
#include "read/classic_catalog.h"
#include "read/input_format.h"
#include "util/h5_magic.h"

/* The oldest superblock holds no attribute of 64 KiB, though a later writer may have added one. */
#define LARGE_ATTRIBUTE_BYTES (60 * KIB)

enum {
    SUPERBLOCK_VERSION_AT = 8,
    DENSE_SUPERBLOCK = 2,
};

void original_close(struct original *original)
{
    reader_free(original->reader);
    recipe_free(&original->recipe);
    catalog_free(&original->own_catalog);
    free(original->own_entries.at);
    buffer_free(&original->header);
}

static bool describe_file(struct original *original, struct error *error)
{
    struct stat status;
    struct superblock superblock;
    AUTO_CLOSE int fd = open(original->input.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_classic = fd >= 0 && classic_magic_find(fd);
    if (fd < 0 || fstat(fd, &status) != 0 || (!is_classic && !h5_magic_find(fd, &superblock)))
        return input_file_cannot_open(&(struct input_file){.input = &original->input}, errno,
                                      error);
    original->recipe.format = is_classic ? RECIPE_NETCDF3 : RECIPE_HDF5;
    original->recipe.superblock_version = is_classic ? 0 : superblock.start[SUPERBLOCK_VERSION_AT];
    original->recipe.mode = status.st_mode & ACCESSPERMS;
    return true;
}

static bool catalog_again(struct original *original, struct error *error)
{
    AUTO(input_file_close)
    struct input_file file = {.input = &original->input, .describes_all_storage = true};
    if (!input_file_open(&file, true, error))
        return false;
    if (!catalog_add_file(&file, &(strings){0}, &original->own_catalog, &original->own_entries,
                          error))
        return false;
    if (file.format == &classic_format) {
        struct bytes header = classic_format_header(&file);
        buffer_append(&original->header, header.data, header.size);
    }
    original->catalog = &original->own_catalog;
    original->next = original->own_entries.at;
    original->end = original->next + original->own_entries.count;
    return true;
}

bool original_open(struct original *original, const struct scan_result *scan, uint32_t input,
                   unsigned threads, size_t *next_entry, struct error *error)
{
    original->input = scan->set->inputs.at[input];
    original->input.is_read_verbatim = true;
    original->threads = threads;
    if (!describe_file(original, error))
        return false;

    const input_entry_list *entries = &scan->original_entries;
    size_t first = *next_entry;
    while (*next_entry < entries->count && entries->at[*next_entry].input == input)
        ++*next_entry;
    if (first == *next_entry)
        return catalog_again(original, error);
    original->catalog = &scan->original_catalog;
    original->next = entries->at + first;
    original->end = entries->at + *next_entry;
    return true;
}

bool original_open_file(struct original *original, const char *path, const char *label,
                        unsigned threads, struct error *error)
{
    if (!input_from_path(&original->input, path, label, error))
        return false;
    original->input.is_read_verbatim = true;
    original->threads = threads;
    return describe_file(original, error) && catalog_again(original, error);
}

/* The header has the attributes and the dimensions. */
static bool adapt_to_classic(const struct original *original, struct item *item)
{
    if (item->info.fields.kind == KIND_GROUP)
        item->info.value = buffer_bytes(&original->header);
    bool is_variable = item->info.fill.size > 0; /* a bare dimension has no fill value */
    return item->info.fields.kind == KIND_GROUP || is_variable;
}

static void adapt_to_hdf5(struct original *original, struct item *item)
{
    struct object_info *info = &item->info;
    /* Values that lay in other files come back in this one, where only chunks can grow. */
    if (info->fields.kind == KIND_DATASET && !info->chunk) {
        info->fields.unlimited = 0;
        info->max_dims = (struct bytes){0};
    }
    if (item->attribute && info->value.size > LARGE_ATTRIBUTE_BYTES &&
        original->recipe.superblock_version < DENSE_SUPERBLOCK)
        original->recipe.superblock_version = DENSE_SUPERBLOCK;
}

bool original_next_item(struct original *original, struct item *item)
{
    while (original->next < original->end) {
        const struct input_entry *own = original->next++;
        const struct entry *entry = &original->catalog->entries.at[own->entry];
        item_set(item, entry->path, entry->attribute, &original->catalog->infos.at[own->info],
                 own->rows);
        if (original->recipe.format == RECIPE_HDF5) {
            adapt_to_hdf5(original, item);
            return true;
        }
        if (adapt_to_classic(original, item))
            return true;
    }
    return false;
}

struct reader *original_reader(struct original *original)
{
    if (!original->reader)
        original->reader = reader_for_file(&original->input, original->threads);
    return original->reader;
}
