#include "hdf5/vfd.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "hdf5/file_signature.h"
#include "hdf5/heap_check.h"
#include "util/arith.h"
#include "util/fs.h"

#define MAX_APPENDED_TEXT (4 * KIB)

/* The read cache is direct-mapped. */
#define PAGE_BYTES (16 * KIB)
enum {
    PAGE_COUNT = 16
};

struct vfd_file {
    H5FD_t public; /* first, as HDF5 requires */
    int fd;
    uint64_t serial;
    dev_t device;
    ino_t inode;
    haddr_t end_of_space, end_of_file;
    struct file_signature signature; /* zeros until the first heap check */
    struct page {
        haddr_t end; /* 0 while empty */
        unsigned char data[PAGE_BYTES];
    } * pages; /* NULL in a file that is being written */
};

static unsigned char marker;
static struct stored_chunk marked; /* what HDF5 last asked to transfer to or from the marker */
static int read_failure, write_failure;

static void keep_first_errno(int *failure)
{
    if (!*failure)
        *failure = errno;
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t max_address)
{
    (void)access, (void)max_address;
    bool writing = flags & H5F_ACC_RDWR;
    struct stat status;
    int fd = open(name, (writing ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0) {
        if (error_code_of_errno(errno) != ERROR_OTHER)
            read_failure = 0; /* this one matters more, to vfd_ran_short */
        keep_first_errno(&read_failure);
        close_descriptor(&fd);
        return NULL;
    }
    static uint64_t openings;
    struct vfd_file *file = xcalloc(1, sizeof *file);
    *file = (struct vfd_file){.fd = fd,
                              .serial = ++openings,
                              .device = status.st_dev,
                              .inode = status.st_ino,
                              .end_of_file = (haddr_t)status.st_size,
                              .pages = writing ? NULL : xmalloc(PAGE_COUNT * sizeof *file->pages)};
    for (int i = 0; file->pages && i < PAGE_COUNT; i++)
        file->pages[i].end = 0;
    return &file->public;
}

static herr_t close_file(H5FD_t *public)
{
    struct vfd_file *file = (struct vfd_file *)public;
    if (close(file->fd) != 0 && !file->pages)
        keep_first_errno(&write_failure);
    free(file->pages);
    free(file);
    return 0;
}

static int compare_files(const H5FD_t *left, const H5FD_t *right)
{
    const struct vfd_file *a = (const struct vfd_file *)left, *b = (const struct vfd_file *)right;
    if (a->device != b->device)
        return compare_u64(a->device, b->device);
    return compare_u64(a->inode, b->inode);
}

static herr_t query(const H5FD_t *file, unsigned long *flags)
{
    (void)file;
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
}

static haddr_t get_end_of_space(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return ((const struct vfd_file *)file)->end_of_space;
}

static herr_t set_end_of_space(H5FD_t *file, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    ((struct vfd_file *)file)->end_of_space = end;
    return 0;
}

static haddr_t get_end_of_file(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return ((const struct vfd_file *)file)->end_of_file;
}

static herr_t get_handle(H5FD_t *file, hid_t access, void **handle)
{
    (void)access;
    *handle = file;
    return 0;
}

/* HDF5 reads ahead, and expects zeros past the end. */
static bool read_padded(const struct vfd_file *file, unsigned char *data, size_t size,
                        haddr_t address)
{
    size_t present = address < file->end_of_file ? min_u64(size, file->end_of_file - address) : 0;
    memset(data + present, 0, size - present);
    if (read_at(file->fd, data, present, address))
        return true;
    keep_first_errno(&read_failure);
    return false;
}

static bool read_through_pages(void *context, unsigned char *data, size_t size, haddr_t address)
{
    struct vfd_file *file = context;
    assert(file->pages);
    while (size) {
        struct page *page = &file->pages[address / PAGE_BYTES % PAGE_COUNT];
        size_t skip = address % PAGE_BYTES, length = min_u64(size, PAGE_BYTES - skip);
        if (page->end != address - skip + PAGE_BYTES) {
            page->end = 0;
            if (!read_padded(file, page->data, PAGE_BYTES, address - skip))
                return false;
            page->end = address - skip + PAGE_BYTES;
        }
        memcpy(data, page->data + skip, length);
        data += length;
        address += length;
        size -= length;
    }
    return true;
}

/* HDF5 does not tell a driver how wide the file's numbers are, so the superblock is asked. */
static bool read_signature(struct vfd_file *file)
{
    struct superblock superblock = {.offset = file->public.base_addr};
    if (!read_through_pages(file, superblock.start, sizeof superblock.start, superblock.offset))
        return false;
    file->signature = file_signature_of(&superblock);
    return true;
}

static bool check_heap(struct vfd_file *file, H5FD_mem_t kind, haddr_t address, struct bytes start)
{
    if (!file->signature.length_bytes && !read_signature(file))
        return false;
    struct heap_file heaps = {.read = read_through_pages,
                              .file = file,
                              .base = file->public.base_addr,
                              .end = file->end_of_file,
                              .address_bytes = file->signature.address_bytes,
                              .length_bytes = file->signature.length_bytes};
    if (!heap_check_fails(&heaps, kind, address, start))
        return true;
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_HEAP, H5E_BADVALUE,
             "the links within a heap lead astray");
    return false;
}

