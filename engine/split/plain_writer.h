/*
 * Writes a plain input again without HDF5, which would take most of the time for one of many
 * objects. An input is plain if it is in HDF5's earliest format, and is a tree of groups and
 * datasets that has none of these:
 *  - links, references, named types, comments, names in UTF-8, or an order of creation
 *  - compact datasets, arrays of strings or sequences, or filters that are not built in
 *  - very many chunks in one array, very many attributes on one object, or a large attribute
 */
#pragma once

#include "split/file_writer.h"

bool plain_writer_suits(const struct recipe *recipe);
extern const struct writer_format plain_writer;
