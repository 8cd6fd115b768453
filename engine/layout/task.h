/*
 * A task is a box of whole chunks, which one rank, its owner, assembles, encodes and writes. Its
 * pieces are where blocks overlap it, and each has a reader: a rank that can see that input.
 */
#pragma once

#include "layout/layout.h"

enum route {
    ROUTE_ENCODE,     /* assembled by its owner, then written as chunks */
    ROUTE_COPY,       /* one piece, whose stored chunks are written as they are */
    ROUTE_CONTIGUOUS, /* assembled by its owner, then written in place */

    /* These have one piece, which may be a part of a chunk. Its other parts follow on that rank. */
    ROUTE_REDUCE, /* combined with the other inputs' pieces, in their order */
    ROUTE_HEAP,   /* of variable length: the values go into heaps, and pointers into the chunk */
    ROUTE_SERIAL, /* written through HDF5, by the root rank */
};

/* Of an array's tasks, but for those whose chunks are copied. */
enum route route_of(const struct object_layout *object);

static inline bool route_is_piecewise(enum route route)
{
    return route >= ROUTE_REDUCE;
}

struct piece_head {
    uint32_t object, input, reader;
    uint32_t is_derived; /* keys to work out rather than values to read */
};

struct piece {
    struct piece_head head;
    struct box box;                  /* in the output */
    const hsize_t *source;           /* where it starts in the input */
    const struct field_stats *stats; /* by op */
};

struct task_head {
    uint32_t object, route, piece_count;
    uint32_t ends_reduction; /* the last of the pieces that are reduced together */
    uint64_t slice;          /* of a row task */
};

struct task {
    struct task_head head;
    struct box box;
};

typedef bool task_filter(const struct layout *layout, const struct task *task);

/* A piece points into what it was taken from. */
void get_task(struct bytes *rest, struct task *task);
void get_piece(struct bytes *rest, const struct layout *layout, struct piece *piece);
void put_task(struct buffer *buffer, struct task_head head, const struct box *box);
void put_piece(struct buffer *buffer, const struct layout *layout, const struct piece *piece);

/* The piece's box in its input, without the axis that stacking adds. */
void piece_source(const struct object_layout *object, const struct piece *piece,
                  struct box *source);

/* Puts its input and its dataset before the message. Returns false. */
bool piece_blame(const struct layout *layout, const struct piece *piece, struct error *error);

/*
 * Tasks arrive array by array, which would have each input opened again for every array. This puts
 * them in the order of their inputs. Piecewise tasks come last, and keep their own order.
 */
void tasks_sort_by_input(const struct layout *layout, struct buffer *queue);

/* A piece with its values. */
struct piece_data {
    struct piece piece;
    unsigned char *values; /* room for the piece, if its type has a fixed size */
    struct buffer packed;  /* its values otherwise */
};
typedef VEC(struct piece_data *) piece_data_list;

static inline struct bytes piece_data_bytes(const struct piece_data *data,
                                            const struct object_layout *object)
{
    if (object->has_pointers)
        return buffer_bytes(&data->packed);
    return (struct bytes){.data = data->values,
                          .size = box_volume(&data->piece.box) * object->element_size};
}
