/* The input is a map of origins, a recipe, and one line of a recipe. */
#include "fuzz.h"
#include "origins/origin_map.h"
#include "undo/item.h"
#include "util/varint.h"

/* What is accepted must be written as something that is read the same. */
static void try_line(const struct recipe_line *line)
{
    AUTO(item_free) struct item item = {0};
    AUTO(item_free) struct item again = {0};
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    if (!item_decode(line, &item))
        return;
    struct recipe_line written = item_encode(&item, &first);
    assert(item_decode(&written, &again));
    item_encode(&again, &second);
    assert(bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *reason;
    origin_map_trace(bytes_of(data, size), &(struct element){.count = 1, .index = {3}}, &reason);

    AUTO(recipe_free) struct recipe recipe = {0};
    if (recipe_decode(bytes_of(data, size), &(struct recipe){0}, &recipe)) {
        vec_each (line, &recipe.lines)
            try_line(line);
    }

    struct decoder decoder = {.rest = bytes_of(data, size)};
    struct recipe_line line = {.name = bytes_of("/x", sizeof "/x"), .form = take_blob(&decoder)};
    line.details = decoder.rest;
    try_line(&line);
    return 0;
}
