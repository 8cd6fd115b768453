#include "read/classic_catalog.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "read/netcdf4_model.h"
#include "util/text.h"

#define CREATION_ORDER (H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED)
struct cataloger {
    const struct input_file *file;
    const struct classic_header *header;
    struct catalog_builder *builder;
    struct description description;
};

/* Little-endian, as netCDF-4 writes them nearly everywhere. It needs no closing. */
static hid_t hdf5_type(enum classic_type type)
{
    const hid_t types[] = {[CLASSIC_BYTE] = H5T_STD_I8LE,    [CLASSIC_CHAR] = H5T_C_S1,
                           [CLASSIC_SHORT] = H5T_STD_I16LE,  [CLASSIC_INT] = H5T_STD_I32LE,
                           [CLASSIC_FLOAT] = H5T_IEEE_F32LE, [CLASSIC_DOUBLE] = H5T_IEEE_F64LE,
                           [CLASSIC_UBYTE] = H5T_STD_U8LE,   [CLASSIC_USHORT] = H5T_STD_U16LE,
                           [CLASSIC_UINT] = H5T_STD_U32LE,   [CLASSIC_INT64] = H5T_STD_I64LE,
                           [CLASSIC_UINT64] = H5T_STD_U64LE};
    return types[type];
}

static void append_default_fill(enum classic_type type, struct buffer *fill)
{
    struct numeric_field field;
    if (numeric_field_of(hdf5_type(type), 0, &field))
        numeric_field_store(&field, buffer_extend(fill, field.size), netcdf_default_fill(&field));
    else
        buffer_append(fill, "", 1);
}

static const struct classic_variable *find_variable(const struct classic_header *header,
                                                    const char *name)
{
    uint32_t id = id_table_find(&header->variable_names, name, strlen(name));
    return id == NOT_FOUND ? NULL : &header->variables.at[id];
}

static const struct classic_dimension *find_dimension(const struct classic_header *header,
                                                      const char *name)
{
    uint32_t id = id_table_find(&header->dimension_names, name, strlen(name));
    return id == NOT_FOUND ? NULL : &header->dimensions.at[id];
}

struct flat_array classic_locate(const struct classic_header *header,
                                 const struct classic_variable *variable, uint64_t rows)
{
    return (struct flat_array){.address = variable->begin,
                               .row_stride = variable->has_records ? header->record_size
                                                                   : variable->size / rows,
                               .is_swapped = true};
}

static bool is_coordinate(const struct classic_header *header,
                          const struct classic_variable *variable)
{
    return variable && variable->rank > 0 &&
           text_equal(header->dimensions.at[variable->dimensions[0]].name, variable->name);
}

struct classic_object classic_find(const struct classic_header *header, const char *path)
{
    const char *name = path + (*path == '/');
    struct classic_object object = {.variable = find_variable(header, name),
                                    .dimension = find_dimension(header, name)};
    if (object.dimension && !is_coordinate(header, object.variable))
        object.variable = NULL;
    if (!object.dimension && !object.variable && text_starts_with(name, NETCDF_NOT_COORDINATE))
        object.variable = find_variable(header, name + strlen(NETCDF_NOT_COORDINATE));
    return object;
}

#define for_each_attribute(attribute, header, range)                                               \
    for (const struct classic_attribute *(attribute) =                                             \
             (range).count ? (header)->attributes.at + (range).first : NULL;                       \
         (attribute) && (attribute) < (header)->attributes.at + (range).first + (range).count;     \
         (attribute)++)

static void describe_variable(const struct classic_header *header,
                              const struct classic_variable *variable,
                              struct description *description)
{
    struct object_info *info = &description->info;
    size_t size = classic_type_size(variable->type);
    for (int axis = 0; axis < variable->rank; axis++) {
        const struct classic_dimension *own = &header->dimensions.at[variable->dimensions[axis]];
        description->dims[axis] = own->length;
        if (info->fields.is_scale) /* HDF5 attaches no scale to a scale */
            continue;
        AUTO_FREE char *scale = text_format("/%s", own->name);
        put_u64(&description->scales, (uint64_t)axis);
        put_string(&description->scales, scale);
    }
    for_each_attribute (attribute, header, variable->attributes) {
        info->fields.unit_attributes |= unit_attribute_bit(attribute->name);
        if (text_equal(attribute->name, "_FillValue") && attribute->type == variable->type &&
            attribute->values.size == size) {
            buffer_append(&description->fill, attribute->values.data, size);
            swap_bytes(description->fill.data, 1, size);
        }
    }
    if (!description->fill.size)
        append_default_fill(variable->type, &description->fill);
    description_set_type(description, hdf5_type(variable->type));
    description_set_shape(description, variable->rank, description->dims);
    description->is_contiguous = true;
    info->fields.unlimited = variable->has_records;
    info->scales = buffer_bytes(&description->scales);
    info->fill = buffer_bytes(&description->fill);
}

void classic_describe(const struct classic_header *header, struct classic_object object,
                      struct description *description)
{
    description_reset(description,
                      &(struct object_info){.fields = {.kind = KIND_DATASET,
                                                       .attribute_order = CREATION_ORDER,
                                                       .is_scale = object.dimension != NULL}});
    if (object.variable) {
        describe_variable(header, object.variable, description);
        return;
    }
    assert(object.dimension);
    /* Readers take the length of an unlimited one from its variables. */
    bool is_unlimited = object.dimension->is_unlimited;
    description_set_type(description, H5T_IEEE_F32BE);
    description_set_shape(description, 1, (hsize_t[]){is_unlimited ? 0 : object.dimension->length});
    description->info.fields.unlimited = is_unlimited;
}

