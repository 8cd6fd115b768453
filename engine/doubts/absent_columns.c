/*
 * Finds an array that some input lacks, though it is as long as one of another group in every input
 * that has both. Within a group, layout/row_count_check.h refuses that.
 */
#include "comm/comm.h"
#include "doubts/inquiry.h"
#include "util/text.h"

/* An array that is absent somewhere, one that might be of its table, and counts of inputs. */
struct pair {
    uint64_t partial, model;
    uint64_t unlike, lacking;
};

/* The entries of one input, from `first` on. */
static input_entry_list input_at(const input_entry_list *all, size_t first)
{
    size_t end = first;
    while (end < all->count && all->at[end].input == all->at[first].input)
        end++;
    return (input_entry_list){.at = all->at + first, .count = end - first};
}

/* One of three or more inputs may well have a group of its own. */
static bool is_partial(const struct inquiry *inquiry, const struct object_layout *object)
{
    uint64_t inputs = entry_inputs(object->entry), all = inquiry->layout->set->inputs.count;
    return inputs < all && (inputs > 1 || all == 2) && inquiry_is_guessed(inquiry, object);
}

/* Each partial array is paired in its first input, with the one of its length that most inputs
 * have. */
static void propose_pairs(const struct inquiry *inquiry, input_entry_list input,
                          struct buffer *pairs)
{
    const struct layout *layout = inquiry->layout;
    AUTO(id_table_free) struct id_table lengths = {0};
    AUTO_VEC VEC(const struct object_layout *) models = {0};
    vec_each (own, &input) {
        const struct object_layout *object = &layout->objects[own->entry];
        if (!object_is_column(object) || inquiry_is_derived(layout, object))
            continue;
        uint32_t id = id_table_add(&lengths, &own->rows, sizeof own->rows);
        if (id >= models.count)
            vec_append(&models, object);
        if (entry_inputs(object->entry) > entry_inputs(models.at[id]->entry))
            models.at[id] = object;
    }
    vec_each (own, &input) {
        const struct object_layout *object = &layout->objects[own->entry];
        if (own->input != object->entry->variants->first_input || !own->rows ||
            !is_partial(inquiry, object))
            continue;
        uint32_t id = id_table_find(&lengths, &own->rows, sizeof own->rows);
        const struct object_layout *model = id < models.count ? models.at[id] : object;
        if (model->entry->parent != object->entry->parent &&
            object->dims[0] > entry_inputs(object->entry))
            put_struct(pairs, &(struct pair){.partial = object->id, .model = model->id},
                       sizeof(struct pair));
    }
}

static bool has_partial_array(const struct inquiry *inquiry)
{
    for_each_object (object, inquiry->layout) {
        if (is_partial(inquiry, object))
            return true;
    }
    return false;
}

bool doubt_absent_columns(struct inquiry *inquiry, struct error *error)
{
    (void)error;
    const struct layout *layout = inquiry->layout;
    const input_entry_list *all = inquiry->input_entries;
    if (layout->allow_ragged || layout->plan->key->table || !has_partial_array(inquiry))
        return true;
    AUTO_BUFFER struct buffer message = {0};
    for (size_t first = 0; first < all->count; first += input_at(all, first).count)
        propose_pairs(inquiry, input_at(all, first), &message);
    comm_allgather(&message);
    VEC(struct pair) pairs = {.at = (struct pair *)message.data,
                              .count = message.size / sizeof(struct pair)};

    AUTO_FREE const struct input_entry **by_entry =
        xcalloc(layout->object_count, sizeof(struct input_entry *));
    for (size_t first = 0; first < all->count; first += input_at(all, first).count) {
        input_entry_list input = input_at(all, first);
        vec_each (own, &input)
            by_entry[own->entry] = own;
        vec_each (pair, &pairs) {
            const struct input_entry *partial = by_entry[pair->partial],
                                     *model = by_entry[pair->model];

            pair->unlike += partial && (!model || partial->rows != model->rows);
            pair->lacking += !partial && model && model->rows;
        }
        vec_each (own, &input)
            by_entry[own->entry] = NULL;
    }
    AUTO_BUFFER struct buffer counts = {0};
    vec_each (pair, &pairs)
        put_struct(&counts, (uint64_t[]){pair->unlike, pair->lacking}, 2 * sizeof(uint64_t));
    comm_allreduce_sum((uint64_t *)counts.data, 2 * pairs.count);

    struct bytes rest = buffer_bytes(&counts);
    vec_each (pair, &pairs) {
        uint64_t unlike = get_u64(&rest), lacking = get_u64(&rest);
        if (unlike || !lacking)
            continue;
        const char *model = layout->objects[pair->model].entry->path;
        AUTO_FREE char *evidence = text_format("has the rows of %s in every input that has both, "
                                               "but is absent from %s, so its later rows move up",
                                               model, label_count(lacking, "input").text);
        AUTO_FREE char *rule = text_format("=fill:%s", model);
        inquiry_add(inquiry, (struct doubt){.object = &layout->objects[pair->partial],
                                            .evidence = evidence,
                                            .condition = "if they are one table",
                                            .rule = rule,
                                            .otherwise = ", and otherwise --allow-ragged"});
    }
    return true;
}
