/* Writes one input again from its items, in its own format. */
#pragma once

#include "hdf5/vfd.h"
#include "read/flat_array.h"
#include "undo/item.h"

/* The first five are set by the caller. */
struct file_writer {
    const char *path, *label;
    int fd; /* of the empty file */
    const struct recipe *recipe;
    uint64_t size; /* of the original */

    const struct writer_format *format;
    void *state; /* the format's own */
};

struct writer_format {
    /* Close it even if this fails. */
    bool (*open)(struct file_writer *writer, const struct item *root, struct error *error);
    bool (*close)(struct file_writer *writer, bool ok, struct error *error);

    /* Makes an object, without values. */
    bool (*create)(struct file_writer *writer, const struct item *item, struct error *error);

    /* Writes the value of an attribute or a scalar. */
    bool (*write_value)(struct file_writer *writer, const struct item *item, struct error *error);

    /* It may spoil the values. */
    bool (*write_band)(struct file_writer *writer, const struct item *item, const struct box *band,
                       struct buffer *values, struct error *error);

    /* NULL if the format has no chunks. */
    bool (*write_chunk)(struct file_writer *writer, const struct item *item, const hsize_t *start,
                        const struct stored_chunk *chunk, const void *stored, struct error *error);
};
extern const struct writer_format hdf5_writer, classic_writer;

/* Returns false, with a message for an errno. */
bool split_cannot_write(const char *label, int cause, struct error *error);

/* After HDF5 has written the object at `path`; `ok` is what it said. */
bool split_check_hdf5(const struct file_writer *writer, const char *path, bool ok,
                      struct error *error);

/* An earlier failure, which `ok` tells of, keeps its message. `file` may be negative. */
bool split_close_hdf5(const struct file_writer *writer, hid_t file, bool ok, struct error *error);

/* A band of an unchunked array, into a file that has room for all of that. */
bool split_write_flat(const struct file_writer *writer, const struct item *item,
                      const struct flat_array *array, const struct box *band, struct buffer *values,
                      struct error *error);

bool item_has_references(const struct item *item);