static void add(struct cataloger *cataloger, const char *path, const char *attribute)
{
    catalog_builder_add(cataloger->builder, path, attribute, &cataloger->description);
}

/* In netCDF-3 these are attributes like any other, mostly left by a conversion. */
static bool is_reserved(const char *name)
{
    return text_index_in("CLASS, NAME, DIMENSION_LIST, REFERENCE_LIST, " NETCDF_CLASSIC_MODEL
                         ", " NETCDF_PROPERTIES ", " NETCDF_DIMENSION_ID ", " NETCDF_DIMENSION_IDS,
                         ',', name) >= 0;
}

static void add_attributes(struct cataloger *cataloger, const char *path,
                           struct classic_attributes range)
{
    struct description *description = &cataloger->description;
    for_each_attribute (attribute, cataloger->header, range) {
        size_t size = classic_type_size(attribute->type), count = attribute->values.size / size;
        if (attribute->type == CLASSIC_CHAR)
            describe_text_attribute(description, attribute->values);
        else
            describe_numbers_attribute(description, hdf5_type(attribute->type), 1, count,
                                       attribute->values.data);
        swap_bytes(description->value.data, count, size);
        AUTO_FREE char *name =
            text_format("%s%s", is_reserved(attribute->name) ? "netcdf3_" : "", attribute->name);
        add(cataloger, path, name);
    }
}

static void add_scale_attributes(struct cataloger *cataloger, const char *path,
                                 struct classic_object object)
{
    struct description *description = &cataloger->description;
    describe_string_attribute(description, "DIMENSION_SCALE");
    add(cataloger, path, "CLASS");
    AUTO_FREE char *bare =
        text_format(NETCDF_BARE_DIMENSION "%10" PRIu64,
                    object.dimension->is_unlimited ? 0 : object.dimension->length);
    describe_string_attribute(description, object.variable ? object.variable->name : bare);
    add(cataloger, path, "NAME");
    int32_t id = (int32_t)(object.dimension - cataloger->header->dimensions.at);
    describe_numbers_attribute(description, H5T_NATIVE_INT32, 0, 1, &id);
    add(cataloger, path, NETCDF_DIMENSION_ID);
}

static bool read_scalar(struct cataloger *cataloger, const struct classic_variable *variable)
{
    struct description *description = &cataloger->description;
    unsigned char *value = buffer_resize(&description->value, variable->size);
    if (!read_at(cataloger->file->fd, value, variable->size, variable->begin))
        return false;
    swap_bytes(value, 1, variable->size);
    description->info.value = buffer_bytes(&description->value);
    return true;
}

static bool add_object(struct cataloger *cataloger, const char *prefix, const char *name,
                       struct error *error)
{
    AUTO_FREE char *path = text_format("/%s%s", prefix, name);
    struct classic_object object = classic_find(cataloger->header, path);
    const struct classic_variable *variable = object.variable;
    if (*prefix && (object.dimension || variable != find_variable(cataloger->header, name))) {
        error_set(error, "netCDF-4 needs the name %s for the variable %s; rename one with ncrename",
                  path, name);
        return input_file_blame(cataloger->file, error);
    }
    classic_describe(cataloger->header, object, &cataloger->description);
    if (variable && variable->rank == 0 && !read_scalar(cataloger, variable))
        return input_file_read_failed(cataloger->file, path, errno, error);
    add(cataloger, path, NULL);

    if (object.dimension)
        add_scale_attributes(cataloger, path, object);
    if (variable && variable->rank > 0) {
        describe_numbers_attribute(&cataloger->description, H5T_NATIVE_INT32, 1,
                                   (uint64_t)variable->rank, variable->dimensions);
        add(cataloger, path, NETCDF_DIMENSION_IDS);
    }
    if (variable)
        add_attributes(cataloger, path, variable->attributes);
    return catalog_builder_is_within_limit(cataloger->builder, error) ||
           input_file_blame(cataloger->file, error);
}

static bool add_all(struct cataloger *cataloger, struct error *error)
{
    const struct classic_header *header = cataloger->header;
    description_reset(&cataloger->description,
                      &(struct object_info){.fields = {.kind = KIND_GROUP,
                                                       .link_order = CREATION_ORDER,
                                                       .attribute_order = CREATION_ORDER}});
    add(cataloger, "/", NULL);
    add_attributes(cataloger, "/", header->global);
    describe_string_attribute(&cataloger->description,
                              "version=2," PACKAGE_NAME "=" PACKAGE_VERSION);
    add(cataloger, "/", NETCDF_PROPERTIES);

    vec_each (dimension, &header->dimensions) {
        if (!is_coordinate(header, find_variable(header, dimension->name)) &&
            !add_object(cataloger, "", dimension->name, error))
            return false;
    }
    vec_each (variable, &header->variables) {
        bool is_namesake =
            find_dimension(header, variable->name) && !is_coordinate(header, variable);
        if (!add_object(cataloger, is_namesake ? NETCDF_NOT_COORDINATE : "", variable->name, error))
            return false;
    }
    return true;
}

bool classic_catalog(const struct input_file *file, const struct classic_header *header,
                     struct catalog_builder *builder, struct error *error)
{
    struct cataloger cataloger = {.file = file, .header = header, .builder = builder};
    bool ok = add_all(&cataloger, error);
    description_free(&cataloger.description);
    return ok;
}
