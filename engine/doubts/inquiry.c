#include "doubts/inquiry.h"

#include <ctype.h>

#include "util/arith.h"
#include "util/paths.h"

enum {
    SAMPLES_PER_KIND = 8
};

void inquiry_add(struct inquiry *inquiry, struct doubt doubt)
{
    inquiry->is_doubted[doubt.object->id] = true;
    put_u64(&inquiry->found, doubt.object->id);
    put_string(&inquiry->found, doubt.evidence);
    put_string(&inquiry->found, doubt.condition);
    put_string(&inquiry->found, doubt.rule);
    put_string(&inquiry->found, doubt.otherwise);
}

bool inquiry_is_derived(const struct layout *layout, const struct object_layout *object)
{
    for_each_variant (variant, object->entry) {
        if (variant_info(layout->catalog, variant)->fields.is_derived)
            return true;
    }
    return object_is_key(object);
}

bool inquiry_is_guessed(const struct inquiry *inquiry, const struct object_layout *object)
{
    /* A preset knows its format, except where it has to go by what an attribute names. */
    const struct rule *rule = object->planned->rule;
    bool is_settled = rule
                          ? rule->precedence != FROM_PRESET || !test_follows_names(&rule->condition)
                          : inquiry->layout->plan->rules->preset != NULL;
    if (!object_is_column(object) || is_settled || object->ops.count || object->mismatch ||
        object->planned->is_hidden || !object->dims[0])
        return false;
    for_each_variant (variant, object->entry) {
        if (variant_info(inquiry->layout->catalog, variant)->missing_filter)
            return false;
    }
    return !inquiry_is_derived(inquiry->layout, object);
}

/* Numbers the kinds of the candidates, by object. To be freed. */
static uint32_t *find_kinds(const struct layout *layout, const bool *is_candidate)
{
    uint32_t *kinds = xcalloc(layout->object_count, sizeof *kinds);
    AUTO(id_table_free) struct id_table names = {0};
    AUTO_BUFFER struct buffer name = {0};
    for_each_object (object, layout) {
        if (!is_candidate[object->id])
            continue;
        name.size = 0;
        put_u64(&name, object->element_size);
        for (const char *c = path_name(object->entry->path); *c; c++)
            buffer_append(&name, c, !isdigit((unsigned char)*c));
        kinds[object->id] = id_table_add(&names, name.data, name.size);
    }
    return kinds;
}

bool *inquiry_pick_samples(const struct inquiry *inquiry, const bool *is_candidate)
{
    size_t count = inquiry->layout->object_count;
    AUTO_FREE uint32_t *kinds = find_kinds(inquiry->layout, is_candidate);
    AUTO_FREE uint32_t *sizes = xcalloc(count, sizeof *sizes);
    AUTO_FREE uint32_t *seen = xcalloc(count, sizeof *seen);
    bool *is_sample = xcalloc(count, sizeof *is_sample);
    for (size_t id = 0; id < count; id++)
        sizes[kinds[id]] += is_candidate[id];
    for (size_t id = 0; id < count; id++)
        is_sample[id] = is_candidate[id] &&
                        seen[kinds[id]]++ % divide_up(sizes[kinds[id]], SAMPLES_PER_KIND) == 0;
    return is_sample;
}

void inquiry_keep_kinds(const struct inquiry *inquiry, const bool *is_hit, bool *is_candidate)
{
    size_t count = inquiry->layout->object_count;
    AUTO_FREE uint32_t *kinds = find_kinds(inquiry->layout, is_candidate);
    AUTO_FREE bool *has_hit = xcalloc(count, sizeof *has_hit);
    for (size_t id = 0; id < count; id++)
        has_hit[kinds[id]] |= is_hit[id];
    for (size_t id = 0; id < count; id++)
        is_candidate[id] &= has_hit[kinds[id]];
}
