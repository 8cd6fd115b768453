#include "codec/codec.h"

#include <libdeflate.h>
#include <string.h>

#include "codec/byte_shuffle.h"
#include "util/arith.h"
#include "util/memory.h"

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>
#endif

/* Below this a chunk is cheap to compress well, and ISA-L's set-up costs more than it saves. */
#define MIN_FAST_BYTES (8 * KIB)

enum {
    SMALL_CHUNK_LEVEL = 4
};

void codec_free(struct codec *codec)
{
    buffer_free(&codec->planes);
    buffer_free(&codec->work);
    libdeflate_free_decompressor(codec->inflater);
    libdeflate_free_compressor(codec->deflater);
}

/* Each deflate_ returns the size of the zlib stream, or 0 if that needs more than `room`. */
static size_t deflate_at_level(struct codec *codec, int level, struct bytes data, unsigned char *to,
                               size_t room)
{
    if (!codec->deflater || codec->deflater_level != level) {
        libdeflate_free_compressor(codec->deflater);
        codec->deflater = libdeflate_alloc_compressor(level);
        codec->deflater_level = level;
        if (!codec->deflater)
            memory_exhausted();
    }
    return libdeflate_zlib_compress(codec->deflater, data.data, data.size, to, room);
}

#ifdef HAVE_ISAL

#define MIN_PIECE_BYTES (4 * KIB)
#define MAX_PIECE_BYTES (256 * KIB)
#define TRIAL_BYTES (2 * KIB)

enum {
    STORED_HEADER_BYTES = 5,
    MAX_STORED_BYTES = 0xffff
};

/* Deflate blocks that end on a byte and refer to nothing before them, so that any can follow. */
static size_t deflate_piece(struct codec *codec, struct bytes piece, unsigned char *to, size_t room)
{
    size_t stream_size = round_up(sizeof(struct isal_zstream), 64);
    unsigned char *work = buffer_resize(&codec->work, stream_size + ISAL_DEF_LVL1_DEFAULT);
    struct isal_zstream *stream = (struct isal_zstream *)work;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = work + stream_size;
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)piece.data;
    stream->avail_in = (uint32_t)piece.size;
    stream->next_out = to;
    stream->avail_out = (uint32_t)min_u64(room, 2 * MAX_PIECE_BYTES);
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

static size_t store_piece(struct bytes piece, bool is_last, unsigned char *to, size_t room)
{
    size_t size = 0, done = 0;
    do {
        size_t length = min_u64(piece.size - done, MAX_STORED_BYTES);
        if (size + STORED_HEADER_BYTES + length > room)
            return 0;
        const unsigned char header[] = {is_last, length & 0xff, length >> 8, ~length & 0xff,
                                        ~length >> 8 & 0xff};
        memcpy(to + size, header, sizeof header);
        memcpy(to + size + sizeof header, piece.data + done, length);
        size += sizeof header + length;
        done += length;
    } while (done < piece.size);
    return size;
}

/* The low bytes of measurements are noise. Finding that out on a sample saves most of the time. */
static bool is_noise(struct codec *codec, struct bytes piece)
{
    unsigned char scratch[2 * TRIAL_BYTES];
    if (piece.size < 8 * TRIAL_BYTES)
        return false;
    struct bytes sample = {piece.data + piece.size / 2, TRIAL_BYTES};
    return deflate_piece(codec, sample, scratch, sizeof scratch) >= TRIAL_BYTES;
}

/* Each byte plane gets Huffman codes of its own. */
static size_t deflate_fast(struct codec *codec, struct bytes data, size_t plane_size,
                           unsigned char *to, size_t room)
{
    static const unsigned char zlib_header[] = {0x78, 0x01};
    size_t size = sizeof zlib_header, trailer = STORED_HEADER_BYTES + sizeof(uint32_t);
    memcpy(to, zlib_header, size);
    plane_size = round_up(MIN_PIECE_BYTES, plane_size);
    size_t piece_size = divide_up(plane_size, divide_up(plane_size, MAX_PIECE_BYTES));
    for (size_t done = 0; done < data.size;) {
        size_t to_plane_end = min_u64(plane_size - done % plane_size, data.size - done);
        struct bytes piece = {data.data + done, min_u64(piece_size, to_plane_end)};
        size_t left = room - trailer - size;
        size_t added = is_noise(codec, piece) ? store_piece(piece, false, to + size, left)
                                              : deflate_piece(codec, piece, to + size, left);
        if (!added)
            return 0;
        size += added;
        done += piece.size;
    }
    size += store_piece((struct bytes){data.data, 0}, true, to + size, trailer);
    uint32_t sum = libdeflate_adler32(1, data.data, data.size);
    for (int shift = 24; shift >= 0; shift -= 8)
        to[size++] = (unsigned char)(sum >> shift);
    return size;
}

#else

static size_t deflate_fast(struct codec *codec, struct bytes data, size_t plane_size,
                           unsigned char *to, size_t room)
{
    (void)plane_size;
    return deflate_at_level(codec, 1, data, to, room);
}

#endif

uint32_t codec_encode(struct codec *codec, const struct pipeline *pipeline, int level,
                      struct bytes chunk, size_t element_size, struct buffer *stored)
{
    unsigned char *to = buffer_extend(stored, chunk.size);
    struct bytes data = chunk;
    size_t size = 0, plane_size = chunk.size;
    if (pipeline->shuffle && pipeline->deflate) {
        plane_size = chunk.size / element_size;
        shuffle(buffer_resize(&codec->planes, chunk.size), chunk.data, plane_size, element_size);
        data = buffer_bytes(&codec->planes);
    }
    if (pipeline->deflate && level == FASTEST && chunk.size >= MIN_FAST_BYTES)
        size = deflate_fast(codec, data, plane_size, to, chunk.size);
    else if (pipeline->deflate)
        size = deflate_at_level(codec, level == FASTEST ? SMALL_CHUNK_LEVEL : level, data, to,
                                chunk.size);

    if (!size) {
        memcpy(to, chunk.data, chunk.size);
        return pipeline->all;
    }
    stored->size -= chunk.size - size;
    return pipeline->all & ~(pipeline->shuffle | pipeline->deflate);
}

bool codec_decodes(const struct pipeline *pipeline, uint32_t mask)
{
    return (pipeline->all & ~mask & ~(pipeline->shuffle | pipeline->deflate)) == 0;
}

bool codec_decode(struct codec *codec, const struct pipeline *pipeline, uint32_t mask,
                  struct bytes stored, size_t element_size, unsigned char *chunk, size_t size)
{
    bool is_shuffled = pipeline->shuffle & ~mask;
    if (pipeline->deflate & ~mask) {
        if (!codec->inflater && !(codec->inflater = libdeflate_alloc_decompressor()))
            memory_exhausted();
        unsigned char *to = is_shuffled ? buffer_resize(&codec->planes, size) : chunk;
        if (libdeflate_zlib_decompress(codec->inflater, stored.data, stored.size, to, size, NULL) !=
            LIBDEFLATE_SUCCESS)
            return false;
        stored = (struct bytes){to, size};
    }
    if (stored.size != size)
        return false;
    if (is_shuffled)
        unshuffle(chunk, stored.data, size / element_size, element_size);
    else if (stored.data != chunk)
        memcpy(chunk, stored.data, size);
    return true;
}
