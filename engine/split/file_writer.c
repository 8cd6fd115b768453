#include "split/file_writer.h"

#include <errno.h>
#include <string.h>

#include "hdf5/library.h"
#include "util/fs.h"

bool split_cannot_write(const char *label, int cause, struct error *error)
{
    return fail(error, "%s cannot be written: %s; %s, or choose another folder", label,
                strerror(cause), errno_advice(cause));
}

/* A failed write outranks whatever followed from it. */
bool split_check_hdf5(const struct file_writer *writer, const char *path, bool ok,
                      struct error *error)
{
    int cause = vfd_take_write_failure();
    if (cause)
        return split_cannot_write(writer->label, cause, error);
    return ok || fail(error, "%s: HDF5 cannot write %s (%s); check its storage", writer->label,
                      path, h5_reason());
}

bool split_close_hdf5(const struct file_writer *writer, hid_t file, bool ok, struct error *error)
{
    struct error ignored;
    return split_check_hdf5(writer, "/", file < 0 || H5Fclose(file) >= 0, ok ? error : &ignored) &&
           ok;
}

bool split_write_flat(const struct file_writer *writer, const struct item *item,
                      const struct flat_array *array, const struct box *band, struct buffer *values,
                      struct error *error)
{
    struct flat_read spans;
    flat_read_plan(&spans, array, item->dims, item->info.fields.element_size, band);
    AUTO_BUFFER struct buffer scratch = {0};
    for (uint64_t span = 0; span < spans.span_count; span++) {
        if (!flat_write_span(&spans, span, writer->fd, &scratch, values->data))
            return split_cannot_write(writer->label, errno, error);
    }
    return true;
}

bool item_has_references(const struct item *item)
{
    if (!item->info.fields.has_pointers || item->info.fields.kind == KIND_TYPE)
        return false;
    AUTO_H5 hid_t type = type_decode(item->info.type);
    return type_has_references(type);
}
