/* The way out for an array whose inputs differ where its rule needs them to agree. */
#pragma once

#include "layout/layout.h"

/* On the layout rank: what the blocks of a coordinate that differs say about why. */
enum mismatch mismatch_of_coordinate(const struct layout *layout,
                                     const struct object_layout *object, struct blocks blocks);

/* If a scalar coordinate differs: the way out by --along, to be freed. Otherwise NULL. */
char *mismatch_advice_of_scalars(const struct layout *layout);

/* Once all ranks know each object's mismatch. To be freed. */
char *mismatch_advice(const struct layout *layout, const struct object_layout *object);
