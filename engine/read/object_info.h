/*
 * What one input says about one object or attribute, apart from its name and its number of rows.
 * Inputs mostly agree, so a catalog keeps each distinct form once.
 */
#ifndef H5CONCAT_MODEL_FORM_H
#define H5CONCAT_MODEL_FORM_H

#include "hdf5/box.h"
#include "hdf5/datatype.h"

enum kind {
    KIND_GROUP,
    KIND_DATASET,
    KIND_ATTRIBUTE,
    KIND_TYPE,
    KIND_SOFT_LINK,
    KIND_HARD_LINK,    /* a second name of an object */
    KIND_OUTSIDE_LINK, /* an external link that leads nowhere; the others are followed */
};

enum {
    NULL_SPACE = -1
};

/* Pointers lead into the form's encoding. A member that does not apply is zero. */
struct form {
    /* Words of one size, so that equal facts are equal bytes. */
    struct form_facts {
        uint32_t kind, name_is_utf8;
        uint32_t link_order, attribute_order; /* H5P_CRT_ORDER_* */
        uint32_t meanings;                    /* a bit for each meaning_attributes[] it has */
        int32_t rank;
        uint32_t unlimited; /* a bit for each axis */
        uint32_t element_size, is_variable;
        uint32_t is_empty;      /* an array of no rows */
        uint32_t is_scale;      /* a dimension scale */
        uint32_t is_derived;    /* how the merge works it out; see derived.h */
        uint32_t is_moved;      /* by the per-rank rule */
        uint32_t chunks_direct; /* its stored chunks mean the same in another file */
        uint32_t stack_height;  /* under -a: an earlier merge stacked this many of the form */
    } facts;

    const char *problem; /* why it cannot be merged; an error unless a rule drops it */
    const char *comment;
    const char *link_target, *link_file;
    const char *borrowed_from; /* the object in another file that a link led to */
    const char *type_path;     /* of the committed type that it uses */

    struct bytes type;
    const hsize_t *dims;  /* for a dataset, with 0 in place of the rows */
    const hsize_t *chunk; /* NULL unless chunked */
    struct bytes filters; /* pipeline.h */
    struct bytes fill;    /* flat; empty for the default */
    struct bytes scales;  /* pairs of an axis and the path of a scale */
    struct bytes value;   /* flat, of an attribute or a scalar; of the root, the user block */
};

/* Attributes that say what a dataset's numbers stand for. NULL ends the list. */
extern const char *const meaning_attributes[];
uint32_t meaning_bit(const char *attribute);

const char *kind_text(enum kind kind);

void form_encode(const struct form *form, struct buffer *encoded);
void form_decode(struct bytes encoded, struct form *form);

/* Whether the catalog holds its values, rather than the input alone. */
bool form_is_value(const struct form *form);

/* Of a value: its numbers, at most `room`. Returns how many, or 0 if it holds something else. */
size_t form_numbers(const struct form *form, long double *numbers, size_t room);

/* Of a value: its first string, for the caller to free, or NULL. */
char *form_text(const struct form *form);

/* The path of the first scale attached to an axis, or NULL. */
const char *form_scale(const struct form *form, int axis);

#endif
