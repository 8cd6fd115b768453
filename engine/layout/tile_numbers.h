/* Works out what the settings of a tile rule say of one axis of one input's dataset. */
#pragma once

#include "plan/plan.h"

struct locator {
    const char *path;
    const struct tiling *tiling;
    const struct input_view *view;
    const struct object_info *info;
    const hsize_t *shape;
    struct error *error;
};

struct axis_number {
    bool found;
    int64_t value;
    int length; /* how many axes its attribute speaks of; 0 if it is for one axis by name */
};

/* The dimension scale of an axis, or NULL. A scale is its own. */
const char *tile_axis_scale(const struct locator *locator, int axis);

/* For a setting of one axis. */
bool tile_setting_names(const struct tile_setting *setting, const struct locator *locator,
                        int axis);

/* The setting that names this axis, or else the one for all axes, or else NULL. */
const struct tile_setting *tile_setting_for(const struct locator *locator, enum tile_number which,
                                            int axis);

/* Leaves `number` as it is where the rule says nothing of this axis. */
bool tile_number_read(const struct locator *locator, enum tile_number which, int axis,
                      struct axis_number *number);
