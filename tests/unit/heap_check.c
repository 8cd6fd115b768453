/* Heaps that HDF5 wrote, whole and damaged, read by HDF5 through the driver that checks them. */
#include "sample_file.h"

enum {
    STRINGS = 3,

    GLOBAL_FIRST_OBJECT_AT = 16,
    OBJECT_SIZE_AT = 8,
    OBJECT_BYTES = 24, /* with a short string */

    LOCAL_RESERVED_AT = 5,
    LOCAL_SIZE_AT = 8, /* the first free block and the address of the data follow */
};

struct heap_case {
    const char *title;
    size_t number_bytes, user_block, string_length;
    unsigned links;
};

/* The strings go to a global heap. Every other link is deleted, for a long free list. */
static void write_objects(hid_t file, const struct heap_case *heap_case)
{
    AUTO_FREE char *text = xcalloc(heap_case->string_length + 1, 1);
    memset(text, 'x', heap_case->string_length);
    const char *values[STRINGS] = {text, "b", "c"};
    AUTO_H5 hid_t type = H5Tcopy(H5T_C_S1), space = h5_space(1, &(hsize_t){STRINGS}, 0);
    H5Tset_size(type, H5T_VARIABLE);
    AUTO_H5 hid_t dataset =
        H5Dcreate2(file, "x", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);

    for (unsigned i = 0; i < heap_case->links; i++) {
        AUTO_FREE char *name = text_format("a long name, %u", i);
        H5Lcreate_hard(file, "x", file, name, H5P_DEFAULT, H5P_DEFAULT);
    }
    for (unsigned i = 0; i < heap_case->links; i += 2) {
        AUTO_FREE char *name = text_format("a long name, %u", i);
        H5Ldelete(file, name, H5P_DEFAULT);
    }
}

static void write_sample(const struct heap_case *heap_case)
{
    AUTO_H5 hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_userblock(creation, heap_case->user_block);
    H5Pset_sizes(creation, heap_case->number_bytes, heap_case->number_bytes);
    hid_t file = sample_create(creation, H5F_LIBVER_EARLIEST);
    write_objects(file, heap_case);
    sample_close(file);
    sample_save_seed(heap_case->user_block, SIZE_MAX);
}

/* Why the strings cannot be read, or NULL. It takes both heaps to read them. */
static const char *read_failure(void)
{
    AUTO_H5 hid_t file = sample_open();
    if (file < 0)
        return h5_reason();
    AUTO_H5 hid_t dataset = H5Dopen2(file, "x", H5P_DEFAULT);
    if (dataset < 0)
        return h5_reason();
    AUTO_H5 hid_t type = H5Dget_type(dataset);
    char *values[STRINGS];
    if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        return h5_reason();
    bool is_right = text_equal(values[STRINGS - 1], "c");
    for (size_t i = 0; i < STRINGS; i++)
        free(values[i]);
    return is_right ? NULL : "wrong values";
}

static void expect_refusal(const struct heap_case *heap_case, const char *damage)
{
    ok(text_equal(read_failure(), "the links within a heap lead astray"), "%s: %s is refused",
       heap_case->title, damage);
    sample_restore();
}

static void test_damaged_global_heap(const struct heap_case *heap_case)
{
    size_t width = heap_case->number_bytes;
    size_t first = sample_find("GCOL", 0) + GLOBAL_FIRST_OBJECT_AT;
    sample_damage(first + (size_t)STRINGS * OBJECT_BYTES + OBJECT_SIZE_AT, width, 0);
    expect_refusal(heap_case, "free space of no size");
    sample_damage(first + OBJECT_SIZE_AT, width, 1000);
    expect_refusal(heap_case, "an object that ends within the free space");
    sample_damage(first + OBJECT_SIZE_AT, width, 5000);
    expect_refusal(heap_case, "an object longer than its heap");
    sample_damage(first + OBJECT_SIZE_AT + width - 1, 1, 0xff);
    expect_refusal(heap_case, "a size whose highest byte is set");
    sample_damage(first + OBJECT_SIZE_AT, width, (uint64_t)-16);
    expect_refusal(heap_case, "an object whose size leads back to it");
}

static void test_damaged_local_heap(const struct heap_case *heap_case)
{
    size_t width = heap_case->number_bytes;
    size_t heap = sample_find("HEAP", 0), list = heap + LOCAL_SIZE_AT + width;
    size_t data = heap_case->user_block + sample_number(list + width, width);
    size_t first = sample_number(list, width), second = sample_number(data + first, width);
    assert(second > 1);

    sample_damage(data + first, width, first);
    expect_refusal(heap_case, "a free block that leads to itself");
    sample_damage(data + second, width, first);
    expect_refusal(heap_case, "a circle of two free blocks");

    sample_damage(data + first, width, first);
    sample_damage(heap + LOCAL_RESERVED_AT, 1, 1);
    expect_refusal(heap_case, "a circle in a heap with a reserved byte set");

    sample_damage(data + first, width, first);
    sample_damage(list, width, 0);
    sample_damage(data, width, first);
    expect_refusal(heap_case, "a circle that is entered from offset 0");
}

int main(void)
{
    static const struct heap_case cases[] = {
        {.title = "usual", .number_bytes = 8, .string_length = 1, .links = 6},
        {.title = "user block",
         .number_bytes = 8,
         .string_length = 1,
         .links = 6,
         .user_block = 512},
        {.title = "4-byte lengths", .number_bytes = 4, .string_length = 1, .links = 6},
        {.title = "2-byte lengths", .number_bytes = 2, .string_length = 1, .links = 6},
        {.title = "many links", .number_bytes = 8, .string_length = 1, .links = 60},
        {.title = "a full heap", .number_bytes = 8, .string_length = 4016},
        {.title = "8 bytes to spare", .number_bytes = 8, .string_length = 4008},
        {.title = "a large heap", .number_bytes = 8, .string_length = 5000},
    };
    sample_start();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_sample(&cases[i]);
        ok(!read_failure(), "%s: sound heaps pass", cases[i].title);
        if (cases[i].links) {
            test_damaged_global_heap(&cases[i]);
            test_damaged_local_heap(&cases[i]);
        }
    }
    return done_testing();
}
