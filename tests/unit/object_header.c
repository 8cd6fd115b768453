/* Object headers that HDF5 wrote, in both formats, whole and damaged. */
#include "hdf5/object_header.h"

#include "sample_file.h"

enum {
    USER_BLOCK_BYTES = 512,
    ROWS = 6,
    OLD_PREFIX_BYTES = 16,
    LAYOUT_MESSAGE = 8,
};

static hid_t new_properties(H5D_layout_t layout)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_layout(creation, layout);
    if (layout == H5D_CHUNKED)
        H5Pset_chunk(creation, 1, &(hsize_t){2});
    return creation;
}

/* Closes `creation`. Only a dataset of a 4-byte type has its values written. */
static void add_dataset(hid_t file, const char *name, hid_t type, hsize_t rows, hid_t creation)
{
    static const int32_t values[ROWS] = {1, 2, 3, 4, 5, 6};
    AUTO_H5 hid_t space = h5_space(1, &rows, 0);
    AUTO_H5 hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert(dataset >= 0);
    if (H5Tget_size(type) == sizeof *values)
        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Pclose(creation);
}

static void add_unusual_datasets(hid_t file)
{
    AUTO_H5 hid_t type = H5Tcopy(H5T_STD_I32LE);
    H5Tcommit2(file, "type", type, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    add_dataset(file, "of a named type", type, ROWS, new_properties(H5D_CONTIGUOUS));

    hid_t creation = new_properties(H5D_CONTIGUOUS);
    H5Pset_external(creation, "elsewhere", 0, H5F_UNLIMITED);
    add_dataset(file, "external", H5T_STD_I8LE, ROWS, creation);

    AUTO_H5 hid_t space = h5_space(1, &(hsize_t){ROWS}, 0);
    creation = new_properties(H5D_VIRTUAL);
    H5Pset_virtual(creation, space, "elsewhere.h5", "x", space);
    add_dataset(file, "virtual", H5T_STD_I8LE, ROWS, creation);

    add_dataset(file, "long", H5T_STD_I8LE, MAX_HEADER_BYTES, new_properties(H5D_COMPACT));

    add_dataset(file, "annotated", H5T_STD_I32LE, ROWS, new_properties(H5D_CONTIGUOUS));
    H5Aclose(H5Acreate_by_name(file, "annotated", "unit", H5T_STD_I8LE, space, H5P_DEFAULT,
                               H5P_DEFAULT, H5P_DEFAULT));

    /* These lengthen the prefix of a version 2 header, and the head of each message. */
    creation = new_properties(H5D_CONTIGUOUS);
    H5Pset_obj_track_times(creation, true);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED);
    H5Pset_attr_phase_change(creation, 3, 2);
    add_dataset(file, "with options", H5T_STD_I32LE, ROWS, creation);
}

static void write_sample(H5F_libver_t format)
{
    AUTO_H5 hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_userblock(creation, USER_BLOCK_BYTES);
    hid_t file = sample_create(creation, format);
    add_dataset(file, "plain", H5T_STD_I32LE, ROWS, new_properties(H5D_CONTIGUOUS));
    add_dataset(file, "twin", H5T_STD_I32LE, ROWS, new_properties(H5D_CONTIGUOUS));
    add_dataset(file, "shorter", H5T_STD_I32LE, ROWS - 1, new_properties(H5D_CONTIGUOUS));
    add_dataset(file, "unsigned", H5T_STD_U32LE, ROWS, new_properties(H5D_CONTIGUOUS));
    add_dataset(file, "unwritten", H5T_STD_I8LE, ROWS, new_properties(H5D_CONTIGUOUS));
    add_dataset(file, "chunked", H5T_STD_I32LE, ROWS, new_properties(H5D_CHUNKED));
    add_dataset(file, "compact", H5T_STD_I32LE, ROWS, new_properties(H5D_COMPACT));
    add_unusual_datasets(file);
    sample_close(file);
}

static haddr_t address_of(const char *name)
{
    AUTO_H5 hid_t file = sample_open();
    return sample_address_of(file, name);
}

static struct object_header header_at(haddr_t address)
{
    AUTO_H5 hid_t file = sample_open();
    struct object_header header;
    object_header_read(vfd_file_of(file), address, &header);
    return header;
}

static struct object_header header_of(const char *name)
{
    haddr_t address = address_of(name);
    sample_save_seed(USER_BLOCK_BYTES + address, MAX_HEADER_BYTES + 100);
    return header_at(address);
}

static bool has_address(struct object_header header)
{
    return header.values != HADDR_UNDEF || header.chunk_btree != HADDR_UNDEF;
}

static bool is_unknown(struct object_header header)
{
    return !has_address(header) && !header.cache_key_size;
}

