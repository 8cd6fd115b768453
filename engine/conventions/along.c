/*
 * --along, and finding without it the one coordinate in which netCDF files differ. Where the
 * evidence is not clear, nothing is done here, and the preset's rule same refuses with advice.
 */
#include <math.h>
#include <string.h>

#include "conventions/coordinate_pieces.h"
#include "conventions/scalar_axis.h"
#include "conventions/steps.h"
#include "read/netcdf4_model.h"
#include "scan/input_order.h"
#include "scan/netcdf.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

#define SOURCE "--along"
#define PIECE_ATTRIBUTE "_h5concat_piece" /* where it starts, and the length of all */

static const long double ROUNDING = 1e-5; /* of a value that only seems to differ */

static bool is_dimension(const struct catalog *catalog, const struct entry *entry)
{
    bool is_scale = false;
    for_each_variant (variant, entry)
        is_scale |= variant_info(catalog, variant)->fields.is_scale;
    return is_scale;
}

static bool is_scalar(const struct catalog *catalog, const struct entry *entry)
{
    bool has_no_axis = false;
    for_each_variant (variant, entry) {
        const struct object_fields *fields = &variant_info(catalog, variant)->fields;
        has_no_axis |= fields->kind == KIND_DATASET && fields->rank == 0 && !fields->stack_height;
    }
    return has_no_axis;
}

static bool add_axis_if_scalar(struct scan_result *scan, const char *path, struct error *error)
{
    const struct entry *entry = &scan->catalog.entries.at[catalog_find(&scan->catalog, path, NULL)];
    return !is_scalar(&scan->catalog, entry) || scalar_axis_add(scan, path, error);
}

static void add_same_rule(struct scan_result *scan)
{
    add_implied_rule(scan, SOURCE, "/**=same");
    vec_last(&scan->rules.rules)->spares_attributes = true;
}

static void add_along_rules(struct scan_result *scan, const char *name)
{
    add_same_rule(scan);
    add_implied_rule(scan, SOURCE, "/**=along:%s", name);
}

/* Whether some input has this dimension, but not all of the variables along it. */
static bool has_scattered_variables(const struct catalog *catalog, const struct entry *dimension)
{
    uint64_t inputs = entry_inputs(dimension);
    vec_each (entry, &catalog->entries) {
        if (entry_inputs(entry) < inputs &&
            info_axis_of(variant_info(catalog, entry->variants), entry->path, dimension->path) >= 0)
            return true;
    }
    return false;
}

/*
 * Marks the coordinates that may show how the files fit. Files with records are appended as they
 * come, so they have one at most: that of the records, if the files hold different variables.
 */
static bool mark_candidates(const struct scan_result *scan, bool *is_candidate, bool *has_records)
{
    const struct catalog *catalog = &scan->catalog;
    AUTO(id_table_free) struct id_table auxiliary = {0};
    netcdf_list_named(catalog, "coordinates", &auxiliary);
    vec_each (entry, &catalog->entries) {
        const struct object_fields *first = &variant_info(catalog, entry->variants)->fields;
        *has_records |= first->unlimited && !first->is_stack_dimension;
    }
    size_t count = 0;
    vec_each (entry, &catalog->entries) {
        bool is_coordinate = is_dimension(catalog, entry)
                                 ? !netcdf_is_bare_dimension(catalog, entry->path)
                                 : is_scalar(catalog, entry) &&
                                       netcdf_is_listed(&auxiliary, entry) &&
                                       entry_values_differ(catalog, entry) &&
                                       !netcdf_differs_by_variable(catalog, entry);
        if (!is_coordinate || !is_sound_dataset(catalog, entry) || user_rule(scan, entry))
            continue;
        if (*has_records && !(variant_info(catalog, entry->variants)->fields.unlimited & 1 &&
                              has_scattered_variables(catalog, entry)))
            continue;
        is_candidate[entry - catalog->entries.at] = true;
        count++;
    }
    return *has_records ? count == 1 : count > 0;
}

/* The pieces of the one coordinate that differs, or none. A dimension outweighs any scalars. */
static piece_list find_differing(const struct catalog *catalog, const piece_list *all)
{
    piece_list found[2] = {0};
    size_t counts[2] = {0};
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        bool differs = false;
        for (; end < all->count && all->at[end].entry == all->at[first].entry; end++)
            differs |= all->at[end].digest != all->at[first].digest;
        bool is_minor = is_scalar(catalog, &catalog->entries.at[all->at[first].entry]);
        counts[is_minor] += differs;
        if (differs)
            found[is_minor] = (piece_list){.at = all->at + first, .count = end - first};
    }
    size_t kind = counts[0] ? 0 : 1;
    return counts[kind] == 1 ? found[kind] : (piece_list){0};
}

static int compare_starts(const void *left, const void *right)
{
    const struct coordinate_piece *a = left, *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return a->digest == b->digest ? compare_u64(a->input, b->input)
                                  : compare_u64(a->digest, b->digest);
}

