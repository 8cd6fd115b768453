/* Finds a scalar or an attribute that counts its input's rows, and so would be wrong for the
 * output. */
#include <math.h>
#include <string.h>

#include "comm/comm.h"
#include "doubts/inquiry.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    MIN_UNNAMED_COUNT = 8 /* a smaller number is too often equal to some length by chance */
};

static const char *const counting_words[] = {"num",     "count",  "size",  "rows",  "len",
                                             "entries", "events", "shape", "total", NULL};
static const char *const other_words[] = {"dim",    "version", "rank", "proc", "task",  "file",
                                          "thread", "node",    "seed", "max",  "chunk", NULL};
#define OTHER_NAMES "id, step, time, iteration, cycle, run, subrun, index"

static bool contains_any(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words != NULL;
}

static const char *name_of(const struct object_layout *object)
{
    return object->entry->attribute ? object->entry->attribute : path_name(object->entry->path);
}

static bool is_shape(const struct object_layout *object)
{
    return strcasestr(name_of(object), "shape") && object->info->fields.rank == 1 &&
           object->info->dims[0] > 1;
}

static bool is_named_as_count(const struct object_layout *object)
{
    return strchr("nN", *name_of(object)) || contains_any(name_of(object), counting_words);
}

static bool is_candidate(const struct object_layout *object)
{
    if (object->action != ACTION_VALUE || object->planned->rule ||
        object->planned->rule_kind != RULE_NONE || object->has_pointers ||
        entry_inputs(object->entry) < 2)
        return false;
    return (shape_volume(object->info->fields.rank, object->info->dims) == 1 || is_shape(object)) &&
           !contains_any(name_of(object), other_words) &&
           text_index_in(OTHER_NAMES, ',', name_of(object)) < 0;
}

/* Its first number if that could count rows, or else -1. A float needs a telling name. */
static int64_t count_in(const struct object_info *info, bool may_be_float)
{
    long double numbers[MAX_RANK];
    if (!info_numbers(info, numbers, MAX_RANK) || !(numbers[0] >= 0 && numbers[0] < 0x1p62L) ||
        numbers[0] != floorl(numbers[0]))
        return -1;
    AUTO_H5 hid_t type = type_decode(info->type);
    return may_be_float || H5Tget_class(type) == H5T_INTEGER ? (int64_t)numbers[0] : -1;
}

/* By object: the rows fingerprint that its values would have as lengths. To be freed. */
static uint64_t *fingerprint_values(const struct inquiry *inquiry)
{
    const struct layout *layout = inquiry->layout;
    AUTO_FREE bool *is_wanted = xcalloc(layout->object_count, sizeof *is_wanted);
    AUTO_FREE bool *is_named = xcalloc(layout->object_count, sizeof *is_named);
    for_each_object (object, layout) {
        is_wanted[object->id] = is_candidate(object);
        is_named[object->id] = is_wanted[object->id] && is_named_as_count(object);
    }
    /* Many entries share an info, and converting a value is slow. 0 is unknown, and 1 is no count.
     */
    AUTO_FREE int64_t(*counts)[2] = xcalloc(layout->catalog->infos.count, sizeof *counts);
    uint64_t *fingerprints = xcalloc(layout->object_count, sizeof *fingerprints);
    vec_each (own, inquiry->input_entries) {
        if (!is_wanted[own->entry])
            continue;
        int64_t *known = &counts[own->info][is_named[own->entry]];
        if (!*known)
            *known = 2 + count_in(&layout->catalog->infos.at[own->info], is_named[own->entry]);
        fingerprints[own->entry] += rows_fingerprint(own->input, (uint64_t)(*known - 2));
    }
    comm_allreduce_sum(fingerprints, layout->object_count);
    return fingerprints;
}

/* The concatenated arrays by their rows in each input, under themselves, their group, and ANYWHERE.
 */
struct columns {
    struct id_table keys;
    VEC(const struct object_layout *) at_key;
};
#define ANYWHERE NOT_FOUND

static void add_column(struct columns *columns, const struct object_layout *object, uint32_t place)
{
    const uint64_t key[] = {place, entry_rows_fingerprint(object->entry)};
    if (id_table_add(&columns->keys, key, sizeof key) == columns->at_key.count)
        vec_append(&columns->at_key, object);
}

static const struct object_layout *find_column(const struct columns *columns, uint32_t place,
                                               uint64_t fingerprint)
{
    const uint64_t key[] = {place, fingerprint};
    uint32_t id = id_table_find(&columns->keys, key, sizeof key);
    return id < columns->at_key.count ? columns->at_key.at[id] : NULL;
}

/* The further away the array is, the more else must speak for it. */
static const struct object_layout *counted_array(const struct columns *columns,
                                                 const struct object_layout *object,
                                                 uint64_t fingerprint)
{
    bool is_named = is_named_as_count(object), differs = object->entry->variant_count > 1;
    const struct object_layout *array = find_column(columns, object->entry->parent, fingerprint);
    if (!array && (is_named || differs))
        array = find_column(columns, ANYWHERE, fingerprint);
    if (array && is_shape(object))
        return (hsize_t)array->rank == object->info->dims[0] ? array : NULL;
    return is_named || differs || count_in(object->info, false) >= MIN_UNNAMED_COUNT ? array : NULL;
}

bool doubt_row_counts(struct inquiry *inquiry, struct error *error)
{
    (void)error;
    const struct layout *layout = inquiry->layout;
    AUTO_FREE uint64_t *fingerprints = fingerprint_values(inquiry);
    struct columns columns = {0};
    for_each_object (object, layout) {
        if (!comm_is_root() || !object_is_column(object) || !object->dims[0] ||
            inquiry->is_doubted[object->id])
            continue;
        add_column(&columns, object, object->id);
        add_column(&columns, object, object->entry->parent);
        add_column(&columns, object, ANYWHERE);
    }
    for_each_object (object, layout) {
        const struct object_layout *array =
            fingerprints[object->id] ? counted_array(&columns, object, fingerprints[object->id])
                                     : NULL;
        if (!array)
            continue;
        AUTO_FREE char *evidence = text_format(
            "equals the rows of %s in every input, but not in the output", array->entry->path);
        inquiry_add(inquiry, (struct doubt){.object = object,
                                            .evidence = evidence,
                                            .condition = "if it counts them",
                                            .rule = is_shape(object) ? "[0]=sum" : "=sum"});
    }
    id_table_free(&columns.keys);
    free(columns.at_key.at);
    return true;
}