static bool keys_match(struct object_header a, struct object_header b)
{
    return a.cache_key_size && a.cache_key_size == b.cache_key_size &&
           memcmp(a.cache_key, b.cache_key, a.cache_key_size) == 0;
}

static bool locates_values(const char *name)
{
    struct object_header header = header_of(name);
    AUTO_H5 hid_t file = sample_open(), dataset = H5Dopen2(file, name, H5P_DEFAULT);
    return USER_BLOCK_BYTES + header.values == H5Dget_offset(dataset) &&
           header.values_size == H5Dget_storage_size(dataset) && header.chunk_btree == HADDR_UNDEF;
}

/* Otherwise a damaged dataset would pass for a sound one, and HDF5 would never see the damage. */
static void test_damage_changes_the_key(int version)
{
    haddr_t address = address_of("plain");
    struct object_header sound = header_at(address);
    size_t unchanged = 0;
    bool address_follows = true;
    for (size_t i = 0; i < sound.cache_key_size; i++) {
        size_t offset = USER_BLOCK_BYTES + address + i;
        sample_damage(offset, 1, sample_number(offset, 1) ^ (1u << i % 8));
        struct object_header damaged = header_at(address);
        sample_restore();
        if (keys_match(sound, damaged)) {
            unchanged++;
            address_follows &= damaged.values != sound.values;
        }
    }
    ok(sound.cache_key_size && address_follows && unchanged == (version == 1 ? ADDRESS_BYTES : 0),
       "version %d: damage to any byte changes the key, or else the address", version);
}

static void test_version(int version)
{
    write_sample(version == 1 ? H5F_LIBVER_EARLIEST : H5F_LIBVER_LATEST);
    ok(locates_values("plain") && locates_values("twin") && locates_values("with options") &&
           locates_values("annotated") && locates_values("of a named type"),
       "version %d: contiguous values are where HDF5 says", version);

    static const char *const without_address[] = {"unwritten", "compact", "external", "virtual"};
    for (size_t i = 0; i < COUNT_OF(without_address); i++)
        ok(!has_address(header_of(without_address[i])), "version %d: '%s' has no address", version,
           without_address[i]);
    static const char *const without_key[] = {
        "annotated", "of a named type", "external", "virtual", "long", "/"};
    for (size_t i = 0; i < COUNT_OF(without_key); i++)
        ok(!header_of(without_key[i]).cache_key_size, "version %d: '%s' has no key", version,
           without_key[i]);

    struct object_header plain = header_of("plain");
    ok(!keys_match(plain, header_of("shorter")) && !keys_match(plain, header_of("unsigned")),
       "version %d: another shape or type gives another key", version);
    test_damage_changes_the_key(version);
}

/* The offset of the last message of a version 1 header, which is the padding. */
static size_t last_message(size_t header)
{
    size_t at = header + OLD_PREFIX_BYTES;
    for (uint64_t left = sample_number(header + 2, 2); left > 1; left--)
        at += 8 + sample_number(at + 2, 2);
    return at;
}

static void test_damaged_messages(void)
{
    haddr_t address = address_of("plain");
    struct object_header sound = header_at(address);
    size_t header = USER_BLOCK_BYTES + address, last = last_message(header);

    sample_damage(last, 2, LAYOUT_MESSAGE);
    sample_damage(last + 8, 2, H5D_CONTIGUOUS << 8 | 3);
    ok(header_at(address).values == sound.values && locates_values("plain"),
       "of two layouts the first counts, as in HDF5");
    sample_restore();

    sample_damage(last + 2, 2, UINT16_MAX);
    ok(!header_at(address).cache_key_size, "a message that overruns the header leaves no key");
    sample_restore();

    sample_damage(header + 8, 4, UINT32_MAX);
    ok(!header_at(address).cache_key_size, "nor has a header that claims 4 GiB");
    sample_restore();

    sample_damage(header, 1, 3);
    ok(is_unknown(header_at(address)), "an unknown version tells nothing");
    sample_restore();
}

int main(void)
{
    sample_start();
    test_version(2);
    ok(!has_address(header_of("chunked")), "a newer chunk index is left to HDF5");

    test_version(1);
    ok(keys_match(header_of("plain"), header_of("twin")), "the key leaves the address out");
    ok(USER_BLOCK_BYTES + header_of("chunked").chunk_btree == sample_find("TREE\1", 0),
       "the root of a chunk B-tree is found");
    test_damaged_messages();

    haddr_t end = sample.written.size - USER_BLOCK_BYTES;
    ok(is_unknown(header_at(end - 1)) && is_unknown(header_at(HADDR_UNDEF)),
       "nothing is read beyond the file");
    struct object_header header;
    object_header_read(NULL, address_of("plain"), &header);
    ok(is_unknown(header), "nor without a file");
    return done_testing();
}
