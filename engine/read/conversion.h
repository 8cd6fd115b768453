/*
 * A conversion makes one input's dataset read as another: unpacked, from another epoch, with new
 * codes, or with one more axis. The reader applies it, and the catalog describes the result, so no
 * later stage knows of it.
 */
#pragma once

#include "read/description.h"
#include "read/scaling.h"
#include "util/id_table.h"

/* Starts as zeros, which change nothing. */
struct conversion {
    struct bytes type; /* of the result, if it has one of the next three */
    struct scaling scaling;
    struct bytes code_maps; /* as put_code_map writes them */
    bool is_replaced;       /* by these packed values, along one axis */
    struct bytes values;
    uint64_t rows;

    bool gains_axis; /* a first one, of length 1 */
};

/* The code `i` at this place in an element becomes map[i]. A negative one stays. */
void put_code_map(struct buffer *maps, const struct numeric_field *field, const int64_t *map,
                  size_t count);

/* Of all inputs, on all ranks. Starts as zeros. */
struct conversions {
    struct id_table keys;
    VEC(struct bytes) encoded; /* by key */
    struct arena arena;
};
void conversions_free(struct conversions *conversions);

void put_conversion(struct buffer *message, uint32_t input, const char *path,
                    const struct conversion *conversion);

/* Takes over a message of those. Each replaces any earlier one for its dataset. */
void conversions_absorb(struct conversions *conversions, struct buffer *message);

/* `conversions` may be NULL. Leaves zeros if there is none. */
bool conversions_find(const struct conversions *conversions, uint32_t input, const char *path,
                      struct conversion *conversion);

/* Makes the description of a stored dataset that of the result, in type and shape. */
void conversion_describe(const struct conversion *conversion, struct description *description);

/* Appends a box of replaced values. */
void conversion_read_replaced(const struct conversion *conversion, const struct box *box,
                              struct buffer *packed);

/* Changes the codes of elements in the result's type. False for one that has no category. */
bool conversion_recode(const struct conversion *conversion, uint64_t count, size_t element_size,
                       unsigned char *elements);
