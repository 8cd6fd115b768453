/*
 * The rule codes: numbers into a list of categories, which each input has made by itself. The lists
 * become one, with each category where it first came, and every input's codes are changed to suit.
 * Tables that are sorted stay so, since pandas' queries search them by halves.
 */
#include <math.h>
#include <string.h>

#include "comm/comm.h"
#include "conventions/steps.h"
#include "hdf5/packed_values.h"
#include "hdf5/type_promote.h"
#include "read/rule_match.h"
#include "util/arith.h"
#include "util/text.h"

enum {
    WHOLE = -1
};

typedef VEC(uint32_t) id_list;

/* One list, in all inputs. */
struct category_list {
    const struct entry *entry;
    struct bytes type;    /* that holds those of all inputs */
    const char *field;    /* of a compound, whose other numbers count its rows; or NULL */
    struct id_table own;  /* the packed categories that this rank has met */
    id_list first_inputs; /* by those */
    VEC(id_list) inputs;  /* each of this rank's lists in turn, as ids in `own` */
    size_t next;          /* of those, while they are revised */
    struct id_table united;
    bool differs;
};

/* A dataset of codes, or a field of one. */
struct coded {
    const struct entry *entry;
    int member;
    size_t list;
};

struct uniter {
    struct scan_result *scan;
    VEC(struct category_list) lists;
    VEC(struct coded) codes; /* by entry */
    struct arena arena;
};

static void uniter_free(struct uniter *uniter)
{
    vec_each (list, &uniter->lists) {
        id_table_free(&list->own);
        id_table_free(&list->united);
        free(list->first_inputs.at);
        vec_each (ids, &list->inputs)
            free(ids->at);
        free(list->inputs.at);
    }
    free(uniter->lists.at);
    free(uniter->codes.at);
    arena_free(&uniter->arena);
}

/* Of the inputs in which it has rows. Negative if there is none. */
static hid_t common_type(const struct catalog *catalog, const struct entry *entry)
{
    hid_t common = H5I_INVALID_HID;
    for_each_variant (variant, entry) {
        const struct object_info *info = variant_info(catalog, variant);
        if (info->fields.is_empty)
            continue;
        AUTO_H5 hid_t own = type_decode(info->type), so_far = common;
        common = so_far < 0 ? H5Tcopy(own) : type_common(so_far, own);
        if (common < 0)
            return common;
    }
    return common < 0 ? type_decode(variant_info(catalog, entry->variants)->type) : common;
}

/* pandas makes a field an array of one. */
static hid_t code_type(hid_t type, int member)
{
    hid_t own = member == WHOLE ? H5Tcopy(type) : H5Tget_member_type(type, (unsigned)member);
    if (H5Tget_class(own) != H5T_ARRAY)
        return own;
    AUTO_H5 hid_t array = own;
    hid_t element = H5Tget_super(array);
    if (H5Tget_size(element) == H5Tget_size(array))
        return element;
    h5_release(&element);
    return H5Tcopy(array);
}

static bool code_field(hid_t type, int member, struct numeric_field *field)
{
    AUTO_H5 hid_t own = code_type(type, member);
    size_t offset = member == WHOLE ? 0 : H5Tget_member_offset(type, (unsigned)member);
    return H5Tget_class(own) == H5T_INTEGER && numeric_field_of(own, offset, field) &&
           field->is_plain;
}

static bool add_list(struct uniter *uniter, const struct entry *entry, const char *field,
                     size_t *index, struct error *error)
{
    const struct catalog *catalog = &uniter->scan->catalog;
    for (*index = 0; *index < uniter->lists.count; ++*index) {
        if (uniter->lists.at[*index].entry == entry)
            return true;
    }
    bool is_list = is_sound_dataset(catalog, entry);
    for_each_variant (variant, entry)
        is_list &= variant_info(catalog, variant)->fields.rank == 1;
    if (!is_list)
        return fail(error, "%s is not a list that can be read in all inputs", entry->path);
    AUTO_H5 hid_t type = common_type(catalog, entry);
    if (type < 0)
        return fail(error, "no type holds the categories that the inputs have in %s", entry->path);
    if (field && (H5Tget_class(type) != H5T_COMPOUND || H5Tget_member_index(type, field) < 0 ||
                  type_has_pointers(type)))
        return fail(error, "%s has no field %s of a fixed size", entry->path, field);
    struct buffer encoded = {0};
    type_encode(type, &encoded);
    vec_append(&uniter->lists,
               (struct category_list){.entry = entry,
                                      .type = arena_adopt_buffer(&uniter->arena, &encoded),
                                      .field = field});
    return true;
}

