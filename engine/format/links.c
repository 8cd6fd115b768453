#include "format/links.h"

#include "format/fields.h"

enum {
    SYMBOLS_HEAD_BYTES = 8,
    CACHES_SOFT_LINK = 2,
    FREE_BLOCK_BYTES = 16,

    NAME_WIDTH_BITS = 0x03, /* of the flags of a link message */
    UNKNOWN_FLAGS = 0xe0,
};

struct symbol_table {
    struct vfd_file *file;
    struct buffer names;
    link_list *links;
    size_t most;
};

void links_free(link_list *links)
{
    vec_each (link, links)
        free(link->name);
    free(links->at);
    *links = (link_list){0};
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct link *)left)->name, ((const struct link *)right)->name);
}

void links_sort_by_name(link_list *links)
{
    vec_sort(links, compare_names);
}

/* We have no use for it, but HDF5 cannot open a group in whose heap it is broken. */
static bool is_free_list_sound(const struct buffer *heap, uint64_t at)
{
    for (size_t blocks = heap->size / FREE_BLOCK_BYTES; at != END_OF_FREE_LIST; blocks--) {
        if (!blocks || at > heap->size - FREE_BLOCK_BYTES ||
            little_endian(heap->data + at + 8, 8) > heap->size - at)
            return false;
        at = little_endian(heap->data + at, 8);
        if (at == 0)
            return false;
    }
    return true;
}

/* NULL if there is none at the offset in these 8 bytes. */
static const char *name_at(const struct symbol_table *table, const unsigned char *field)
{
    uint64_t offset = little_endian(field, 8);
    if (offset >= table->names.size)
        return NULL;
    const char *name = (const char *)table->names.data + offset;
    return memchr(name, 0, table->names.size - offset) ? name : NULL;
}

static bool read_names(struct symbol_table *table, haddr_t address)
{
    unsigned char head[HEAP_HEAD_BYTES];
    if (!vfd_peek(table->file, address, head, sizeof head) || memcmp(head, "HEAP\0", 5) != 0)
        return false;
    return vfd_peek_more(table->file, little_endian(head + 24, 8), little_endian(head + 8, 8),
                         &table->names) &&
           is_free_list_sound(&table->names, little_endian(head + 16, 8));
}

/* Names must ascend, so a tree whose nodes are met twice comes to an end. */
static bool add_symbol(struct symbol_table *table, const unsigned char *symbol)
{
    const char *name = name_at(table, symbol);
    link_list *links = table->links;
    if (!name || little_endian(symbol + 16, 4) >= CACHES_SOFT_LINK || links->count == table->most ||
        strcmp(links->count ? vec_last(links)->name : "", name) >= 0)
        return false;
    vec_append(links, (struct link){.name = xstrdup(name),
                                    .info.u.address = little_endian(symbol + 8, ADDRESS_BYTES)});
    return true;
}

static bool read_symbols(struct symbol_table *table, haddr_t address)
{
    unsigned char head[SYMBOLS_HEAD_BYTES];
    AUTO_BUFFER struct buffer symbols = {0};
    if (!vfd_peek(table->file, address, head, sizeof head) || memcmp(head, "SNOD\1", 5) != 0)
        return false;
    uint64_t size = little_endian(head + 6, 2) * SYMBOL_BYTES;
    bool ok = size && vfd_peek_more(table->file, address + sizeof head, size, &symbols);
    for (size_t at = 0; ok && at < size; at += SYMBOL_BYTES)
        ok = add_symbol(table, symbols.data + at);
    return ok;
}

/* Whether a search by name would find the links from `first` on, which lie between two keys. */
static bool keys_enclose(const struct symbol_table *table, const unsigned char *child, size_t first)
{
    const char *below = name_at(table, child - ADDRESS_BYTES);
    const char *last = name_at(table, child + ADDRESS_BYTES);
    return below && last && first < table->links->count &&
           strcmp(below, table->links->at[first].name) < 0 &&
           strcmp(vec_last(table->links)->name, last) <= 0;
}

/* `level` is -1 for the root, which alone may be empty. Keys and children alternate. */
static bool read_node(struct symbol_table *table, haddr_t address, int level)
{
    unsigned char head[NODE_HEAD_BYTES];
    AUTO_BUFFER struct buffer entries = {0};
    if (!vfd_peek(table->file, address, head, sizeof head) || memcmp(head, "TREE\0", 5) != 0)
        return false;
    uint64_t size = little_endian(head + 6, 2) * 2 * ADDRESS_BYTES;
    bool ok = (level < 0 || (level == head[5] && size)) &&
              vfd_peek_more(table->file, address + sizeof head, size + ADDRESS_BYTES, &entries);
    for (size_t at = ADDRESS_BYTES; ok && at < size; at += (size_t)2 * ADDRESS_BYTES) {
        haddr_t child = little_endian(entries.data + at, ADDRESS_BYTES);
        size_t first = table->links->count;
        ok = (head[5] ? read_node(table, child, head[5] - 1) : read_symbols(table, child)) &&
             keys_enclose(table, entries.data + at, first);
    }
    return ok;
}

static bool read_symbol_table(struct symbol_table *table, struct bytes message)
{
    struct decoder decoder = {.rest = message};
    haddr_t root = take_field(&decoder, ADDRESS_BYTES), heap = take_field(&decoder, ADDRESS_BYTES);
    bool ok = !decoder.is_broken && read_names(table, heap) && read_node(table, root, -1);
    buffer_free(&table->names);
    return ok;
}

static bool read_link(struct bytes message, link_list *links)
{
    struct decoder decoder = {.rest = message};
    uint64_t version = take_field(&decoder, 1), flags = take_field(&decoder, 1);
    uint64_t type = take_field(&decoder, flags & LINK_HAS_TYPE ? 1 : 0);
    H5L_info_t info = {.corder_valid = flags & LINK_HAS_ORDER};
    info.corder = (int64_t)take_field(&decoder, flags & LINK_HAS_ORDER ? 8 : 0);
    uint64_t charset = take_field(&decoder, flags & LINK_HAS_CHARSET ? 1 : 0);
    uint64_t length = take_field(&decoder, (size_t)1 << (flags & NAME_WIDTH_BITS));
    struct bytes name = take_bytes(&decoder, length);
    info.u.address = take_field(&decoder, ADDRESS_BYTES);
    if (decoder.is_broken || version != 1 || flags & UNKNOWN_FLAGS || type != H5L_TYPE_HARD ||
        charset > H5T_CSET_UTF8 || !name.size || memchr(name.data, 0, name.size))
        return false;
    info.cset = (H5T_cset_t)charset;
    vec_append(links,
               (struct link){.name = xstrndup((const char *)name.data, length), .info = info});
    return true;
}

static bool read_link_messages(const struct messages *messages, link_list *links)
{
    vec_each (message, &messages->all) {
        if (message->type == MESSAGE_LINK && !read_link(message_body(messages, message), links))
            return false;
    }
    links_sort_by_name(links);
    return true;
}

bool links_read(struct vfd_file *file, const struct object_header *header, size_t most,
                link_list *links)
{
    if (header->kind != HEADER_GROUP)
        return false;
    const struct messages *messages = &header->messages;
    const struct message *table = messages_find(messages, MESSAGE_SYMBOL_TABLE);
    bool ok =
        table
            ? read_symbol_table(&(struct symbol_table){.file = file, .links = links, .most = most},
                                message_body(messages, table))
            : header->lists_links && read_link_messages(messages, links);
    ok = ok && links->count <= most;
    if (!ok)
        links_free(links);
    return ok;
}
