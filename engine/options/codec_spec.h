/* --codec NAME[:LEVEL], and -z: how the output's chunks are compressed. */
#pragma once

#include <stdint.h>

#include "util/error.h"

enum codec_name {
    CODEC_DEFAULT, /* deflate for what is encoded again, but any chunks may be copied */
    CODEC_NONE,
    CODEC_KEEP,
    CODEC_DEFLATE,
    CODEC_ZSTD,
    CODEC_LZF,
    CODEC_LZ4,
    CODEC_BLOSC,
    CODEC_BITSHUFFLE,
};

struct codec_spec {
    enum codec_name name;
    bool has_level;
    int64_t level;
    bool is_plain; /* by -z: bytes are not shuffled */
};

/* Fails for a codec that this build lacks. */
bool codec_spec_parse(const char *text, struct codec_spec *spec, struct error *error);

struct codec_spec codec_spec_of_deflate(int64_t level);

/* The option that asked for compression, or NULL. */
const char *codec_spec_option(const struct codec_spec *spec);
