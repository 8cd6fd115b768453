/* Compares the inputs' copies of an array: those that are appended, and those that `first`
 * discards. */
#include <string.h>

#include "comm/comm.h"
#include "doubts/inquiry.h"
#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

#define SAMPLE_BYTES (16 * KIB)
#define STRIDE_BYTES MIB

/* Summed over the inputs. The digests are all equal just if their variance is zero. */
struct comparison {
    uint64_t inputs, digests, squares, varying, unread;
};

static bool are_equal(const struct comparison *comparison)
{
    return !comparison->unread &&
           comparison->inputs * comparison->squares == comparison->digests * comparison->digests;
}

/* Whether one of `count` pieces differs from the one before, as those of unequal length do. */
static bool varies(uint64_t count, struct bytes packed)
{
    size_t piece = packed.size / count;
    return packed.size % count ||
           memcmp(packed.data, packed.data + piece, packed.size - piece) != 0;
}

/* A sample is the start of the first chunk, so that only that one is decoded. */
static void cut_to_sample(const struct object_info *info, struct box *box)
{
    for (int axis = 0; info->chunk && axis < box->rank; axis++)
        box->count[axis] = min_u64(box->count[axis], info->chunk[axis]);
    shape_limit(box->rank, box->count, max_u64(1, SAMPLE_BYTES / info->fields.element_size));
}

/* What one input adds to a comparison. */
struct digest {
    uint64_t sum;
    bool is_varying;
};

static bool digest_box(struct inquiry *inquiry, const struct object_layout *object,
                       const struct box *all, bool is_sample, struct digest *digest,
                       struct error *error)
{
    uint64_t first_row = 0;
    reader_for_each_box (cursor, inquiry->reader, all, STRIDE_BYTES) {
        AUTO_BUFFER struct buffer packed = {0};
        const struct box *box = &cursor.box;
        if (!reader_read_values(inquiry->reader, box, object->type, &packed, error))
            return false;
        digest->sum += checksum_values(all->count, box, object->type, buffer_bytes(&packed));
        /* A sample within one row goes by its elements, so that empty space is not read in full. */
        bool is_in_row = is_sample && all->count[0] == 1;
        digest->is_varying |=
            varies(is_in_row ? box_volume(box) : box->count[0], buffer_bytes(&packed));
        /* A box may be one row or less, so the starts of the boxes are compared too. */
        if (box_index(all, box->start) % (box_volume(all) / all->count[0]) == 0) {
            uint64_t row = bytes_hash(bytes_of(packed.data, packed.size / box->count[0]));
            digest->is_varying |= cursor.index && row != first_row;
            first_row = row;
        }
    }
    return true;
}

static bool add_unlike(struct reader *reader, struct bytes type, const struct box *all,
                       const struct box *part, struct bytes fill, uint64_t *sum,
                       struct error *error)
{
    AUTO_BUFFER struct buffer values = {0};
    reader_for_each_box (cursor, reader, part, STRIDE_BYTES) {
        buffer_resize(&values, box_volume(&cursor.box) * fill.size);
        if (!reader_read_now(reader, &cursor.box, type, values.data, error))
            return false;
        *sum += checksum_sparse(all->count, &cursor.box, values.data, fill);
    }
    return true;
}

/* Passes over unwritten chunks where it can. The sum is the same where it cannot. */
static bool digest_sparse(struct reader *reader, const struct object_layout *object,
                          const hsize_t *chunk, const struct box *all, struct digest *digest,
                          struct error *error)
{
    size_t size = object->element_size;
    AUTO_FREE unsigned char *zeros = xcalloc(1, size), *unwritten = xmalloc(size);
    struct bytes fill =
        object->info->fill.size == size ? object->info->fill : bytes_of(zeros, size);
    digest->is_varying = true; /* as its sample was */
    AUTO_VEC chunk_starts starts = {0};
    if (!reader_list_sparse(reader, object->type, &starts, unwritten) ||
        !bytes_equal(bytes_of(unwritten, size), fill))
        return add_unlike(reader, object->type, all, all, fill, &digest->sum, error);
    for (size_t at = 0; at < starts.count; at += (size_t)all->rank) {
        struct box part;
        box_set(&part, all->rank, starts.at + at, chunk);
        if (box_intersect(&part, all, &part) &&
            !add_unlike(reader, object->type, all, &part, fill, &digest->sum, error))
            return false;
    }
    return true;
}

