/*
 * The virtual file driver (VFD) through which HDF5 reads the inputs and writes the output. Like
 * HDF5's default driver it is pread and pwrite on one descriptor. It differs in five ways.
 *
 * It lets others move the chunks. HDF5 runs on one thread, so it should keep the chunk index and
 * nothing more. No call of HDF5 does only that, so vfd_locate_chunk calls H5Dread_chunk with a
 * marker in place of a buffer. HDF5 searches the index and hands the marker to the driver, which
 * knows it by its address, records the offset, and reads nothing. Any thread can then pread the
 * chunk there. vfd_reserve_chunk does the same with H5Dwrite_chunk, for the files of a split.
 *
 * It caches small reads, in a file that is open for reading. Metadata comes in many small reads of
 * nearby bytes, and on a parallel file system each could be a round trip. Our own parsers of the
 * format read through the same cache.
 *
 * It checks each heap that HDF5 reads from such a file, and fails the read if the heap would make
 * HDF5 loop (heap_check.h).
 *
 * It hides failed writes from HDF5, which could not close the file after one. The first errno is
 * kept and later writes are dropped, so a writer must call vfd_take_write_failure, also after
 * H5Fclose, before it trusts the file.
 *
 * It takes no locks, since those fail on some parallel file systems. file_signature.h tells
 * whether an input is still being written.
 *
 * The driver never creates a file: one that is opened for writing must exist. As with HDF5 itself,
 * only the main thread may call it.
 */
#pragma once

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/buffer.h"

struct stored_chunk {
    uint64_t address; /* from the start of the file, user block included */
    uint32_t size, filter_mask;
};

/* A new file access property list that selects this driver. */
hid_t vfd_access(void);

int vfd_descriptor(hid_t file);

/* The driver's state of an open file, for our parsers. */
struct vfd_file *vfd_file_of(hid_t file);

/* The parsers of headers and B-trees need addresses and lengths of this, the default, width. */
enum {
    ADDRESS_BYTES = 8
};

/* The offset in the file of HDF5's `address`, which leaves out a user block. False past the end. */
bool vfd_place(const struct vfd_file *file, haddr_t address, uint64_t size, uint64_t *offset);

/*
 * Whether an input has data beyond the end that its superblock records. Sound files do end in zeros
 * or in a little text, as PyTables' samples do in line feeds, so those do not count.
 */
bool vfd_has_data_past_end(const struct vfd_file *file);

/* Reads at HDF5's `address`. False past the end, or in a file that is open for writing. */
bool vfd_peek(struct vfd_file *file, haddr_t address, void *data, size_t size);

/* The same at the end of a buffer, which grows only if the file has so many bytes. */
bool vfd_peek_more(struct vfd_file *file, haddr_t address, uint64_t size, struct buffer *data);

/* What any thread needs to read at HDF5's addresses by itself, while the file is open. */
struct vfd_extent {
    int fd;
    uint64_t base, end; /* offsets in the file */
    uint64_t serial;    /* another for each opening, and never 0 */
};
struct vfd_extent vfd_extent_of(const struct vfd_file *file);

/* Opens a file for our parsers alone. `base` is the size of its user block. A failure leaves errno.
 */
struct vfd_file *vfd_open_bare(const char *path, uint64_t base);
void vfd_close_bare(struct vfd_file **file);

/* False if the chunk was never written, or the index cannot be read. */
bool vfd_locate_chunk(hid_t dataset, const hsize_t *start, struct stored_chunk *chunk);

/* Enters a chunk of this size and mask in the index, and sets its address. */
bool vfd_reserve_chunk(hid_t dataset, const hsize_t *start, struct stored_chunk *chunk);

/* Sets bytes aside that HDF5 will never use, and returns their offset in the file. */
uint64_t vfd_reserve_bytes(hid_t file, uint64_t size);

/* The errno of the first failure since the last call, or 0. */
int vfd_take_read_failure(void);
int vfd_take_write_failure(void);

/*
 * Ask after HDF5 has succeeded. It takes any file that it cannot open for a missing one: an
 * external link then dangles, and a virtual dataset reads as its fill value. True if that was for
 * lack of descriptors or memory, and the failure stays to be taken. Any other is forgotten, since
 * HDF5 tries several folders for each file.
 */
bool vfd_ran_short(void);