/* A * in the rule's dataset stands for the name of a field. One that has no list is no code. */
static bool add_codes(struct uniter *uniter, const struct entry *entry, const struct rule *rule,
                      hid_t type, int member, struct error *error)
{
    const struct catalog *catalog = &uniter->scan->catalog;
    const char *pattern = rule->categories.path, *star = strchr(pattern, '*');
    AUTO_FREE char *field = member == WHOLE ? NULL : type_member_name(type, (unsigned)member);
    AUTO_FREE char *name =
        star && field ? text_format("%.*s%s%s", (int)(star - pattern), pattern, field, star + 1)
                      : xstrdup(pattern);
    AUTO_FREE char *path = path_beside(entry->path, name);
    uint32_t id = catalog_find(catalog, path, NULL);
    if (id == NOT_FOUND)
        return star || rule->precedence == FROM_PRESET ||
               fail(error, "no input has the dataset %s", path);
    struct coded coded = {.entry = entry, .member = member};
    struct numeric_field unused;
    if (!is_sound_dataset(catalog, entry) || type_has_pointers(type) ||
        !code_field(type, member, &unused) ||
        variant_info(catalog, entry->variants)->fields.rank < 1)
        return fail(error, "codes is for arrays of plain integers");
    if (!add_list(uniter, &catalog->entries.at[id], rule->categories.column, &coded.list, error))
        return false;
    vec_append(&uniter->codes, coded);
    return true;
}

static bool find_codes(struct uniter *uniter, struct error *error)
{
    const struct scan_result *scan = uniter->scan;
    bool has_rule = false;
    vec_each (rule, &scan->rules.rules)
        has_rule |= rule_is(rule, FORM_CODES);
    for (size_t id = 0; has_rule && id < scan->catalog.entries.count; id++) {
        const struct entry *entry = &scan->catalog.entries.at[id];
        const struct object_info *info = variant_info(&scan->catalog, entry->variants);
        if (info->fields.kind != KIND_DATASET || info->problem)
            continue;
        const struct rule *rule = rule_match_entry(&scan->rules, &scan->catalog, entry);
        AUTO_H5 hid_t type =
            rule_is(rule, FORM_CODES) ? common_type(&scan->catalog, entry) : H5I_INVALID_HID;
        if (type < 0) /* the plan says what is wrong with types that do not fit */
            continue;
        bool has_fields = H5Tget_class(type) == H5T_COMPOUND && strchr(rule->categories.path, '*');
        for (int member = has_fields ? 0 : WHOLE; member < (has_fields ? H5Tget_nmembers(type) : 0);
             member++) {
            if (!add_codes(uniter, entry, rule, type, member, error))
                return fail(error, "%s: %s: %s; mend that input, or the rule '%s' (%s)",
                            input_label(scan, entry->variants->first_input), entry->path,
                            error->text, rule->text, rule->source);
        }
    }
    return true;
}

/* In a list with a field, sets each row's other integers to its number times `step`. */
static void number_rows(const struct category_list *list, struct buffer *rows, uint64_t step)
{
    AUTO_H5 hid_t type = type_decode(list->type);
    size_t size = H5Tget_size(type);
    for (int member = 0; list->field && member < H5Tget_nmembers(type); member++) {
        struct numeric_field field;
        if (member == H5Tget_member_index(type, list->field) || !code_field(type, member, &field))
            continue;
        for (size_t row = 0; row < rows->size / size; row++)
            numeric_field_store(&field, rows->data + row * size, (long double)(row * step));
    }
}

static bool read_list(struct category_list *list, const struct input_cursor *own,
                      struct reader *reader, struct error *error)
{
    const struct input_entry *found =
        own->view.input_entries[list->entry - own->view.catalog->entries.at];
    vec_append(&list->inputs, (id_list){0});
    if (!found || !found->rows)
        return true;
    struct box all = {.rank = 1, .count = {found->rows}};
    AUTO_BUFFER struct buffer packed = {0};
    if (!reader_open(reader, own->input, list->entry->path, error) ||
        !reader_read_values(reader, &all, list->type, &packed, error))
        return false;
    number_rows(list, &packed, 0);
    AUTO_H5 hid_t type = type_decode(list->type);
    AUTO_FREE size_t *sizes = packed_element_sizes(type, found->rows, buffer_bytes(&packed));
    const unsigned char *category = packed.data;
    for (uint64_t row = 0; row < found->rows; category += sizes[row++]) {
        uint32_t id = id_table_add(&list->own, category, sizes[row]);
        if (id == list->first_inputs.count)
            vec_append(&list->first_inputs, own->input);
        vec_append(vec_last(&list->inputs), id);
    }
    return true;
}