static bool is_plain_and_sparse(const struct object_layout *object)
{
    AUTO_H5 hid_t type = object->is_sparse ? type_decode(object->type) : H5I_INVALID_HID;
    return object->is_sparse && packed_is_plain(type);
}

static bool add_input(struct inquiry *inquiry, const struct input_entry *own, bool is_sample,
                      struct comparison *comparison, struct error *error)
{
    const struct object_layout *object = &inquiry->layout->objects[own->entry];
    const struct description *dataset =
        reader_open(inquiry->reader, own->input, object->entry->path, error);
    if (!dataset)
        return false;
    struct box all;
    box_set(&all, object->rank, NULL, dataset->dims);
    if (is_sample)
        cut_to_sample(object->info, &all);
    struct digest digest = {0};
    bool ok =
        is_sample || !is_plain_and_sparse(object)
            ? digest_box(inquiry, object, &all, is_sample, &digest, error)
            : digest_sparse(inquiry->reader, object, dataset->info.chunk, &all, &digest, error);
    if (!ok)
        return false;
    comparison->inputs++;
    comparison->digests += digest.sum;
    comparison->squares += digest.sum * digest.sum;
    comparison->varying += digest.is_varying;
    return true;
}

/* By object, and to be freed; NULL on failure. Samples come from the first two inputs alone. */
static struct comparison *compare(struct inquiry *inquiry, const bool *is_wanted, bool is_sample,
                                  struct error *error)
{
    size_t count = inquiry->layout->object_count;
    struct comparison *comparisons = xcalloc(count, sizeof *comparisons);
    bool ok = true;
    vec_each (own, inquiry->input_entries) {
        if (!ok || !is_wanted[own->entry] || (is_sample && own->input > 1) ||
            add_input(inquiry, own, is_sample, &comparisons[own->entry], error))
            continue;
        ok = inquiry_met_damage(error);
        comparisons[own->entry].unread++;
    }
    if (!comm_all_ok(ok, error)) {
        free(comparisons);
        return NULL;
    }
    comm_allreduce_sum(&comparisons->inputs, count * sizeof *comparisons / sizeof(uint64_t));
    return comparisons;
}

/* Events are numbered afresh in each input. */
static bool is_key_column(const struct layout *layout, const struct object_layout *object)
{
    vec_each (name, &layout->plan->key->columns) {
        if (text_equal(*name, path_name(object->entry->path)))
            return true;
    }
    return false;
}

typedef VEC(uint64_t) fingerprint_list;

/* `fingerprints` caches, by rows, the fingerprint of having so many in every input. */
static bool has_equal_rows(const struct layout *layout, const struct object_layout *object,
                           struct id_table *lengths, fingerprint_list *fingerprints)
{
    uint64_t inputs = layout->set->inputs.count, rows = object->dims[0] / inputs;
    if (rows < 2 || rows * inputs != object->dims[0])
        return false;
    uint32_t id = id_table_add(lengths, &rows, sizeof rows);
    if (id >= fingerprints->count) {
        uint64_t sum = 0;
        for (uint32_t input = 0; input < inputs; input++)
            sum += rows_fingerprint(input, rows);
        vec_append(fingerprints, sum);
    }
    return fingerprints->at[id] == entry_rows_fingerprint(object->entry);
}

/* Leaves the marks of those that are equal and vary. */
static bool keep_equal(struct inquiry *inquiry, bool *marks, bool is_sample, struct error *error)
{
    AUTO_FREE struct comparison *comparisons = compare(inquiry, marks, is_sample, error);
    for (size_t id = 0; comparisons && id < inquiry->layout->object_count; id++)
        marks[id] &= are_equal(&comparisons[id]) && comparisons[id].varying;
    return comparisons != NULL;
}

