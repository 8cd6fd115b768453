/* Describes a netCDF-3 file as netCDF-4 would store it, so that files of both kinds merge alike. */
#pragma once

#include "read/catalog_file.h"
#include "read/classic_header.h"
#include "read/flat_array.h"

/* A variable or else a bare dimension; both NULL for nothing. */
struct classic_object {
    const struct classic_variable *variable;
    const struct classic_dimension *dimension; /* that it stands for, or NULL */
};
struct classic_object classic_find(const struct classic_header *header, const char *path);

/* All but the value of a scalar. */
void classic_describe(const struct classic_header *header, struct classic_object object,
                      struct description *description);

/* Of a variable that has this many rows. */
struct flat_array classic_locate(const struct classic_header *header,
                                 const struct classic_variable *variable, uint64_t rows);

bool classic_catalog(const struct input_file *file, const struct classic_header *header,
                     struct catalog_builder *builder, struct error *error);
