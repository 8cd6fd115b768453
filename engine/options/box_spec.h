/* The syntax of --points, --boxes and their companions. docs/boxes.md is the reference. */
#pragma once

#include "util/error.h"
#include "util/memory.h"

enum {
    MAX_AXES = 3,
    LOW = 0,
    HIGH = 1,
};

/* Starts as zeros, and then as the options give it. */
struct box_spec {
    word_list point_texts;
    const char *corner_text, *file, *period_text;
    bool keeps_only_inside;
    int64_t max_pairs; /* 0 if not given */

    VEC(word_list) points; /* the datasets of each --points */
    word_list corners;
    double periods[MAX_AXES]; /* 0 where space does not wrap */
    size_t period_count;      /* as given; one stands for all */
    struct arena arena;
};
bool box_spec_parse(struct box_spec *spec, struct error *error);
void box_spec_free(struct box_spec *spec);

/* "/halos/gas.rows" for the ending "rows". To be freed. */
char *box_spec_result(const struct box_spec *spec, const word_list *points, const char *ending);
