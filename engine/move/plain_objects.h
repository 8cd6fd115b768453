/*
 * Writes the objects of a plain output without HDF5, which takes twenty times as long for each. An
 * output is plain if it is a tree of groups, datasets and soft links with attributes of a usual
 * size, in which nothing refers to anything else. All of this is for the root rank.
 */
#pragma once

#include "move/index_writer.h"

bool plain_objects_suffice(const struct layout *layout);

/* In place of creating the objects. HDF5 has closed the file by then, and it is empty again. */
bool plain_objects_prepare(struct output *output, struct error *error);

/* After the values and the indexes: writes all objects, and the superblock. */
bool plain_objects_write(struct output *output, const struct index_writer *indexes,
                         struct error *error);
void plain_objects_free(struct output *output);
