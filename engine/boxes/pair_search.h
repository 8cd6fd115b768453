/* Finds the boxes that hold the points of one --points. Each rank probes the points that it reads.
 */
#pragma once

#include "boxes/pair_store.h"
#include "boxes/space.h"
#include "keys/join_device.h"

/* All but the first two start as zeros. It must stay where it is. */
struct point_set {
    struct join_device *device;
    const struct row_inputs *row_inputs;

    struct space space;
    join_box_list boxes;
    struct join_device_table table;
    struct row_test inside;
    struct point_batch batch;
    struct pair_store pairs;
    struct object_layout *rows, *start; /* the results */
};
void point_set_close(struct point_set *set);

/* Builds the table of the boxes, whose numbers these are. Under --inside, it then filters the rows.
 */
bool point_set_open(struct point_set *set, const word_list *paths, const struct corners *corners,
                    const long double *low, const long double *high, struct error *error);

/* Collective, after the count pass. Without `scratch`, the pairs are only counted. */
bool point_set_search(struct point_set *set, uint64_t box_count,
                      struct event_offsets *event_offsets, const char *scratch,
                      struct error *error);