static void find_directions(const piece_list *pieces, bool *rises, bool *falls)
{
    *rises = *falls = false;
    vec_each (piece, pieces) {
        *rises |= piece->rises;
        *falls |= piece->falls;
    }
}

/* Sorts pieces that all run one way. False if two overlap, or differ only by rounding. */
static bool sort_by_value(piece_list *pieces, bool falls, bool is_time)
{
    vec_each (piece, pieces) {
        piece->first = falls ? -piece->first : piece->first;
        piece->last = falls ? -piece->last : piece->last;
    }
    vec_sort(pieces, compare_starts);
    for (size_t i = 1; i < pieces->count; i++) {
        const struct coordinate_piece *before = &pieces->at[i - 1], *own = &pieces->at[i];
        bool may_be_rounded =
            !is_time && own->rows == 1 && before->rows == 1 &&
            (own->first != floorl(own->first) || before->last != floorl(before->last));
        if (own->digest != before->digest &&
            own->first - before->last <= (may_be_rounded ? ROUNDING * fabsl(own->first) : 0))
            return false;
    }
    return true;
}

/* Where each input's piece starts in the whole, which has the distinct ones in order. */
struct arrangement {
    const char *path;
    int64_t *starts; /* by input; -1 without a piece */
    bool *is_first;  /* by input: no input before it has its piece */
    int64_t length;
    bool has_repeats;
};

static void arrangement_free(struct arrangement *arrangement)
{
    free(arrangement->starts);
    free(arrangement->is_first);
}

static void arrange(const piece_list *pieces, size_t inputs, struct arrangement *arrangement)
{
    arrangement->starts = memset(xcalloc(inputs, sizeof(int64_t)), 0xff, inputs * sizeof(int64_t));
    arrangement->is_first = xcalloc(inputs, sizeof(bool));
    AUTO(id_table_free) struct id_table digests = {0};
    AUTO_FREE int64_t *starts = xcalloc(pieces->count, sizeof *starts);
    vec_each (piece, pieces) {
        size_t known = digests.keys.count;
        uint32_t id = id_table_add(&digests, &piece->digest, sizeof piece->digest);
        if (id == known) {
            starts[id] = arrangement->length;
            arrangement->length += (int64_t)piece->rows;
        }
        arrangement->starts[piece->input] = starts[id];
        arrangement->is_first[piece->input] = id == known;
        arrangement->has_repeats |= id < known;
    }
}

static bool mark_piece(void *context, struct revision *revision, struct error *error)
{
    (void)error;
    const struct arrangement *arrangement = context;
    const int64_t numbers[] = {arrangement->starts[revision->input], arrangement->length};
    if (numbers[0] >= 0)
        describe_numbers_attribute(revision_edit(revision, arrangement->path, PIECE_ATTRIBUTE),
                                   H5T_NATIVE_INT64, 1, COUNT_OF(numbers), numbers);
    return true;
}

/* Several files have each piece, with other variables. So the pieces are tiles. */
static bool join_as_tiles(struct scan_result *scan, struct arrangement *arrangement,
                          struct error *error)
{
    add_implied_rule(scan, SOURCE,
                     "/**=tile:origin=scale@" PIECE_ATTRIBUTE "[0], size=scale@" PIECE_ATTRIBUTE
                     "[1]");
    add_implied_rule(scan, SOURCE, "/**@" PIECE_ATTRIBUTE "=drop");
    return scan_revise(scan, mark_piece, arrangement, error);
}

/* The inputs without a piece go last. False if the user has fixed another order. */
static bool put_in_order(struct harmoniser *harmoniser, const piece_list *pieces,
                         const struct arrangement *arrangement)
{
    struct input_set *set = harmoniser->set;
    AUTO_VEC VEC(uint32_t) order = {0};
    vec_each (piece, pieces)
        vec_append(&order, piece->input);
    for (uint32_t input = 0; input < set->inputs.count; input++) {
        if (arrangement->starts[input] < 0)
            vec_append(&order, input);
    }
    if (harmoniser->options->sort_by)
        return true;
    if (set->inputs.at->is_earlier_output && order.at && order.at[0] != 0)
        return false;
    harmoniser->is_reordered = input_order_set(set, order.at);
    return true;
}

static bool join_pieces(struct harmoniser *harmoniser, piece_list pieces, bool has_records,
                        struct error *error)
{
    struct scan_result *scan = harmoniser->scan;
    const struct entry *entry = &scan->catalog.entries.at[pieces.at->entry];
    AUTO_FREE char *path = xstrdup(entry->path);
    bool rises, falls;
    find_directions(&pieces, &rises, &falls);
    bool are_labels = rises && falls, are_apart = true;
    if (!are_labels && !sort_by_value(&pieces, falls, netcdf_is_time(&scan->catalog, entry)))
        return true;
    AUTO(arrangement_free) struct arrangement arrangement = {.path = path};
    arrange(&pieces, scan->set->inputs.count, &arrangement);
    if (are_labels && !coordinate_labels_are_distinct(scan, pieces.at->entry, arrangement.is_first,
                                                      &are_apart, error))
        return false;
    bool is_grid = arrangement.has_repeats && (is_scalar(&scan->catalog, entry) ||
                                               has_scattered_variables(&scan->catalog, entry));
    if (!are_apart || (!is_grid && (arrangement.has_repeats || has_records)))
        return true;
    if (!is_grid && !put_in_order(harmoniser, &pieces, &arrangement))
        return true;
    if (harmoniser->is_reordered)
        return true;