static herr_t read_file(H5FD_t *public, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                        size_t size, void *data)
{
    (void)transfer;
    struct vfd_file *file = (struct vfd_file *)public;
    if (data == &marker) {
        marked = (struct stored_chunk){.address = address, .size = (uint32_t)size};
        return size <= UINT32_MAX ? 0 : -1;
    }
    bool ok;
    if (file->pages && size <= PAGE_BYTES)
        ok = read_through_pages(file, data, size, address);
    else
        ok = read_padded(file, data, size, address);
    /* While HDF5 reads the superblock, the base address is not yet known. */
    if (ok && file->pages && kind != H5FD_MEM_SUPER)
        ok = check_heap(file, kind, address, (struct bytes){.data = data, .size = size});
    return ok ? 0 : -1;
}

static herr_t write_file(H5FD_t *public, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                         size_t size, const void *data)
{
    (void)kind, (void)transfer;
    struct vfd_file *file = (struct vfd_file *)public;
    if (data == &marker)
        marked.address = address;
    else if (write_failure || !write_at(file->fd, data, size, address))
        keep_first_errno(&write_failure);
    else
        file->end_of_file = max_u64(file->end_of_file, address + size);
    return 0;
}

static herr_t truncate_file(H5FD_t *public, hid_t transfer, hbool_t closing)
{
    (void)transfer, (void)closing;
    struct vfd_file *file = (struct vfd_file *)public;
    if (!file->pages && ftruncate(file->fd, (off_t)file->end_of_space) != 0)
        keep_first_errno(&write_failure);
    file->end_of_file = file->end_of_space;
    return 0;
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 500, /* 256 to 511 need no registration */
#endif
    .name = "h5concat",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .open = open_file,
    .close = close_file,
    .cmp = compare_files,
    .query = query,
    .get_eoa = get_end_of_space,
    .set_eoa = set_end_of_space,
    .get_eof = get_end_of_file,
    .get_handle = get_handle,
    .read = read_file,
    .write = write_file,
    .truncate = truncate_file,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t vfd_access(void)
{
    static hid_t id;
    if (!id)
        id = H5FDregister(&driver);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(access, id, NULL);
    return access;
}

struct vfd_file *vfd_file_of(hid_t file)
{
    void *handle = NULL;
    return H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 ? NULL : handle;
}

int vfd_descriptor(hid_t file)
{
    const struct vfd_file *handle = vfd_file_of(file);
    return handle ? handle->fd : -1;
}

bool vfd_place(const struct vfd_file *file, haddr_t address, uint64_t size, uint64_t *offset)
{
    *offset = saturating_add(file->public.base_addr, address);
    return saturating_add(*offset, size) <= min_u64(file->end_of_space, file->end_of_file);
}

/* Text, and then zeros. */
static bool is_padding(const unsigned char *bytes, size_t size)
{
    size_t at = 0;
    while (at < size && at < MAX_APPENDED_TEXT && (isprint(bytes[at]) || isspace(bytes[at])))
        at++;
    while (at < size && !bytes[at])
        at++;
    return at == size;
}

bool vfd_has_data_past_end(const struct vfd_file *file)
{
    if (file->end_of_file <= file->end_of_space)
        return false;
    /* Padding can be long, and a writer leaves data at one end of it at least. */
    size_t size = min_u64(file->end_of_file - file->end_of_space, 2 * MIB), half = size / 2;
    AUTO_FREE unsigned char *ends = xcalloc(size, 1);
    read_at(file->fd, ends, half, file->end_of_space);
    read_at(file->fd, ends + half, size - half, file->end_of_file - (size - half));
    return !is_padding(ends, size);
}

bool vfd_peek(struct vfd_file *file, haddr_t address, void *data, size_t size)
{
    uint64_t offset;
    if (!file->pages || !vfd_place(file, address, size, &offset))
        return false;
    if (size > PAGE_BYTES)
        return read_padded(file, data, size, offset);
    return read_through_pages(file, data, size, offset);
}

bool vfd_peek_more(struct vfd_file *file, haddr_t address, uint64_t size, struct buffer *data)
{
    return vfd_place(file, address, size, &(uint64_t){0}) &&
           vfd_peek(file, address, buffer_extend(data, size), size);
}

struct vfd_extent vfd_extent_of(const struct vfd_file *file)
{
    return (struct vfd_extent){.fd = file->fd,
                               .base = file->public.base_addr,
                               .end = min_u64(file->end_of_space, file->end_of_file),
                               .serial = file->serial};
}

struct vfd_file *vfd_open_bare(const char *path, uint64_t base)
{
    struct vfd_file *file = (struct vfd_file *)open_file(path, H5F_ACC_RDONLY, 0, 0);
    if (!file) {
        errno = vfd_take_read_failure();
        return NULL;
    }
    file->public.base_addr = base;
    file->end_of_space = file->end_of_file;
    return file;
}

void vfd_close_bare(struct vfd_file **file)
{
    if (*file)
        close_file(&(*file)->public);
}

bool vfd_locate_chunk(hid_t dataset, const hsize_t *start, struct stored_chunk *chunk)
{
    uint32_t mask = 0;
    marked.size = 0;
    if (H5Dread_chunk(dataset, H5P_DEFAULT, start, &mask, &marker) < 0 || marked.size == 0)
        return false;
    *chunk =
        (struct stored_chunk){.address = marked.address, .size = marked.size, .filter_mask = mask};
    return true;
}

bool vfd_reserve_chunk(hid_t dataset, const hsize_t *start, struct stored_chunk *chunk)
{
    marked.address = 0;
    herr_t status =
        H5Dwrite_chunk(dataset, H5P_DEFAULT, chunk->filter_mask, start, chunk->size, &marker);
    chunk->address = marked.address;
    return status >= 0 && chunk->address != 0;
}

uint64_t vfd_reserve_bytes(hid_t file, uint64_t size)
{
    struct vfd_file *state = vfd_file_of(file);
    state->end_of_space += size;
    return state->end_of_space - size;
}

static int take_errno(int *failure)
{
    int cause = *failure;
    *failure = 0;
    return cause;
}

int vfd_take_read_failure(void)
{
    return take_errno(&read_failure);
}

bool vfd_ran_short(void)
{
    if (error_code_of_errno(read_failure) == ERROR_OTHER)
        read_failure = 0;
    return read_failure != 0;
}

int vfd_take_write_failure(void)
{
    return take_errno(&write_failure);
}
