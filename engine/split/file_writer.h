/* Writes one input again from its items, in its own format. */
#pragma once

#include "hdf5/vfd.h"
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
