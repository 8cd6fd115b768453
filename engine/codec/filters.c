#include "codec/filters.h"

#include <hdf5.h>
#include <inttypes.h>

#include "codec/filter_class.h"
#include "util/text.h"

const struct filter_class *const filter_table[] = {
    &byte_shuffle_filter,
    &deflate_filter,
};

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

const struct pipeline_step *pipeline_find(const struct pipeline *pipeline, uint64_t id)
{
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        if (filter_table[pipeline->steps[i].row]->id == id)
            return &pipeline->steps[i];
    }
    return NULL;
}

/* A filter that comes a second time is left to HDF5, so there is room for every step. */
static bool add_step(struct pipeline *pipeline, const struct filter *filter, uint32_t bit,
                     size_t element_size)
{
    struct pipeline_step step = {.bit = bit};
    while (step.row < BUILTIN_FILTERS && filter_table[step.row]->id != filter->id)
        step.row++;
    if (step.row == BUILTIN_FILTERS || pipeline_find(pipeline, filter->id))
        return false;
    if (!filter_table[step.row]->parameters(filter, element_size, &step))
        return false;
    pipeline->steps[pipeline->step_count++] = step;
    return true;
}

struct pipeline pipeline_of(struct bytes filters, size_t element_size)
{
    struct pipeline pipeline = {.is_builtin = true};
    for (uint32_t bit = 1; filters.size; bit <<= 1) {
        struct filter filter;
        get_filter(&filters, &filter);
        bool is_step = add_step(&pipeline, &filter, bit, element_size);
        pipeline.is_builtin &= is_step || filter.id == H5Z_FILTER_FLETCHER32;
        pipeline.all |= bit;
    }
    return pipeline;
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
