/* HDF5's deflate filter: a zlib stream, through libdeflate or, for speed alone, through ISA-L. */
#include <hdf5.h>
#include <libdeflate.h>
#include <string.h>

#include "codec/filter_class.h"
#include "codec/huffman.h"
#include "util/arith.h"
#include "util/memory.h"

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>
#endif

/* Below this a chunk is cheap to compress well, and ISA-L's set-up costs more than it saves. */
#define MIN_FAST_BYTES (8 * KIB)

enum {
    SMALL_CHUNK_LEVEL = 4,
    MAX_LEVEL = 9,
};

struct deflate_state {
    struct libdeflate_decompressor *inflater;
    struct libdeflate_compressor *deflater;
    int deflater_level;
    struct buffer work; /* ISA-L's */
};

static struct deflate_state *state_of(struct filter_call *call)
{
    if (!*call->state)
        *call->state = xcalloc(1, sizeof(struct deflate_state));
    return *call->state;
}

static void free_state(void *own)
{
    struct deflate_state *state = own;
    libdeflate_free_decompressor(state->inflater);
    libdeflate_free_compressor(state->deflater);
    buffer_free(&state->work);
    free(state);
}

/* Each deflate_ returns the size of the zlib stream, or 0 if that needs more than `room`. */
static size_t deflate_at_level(struct deflate_state *state, int level, struct bytes data,
                               unsigned char *to, size_t room)
{
    if (!state->deflater || state->deflater_level != level) {
        libdeflate_free_compressor(state->deflater);
        state->deflater = libdeflate_alloc_compressor(level);
        state->deflater_level = level;
        if (!state->deflater)
            memory_exhausted();
    }
    return libdeflate_zlib_compress(state->deflater, data.data, data.size, to, room);
}

#ifdef HAVE_ISAL

#define MIN_SEGMENT_BYTES (4 * KIB)
#define MAX_SEGMENT_BYTES (256 * KIB)
#define TRIAL_BYTES (2 * KIB)

enum {
    CODE_TABLE_BYTES = 16, /* the least that a sample spends on its own */
    STORED_HEADER_BYTES = 5,
    MAX_STORED_BYTES = 0xffff
};

