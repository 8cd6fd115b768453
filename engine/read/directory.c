#include "read/directory.h"

#include <string.h>

#include "util/arith.h"

/* Beyond both, all listings are forgotten. Listing the longest again then costs little in all. */
enum {
    MAX_LINKS = 1 << 15,
    MAX_LONGEST_LISTINGS = 4,
};

static void forget_listings(struct directory *directory)
{
    vec_each (links, &directory->listings)
        links_free(links);
    directory->listings.count = directory->links = 0;
    id_table_free(&directory->groups);
}

void directory_free(struct directory *directory)
{
    forget_listings(directory);
    free(directory->listings.at);
    object_header_free(&directory->header);
}

static int compare_with_name(const void *name, const void *link)
{
    const struct bytes *wanted = name;
    const char *other = ((const struct link *)link)->name;
    int order = strncmp((const char *)wanted->data, other, wanted->size);
    return order ? order : -(other[wanted->size] != '\0');
}

static haddr_t find(struct directory *directory, const char *path, size_t length);

/* Empty if it is no group. The path of the root has the length 0. */
static const link_list *list(struct directory *directory, const char *path, size_t length)
{
    uint32_t id = id_table_find(&directory->groups, path, length);
    if (id != NOT_FOUND)
        return &directory->listings.at[id];
    AUTO(hdf5_object_close)
    struct hdf5_object group = {
        .near = directory->file, .raw = directory->raw, .address = find(directory, path, length)};
    hdf5_object_read(&group, &directory->header);
    link_list links = {0};
    if (group.address != HADDR_UNDEF && !hdf5_object_list(&group, &links))
        links_free(&links);

    directory->longest_listing = max_u64(directory->longest_listing, links.count);
    if (directory->links > max_u64(MAX_LINKS, MAX_LONGEST_LISTINGS * directory->longest_listing))
        forget_listings(directory);
    directory->links += links.count + 1;
    id_table_add(&directory->groups, path, length);
    vec_append(&directory->listings, links);
    return vec_last(&directory->listings);
}

static haddr_t find(struct directory *directory, const char *path, size_t length)
{
    H5O_info_t root;
    const char *slash = memrchr(path, '/', length);
    if (!slash)
        return length || H5Oget_info2(directory->file, &root, H5O_INFO_BASIC) < 0 ? HADDR_UNDEF
                                                                                  : root.addr;
    const link_list *links = list(directory, path, (size_t)(slash - path));
    struct bytes name = bytes_of(slash + 1, length - (size_t)(slash + 1 - path));
    const struct link *link =
        links->count ? bsearch(&name, links->at, links->count, sizeof *link, compare_with_name)
                     : NULL;
    return link && link->info.type == H5L_TYPE_HARD ? link->info.u.address : HADDR_UNDEF;
}

haddr_t directory_find(struct directory *directory, const char *path)
{
    return find(directory, path, strlen(path));
}
