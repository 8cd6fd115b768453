#include "read/description.h"

void description_reset(struct description *description, const struct object_info *info)
{
    arena_free(&description->texts);
    description->info = *info;
    description->rows = 0;
    description->is_contiguous = false;
    description->filters.size = description->fill.size = 0;
    description->scales.size = description->value.size = 0;
}

void description_free(struct description *description)
{
    buffer_free(&description->type);
    buffer_free(&description->filters);
    buffer_free(&description->fill);
    buffer_free(&description->scales);
    buffer_free(&description->value);
    arena_free(&description->texts);
}