static bool read_lists(struct uniter *uniter, struct reader *reader, struct error *error)
{
    for_each_input (own, &uniter->scan->catalog, &uniter->scan->input_entries) {
        vec_each (list, &uniter->lists) {
            if (!read_list(list, &own, reader, error))
                return false;
        }
    }
    return true;
}

struct arrival {
    uint64_t input, order;
    struct bytes category;
    struct sort_key {
        long double number;
        struct bytes text;
    } key;
};

/* Of a table's row. All keys are equal where they are neither numbers nor texts. */
static struct sort_key key_of(const struct category_list *list, hid_t type, struct bytes category)
{
    unsigned member = (unsigned)H5Tget_member_index(type, list->field);
    AUTO_H5 hid_t own = code_type(type, (int)member);
    size_t offset = H5Tget_member_offset(type, member);
    struct numeric_field field;
    if (numeric_field_of(own, offset, &field) && field.is_plain)
        return (struct sort_key){.number = numeric_field_load(&field, category.data)};
    size_t size = H5Tget_class(own) == H5T_STRING ? H5Tget_size(own) : 0;
    return (struct sort_key){.text = bytes_of(category.data + offset, size)};
}

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = &((const struct arrival *)left)->key,
                          *b = &((const struct arrival *)right)->key;
    if (a->text.size && b->text.size)
        return memcmp(a->text.data, b->text.data, a->text.size);
    return (a->number > b->number) - (a->number < b->number);
}

static bool are_all_sorted(const struct category_list *list, hid_t type)
{
    bool is_sorted = list->field != NULL;
    vec_each (ids, &list->inputs) {
        struct arrival pair[2] = {0};
        for (size_t code = 0; is_sorted && code < ids->count; code++) {
            pair[code % 2].key = key_of(list, type, list->own.keys.at[ids->at[code]]);
            is_sorted = !code || compare_keys(&pair[(code - 1) % 2], &pair[code % 2]) < 0;
        }
    }
    return !comm_any(!is_sorted);
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;
    return a->input == b->input ? compare_u64(a->order, b->order) : compare_u64(a->input, b->input);
}

static uint32_t united_id(const struct category_list *list, uint32_t own_id)
{
    return id_table_find(&list->united, list->own.keys.at[own_id].data,
                         list->own.keys.at[own_id].size);
}

static void unite(struct category_list *list)
{
    AUTO_BUFFER struct buffer message = {0};
    for (size_t id = 0; id < list->own.keys.count; id++) {
        put_u64(&message, list->first_inputs.at[id]);
        put_bytes(&message, list->own.keys.at[id]);
    }
    comm_allgather(&message);
    AUTO_H5 hid_t type = type_decode(list->type);
    bool stays_sorted = are_all_sorted(list, type);
    AUTO_VEC VEC(struct arrival) arrivals = {0};
    for (struct bytes rest = buffer_bytes(&message); rest.size;) {
        struct arrival arrival = {.input = get_u64(&rest), .order = arrivals.count};
        arrival.category = get_bytes(&rest);
        if (stays_sorted)
            arrival.key = key_of(list, type, arrival.category);
        vec_append(&arrivals, arrival);
    }
    vec_sort(&arrivals, stays_sorted ? compare_keys : compare_arrivals);
    vec_each (arrival, &arrivals)
        id_table_add(&list->united, arrival->category.data, arrival->category.size);

    bool differs = false;
    vec_each (ids, &list->inputs) {
        differs |= ids->count != list->united.keys.count;
        for (size_t code = 0; code < ids->count; code++)
            differs |= united_id(list, ids->at[code]) != code;
    }
    list->differs = comm_any(differs);
}

/* The first input that has the list gets the union, and the others lose theirs. */
static void replace_list(struct revision *revision, const struct category_list *list)
{
    if (revision->input != list->entry->variants->first_input) {
        revision_remove(revision, list->entry->path, NULL);
        return;
    }
    AUTO_BUFFER struct buffer values = {0};
    vec_each (category, &list->united.keys)
        buffer_append(&values, category->data, category->size);
    number_rows(list, &values, 1);
    revision_convert(revision, list->entry->path,
                     &(struct conversion){.type = list->type,
                                          .is_replaced = true,
                                          .values = buffer_bytes(&values),
                                          .rows = list->united.keys.count});
}

