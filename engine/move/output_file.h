/*
 * The output while it is written, under its temporary name. The root rank has it open in HDF5, and
 * every rank has a descriptor for its own bytes.
 */
#pragma once

#include "layout/layout.h"
#include "move/dataset_checksum.h"
#include "move/write_behind.h"
#include "read/hdf5_file.h"

enum {
    OPEN_INDEXES = 256
};

struct open_object {
    const struct object_layout *object;
    hid_t id;
};

/* The first four members are set once; the others start as zeros. */
struct output {
    const struct layout *layout;
    const char *path;
    struct dataset_checksum *checksums;
    block_sum_list *block_sums; /* may be NULL */
    int fd;
    hid_t file;
    uint64_t stripe_size;
    uint64_t *array_offsets; /* by object, if arrays are contiguous */
    struct write_behind write_behind;

    struct hdf5_file self; /* this file, to name what its references point at */
    struct open_object current, indexes[OPEN_INDEXES];
};

/* Collective. Empties the temp file, which must exist, and starts an HDF5 file in it. */
bool output_create(struct output *output, struct error *error);

/* Collective. Ends the work of the root rank's HDF5, and then of all descriptors. */
bool output_end_metadata(struct output *output, bool ok, struct error *error);
bool output_close(struct output *output, bool ok, struct error *error);

/*
 * Takes over the extents, and writes them while the caller goes on. A failure comes out of the next
 * call, or of output_end_metadata.
 */
bool output_write_behind(struct output *output, extent_list *extents, bool ok, struct error *error);

/* An object of the file, open until the next call. */
hid_t output_open_object(struct output *output, const struct object_layout *object);

/* The same for entering chunks in a dataset's index. Ranks take turns, so many stay open. */
hid_t output_open_index(struct output *output, const struct object_layout *object);

/* Offers a box that HDF5 has just written from `values` to the object's checksum. */
bool output_sum_written(struct output *output, const struct object_layout *object,
                        const struct box *box, const void *values, struct error *error);

/* These return false, with a message for an errno or for what HDF5 just refused. */
bool output_cannot_write(const struct output *output, int cause, struct error *error);
bool output_refused(const struct output *output, const struct object_layout *object,
                    struct error *error);

/* Fails if one of HDF5's own writes has. That outranks whatever followed from it. */
bool output_check(const struct output *output, bool ok, struct error *error);
