#include "codec/filters.h"

#include <assert.h>
#include <inttypes.h>

#include "codec/filter_class.h"
#include "util/text.h"

enum {
    MAX_FILTER_VALUES = 256
};

const struct filter_class *const filter_table[MAX_BUILTIN_FILTERS + 1] = {
    &byte_shuffle_filter, &deflate_filter, &fletcher32_filter,
#ifdef HAVE_LZF
    &lzf_filter,
#endif
#ifdef HAVE_BLOSC
    &blosc_filter,
#endif
#ifdef HAVE_LZ4
    &lz4_filter,
#endif
#ifdef HAVE_ZSTD
    &zstd_filter,
#endif
#ifdef HAVE_BITSHUFFLE
    &bitshuffle_filter,
#endif
};

/* That of the closing NULL if there is no such filter. */
static uint32_t row_of(uint64_t id)
{
    uint32_t row = 0;
    while (filter_table[row] && filter_table[row]->id != id)
        row++;
    return row;
}

void put_filter(struct buffer *filters, const struct filter *filter)
{
    put_u64(filters, filter->id);
    put_u64(filters, filter->flags);
    put_string(filters, filter->name);
    put_bytes(filters, (struct bytes){.data = (const unsigned char *)filter->values,
                                      .size = filter->value_count * sizeof *filter->values});
}

void get_filter(struct bytes *rest, struct filter *filter)
{
    filter->id = get_u64(rest);
    filter->flags = get_u64(rest);
    filter->name = get_string(rest);
    struct bytes values = get_bytes(rest);
    filter->values = (const unsigned *)values.data;
    filter->value_count = values.size / sizeof *filter->values;
}

bool filters_describe(hid_t creation, struct buffer *filters)
{
    for (int i = 0, count = H5Pget_nfilters(creation); i < count; i++) {
        unsigned flags, values[MAX_FILTER_VALUES];
        size_t value_count = COUNT_OF(values);
        char name[64] = "";
        H5Z_filter_t id = H5Pget_filter2(creation, (unsigned)i, &flags, &value_count, values,
                                         sizeof name, name, NULL);
        if (id < 0 || value_count > COUNT_OF(values))
            return false;
        /* HDF5's own have a name in some versions of the format only. Each writer has another for
         * ours. */
        bool is_known = (id < H5Z_FILTER_RESERVED && id != H5Z_FILTER_SZIP) ||
                        filter_table[row_of((uint64_t)id)];
        put_filter(filters, &(struct filter){.id = (uint64_t)id,
                                             .flags = flags,
                                             .name = is_known ? NULL : name,
                                             .value_count = value_count,
                                             .values = values});
    }
    return true;
}

void filters_declare(hid_t creation, struct bytes filters, unsigned flags)
{
    while (filters.size) {
        struct filter filter;
        get_filter(&filters, &filter);
        H5Pset_filter(creation, (H5Z_filter_t)filter.id, (unsigned)filter.flags | flags,
                      filter.value_count, filter.values);
    }
}

bool filters_have(struct bytes filters, uint64_t id)
{
    while (filters.size) {
        struct filter filter;
        get_filter(&filters, &filter);
        if (filter.id == id)
            return true;
    }
    return false;
}

uint32_t filters_of_plugins(struct bytes filters)
{
    uint32_t mask = 0;
    for (uint32_t bit = 1; filters.size; bit <<= 1) {
        struct filter filter;
        get_filter(&filters, &filter);
        mask |= filter.id >= H5Z_FILTER_RESERVED ? bit : 0;
    }
    return mask;
}

bool filters_are_lossy(struct bytes filters)
{
    enum {
        ZFP = 32013,
        FPZIP = 32014,
        SZ = 32017,
        JPEG = 32019,
        SZ3 = 32024,
        SPERR = 32028,
    };
    static const uint64_t lossy[] = {H5Z_FILTER_SCALEOFFSET, ZFP, FPZIP, SZ, JPEG, SZ3, SPERR};
    for (size_t i = 0; i < COUNT_OF(lossy); i++) {
        if (filters_have(filters, lossy[i]))
            return true;
    }
    return false;
}

struct pipeline_step *pipeline_find(struct pipeline *pipeline, uint64_t id)
{
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        if (filter_table[pipeline->steps[i].row]->id == id)
            return &pipeline->steps[i];
    }
    return NULL;
}

uint64_t pipeline_compressor(const struct pipeline *pipeline)
{
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        if (filter_table[pipeline->steps[i].row]->compresses)
            return filter_table[pipeline->steps[i].row]->id;
    }
    return 0;
}

static bool add_step(struct pipeline *pipeline, const struct filter *filter, uint32_t bit,
                     size_t element_size)
{
    struct pipeline_step step = {
        .row = row_of(filter->id), .bit = bit, .element_size = (uint32_t)element_size};
    const struct filter_class *class = filter_table[step.row];
    if (!class || pipeline->step_count == MAX_STEPS)
        return false;
    if (class->parameters && !class->parameters(filter, &step))
        return false;
    pipeline->steps[pipeline->step_count++] = step;
    return true;
}

struct pipeline pipeline_skipping(struct bytes filters, size_t element_size, uint32_t mask)
{
    struct pipeline pipeline = {.is_builtin = true};
    for (uint32_t bit = 1; filters.size; bit <<= 1) {
        struct filter filter;
        get_filter(&filters, &filter);
        pipeline.is_builtin &= mask & bit || add_step(&pipeline, &filter, bit, element_size);
        pipeline.all |= bit;
    }
    return pipeline;
}

struct pipeline pipeline_of(struct bytes filters, size_t element_size)
{
    return pipeline_skipping(filters, element_size, 0);
}

struct pipeline_step step_for_writing(uint64_t id, const int64_t *level)
{
    uint32_t row = row_of(id);
    assert(filter_table[row]);
    struct pipeline_step step = filter_table[row]->defaults;
    step.row = row;
    step.level = level ? (int32_t)*level : step.level;
    return step;
}

void put_step(struct buffer *filters, struct pipeline_step step, size_t element_size,
              size_t chunk_bytes)
{
    const struct filter_class *class = filter_table[step.row];
    unsigned values[MAX_DECLARED_VALUES];
    step.element_size = (uint32_t)element_size;
    bool is_checksum = class->id == H5Z_FILTER_FLETCHER32;
    put_filter(filters,
               &(struct filter){.id = class->id,
                                .flags = is_checksum ? H5Z_FLAG_MANDATORY : H5Z_FLAG_OPTIONAL,
                                .value_count =
                                    class->declare ? class->declare(&step, chunk_bytes, values) : 0,
                                .values = values});
}

char *pipeline_missing_filter(struct bytes filters)
{
    while (filters.size) {
        struct filter filter;
        get_filter(&filters, &filter);
        if (H5Zfilter_avail((H5Z_filter_t)filter.id) <= 0)
            return text_format("filter %" PRIu64 " (%s)", filter.id,
                               filter.name && *filter.name ? filter.name : "unnamed");
    }
    return NULL;
}
