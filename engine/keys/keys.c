#include "keys/keys.h"

#include "keys/key_from.h"

bool keys_open(struct keys *keys, const struct plan *plan, const struct key_options *options,
               struct resources resources, struct error *error)
{
    keys->input_entries = &plan->scan->input_entries;
    if (!plan->key->table)
        return true;
    struct reader *reader =
        reader_new(plan->set, NULL, &plan->scan->conversions, resources.threads);
    bool ok = seq_join_open(&keys->join, plan, options, resources, reader, error);
    if (ok)
        ok = seq_counts_compute(&keys->counts, &keys->join, reader, error);
    reader_free(reader);
    if (keys->counts.input_entries.at)
        keys->input_entries = &keys->counts.input_entries;
    return ok;
}

void keys_free(struct keys *keys)
{
    seq_join_close(&keys->join);
    seq_counts_free(&keys->counts);
}

static bool request_piece(void *context, struct reader *reader, const struct object_layout *object,
                          struct piece_data *data, struct error *error)
{
    struct keys *keys = context;
    const struct plan *plan = keys->join.events.plan;
    const struct piece *piece = &data->piece;
    enum derivation how = piece->head.is_derived;
    if (how == DERIVED_COLUMN)
        return key_from_fill(plan, reader, object, data, error);
    if (how == DERIVED_COUNTS) {
        seq_counts_fill(&keys->counts, data);
        return true;
    }
    struct row_range range = {.input = piece->head.input,
                              .group = plan->objects[object->entry->parent].entry->path,
                              .first = piece->source[0],
                              .rows = piece->box.count[0]};
    return seq_join_request(&keys->join, reader, range, how, (int64_t *)data->values, error);
}

static bool finish_pieces(void *context, struct reader *reader, bool ok, struct error *error)
{
    return seq_join_finish(&((struct keys *)context)->join, reader, ok, error);
}

struct value_source keys_value_source(struct keys *keys)
{
    if (!keys->join.events.plan)
        return (struct value_source){0};
    return (struct value_source){
        .request = request_piece, .finish = finish_pieces, .context = keys};
}
