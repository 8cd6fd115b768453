#include "split/rebuild.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "split/plain_writer.h"
#include "util/folders.h"
#include "util/text.h"

/* The way of one file through its recipe. */
struct cursor {
    struct rebuilt_file *file;
    struct file_writer writer;
    struct array_target target;
    struct item item;
    bool is_at_array; /* which is `item`, and still to be written */

    size_t next_line;
    /* References can point anywhere, so they wait until all objects exist. */
    VEC(size_t) postponed;
    bool postpones_attributes; /* those after one that has references, to keep their order */
    bool is_second_pass;
};

static const struct writer_format *format_for(const struct recipe *recipe)
{
    if (recipe->format == RECIPE_NETCDF3)
        return &classic_writer;
    return plain_writer_suits(recipe) ? &plain_writer : &hdf5_writer;
}

static bool open_cursor(const struct rebuilder *rebuilder, struct cursor *cursor,
                        struct rebuilt_file *file, struct error *error)
{
    struct file_writer *writer = &cursor->writer;
    cursor->file = file;
    cursor->target =
        (struct array_target){.writer = writer, .item = &cursor->item, .recipe = &file->recipe};
    *writer = (struct file_writer){
        .path = file->path,
        .label = file->label,
        .fd = create_in_new_folder(file->path, O_RDWR | O_TRUNC | O_NOFOLLOW, 0600),
        .recipe = &file->recipe,
        .size = file->input->id.size};
    if (writer->fd < 0)
        return split_cannot_write(file->label, errno, error);
    if (!undo_file_item(rebuilder->undo, &file->recipe, 0, &cursor->item, error))
        return false;
    writer->format = format_for(&file->recipe);
    return writer->format->open(writer, &cursor->item, error);
}

static bool close_cursor(struct cursor *cursor, bool ok, struct error *error)
{
    struct file_writer *writer = &cursor->writer;
    if (writer->format)
        ok = writer->format->close(writer, ok, error);
    if (cursor->file && writer->fd >= 0) {
        sync_file_range(writer->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        if (close(writer->fd) != 0 && ok)
            ok = split_cannot_write(writer->label, errno, error);
    }
    item_free(&cursor->item);
    free(cursor->postponed.at);
    return ok;
}

static void drop_filters(const struct rebuilder *rebuilder, struct cursor *cursor,
                         const char *missing)
{
    struct item *item = &cursor->item;
    notices_add(rebuilder->notices, item->path,
                "%s comes back with all its values but without its filters, since %s%s", item->path,
                missing ? "there is no plugin for " : "they would change values",
                missing ? missing : "");
    item->info.filters = (struct bytes){0};
    cursor->target.copies_chunks = false;
    cursor->target.pipeline = pipeline_of(item->info.filters, item->info.fields.element_size);
}

static bool add_array(const struct rebuilder *rebuilder, struct cursor *cursor, struct error *error)
{
    struct file_writer *writer = &cursor->writer;
    if (!array_copy_plan(rebuilder->copy, &cursor->target, error))
        return false;
    if (cursor->target.needs_foreign_filter && !cursor->is_second_pass) {
        AUTO_FREE char *missing = pipeline_missing_filter(cursor->item.info.filters);
        if (missing || cursor->file->avoids_foreign_filters)
            drop_filters(rebuilder, cursor, missing);
        else
            cursor->file->has_run_foreign_filter = true;
    }
    if (!cursor->is_second_pass && !writer->format->create(writer, &cursor->item, error))
        return false;
    return array_copy_add(rebuilder->copy, &cursor->target, error);
}

/* Does all that the line asks for at once, unless it is an array. */
static bool take_line(const struct rebuilder *rebuilder, struct cursor *cursor, size_t line,
                      struct error *error)
{
    struct file_writer *writer = &cursor->writer;
    struct item *item = &cursor->item;
    if (!undo_file_item(rebuilder->undo, writer->recipe, line, item, error))
        return false;
    bool waits = false;
    if (!cursor->is_second_pass) {
        waits = item_has_references(item) || (item->attribute && cursor->postpones_attributes);
        cursor->postpones_attributes = item->attribute && waits;
    }
    if (waits)
        vec_append(&cursor->postponed, line);
    cursor->is_at_array = item_is_array(item) && !waits;
    if (cursor->is_at_array)
        return true;
    if (!item->attribute && !cursor->is_second_pass && !writer->format->create(writer, item, error))
        return false;
    return waits || !info_is_value(&item->info) || writer->format->write_value(writer, item, error);
}

static bool go_to_array(const struct rebuilder *rebuilder, struct cursor *cursor,
                        struct error *error)
{
    size_t line_count = cursor->file->recipe.lines.count;
    while (!cursor->is_at_array && cursor->next_line < line_count + cursor->postponed.count) {
        size_t line = cursor->next_line++;
        cursor->is_second_pass = line >= line_count;
        if (!take_line(rebuilder, cursor,
                       cursor->is_second_pass ? cursor->postponed.at[line - line_count] : line,
                       error))
            return false;
    }
    return true;
}

/* Writes the next array of the first file that has one, and the same array of the others. */
static bool take_step(const struct rebuilder *rebuilder, struct cursor *cursors, size_t count,
                      bool *is_done, struct error *error)
{
    const char *path = NULL;
    bool ok = true;
    for (struct cursor *cursor = cursors; ok && cursor < cursors + count; cursor++) {
        ok = go_to_array(rebuilder, cursor, error);
        if (!ok || !cursor->is_at_array || (path && !text_equal(path, cursor->item.path)))
            continue;
        path = cursor->item.path;
        cursor->is_at_array = false;
        ok = add_array(rebuilder, cursor, error);
    }
    *is_done = !path;
    return array_copy_flush(rebuilder->copy, ok, error);
}

bool rebuild_files(const struct rebuilder *rebuilder, struct rebuilt_file *files, size_t count,
                   struct error *error)
{
    AUTO_FREE struct cursor *cursors = xcalloc(count, sizeof *cursors);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = open_cursor(rebuilder, &cursors[i], &files[i], error);
    for (bool is_done = false; ok && !is_done;)
        ok = take_step(rebuilder, cursors, count, &is_done, error);
    for (size_t i = 0; i < count; i++)
        ok = close_cursor(&cursors[i], ok, error);
    return ok;
}
