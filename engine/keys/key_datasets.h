/* The datasets that keys add to an input. They enter the catalog as if the input had them. */
#ifndef H5CONCAT_MODEL_DERIVED_H
#define H5CONCAT_MODEL_DERIVED_H

#include "options/options.h"
#include "read/catalog.h"

/* Where the values come from: a form's `is_derived`. */
enum derivation {
    NOT_DERIVED,
    DERIVED_BY_KEY,    /* .seq */
    DERIVED_BY_WINDOW, /* .seq */
    DERIVED_COLUMN,    /* of the event table, under --key-from */
    DERIVED_COUNTS,    /* .seq_cnt; its rows are known once the keys are counted */
};

/* The holdings from `first` on are all that the input called `label` has. */
bool derived_add(const struct options *options, const char *label, struct catalog *catalog,
                 holding_list *holdings, size_t first, struct error *error);

#endif
