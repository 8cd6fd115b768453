/* The datasets that keys add to an input. They enter the catalog as if the input had them. */
#pragma once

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
bool key_datasets_add(const struct options *options, const char *label, struct catalog *catalog,
                      input_entry_list *input_entries, size_t first, struct error *error);
