/*
 * Revises what a scan has found, as if the inputs had been written otherwise. Each rank edits the
 * entries of the inputs that it scanned, and says how their values are then to be read.
 */
#pragma once

#include "scan/scan.h"

/* Of one input. */
struct revision {
    uint32_t input;
    const struct input_view *view; /* as it was before */

    const struct conversions *conversions;
    struct id_table keys;
    VEC(struct edit *) edits; /* by key */
    struct arena arena;       /* which lasts until the input is done */
};

typedef bool reviser(void *context, struct revision *revision, struct error *error);

/* Collective. The catalog is made anew, so no pointer into it survives a success. */
bool scan_revise(struct scan_result *scan, reviser *revise, void *context, struct error *error);

/* The description to change. It is blank for an entry that the input lacks, which is then added. */
struct description *revision_edit(struct revision *revision, const char *path,
                                  const char *attribute);

/* An object's attributes stay. */
void revision_remove(struct revision *revision, const char *path, const char *attribute);

/* Adds to the conversions of a dataset, and has its description follow. */
struct description *revision_convert(struct revision *revision, const char *path,
                                     const struct conversion *conversion);
