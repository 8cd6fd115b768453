/* Enters all that one file holds in a catalog. The file's format describes each object. */
#pragma once

#include "read/catalog.h"
#include "read/description.h"
#include "read/input_file.h"

/* In an earlier output, the first axis of the datasets `stacks` goes through its inputs. */
bool catalog_add_file(struct input_file *file, const strings *stacks, struct catalog *catalog,
                      input_entry_list *input_entries, struct error *error);

/* Makes the finalized catalog of one file alone. */
bool catalog_of_file(const struct input *input, struct catalog *catalog, struct error *error);

/* The rest is for a format's `catalog`. Paths are those within the file. */
struct catalog_builder;

/* `attribute` is NULL for the object itself. The description is changed, and not kept. */
void catalog_builder_add(struct catalog_builder *builder, const char *source_path,
                         const char *attribute, struct description *description);

/* Fails once there are too many entries. The message does not name the file. */
bool catalog_builder_is_within_limit(const struct catalog_builder *builder, struct error *error);

bool catalog_builder_is_stack(const struct catalog_builder *builder, const char *path);

/* True only if the catalog has this object from an earlier input. */
bool catalog_builder_has_met(const struct catalog_builder *builder, const char *path);
