#include "read/classic_header.h"

#include <string.h>

#include "read/size_limits.h"
#include "util/arith.h"
#include "util/h5_magic.h"
#include "util/text.h"

enum {
    WORD = 4, /* to which all is padded */
    TAG_DIMENSIONS = 10,
    TAG_VARIABLES = 11,
    TAG_ATTRIBUTES = 12,
    MAX_NAME_BYTES = 4096,
};

struct parser {
    struct classic_header *header;
    struct bytes rest;
    unsigned version;
    size_t count_bytes; /* of each length and id */
    struct error *error;
};

size_t classic_type_size(enum classic_type type)
{
    static const size_t sizes[] = {
        [CLASSIC_BYTE] = 1,  [CLASSIC_CHAR] = 1,   [CLASSIC_SHORT] = 2, [CLASSIC_INT] = 4,
        [CLASSIC_FLOAT] = 4, [CLASSIC_DOUBLE] = 8, [CLASSIC_UBYTE] = 1, [CLASSIC_USHORT] = 2,
        [CLASSIC_UINT] = 4,  [CLASSIC_INT64] = 8,  [CLASSIC_UINT64] = 8};
    return sizes[type];
}

void classic_header_free(struct classic_header *header)
{
    free(header->dimensions.at);
    free(header->attributes.at);
    free(header->variables.at);
    id_table_free(&header->dimension_names);
    id_table_free(&header->variable_names);
    arena_free(&header->names);
    *header = (struct classic_header){0};
}

static uint64_t padded(uint64_t size)
{
    return saturating_add(size, -size % WORD);
}

static bool take(struct parser *parser, uint64_t size, struct bytes *taken)
{
    if (padded(size) > parser->rest.size)
        return fail_with_code(parser->error, ERROR_TRUNCATED, "its header has no end");
    *taken = bytes_of(parser->rest.data, size);
    parser->rest = bytes_of(taken->data + padded(size), parser->rest.size - padded(size));
    return true;
}

static bool take_number(struct parser *parser, size_t size, uint64_t *number)
{
    struct bytes bytes;
    if (!take(parser, size, &bytes))
        return false;
    *number = big_endian(bytes.data, size);
    return true;
}

static bool take_count(struct parser *parser, uint64_t *count)
{
    return take_number(parser, parser->count_bytes, count);
}

static bool take_list(struct parser *parser, uint64_t tag, uint64_t *count)
{
    uint64_t found;
    if (!take_number(parser, WORD, &found) || !take_count(parser, count))
        return false;
    if (*count && (found != tag || *count > MAX_OBJECTS))
        return fail(parser->error, "a list in its header starts wrongly");
    return true;
}

/* `siblings` has the names so far. Some writers count a closing zero. */
static bool take_name(struct parser *parser, struct id_table *siblings, const char **name)
{
    uint64_t size;
    struct bytes bytes;
    if (!take_count(parser, &size))
        return false;
    if (size > MAX_NAME_BYTES)
        return fail(parser->error, "a name in its header is too long");
    if (!take(parser, size, &bytes))
        return false;
    *name = arena_adopt(&parser->header->names, xstrndup((const char *)bytes.data, size));
    size_t known = siblings->keys.count;
    if (!**name)
        return fail(parser->error, "a name in its header is empty");
    return id_table_add(siblings, *name, strlen(*name)) == known ||
           fail(parser->error, "its header has the name '%s' twice", *name);
}

static bool take_object_name(struct parser *parser, struct id_table *siblings, const char **name)
{
    if (!take_name(parser, siblings, name))
        return false;
    return (!strchr(*name, '/') && !text_equal(*name, ".") && !text_equal(*name, "..")) ||
           fail(parser->error, "netCDF does not allow the name '%s'", *name);
}

static bool take_type(struct parser *parser, const char *name, enum classic_type *type)
{
    uint64_t number;
    if (!take_number(parser, WORD, &number))
        return false;
    if (number < CLASSIC_BYTE || number > (parser->version == 5 ? CLASSIC_UINT64 : CLASSIC_DOUBLE))
        return fail(parser->error, "%s has a type that netCDF does not know", name);
    *type = (enum classic_type)number;
    return true;
}

static bool take_dimensions(struct parser *parser)
{
    struct classic_header *header = parser->header;
    uint64_t count, unlimited = 0;
    if (!take_list(parser, TAG_DIMENSIONS, &count))
        return false;
    while (count--) {
        struct classic_dimension dimension;
        if (!take_object_name(parser, &header->dimension_names, &dimension.name) ||
            !take_count(parser, &dimension.length))
            return false;
        dimension.is_unlimited = dimension.length == 0;
        unlimited += dimension.is_unlimited;
        if (unlimited > 1 || dimension.length > MAX_DATASET_BYTES)
            return fail(parser->error, "the dimension %s has an impossible length", dimension.name);
        vec_append(&header->dimensions, dimension);
    }
    return true;
}

