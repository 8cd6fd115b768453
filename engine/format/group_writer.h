/* Writes the links of a group: a few into its header, and more into a heap with B-trees. */
#pragma once

#include "format/header_writer.h"

/* Of a name and a target together, so that any link fits a block of the heap. */
enum {
    MAX_LINK_TEXT_BYTES = 2000
};

struct new_link {
    const char *name;
    bool is_utf8;
    const char *target; /* NULL for a hard link */
    haddr_t address;
};

/*
 * Adds the messages of a group with these links, in order of creation. `order` is H5P_CRT_ORDER_*.
 * What lies outside the header is appended to `to`, whose first byte is to lie at `address`.
 */
void group_writer_add(struct header_writer *header, uint32_t order, const struct new_link *links,
                      size_t count, haddr_t address, struct buffer *to);