    notices_add(harmoniser->notices, path,
                "the files are joined along %s, the one coordinate in which they differ",
                path_name(path));
    if (!add_axis_if_scalar(scan, path, error))
        return false;
    if (is_grid)
        return join_as_tiles(scan, &arrangement, error);
    add_along_rules(scan, path);
    return true;
}

/* Files that each hold some of the variables for one stretch cannot go end to end. */
static bool join_if_grid(struct scan_result *scan, const char *name, bool *is_grid,
                         struct error *error)
{
    const struct catalog *catalog = &scan->catalog;
    uint32_t id = catalog_find(catalog, name, NULL);
    const struct entry *entry = &catalog->entries.at[id];
    if (!is_sound_dataset(catalog, entry) || user_rule(scan, entry) ||
        netcdf_is_bare_dimension(catalog, name) || !has_scattered_variables(catalog, entry))
        return true;
    AUTO_FREE bool *is_wanted = xcalloc(catalog->entries.count, sizeof *is_wanted);
    AUTO_VEC piece_list pieces = {0};
    is_wanted[id] = true;
    if (!coordinate_pieces_read(scan, is_wanted, &pieces, error))
        return false;
    bool rises, falls;
    find_directions(&pieces, &rises, &falls);
    if ((rises && falls) || !sort_by_value(&pieces, falls, netcdf_is_time(catalog, entry)))
        return true;
    AUTO(arrangement_free) struct arrangement arrangement = {.path = name};
    arrange(&pieces, scan->set->inputs.count, &arrangement);
    *is_grid = arrangement.has_repeats;
    return !*is_grid || join_as_tiles(scan, &arrangement, error);
}

/* Groups may each have a dimension of that name. */
static bool join_as_asked(struct harmoniser *harmoniser, struct error *error)
{
    struct scan_result *scan = harmoniser->scan;
    const char *name = harmoniser->options->along;
    AUTO_FREE char *wanted = strchr(name, '/') ? path_beside("/", name) : NULL;
    AUTO_STRINGS strings paths = {0};
    AUTO_STRINGS strings dimensions = {0};
    vec_each (entry, &scan->catalog.entries) {
        if (is_dimension(&scan->catalog, entry))
            vec_append(&dimensions, xstrdup(path_name(entry->path)));
        if ((wanted ? text_equal(entry->path, wanted) : text_equal(path_name(entry->path), name)) &&
            !entry->source &&
            (is_dimension(&scan->catalog, entry) || is_scalar(&scan->catalog, entry)))
            vec_append(&paths, xstrdup(entry->path));
    }
    AUTO_FREE char *list = text_list(&dimensions);
    if (!paths.count)
        return fail(error, "%s: no input has a dimension or a scalar named %s; %s%s",
                    input_label(scan, 0), name,
                    *list ? "give --along one of "
                          : "name an axis by its number, as in --rule '/x=concat:1'",
                    list);
    bool is_grid = false;
    if (paths.count == 1 && !join_if_grid(scan, paths.at[0], &is_grid, error))
        return false;
    if (is_grid)
        return true;
    vec_each (path, &paths) {
        if (!add_axis_if_scalar(scan, *path, error))
            return false;
    }
    add_along_rules(scan, paths.count == 1 ? paths.at[0] : name);
    return true;
}

bool along_choose(struct harmoniser *harmoniser, struct error *error)
{
    struct scan_result *scan = harmoniser->scan;
    if (harmoniser->options->along)
        return join_as_asked(harmoniser, error);
    if (!text_equal(scan->rules.preset, "netcdf") || scan->set->inputs.count < 2)
        return true;
    AUTO_FREE bool *is_candidate = xcalloc(scan->catalog.entries.count, sizeof *is_candidate);
    AUTO_VEC piece_list all = {0};
    bool has_records = false;
    if (!mark_candidates(scan, is_candidate, &has_records))
        return true;
    if (!coordinate_pieces_read(scan, is_candidate, &all, error))
        return false;
    piece_list pieces = find_differing(&scan->catalog, &all);
    if (pieces.count)
        return join_pieces(harmoniser, pieces, has_records, error);
    if (has_records && all.count > 1) {
        notices_add(
            harmoniser->notices, "",
            "the files hold different variables for the same records, so those stand side by side");
        add_same_rule(scan);
    }
    return true;
}