static bool take_attributes(struct parser *parser, struct classic_attributes *range)
{
    AUTO(id_table_free) struct id_table names = {0};
    uint64_t count;
    if (!take_list(parser, TAG_ATTRIBUTES, &count))
        return false;
    *range = (struct classic_attributes){.first = parser->header->attributes.count, .count = count};
    while (count--) {
        struct classic_attribute attribute;
        uint64_t length;
        if (!take_name(parser, &names, &attribute.name) ||
            !take_type(parser, attribute.name, &attribute.type) || !take_count(parser, &length))
            return false;
        uint64_t size = saturating_multiply(length, classic_type_size(attribute.type));
        if (size > MAX_ELEMENT_BYTES)
            return fail(parser->error, "the attribute %s has an impossible length", attribute.name);
        if (!take(parser, size, &attribute.values))
            return false;
        vec_append(&parser->header->attributes, attribute);
    }
    return true;
}

static bool take_shape(struct parser *parser, struct classic_variable *variable, uint64_t *volume)
{
    uint64_t rank;
    if (!take_count(parser, &rank))
        return false;
    if (rank > CLASSIC_MAX_RANK)
        return fail(parser->error, "%s has more than the %d dimensions that netCDF-4 can hold",
                    variable->name, CLASSIC_MAX_RANK);
    variable->rank = (int)rank;
    *volume = 1;
    for (int axis = 0; axis < variable->rank; axis++) {
        uint64_t id;
        if (!take_count(parser, &id))
            return false;
        if (id >= parser->header->dimensions.count ||
            (axis > 0 && parser->header->dimensions.at[id].is_unlimited))
            return fail(parser->error, "%s has an impossible dimension", variable->name);
        const struct classic_dimension *dimension = &parser->header->dimensions.at[id];
        variable->dimensions[axis] = (uint32_t)id;
        variable->has_records |= dimension->is_unlimited;
        *volume = saturating_multiply(*volume, max_u64(1, dimension->length));
    }
    return true;
}

static bool take_variables(struct parser *parser)
{
    uint64_t count;
    if (!take_list(parser, TAG_VARIABLES, &count))
        return false;
    while (count--) {
        struct classic_variable variable = {0};
        uint64_t volume, stated_size; /* which overflows for a large variable */
        if (!take_object_name(parser, &parser->header->variable_names, &variable.name) ||
            !take_shape(parser, &variable, &volume) ||
            !take_attributes(parser, &variable.attributes) ||
            !take_type(parser, variable.name, &variable.type) ||
            !take_count(parser, &stated_size) ||
            !take_number(parser, parser->version == 1 ? 4 : 8, &variable.begin))
            return false;
        variable.size = saturating_multiply(volume, classic_type_size(variable.type));
        if (variable.size > MAX_DATASET_BYTES)
            return fail(parser->error, "%s has an impossible size", variable.name);
        vec_append(&parser->header->variables, variable);
    }
    return true;
}

/* Moves `end` over the variables of one kind, which must follow each other. */
static bool check_order(const struct classic_header *header, bool has_records, uint64_t *end,
                        struct error *error)
{
    vec_each (variable, &header->variables) {
        if (variable->has_records != has_records)
            continue;
        if (variable->begin < *end)
            return fail(error, "%s overlaps what comes before it", variable->name);
        *end = saturating_add(variable->begin, variable->size);
    }
    return true;
}

static bool measure_records(struct classic_header *header, uint64_t file_size, struct error *error)
{
    const struct classic_variable *first = NULL, *last = NULL;
    vec_each (variable, &header->variables) {
        if (!variable->has_records)
            continue;
        first = first ? first : variable;
        last = variable;
        header->record_size = saturating_add(header->record_size, padded(variable->size));
    }
    if (!first) {
        header->records = 0;
        return true;
    }
    if (first == last) /* a lone one is not padded */
        header->record_size = first->size;
    if (header->is_streamed)
        header->records = (file_size - min_u64(file_size, first->begin)) / header->record_size;
    if (!header->records) /* scipy then gives them all one place */
        return true;

    if (!check_order(header, true, &header->end, error))
        return false;
    if (header->end - first->begin > header->record_size)
        return fail(error, "%s lies outside its record", last->name);
    header->end =
        saturating_add(header->end, saturating_multiply(header->records - 1, header->record_size));
    return true;
}

bool classic_header_parse(struct bytes start, uint64_t file_size, struct classic_header *header,
                          struct error *error)
{
    struct parser parser = {.header = header, .rest = start, .error = error};
    struct bytes magic;
    if (!take(&parser, CLASSIC_MAGIC_BYTES, &magic))
        return false;
    parser.version = classic_magic_version(magic.data);
    if (!parser.version)
        return fail(error, "it does not start as netCDF-3 does");
    parser.count_bytes = parser.version == 5 ? 8 : 4;
    if (!take_count(&parser, &header->records) || !take_dimensions(&parser) ||
        !take_attributes(&parser, &header->global) || !take_variables(&parser))
        return false;

    header->is_streamed = header->records == (parser.version == 5 ? UINT64_MAX : UINT32_MAX);
    header->end = header->size = start.size - parser.rest.size;
    if (!check_order(header, false, &header->end, error))
        return false;
    if (!measure_records(header, file_size, error))
        return false;
    vec_each (dimension, &header->dimensions)
        dimension->length = dimension->is_unlimited ? header->records : dimension->length;
    return true;
}