static size_t run_stream(struct isal_zstream *stream, struct bytes data, unsigned char *to,
                         size_t room)
{
    stream->next_in = (uint8_t *)data.data;
    stream->avail_in = (uint32_t)data.size;
    stream->next_out = to;
    stream->avail_out = (uint32_t)min_u64(room, 2 * MAX_SEGMENT_BYTES);
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

/* Deflate blocks that end on a byte and refer to nothing before them, so that any can follow. */
static size_t deflate_segment(struct deflate_state *state, struct bytes segment, unsigned char *to,
                              size_t room)
{
    size_t stream_size = round_up(sizeof(struct isal_zstream), 64);
    unsigned char *work = buffer_resize(&state->work, stream_size + ISAL_DEF_LVL1_DEFAULT);
    struct isal_zstream *stream = (struct isal_zstream *)work;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = work + stream_size;
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->flush = FULL_FLUSH;
    return run_stream(stream, segment, to, room);
}

static size_t store_segment(struct bytes segment, bool is_last, unsigned char *to, size_t room)
{
    size_t size = 0, done = 0;
    do {
        size_t length = min_u64(segment.size - done, MAX_STORED_BYTES);
        if (size + STORED_HEADER_BYTES + length > room)
            return 0;
        const unsigned char header[] = {is_last, length & 0xff, length >> 8, ~length & 0xff,
                                        ~length >> 8 & 0xff};
        memcpy(to + size, header, sizeof header);
        memcpy(to + size + sizeof header, segment.data + done, length);
        size += sizeof header + length;
        done += length;
    } while (done < segment.size);
    return size;
}

/*
 * The low bytes of measurements are noise, and other planes have no repeats. Finding that out on a
 * sample saves most of the time.
 */
static size_t encode_segment(struct deflate_state *state, struct bytes segment, unsigned char *to,
                             size_t room)
{
    unsigned char scratch[2 * TRIAL_BYTES];
    if (segment.size < 8 * TRIAL_BYTES)
        return deflate_segment(state, segment, to, room);
    struct bytes sample = {.data = segment.data + segment.size / 2, .size = TRIAL_BYTES};
    size_t deflated = deflate_segment(state, sample, scratch, sizeof scratch);
    if (deflated >= TRIAL_BYTES)
        return store_segment(segment, false, to, room);
    if (deflated >= huffman_estimate(sample) + CODE_TABLE_BYTES)
        return huffman_encode(segment, &state->work, to, room);
    return deflate_segment(state, segment, to, room);
}

/* Each byte plane gets Huffman codes of its own. */
static size_t deflate_fast(struct deflate_state *state, struct bytes data, size_t plane_size,
                           unsigned char *to, size_t room)
{
    static const unsigned char zlib_header[] = {0x78, 0x01};
    size_t size = sizeof zlib_header, trailer = STORED_HEADER_BYTES + sizeof(uint32_t);
    memcpy(to, zlib_header, size);
    plane_size = round_up(MIN_SEGMENT_BYTES, plane_size);
    size_t segment_size = divide_up(plane_size, divide_up(plane_size, MAX_SEGMENT_BYTES));
    for (size_t done = 0; done < data.size;) {
        size_t to_plane_end = min_u64(plane_size - done % plane_size, data.size - done);
        struct bytes segment = {.data = data.data + done,
                                .size = min_u64(segment_size, to_plane_end)};
        size_t left = room - trailer - size;
        size_t added = encode_segment(state, segment, to + size, left);
        if (!added)
            return 0;
        size += added;
        done += segment.size;
    }
    size += store_segment((struct bytes){.data = data.data}, true, to + size, trailer);
    uint32_t sum = libdeflate_adler32(1, data.data, data.size);
    for (int shift = 24; shift >= 0; shift -= 8)
        to[size++] = (unsigned char)(sum >> shift);
    return size;
}

/* Making codes for a small chunk takes several times as long as using them. */
static size_t deflate_with_fixed_codes(struct deflate_state *state, struct bytes data,
                                       unsigned char *to, size_t room)
{
    struct isal_zstream *stream =
        (struct isal_zstream *)buffer_resize(&state->work, sizeof(struct isal_zstream));
    isal_deflate_stateless_init(stream);
    isal_deflate_set_hufftables(stream, NULL, IGZIP_HUFFTABLE_STATIC);
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = true;
    return run_stream(stream, data, to, room);
}

#else

static size_t deflate_with_fixed_codes(struct deflate_state *state, struct bytes data,
                                       unsigned char *to, size_t room)
{
    return deflate_at_level(state, 1, data, to, room);
}

static size_t deflate_fast(struct deflate_state *state, struct bytes data, size_t plane_size,
                           unsigned char *to, size_t room)
{
    (void)plane_size;
    return deflate_at_level(state, 1, data, to, room);
}

#endif

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    struct deflate_state *state = state_of(call);
    if (call->step->level == HASTY && from.size < MIN_FAST_BYTES)
        return deflate_with_fixed_codes(state, from, to, room);
    if (call->step->level >= 0)
        return deflate_at_level(state, call->step->level, from, to, room);
    if (from.size < MIN_FAST_BYTES)
        return deflate_at_level(state, SMALL_CHUNK_LEVEL, from, to, room);
    return deflate_fast(state, from, call->plane_size, to, room);
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    struct deflate_state *state = state_of(call);
    if (!state->inflater)
        state->inflater = libdeflate_alloc_decompressor();
    if (!state->inflater)
        memory_exhausted();
    size_t size;
    enum libdeflate_result result =
        libdeflate_zlib_decompress(state->inflater, from.data, from.size, to, room, &size);
    return result == LIBDEFLATE_SUCCESS ? size : 0;
}

static bool parameters(const struct filter *filter, struct pipeline_step *step)
{
    step->level = (int32_t)min_u64(filter_value(filter, 0, 0), MAX_LEVEL);
    return true;
}

const struct filter_class deflate_filter = {.id = H5Z_FILTER_DEFLATE,
                                            .compresses = true,
                                            .defaults.level = 1,
                                            .decode = decode,
                                            .encode = encode,
                                            .parameters = parameters,
                                            .declare = declare_level,
                                            .free_state = free_state};
