#include "codec/filters.h"

#include <hdf5.h>
#include <inttypes.h>

#include "util/text.h"

void put_filter(struct buffer *filters, const struct filter *filter)
{
    put_u64(filters, filter->id);
    put_u64(filters, filter->flags);
    put_string(filters, filter->name);
    put_bytes(filters, (struct bytes){(const unsigned char *)filter->values,
                                      filter->value_count * sizeof *filter->values});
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

struct pipeline pipeline_of(struct bytes filters, size_t element_size)
{
    struct pipeline pipeline = {.is_builtin = true};
    for (uint32_t bit = 1; filters.size; bit <<= 1) {
        struct filter filter;
        get_filter(&filters, &filter);
        unsigned parameter = filter.value_count ? filter.values[0] : 0;
        if (filter.id == H5Z_FILTER_SHUFFLE && !pipeline.all && parameter == element_size) {
            pipeline.shuffle = bit;
        } else if (filter.id == H5Z_FILTER_DEFLATE && !pipeline.deflate) {
            pipeline.deflate = bit;
            pipeline.level = (int)parameter;
        } else if (filter.id != H5Z_FILTER_FLETCHER32) {
            pipeline.is_builtin = false;
        }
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
