#include "origins/origins_read.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "util/varint.h"

bool origins_find_maps(struct bytes frame, const char *dataset, map_list *maps, struct arena *arena)
{
    struct decoder decoder = {.rest = frame};
    AUTO_BUFFER struct buffer path = {0};
    AUTO_VEC map_list known = {0};
    while (decoder.rest.size) {
        take_prefixed(&decoder, &path);
        size_t back = take_at_most(&decoder, known.count);
        if (!back || !known.at)
            vec_append(&known, take_blob(&decoder));
        struct bytes map = known.at[known.count - (back ? back : 1)];
        if (map.size && bytes_equal(buffer_bytes(&path), bytes_of(dataset, strlen(dataset))))
            vec_append(maps, bytes_of(arena_copy(arena, map.data, map.size), map.size));
    }
    return !decoder.is_broken;
}

static bool are_lost(struct error *error)
{
    return fail(error, "the file has lost the origins that its manifest lists, as when h5repack "
                       "has written it again; ask the file that h5concat wrote");
}

static bool read_maps(const char *output, const struct annex *origins, const char *dataset,
                      map_list *maps, struct arena *arena, struct error *error)
{
    AUTO(annex_reader_close)
    struct annex_reader reader = {.fd = open(output, O_RDONLY | O_CLOEXEC), .annex = *origins};
    AUTO_BUFFER struct buffer frame = {0};
    if (reader.fd < 0)
        return fail(error, "%s; give a merged file that can be read", strerror(errno));
    if (!annex_check(output, origins, -1, 0, error))
        return are_lost(error);
    for (uint64_t position = 0; position < origins->size;) {
        if (!annex_read_frame(&reader, &position, &frame) ||
            !origins_find_maps(buffer_bytes(&frame), dataset, maps, arena))
            return are_lost(error);
    }
    return true;
}

static bool explain(enum trace trace, const char *reason, int given,
                    const struct manifest_dataset *dataset, struct error *error)
{
    if (trace == TRACE_UNKNOWN)
        return fail(error, "%s", reason);
    if (trace == TRACE_HOLE)
        return fail(error, "no input had it, so it holds the fill value");
    if (trace == TRACE_SEVERAL && given < dataset->rank)
        return fail(error, "it comes from several inputs; give an index for each of the %d axes",
                    dataset->rank);
    if (trace == TRACE_SEVERAL)
        return fail(error, "it is a corner that several tiles share");
    return are_lost(error);
}

bool origins_trace(const char *output, const struct manifest *manifest,
                   const struct manifest_dataset *dataset, struct element *element,
                   struct error *error)
{
    if (!manifest->origins.version)
        return fail(error, "its manifest lacks the origins, which the release that merged it did "
                           "not record; the manifest's inputs are in the order of their rows");
    if (manifest->origins.version > ORIGINS_VERSION)
        return fail(error,
                    "its origins have format version %" PRIu64
                    ", and this h5concat reads %d; use a newer one",
                    manifest->origins.version, ORIGINS_VERSION);
    AUTO_VEC map_list maps = {0};
    AUTO(arena_free) struct arena arena = {0};
    if (!read_maps(output, &manifest->origins, dataset->path, &maps, &arena, error))
        return false;

    int given = element->count;
    for (size_t layer = maps.count; layer-- > 0;) {
        const char *reason;
        enum trace trace = origin_map_trace(maps.at[layer], element, &reason);
        if (trace != TRACE_FOUND)
            return explain(trace, reason, given, dataset, error);
        if (element->input != EARLIER_OUTPUT)
            return element->input < manifest->inputs.count || are_lost(error);
    }
    return fail(error, "it was in the file before -a or keys wrote that again, and the file had no "
                       "origins then");
}
