#include "publish/split_statistics.h"

#include "publish/publish.h"

void manifest_list_free(manifest_list *list)
{
    vec_each (manifest, list)
        manifest_free(manifest);
    free(list->at);
    *list = (manifest_list){0};
}

/* Parts have the same datasets and fields. */
static void pool_moments(struct manifest *last, const manifest_list *others)
{
    for (size_t i = 0; i < last->datasets.count; i++) {
        for (size_t field = 0; field < last->datasets.at[i].statistics.count; field++) {
            struct statistics *own = &last->datasets.at[i].statistics.at[field];
            own->split_moments = own->moments;
            vec_each (other, others)
                moments_join(&own->split_moments,
                             other->datasets.at[i].statistics.at[field].moments);
            vec_each (other, others)
                other->datasets.at[i].statistics.at[field].split_moments = own->split_moments;
        }
    }
}

bool split_statistics_prepare(const struct output_lock *lock, const struct division *division,
                              uint32_t part, struct manifest *manifest, manifest_list *waiting,
                              struct error *error)
{
    if ((int64_t)waiting->count + 1 < division->parts) {
        vec_append(waiting, *manifest);
        *manifest = (struct manifest){0};
        return true;
    }
    pool_moments(manifest, waiting);
    for (uint32_t i = 0, first = part - (uint32_t)waiting->count; i < waiting->count; i++) {
        if (!publish_prepare(lock, first + i, &waiting->at[i], error))
            return false;
    }
    manifest_list_free(waiting);
    return publish_prepare(lock, part, manifest, error);
}
