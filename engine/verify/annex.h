/*
 * An annex holds what would be too large for the manifest: a run of compressed frames, which any
 * rank can write, and which are found by their offsets. The origins are one, in space of the output
 * that HDF5 does not use, and OUTPUT.undo is another. docs/undo-format.md is the definition.
 */
#pragma once

#include "codec/codec.h"
#include "util/error.h"

/* As the manifest lists it. All zeros if there is none. */
struct annex {
    uint64_t version; /* of what its frames hold */
    uint64_t offset, size;
    uint64_t checksum;
};

/* What these bytes, at `position` within an annex, add to its checksum. Both are whole words. */
uint64_t annex_checksum(struct bytes bytes, uint64_t position);

/* Appends a frame. The contents are an array of numbers of `element_size`, or 0 for a record. */
void annex_encode_frame(struct codec *codec, struct bytes contents, size_t element_size,
                        struct buffer *frames);

/* All but the first two start as zeros. */
struct annex_reader {
    int fd;
    struct annex annex;
    struct codec codec;
    struct buffer stored;
};
void annex_reader_close(struct annex_reader *reader);

/* Reads the frame at `*position`, which becomes that of the next. EBADMSG says it is damaged. */
bool annex_read_frame(struct annex_reader *reader, uint64_t *position, struct buffer *contents);

/* Collective. Whether the file has the annex. If `copy_fd` is not -1, it is copied there. */
bool annex_check(const char *path, const struct annex *annex, int copy_fd, uint64_t copy_offset,
                 struct error *error);
