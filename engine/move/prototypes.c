#include "move/prototypes.h"

#include <assert.h>
#include <errno.h>

#include "codec/filters.h"
#include "format/object_header.h"
#include "move/object_builder.h"
#include "util/text.h"

void prototypes_free(struct prototypes *prototypes)
{
    vec_each (prototype, &prototypes->all)
        element_layout_free(&prototype->element);
    free(prototypes->all.at);
    id_table_free(&prototypes->kinds);
    arena_free(&prototypes->memory);
}

/* A filter may derive its parameters from the shape of a chunk. These two do not. */
static bool ignores_shape(struct bytes filters)
{
    while (filters.size) {
        struct filter filter;
        get_filter(&filters, &filter);
        if (filter.id != H5Z_FILTER_SHUFFLE && filter.id != H5Z_FILTER_DEFLATE)
            return false;
    }
    return true;
}

/* The least dataset whose messages are those of `info`, and the key of its kind. */
static struct object_info likeness_of(const struct object_info *info, unsigned flags,
                                      struct buffer *key)
{
    static const hsize_t one = 1;
    bool needs_shape = info->chunk && !ignores_shape(info->filters);
    struct object_info like = {
        .fields = {.kind = KIND_DATASET, .rank = needs_shape ? info->fields.rank : 1},
        .type = info->type,
        .fill = info->fill,
        .filters = info->filters,
        .dims = needs_shape ? info->chunk : &one};
    like.chunk = info->chunk ? like.dims : NULL;
    put_u64(key, flags);
    info_encode(&like, key);
    return like;
}

const struct prototype *prototypes_find(const struct prototypes *prototypes,
                                        const struct object_info *info, unsigned flags)
{
    AUTO_BUFFER struct buffer key = {0};
    likeness_of(info, flags, &key);
    uint32_t kind = id_table_find(&prototypes->kinds, key.data, key.size);
    assert(kind < prototypes->all.count);
    return &prototypes->all.at[kind];
}

uint32_t prototypes_add(struct prototypes *prototypes, struct object_builder *builder,
                        const struct object_info *info, unsigned flags)
{
    AUTO_BUFFER struct buffer key = {0};
    const struct object_info like = likeness_of(info, flags, &key);
    uint32_t kind = id_table_add(&prototypes->kinds, key.data, key.size);
    if (kind < prototypes->all.count)
        return kind;
    AUTO_FREE char *path = text_format("/%u", kind);
    if (!object_builder_create(builder, path, &like, flags))
        return NOT_FOUND;
    vec_append(&prototypes->all,
               (struct prototype){.address = object_builder_address(builder, path),
                                  .element = element_layout_decode(info->type)});
    return kind;
}

static struct bytes keep(struct prototypes *prototypes, const struct messages *messages,
                         enum message_type type)
{
    const struct message *message = messages_find(messages, type);
    struct bytes body = message ? message_body(messages, message) : (struct bytes){0};
    return bytes_of(arena_copy(&prototypes->memory, body.data, body.size), body.size);
}

bool prototypes_read(struct prototypes *prototypes, const char *path, uint64_t base)
{
    AUTO(vfd_close_bare) struct vfd_file *file = vfd_open_bare(path, base);
    AUTO(object_header_free) struct object_header header = {0};
    if (!file)
        return false;
    vec_each (prototype, &prototypes->all) {
        object_header_read(&header, file, prototype->address);
        if (header.kind != HEADER_DATASET ||
            header.element_size != prototype->element->stored_size) {
            int cause = vfd_take_read_failure();
            errno = cause ? cause : EIO;
            return false;
        }
        prototype->type = keep(prototypes, &header.messages, MESSAGE_DATATYPE);
        prototype->fill = keep(prototypes, &header.messages, MESSAGE_FILL_VALUE);
        prototype->filters = keep(prototypes, &header.messages, MESSAGE_FILTERS);
    }
    return true;
}
