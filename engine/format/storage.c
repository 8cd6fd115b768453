#include "format/storage.h"

#include "format/fields.h"

static void take_chunk_shape(struct decoder *decoder, struct storage *storage, uint64_t axes,
                             uint64_t width)
{
    storage->chunk_bytes = 1;
    if (!decoder_require(decoder, width >= 1 && width <= 8))
        return;
    while (axes--) { /* the last is that of an element's bytes */
        storage->element_size = take_field(decoder, width);
        storage->chunk_bytes = saturating_multiply(storage->chunk_bytes, storage->element_size);
    }
}

static void take_old_chunks(struct decoder *decoder, struct storage *storage)
{
    uint64_t axes = take_field(decoder, 1);
    storage->filters_all_chunks = true;
    storage->place_start = 3;
    storage->place_size = ADDRESS_BYTES;
    storage->address = take_field(decoder, ADDRESS_BYTES);
    take_chunk_shape(decoder, storage, axes, 4);
}

static void take_chunks(struct decoder *decoder, struct storage *storage, size_t message_size)
{
    static const size_t parameter_bytes[] = {
        [INDEX_FIXED_ARRAY] = 1, [INDEX_EXTENSIBLE_ARRAY] = 5, [INDEX_BTREE2] = 6};
    uint64_t flags = take_field(decoder, 1), axes = take_field(decoder, 1);
    storage->filters_all_chunks = !(flags & LEAVES_EDGES_UNFILTERED);
    take_chunk_shape(decoder, storage, axes, take_field(decoder, 1));
    uint64_t index = take_field(decoder, 1);
    if (!decoder_require(decoder, index != INDEX_BTREE && index <= INDEX_BTREE2))
        return;
    storage->index = (enum index_kind)index;
    storage->index_parameters = take_bytes(decoder, parameter_bytes[index]);
    storage->place_start = message_size - decoder->rest.size;
    storage->size = storage->chunk_bytes;
    if (index == INDEX_SINGLE_CHUNK && flags & ONLY_CHUNK_IS_FILTERED) {
        storage->size = take_field(decoder, ADDRESS_BYTES);
        storage->filter_mask = (uint32_t)take_field(decoder, 4);
    }
    storage->address = take_field(decoder, ADDRESS_BYTES);
    storage->place_size = message_size - decoder->rest.size - storage->place_start;
}

struct storage storage_parse(struct bytes message)
{
    struct decoder decoder = {.rest = message};
    uint64_t version = take_field(&decoder, 1), layout = take_field(&decoder, 1);
    struct storage storage = {.address = HADDR_UNDEF, .place_start = 2};
    decoder_require(&decoder, (version == 3 || version == 4) && layout <= H5D_CHUNKED);
    if (layout == H5D_COMPACT) {
        storage.size = take_field(&decoder, 2);
        storage.place_size = decoder.rest.size + 2;
        take_bytes(&decoder, storage.size);
    } else if (layout == H5D_CONTIGUOUS) {
        storage.address = take_field(&decoder, ADDRESS_BYTES);
        storage.size = take_field(&decoder, ADDRESS_BYTES);
        storage.place_size = (size_t)2 * ADDRESS_BYTES;
    } else if (version == 3) {
        take_old_chunks(&decoder, &storage);
    } else {
        take_chunks(&decoder, &storage, message.size);
    }
    if (decoder.is_broken)
        return (struct storage){.layout = H5D_LAYOUT_ERROR, .address = HADDR_UNDEF};
    storage.layout = (H5D_layout_t)layout;
    return storage;
}

void storage_store(const struct storage *storage, unsigned char *message)
{
    unsigned char *place = message + storage->place_start;
    if (storage->place_size > ADDRESS_BYTES) {
        store_field(place, ADDRESS_BYTES, storage->size);
        store_field(place + ADDRESS_BYTES, 4, storage->filter_mask);
    }
    store_field(place + storage->place_size - ADDRESS_BYTES, ADDRESS_BYTES, storage->address);
}