bool doubt_equal_arrays(struct inquiry *inquiry, struct error *error)
{
    const struct layout *layout = inquiry->layout;
    AUTO_FREE bool *is_candidate = xcalloc(layout->object_count, sizeof *is_candidate);
    AUTO(id_table_free) struct id_table lengths = {0};
    AUTO_VEC fingerprint_list fingerprints = {0};
    for_each_object (object, layout) {
        is_candidate[object->id] = inquiry_is_guessed(inquiry, object) && object_bytes(object) &&
                                   !inquiry->is_doubted[object->id] &&
                                   !is_key_column(layout, object) &&
                                   !object_has_references(object) &&
                                   has_equal_rows(layout, object, &lengths, &fingerprints);
    }
    AUTO_FREE bool *is_sample = inquiry_pick_samples(inquiry, is_candidate);
    if (!keep_equal(inquiry, is_sample, true, error))
        return false;
    inquiry_keep_kinds(inquiry, is_sample, is_candidate);
    if (!keep_equal(inquiry, is_candidate, true, error))
        return false;
    if (!keep_equal(inquiry, is_candidate, false, error))
        return false;

    AUTO_FREE char *evidence = text_format("is the same in every input, and is appended %zu times",
                                           layout->set->inputs.count);
    for_each_object (object, layout) {
        if (is_candidate[object->id])
            inquiry_add(inquiry, (struct doubt){.object = object,
                                                .evidence = evidence,
                                                .condition = "if it is one array that all share",
                                                .rule = "=same"});
    }
    return true;
}

/* By what the catalog knows. */
static bool is_known_to_differ(const struct layout *layout, const struct object_layout *object)
{
    const struct object_info *model = object->info;
    const struct variant *first = object->entry->variants;
    for_each_variant (variant, object->entry) {
        const struct object_info *info = variant_info(layout->catalog, variant);
        size_t size = info->fields.rank > 0 ? (size_t)info->fields.rank * sizeof(hsize_t) : 0;
        if (info->problem || info->missing_filter || !bytes_equal(info->type, model->type) ||
            !bytes_equal(info->value, model->value) || info->fields.rank != model->fields.rank ||
            (size && memcmp(info->dims, model->dims, size) != 0) ||
            variant->rows * first->inputs != first->rows * variant->inputs)
            return true;
    }
    return false;
}

static bool removes_inputs(const struct input_set *set)
{
    vec_each (input, &set->inputs) {
        if (input->is_to_be_removed)
            return true;
    }
    return false;
}

bool warn_of_discarded_values(struct inquiry *inquiry, struct error *error)
{
    const struct layout *layout = inquiry->layout;
    if (!removes_inputs(layout->set))
        return true;
    AUTO_FREE bool *is_wanted = xcalloc(layout->object_count, sizeof *is_wanted);
    AUTO_FREE bool *differs = xcalloc(layout->object_count, sizeof *differs);
    for_each_object (object, layout) {
        const struct rule *rule = object->planned->rule;
        if (object->action < ACTION_VALUE || !rule || rule->kind != RULE_FIRST ||
            rule->precedence == FROM_PRESET || object->rule_kind != RULE_FIRST ||
            entry_inputs(object->entry) < 2)
            continue;
        differs[object->id] = is_known_to_differ(layout, object);
        is_wanted[object->id] =
            !differs[object->id] && object->action == ACTION_PLACE && object_bytes(object);
    }
    AUTO_FREE struct comparison *comparisons = compare(inquiry, is_wanted, false, error);
    if (!comparisons)
        return false;
    AUTO_STRINGS strings labels = {0};
    for_each_object (object, layout) {
        if (differs[object->id] || !are_equal(&comparisons[object->id]))
            vec_append(&labels, xstrdup(object->entry->label));
    }
    notices_warn(layout->notices,
                 "the rule first discards values that differ, and their inputs are removed",
                 &labels);
    return true;
}
