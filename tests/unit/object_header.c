/* Object headers that HDF5 wrote, in both formats, whole and damaged. */
#include "format/object_header.h"

#include "sample_file.h"

enum {
    USER_BLOCK_BYTES = 512,
    ROWS = 6,
    OLD_PREFIX_BYTES = 16,
    LONG_HEADER_BYTES = 1024,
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

/* Against the order of their names, and so many that the header needs another block. */
static void add_attributes(hid_t file, const char *owner, int count)
{
    AUTO_H5 hid_t space = h5_space(1, &(hsize_t){40}, 0);
    while (count--)
        H5Aclose(H5Acreate_by_name(file, owner, (const char[]){(char)('a' + count), 0},
                                   H5T_STD_I8LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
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

    add_dataset(file, "long", H5T_STD_I8LE, LONG_HEADER_BYTES, new_properties(H5D_COMPACT));

    add_dataset(file, "annotated", H5T_STD_I32LE, ROWS, new_properties(H5D_CONTIGUOUS));
    add_dataset(file, "crowded", H5T_STD_I32LE, ROWS, new_properties(H5D_CONTIGUOUS));
    add_attributes(file, "annotated", 7);
    add_attributes(file, "crowded", 20);

    add_dataset(file, "commented", H5T_STD_I32LE, ROWS, new_properties(H5D_CONTIGUOUS));
    H5Oset_comment_by_name(file, "commented", "a remark", H5P_DEFAULT);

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

/* What a header tells, in a form that outlasts it. */
struct told {
    enum header_kind kind;
    struct storage storage;
    uint64_t key, rows, max_rows; /* the first is a hash, or 0 */
    size_t blocks;
    char attributes[32]; /* the first letter of each, or "?" if they are not listed */
};

static struct told header_at(haddr_t address)
{
    AUTO_H5 hid_t file = sample_open();
    AUTO(object_header_free) struct object_header header = {0};
    object_header_read(&header, vfd_file_of(file), address);
    struct told told = {.kind = header.kind,
                        .storage = header.storage,
                        .key = header.key.size ? bytes_hash(buffer_bytes(&header.key)) : 0,
                        .rows = header.dims[0],
                        .max_rows = header.max_dims[0],
                        .blocks = header.messages.blocks.count,
                        .attributes = "?"};
    for (size_t i = 0; header.lists_attributes && i <= header.attributes.count; i++)
        told.attributes[i] = (i < header.attributes.count ? header.attributes.at[i].name : "")[0];
    return told;
}

static struct told header_of(const char *name)
{
    haddr_t address = address_of(name);
    sample_save_seed(USER_BLOCK_BYTES + address, LONG_HEADER_BYTES + 100);
    return header_at(address);
}

static bool is_unknown(struct told told)
{
    return told.storage.address == HADDR_UNDEF && told.kind == HEADER_UNKNOWN && !told.key;
}

static bool locates_values(const char *name)
{
    struct storage storage = header_of(name).storage;
    AUTO_H5 hid_t file = sample_open(), dataset = H5Dopen2(file, name, H5P_DEFAULT);
    return USER_BLOCK_BYTES + storage.address == H5Dget_offset(dataset) &&
           storage.size == H5Dget_storage_size(dataset) && storage.layout == H5D_CONTIGUOUS;
}

/* Whether HDF5 reads the plain dataset's type and values as they were written, if it reads them. */
static bool reads_as_written(void)
{
    AUTO_H5 hid_t file = sample_open(), dataset = H5Dopen2(file, "plain", H5P_DEFAULT);
    AUTO_H5 hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    int32_t values[ROWS];
    return dataset < 0 ||
           (H5Tequal(type, H5T_STD_I32LE) > 0 && H5Sget_simple_extent_npoints(space) == ROWS &&
            H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
            values[ROWS - 1] == ROWS);
}

/* Otherwise a damaged dataset would pass for a sound one, and HDF5 would never see the damage. */
static void test_damage_shows(int version)
{
    haddr_t address = address_of("plain");
    struct told sound = header_at(address);
    size_t start = USER_BLOCK_BYTES + address, unseen = 0, harmful = 0;
    size_t size = version == 1 ? OLD_PREFIX_BYTES + sample_number(start + 8, 4) : 64;
    for (size_t offset = start; offset < start + size; offset++) {
        sample_damage(offset, 1, sample_number(offset, 1) ^ (1u << offset % 8));
        struct told damaged = header_at(address);
        bool is_unseen = damaged.key == sound.key && damaged.rows == sound.rows &&
                         damaged.max_rows == sound.max_rows &&
                         damaged.storage.address == sound.storage.address &&
                         damaged.storage.size == sound.storage.size;
        unseen += is_unseen;
        harmful += is_unseen && !reads_as_written();
        sample_restore();
    }
    ok(sound.key && !harmful && (version == 1 || !unseen),
       "version %d: damage to any byte shows, or does not matter", version);
}

static void test_version(int version)
{
    write_sample(version == 1 ? H5F_LIBVER_EARLIEST : H5F_LIBVER_LATEST);
    ok(locates_values("plain") && locates_values("twin") && locates_values("with options") &&
           locates_values("annotated") && locates_values("of a named type"),
       "version %d: contiguous values are where HDF5 says", version);

    static const char *const without_address[] = {"unwritten", "compact", "external", "virtual"};
    for (size_t i = 0; i < COUNT_OF(without_address); i++)
        ok(header_of(without_address[i]).storage.address == HADDR_UNDEF,
           "version %d: '%s' has no address", version, without_address[i]);
    static const char *const without_key[] = {"commented", "of a named type", "external", "virtual",
                                              "/"};
    for (size_t i = 0; i < COUNT_OF(without_key); i++)
        ok(!header_of(without_key[i]).key, "version %d: '%s' has no key", version, without_key[i]);

    struct told plain = header_of("plain"), shorter = header_of("shorter");
    struct told annotated = header_of("annotated");
    ok(plain.key == header_of("twin").key && plain.key == shorter.key && shorter.rows == ROWS - 1,
       "version %d: the key leaves out the address and the lengths", version);
    ok(plain.key != header_of("unsigned").key && header_of("long").key,
       "version %d: another type gives another key", version);
    ok(annotated.key == plain.key && annotated.blocks > 1 && strlen(annotated.attributes) == 7,
       "version %d: attributes are listed from all blocks, and leave the key alone", version);
    ok(strlen(header_of("crowded").attributes) == (version == 1 ? 20 : 1),
       "version %d: many attributes are listed, unless they are in a heap", version);
    ok(header_of("/").kind == HEADER_GROUP && header_of("type").kind == HEADER_UNKNOWN,
       "version %d: a group is told from a named type", version);
    test_damage_shows(version);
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
    struct told sound = header_at(address);
    size_t header = USER_BLOCK_BYTES + address, last = last_message(header);

    sample_damage(last, 2, MESSAGE_LAYOUT);
    sample_damage(last + 8, 2, H5D_CONTIGUOUS << 8 | 3);
    ok(header_at(address).storage.address == sound.storage.address && locates_values("plain"),
       "of two layouts the first counts, as in HDF5");
    sample_restore();

    sample_damage(last + 2, 2, UINT16_MAX);
    ok(is_unknown(header_at(address)), "a message that overruns the header spoils it");
    sample_restore();

    sample_damage(last, 2, MESSAGE_CONTINUATION);
    sample_damage(last + 8, 8, last - USER_BLOCK_BYTES);
    sample_damage(last + 16, 8, 8 + sample_number(last + 2, 2));
    ok(is_unknown(header_at(address)), "so does a block that continues in itself");
    sample_restore();

    sample_damage(header + 8, 4, UINT32_MAX);
    ok(is_unknown(header_at(address)), "and a claim to 4 GiB");
    sample_restore();

    sample_damage(header, 1, 3);
    ok(is_unknown(header_at(address)), "an unknown version tells nothing");
    sample_restore();
}

int main(void)
{
    sample_start();
    test_version(2);
    ok(USER_BLOCK_BYTES + header_of("chunked").storage.address == sample_find("FAHD", 0),
       "a fixed array of chunks is found");

    test_version(1);
    ok(USER_BLOCK_BYTES + header_of("chunked").storage.address == sample_find("TREE\1", 0),
       "the root of a chunk B-tree is found");
    test_damaged_messages();

    haddr_t end = sample.written.size - USER_BLOCK_BYTES;
    ok(is_unknown(header_at(end - 1)) && is_unknown(header_at(HADDR_UNDEF)),
       "nothing is read beyond the file");
    AUTO(object_header_free) struct object_header header = {0};
    object_header_read(&header, NULL, address_of("plain"));
    ok(header.kind == HEADER_UNKNOWN && header.storage.address == HADDR_UNDEF,
       "nor without a file");
    return done_testing();
}
