#include "codec/huffman.h"

#ifdef HAVE_ISAL

#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

enum {
    BYTE_VALUES = 256,
    END_OF_BLOCK = 256,
    TALLIES = 4,         /* so that a run of one value does not wait for its own counter */
    CODES_PER_STORE = 3, /* of up to 15 bits each */
    ENDING_BYTES = 24,   /* the last codes, an empty stored block, and the reach of a store */
};

struct tables {
    struct isal_huff_histogram histogram;
    struct isal_hufftables codes;
};

struct bit_writer {
    unsigned char *to;
    uint64_t bits;
    unsigned count;
};

static void count_bytes(struct bytes data, uint64_t *counts)
{
    uint32_t tallies[TALLIES][BYTE_VALUES] = {0};
    size_t i = 0;
    for (; i + TALLIES <= data.size; i += TALLIES) {
        tallies[0][data.data[i]]++;
        tallies[1][data.data[i + 1]]++;
        tallies[2][data.data[i + 2]]++;
        tallies[3][data.data[i + 3]]++;
    }
    for (; i < data.size; i++)
        tallies[0][data.data[i]]++;
    for (size_t value = 0; value < BYTE_VALUES; value++)
        counts[value] =
            tallies[0][value] + tallies[1][value] + tallies[2][value] + tallies[3][value];
}

size_t huffman_estimate(struct bytes data)
{
    uint64_t counts[BYTE_VALUES];
    count_bytes(data, counts);
    double bits = 0;
    for (size_t value = 0; value < BYTE_VALUES; value++) {
        double count = (double)counts[value];
        bits += counts[value] ? count * fmax(1, log2((double)data.size / count)) : 0;
    }
    return (size_t)(bits / 8);
}

static inline void put_code(struct bit_writer *writer, const struct isal_hufftables *codes,
                            unsigned symbol)
{
    writer->bits |= (uint64_t)codes->lit_table[symbol] << writer->count;
    writer->count += codes->lit_table_sizes[symbol];
}

/* Writes a whole word, and keeps the bits that fill no byte. */
static inline void store_bits(struct bit_writer *writer)
{
    uint64_t word = htole64(writer->bits);
    memcpy(writer->to, &word, sizeof word);
    writer->to += writer->count / 8;
    writer->bits >>= writer->count & ~7U;
    writer->count %= 8;
}

size_t huffman_encode(struct bytes data, struct buffer *work, unsigned char *to, size_t room)
{
    struct tables *tables = (struct tables *)buffer_resize(work, sizeof *tables);
    const struct isal_hufftables *codes = &tables->codes;
    uint64_t *counts = tables->histogram.lit_len_histogram, bits = 0;
    memset(&tables->histogram, 0, offsetof(struct isal_huff_histogram, hash_table));
    count_bytes(data, counts);
    counts[END_OF_BLOCK] = 1;
    if (isal_create_hufftables_subset(&tables->codes, &tables->histogram) != 0)
        return 0;
    for (size_t value = 0; value < BYTE_VALUES; value++)
        bits += counts[value] * codes->lit_table_sizes[value];
    if (codes->deflate_hdr_count + bits / 8 + ENDING_BYTES > room)
        return 0;

    memcpy(to, codes->deflate_hdr, codes->deflate_hdr_count);
    to[0] &= 0xfe; /* not the last block */
    struct bit_writer writer = {.to = to + codes->deflate_hdr_count,
                                .count = codes->deflate_hdr_extra_bits};
    writer.bits = codes->deflate_hdr[codes->deflate_hdr_count] & ((1U << writer.count) - 1);
    size_t i = 0;
    for (; i + CODES_PER_STORE <= data.size; i += CODES_PER_STORE) {
        put_code(&writer, codes, data.data[i]);
        put_code(&writer, codes, data.data[i + 1]);
        put_code(&writer, codes, data.data[i + 2]);
        store_bits(&writer);
    }
    for (; i < data.size; i++)
        put_code(&writer, codes, data.data[i]);
    put_code(&writer, codes, END_OF_BLOCK);

    /* An empty stored block: three bits, up to the next byte, and its length twice. */
    writer.count = (writer.count + 3 + 7) & ~7U;
    store_bits(&writer);
    memcpy(writer.to, (const unsigned char[]){0, 0, 0xff, 0xff}, 4);
    return (size_t)(writer.to + 4 - to);
}

#endif
