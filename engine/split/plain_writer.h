/*
 * Writes a plain input again without HDF5, which would take most of the time for one of many
 * objects. An input is plain if it is in HDF5's earliest format, and is a tree of groups and
 * datasets with attributes of a usual size, in which nothing refers to anything else.
 */
#pragma once

#include "split/file_writer.h"

bool plain_writer_suits(const struct recipe *recipe);
extern const struct writer_format plain_writer;
