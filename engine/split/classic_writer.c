/* Writes an input again as netCDF-3: its own header, and the values where that says they are. */
#include <errno.h>
#include <unistd.h>

#include "read/classic_catalog.h"
#include "split/file_writer.h"

static bool open_file(struct file_writer *writer, const struct item *root, struct error *error)
{
    struct classic_header *header = writer->state = xcalloc(1, sizeof *header);
    struct bytes stored = root->info.value;
    if (!classic_header_parse(stored, writer->size, header, error) || header->end > writer->size)
        return fail(error,
                    "%s: its size in the manifest does not fit its header; restore the "
                    "manifest from a copy",
                    writer->label);
    return (ftruncate(writer->fd, (off_t)writer->size) == 0 &&
            write_at(writer->fd, stored.data, stored.size, 0)) ||
           split_cannot_write(writer->label, errno, error);
}

static bool close_file(struct file_writer *writer, bool ok, struct error *error)
{
    (void)error;
    classic_header_free(writer->state);
    free(writer->state);
    return ok;
}

/* The header has declared it. */
static bool create(struct file_writer *writer, const struct item *item, struct error *error)
{
    return item->info.fields.kind == KIND_GROUP ||
           classic_find(writer->state, item->path).variable ||
           fail(error, "%s: its header lacks %s; restore the undo file from a copy", writer->label,
                item->path);
}

static bool write_band(struct file_writer *writer, const struct item *item, const struct box *band,
                       struct buffer *values, struct error *error)
{
    const struct classic_header *header = writer->state;
    const struct flat_array array = classic_locate(
        header, classic_find(header, item->path).variable, band->rank ? item->dims[0] : 1);
    return split_write_flat(writer, item, &array, band, values, error);
}

static bool write_value(struct file_writer *writer, const struct item *item, struct error *error)
{
    AUTO_BUFFER struct buffer value = {0};
    buffer_append(&value, item->info.value.data, item->info.value.size);
    return value.size != item->info.fields.element_size ||
           write_band(writer, item, &(struct box){0}, &value, error);
}

const struct writer_format classic_writer = {.open = open_file,
                                             .close = close_file,
                                             .create = create,
                                             .write_value = write_value,
                                             .write_band = write_band};
