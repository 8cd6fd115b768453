/*
 * What one input says about one object or attribute, apart from its name and its number of rows.
 * Inputs mostly agree, so a catalog keeps each distinct one once.
 */
#pragma once

#include "hdf5/box.h"
#include "hdf5/datatype.h"
#include "util/memory.h"

enum object_kind {
    KIND_GROUP,
    KIND_DATASET,
    KIND_ATTRIBUTE,
    KIND_TYPE,
    KIND_SOFT_LINK,
    KIND_HARD_LINK,    /* a second name of an object */
    KIND_OUTSIDE_LINK, /* an external link that leads nowhere; the others are followed */
};

/* How the merge computes a dataset that no input stores. */
enum derivation {
    NOT_DERIVED,
    DERIVED_BY_KEY,    /* .seq */
    DERIVED_BY_WINDOW, /* .seq */
    DERIVED_COLUMN,    /* of the event table, under --key-from */
    DERIVED_COUNTS,    /* .seq_cnt; its rows are known once the keys are counted */
    DERIVED_PAIRS,     /* of --points; like the next, it has no rows in any input */
    DERIVED_CORNERS,   /* of --boxes-from */
};

enum {
    NULL_SPACE = -1
};

/* Pointers lead into its encoding, or into a description. A member that does not apply is zero. */
struct object_info {
    /* Words of one size, so that equal fields are equal bytes. */
    struct object_fields {
        uint32_t kind, name_is_utf8;
        uint32_t link_order, attribute_order; /* H5P_CRT_ORDER_* */
        uint32_t unit_attributes;             /* a bit for each unit_attribute_names[] it has */
        int32_t rank;
        uint32_t unlimited; /* a bit for each axis */
        uint32_t element_size, has_pointers;
        uint32_t is_empty;           /* an array of no rows */
        uint32_t is_scale;           /* a dimension scale */
        uint32_t is_derived;         /* an enum derivation */
        uint32_t is_stack_dimension; /* no input has it; see scan/netcdf.h */
        uint32_t is_moved;      /* by per-rank or apart: 1 + where its path gained a component */
        uint32_t chunks_direct; /* its stored chunks mean the same in another file */
        uint32_t is_compact;    /* its values are in its header */
        uint32_t stack_height;  /* under -a: an earlier merge stacked this many */
    } fields;

    const char *problem; /* why it cannot be merged; an error unless a rule drops it */
    const char *comment;
    const char *link_target, *link_file;
    const char *linked_from; /* the object in another file that a link led to */
    const char *type_path;   /* of the committed type that it uses */

    struct bytes type;
    const hsize_t *dims;   /* for a dataset, with 0 in place of the rows */
    const hsize_t *chunk;  /* NULL unless chunked */
    struct bytes max_dims; /* empty if each is the length, or unlimited */
    struct bytes filters;  /* as put_filter writes them */
    struct bytes fill;     /* packed; empty for the default */
    struct bytes scales;   /* pairs of an axis and the path of a scale */
    struct bytes value;    /* packed, of an attribute or a scalar; of the root, the user block */

    /* Not encoded. After the scan: a filter that some rank cannot decode, described, or NULL. */
    char *missing_filter;
};

static inline bool info_is_of_boxes(const struct object_info *info)
{
    return info->fields.is_derived >= DERIVED_PAIRS;
}

/* Attributes that say what a dataset's numbers stand for. NULL ends the list. */
extern const char *const unit_attribute_names[];
uint32_t unit_attribute_bit(const char *attribute);

/* These words enter the manifest's structure checksum, so they cannot change. */
const char *object_kind_text(enum object_kind kind);

void info_encode(const struct object_info *info, struct buffer *encoded);
void info_decode(struct bytes encoded, struct object_info *info);

/* Whether the catalog holds its values, rather than the input alone. */
bool info_is_value(const struct object_info *info);

/* Of a value: its numbers, at most `room`. Returns how many, or 0 if it holds something else. */
size_t info_numbers(const struct object_info *info, long double *numbers, size_t room);

/* One of them, also of an enum; its only one for an index of -1. NaN if there is no such. */
long double info_number_at(const struct object_info *info, int index);

/* Of a value: appends all its strings. */
void info_texts(const struct object_info *info, strings *texts);

/* Of a value: its first string, for the caller to free, or NULL. */
char *info_text(const struct object_info *info);

/* The path of the first scale attached to an axis, or NULL. */
const char *info_scale(const struct object_info *info, int axis);

/* The axis that a dimension scale labels, or -1. `path` is the dataset's own; `scale` is a path or
 * a name. */
int info_axis_of(const struct object_info *info, const char *path, const char *scale);

/* Of a value, for a message: its text or its first numbers; NULL if it has neither. To be freed. */
char *info_value_text(const struct object_info *info);
