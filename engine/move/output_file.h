/*
 * The output while it is written, under its temporary name. Every rank has a descriptor for its own
 * bytes. Only the root rank has it open in HDF5, and for plain objects only at the start.
 */
#pragma once

#include "layout/layout.h"
#include "move/dataset_checksum.h"
#include "move/write_behind.h"
#include "read/hdf5_file.h"

/* The first four members are set once; the others start as zeros. */
struct output {
    const struct layout *layout;
    const char *path;
    struct dataset_checksum *checksums;
    block_sum_list *block_sums; /* may be NULL */
    int fd;
    hid_t file;                  /* 0 once HDF5 has closed it */
    struct plain_objects *plain; /* NULL unless HDF5 leaves the objects to plain_objects.h */
    uint64_t end;                /* of the space that is taken, if it does */
    uint64_t stripe_size;
    uint64_t *array_offsets; /* by object, if arrays are contiguous */
    haddr_t *headers;        /* by object, of chunked ones, on the root rank */
    extent_list unwritten;
    struct write_behind write_behind;

    struct hdf5_file self; /* this file, to name what its references point at */
    const struct object_layout *open_object;
    hid_t open_id;
};

/* Where HDF5's addresses count from: the end of the user block. */
static inline uint64_t output_base(const struct output *output)
{
    return output->layout->objects[0].info->value.size;
}

/* Collective. Empties the temp file, which must exist, and starts an HDF5 file in it. */
bool output_create(struct output *output, struct error *error);

/* On the root rank: sets bytes aside at the end of the file, and returns their offset. */
uint64_t output_reserve(struct output *output, uint64_t size);

/* Ends the work of HDF5, on a rank that has it open. */
bool output_close_hdf5(struct output *output, bool ok, struct error *error);

/* Collective. Waits for all writes, and syncs. */
bool output_close(struct output *output, bool ok, struct error *error);

/*
 * Writes the unwritten extents while the caller goes on. A failure comes out of the next
 * call, or of output_close.
 */
bool output_write_behind(struct output *output, bool ok, struct error *error);

/* An object of the file, open until the next call. */
hid_t output_open_object(struct output *output, const struct object_layout *object);

/* Offers a box that was just computed, or written by HDF5, from `values` to the object's checksum.
 */
bool output_sum_written(struct output *output, const struct object_layout *object,
                        const struct box *box, const void *values, struct error *error);

/* These return false, with a message for an errno or for what HDF5 just refused. */
bool output_cannot_write(const struct output *output, int cause, struct error *error);
bool output_refused(const struct output *output, const struct object_layout *object,
                    struct error *error);

/* Fails if one of HDF5's own writes has. That outranks whatever followed from it. */
bool output_check(const struct output *output, bool ok, struct error *error);
