/*
 * The file driver through which HDF5 reaches every file. It is plain POSIX, with one trick: a chunk
 * that is read into, or written from, a token buffer is not transferred; its place in the file is
 * noted instead. So HDF5 keeps the index, and any thread or rank moves the bytes.
 */
#pragma once

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

struct stored_chunk {
    uint64_t address;
    uint32_t size, filter_mask;
};

/* New file access properties. */
hid_t vfd_access(void);

int vfd_descriptor(hid_t file);

/* The driver's side of a file, for those who read HDF5's structures themselves. */
struct vfd_file *vfd_file_of(hid_t file);
enum {
    ADDRESS_BYTES = 8 /* and of lengths, in any file that they understand */
};

/* Where in the file HDF5's `address` is, and what is there. False if not all of `size` is. */
bool vfd_place(const struct vfd_file *file, haddr_t address, uint64_t size, uint64_t *offset);
bool vfd_peek(struct vfd_file *file, haddr_t address, void *data, size_t size);

/* False if the chunk was never written, or the index cannot be read. */
bool vfd_locate_chunk(hid_t dataset, const hsize_t *start, struct stored_chunk *chunk);

/* Enters a chunk of this size and mask in the index, and sets its address. */
bool vfd_reserve_chunk(hid_t dataset, const hsize_t *start, struct stored_chunk *chunk);

/*
 * The errno of the first failure since the last call, or 0. HDF5 cannot close a file once a write
 * has failed, so it is never told; whoever writes must ask here.
 */
int vfd_take_read_failure(void);
int vfd_take_write_failure(void);

/*
 * Ask after HDF5 has succeeded. It takes any file that it cannot open for a missing one: an
 * external link then dangles, and a virtual dataset reads as its fill value. True if that was for
 * lack of descriptors or memory, and the failure stays to be taken. Any other is forgotten, since
 * HDF5 tries several folders for each file.
 */
bool vfd_ran_short(void);
