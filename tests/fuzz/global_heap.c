/* The input is a file whose first bytes are elements. What can be read must survive being written.
 */
#include "format/global_heap.h"

#include "input_as_file.h"

enum {
    ELEMENTS = 4
};

static bool read_file(const uint8_t *data, size_t size, const struct element_layout *layout,
                      struct buffer *packed)
{
    AUTO_FUZZ_FILE struct fuzz_file file = fuzz_file_open(data, size);
    AUTO(heap_reader_free) struct heap_reader reader = {0};
    heap_reader_use(&reader, vfd_extent_of(file.raw));
    return size >= ELEMENTS * layout->stored_size &&
           heap_read(&reader, layout, ELEMENTS, data, packed);
}

static void write_file(struct bytes packed, const struct element_layout *layout,
                       struct buffer *file)
{
    size_t start = ELEMENTS * layout->stored_size;
    struct heap_writer writer = {0};
    heap_write(&writer, layout, ELEMENTS, &(struct bytes){packed.data, packed.size}, NULL);
    buffer_resize(file, start + heap_writer_finish(&writer));
    writer = (struct heap_writer){.bytes = file->data + start, .address = start};
    heap_write(&writer, layout, ELEMENTS, &packed, file->data);
    assert(!packed.size && start + heap_writer_finish(&writer) == file->size);
}

/* A heap that is well formed, but for the input's changes. Chance would never find one. */
static void spoil_sample(const uint8_t *data, size_t size, const struct element_layout *layout,
                         struct buffer *file)
{
    AUTO_BUFFER struct buffer packed = {0};
    for (uint64_t element = 0; element < ELEMENTS; element++) {
        const uint64_t sequence[] = {0, 0, element}, string[] = {0, 8, 0x6867666564636261};
        buffer_append(&packed, sequence, sizeof sequence);
        for (uint64_t i = 0; i < element; i++)
            buffer_append(&packed, string, sizeof string);
    }
    write_file(buffer_bytes(&packed), layout, file);
    for (size_t at = 0; at + 3 <= size; at += 3)
        file->data[little_endian(data + at, 2) % 512] = data[at + 2];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct element_layout *layout;
    if (!layout) {
        hid_t string = H5Tcopy(H5T_C_S1);
        H5Tset_size(string, H5T_VARIABLE);
        layout = element_layout_of(H5Tvlen_create(string));
    }
    AUTO_BUFFER struct buffer file = {0};
    AUTO_BUFFER struct buffer packed = {0};
    AUTO_BUFFER struct buffer again = {0};
    spoil_sample(data, size, layout, &file);
    if (!read_file(file.data, file.size, layout, &packed))
        return 0;
    write_file(buffer_bytes(&packed), layout, &file);
    bool is_read = read_file(file.data, file.size, layout, &again);
    assert(is_read && bytes_equal(buffer_bytes(&packed), buffer_bytes(&again)));
    return 0;
}