/* A type like `type` in which this member holds as many codes. */
static hid_t widen_codes(hid_t type, int member, size_t count)
{
    struct numeric_field field;
    if (!code_field(type, member, &field))
        return H5Tcopy(type);
    uint32_t size = field.size;
    while (count > ldexpl(1, 8 * (int)size - (field.kind == NUMBER_SIGNED)) - 1)
        size *= 2;
    if (size == field.size)
        return H5Tcopy(type);
    AUTO_H5 hid_t code = code_type(type, member);
    H5Tset_precision(code, 8 * (size_t)size);
    if (member == WHOLE)
        return H5Tcopy(code);

    int members = H5Tget_nmembers(type);
    AUTO_FREE hid_t *types = xcalloc((size_t)members, sizeof *types);
    for (int i = 0; i < members; i++)
        types[i] = H5Tget_member_type(type, (unsigned)i);
    AUTO_H5 hid_t narrow = types[member];
    hsize_t ones[MAX_RANK];
    int rank = H5Tget_class(narrow) == H5T_ARRAY ? H5Tget_array_dims2(narrow, ones) : 0;
    types[member] = rank ? H5Tarray_create2(code, (unsigned)rank, ones) : H5Tcopy(code);
    hid_t widened = type_with_members(type, types);
    for (int i = 0; i < members; i++)
        h5_release(&types[i]);
    return widened;
}

/* `first` to `end` are all the codes of one dataset. */
static void recode(const struct uniter *uniter, struct revision *revision,
                   const struct coded *first, const struct coded *end)
{
    AUTO_H5 hid_t type = common_type(revision->view->catalog, first->entry);
    for (const struct coded *coded = first; coded < end; coded++) {
        AUTO_H5 hid_t narrow = type;
        type = widen_codes(narrow, coded->member, uniter->lists.at[coded->list].united.keys.count);
    }
    AUTO_BUFFER struct buffer maps = {0};
    for (const struct coded *coded = first; coded < end; coded++) {
        const struct category_list *list = &uniter->lists.at[coded->list];
        const id_list *ids = &list->inputs.at[list->next];
        AUTO_FREE int64_t *map = xcalloc(ids->count, sizeof *map);
        for (size_t code = 0; code < ids->count; code++)
            map[code] = united_id(list, ids->at[code]);
        struct numeric_field field;
        code_field(type, coded->member, &field);
        if (list->differs)
            put_code_map(&maps, &field, map, ids->count);
    }
    const struct object_info *info = input_view_info(revision->view, first->entry->path, NULL);
    AUTO_BUFFER struct buffer encoded = {0};
    type_encode(type, &encoded);
    if (maps.size && info && !info->fields.is_empty)
        revision_convert(
            revision, first->entry->path,
            &(struct conversion){.type = buffer_bytes(&encoded), .code_maps = buffer_bytes(&maps)});
}

static bool revise(void *context, struct revision *revision, struct error *error)
{
    (void)error;
    struct uniter *uniter = context;
    for (size_t first = 0, end = 0; first < uniter->codes.count; first = end) {
        while (end < uniter->codes.count &&
               uniter->codes.at[end].entry == uniter->codes.at[first].entry)
            end++;
        recode(uniter, revision, uniter->codes.at + first, uniter->codes.at + end);
    }
    vec_each (list, &uniter->lists) {
        if (list->differs)
            replace_list(revision, list);
        list->next++;
    }
    return true;
}

bool categories_unite(struct harmoniser *harmoniser, struct error *error)
{
    struct scan_result *scan = harmoniser->scan;
    AUTO(uniter_free) struct uniter uniter = {.scan = scan};
    if (!find_codes(&uniter, error))
        return false;
    if (!uniter.lists.count)
        return true;
    struct reader *reader = scan_new_reader(scan, 1);
    bool ok = read_lists(&uniter, reader, error);
    reader_free(reader);
    if (!comm_all_ok(ok, error))
        return false;
    bool any_differs = false;
    vec_each (list, &uniter.lists) {
        unite(list);
        any_differs |= list->differs;
        AUTO_FREE char *selector = selector_of(list->entry->path, NULL);
        add_implied_rule(scan, "the rule codes", "%s=same", selector);
    }
    return !any_differs || scan_revise(scan, revise, &uniter, error);
}
