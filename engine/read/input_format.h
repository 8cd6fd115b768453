/*
 * What a file format implements, so that its files can be inputs. Nothing outside read/ sees more
 * of an input than these operations give. Types are described in HDF5's encoding whatever the
 * format, since the output is HDF5.
 *
 * To add a format, define an input_format, and have input_file_open choose it.
 */
#pragma once

#include "hdf5/vfd.h"
#include "read/description.h"
#include "read/flat_array.h"
#include "read/input_file.h"

struct catalog_builder;

/* A dataset that is open for reading. */
struct input_dataset {
    struct input_file *file;
    char *path;
    struct description description;
    void *state; /* the format's own */
};

/* All are for the main thread. An error names the file; see input_file_blame. */
struct input_format {
    /* Sets file->state and file->fd, or leaves nothing to close. It may take over `*fd`, and leave
     * -1. */
    bool (*open)(struct input_file *file, int *fd, bool allow_unclosed, struct error *error);
    void (*close)(struct input_file *file);

    /* Calls catalog_builder_add for each object and attribute, parents first. */
    bool (*catalog)(struct input_file *file, struct catalog_builder *builder, struct error *error);

    /* Sets dataset->state, which is closed even on failure, and fills the description. */
    bool (*open_dataset)(struct input_dataset *dataset, struct error *error);
    void (*close_dataset)(struct input_dataset *dataset);

    /* Read a box at once, as `type`: into an array, or as packed values that are appended. */
    bool (*read_box)(struct input_dataset *dataset, const struct box *box, struct bytes type,
                     void *values, struct error *error);
    bool (*read_packed)(struct input_dataset *dataset, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error);

    /*
     * Say where in file->fd a chunk lies, or a contiguous dataset, so that any
     * thread can read them. False is no failure: it leaves those values to read_box.
     */
    bool (*locate_chunk)(struct input_dataset *dataset, const hsize_t *start,
                         struct stored_chunk *chunk);
    bool (*locate_values)(struct input_dataset *dataset, size_t element_size,
                          struct flat_array *array);

    /* The same for what its elements point to, if they take so many bytes. NULL without such types.
     */
    bool (*locate_heap)(struct input_dataset *dataset, size_t element_size,
                        struct vfd_extent *heap);

    /* Appends all chunks that were ever written. False if that is not certain. NULL without chunks.
     */
    bool (*list_chunks)(struct input_dataset *dataset, chunk_starts *starts);

    /* How much of the file the values take. */
    uint64_t (*stored_bytes)(struct input_dataset *dataset);
};

extern const struct input_format classic_format, hdf5_format;

/* The header of a file that is open in the first, as it is stored. */
struct bytes classic_format_header(const struct input_file *owner);
