/* Brings each input's attributes and scalars to the root rank, which merges them. */
#include "comm/comm.h"
#include "layout/netcdf_classic_model.h"
#include "layout/netcdf_ids.h"
#include "layout/value_merge.h"
#include "util/arith.h"

/* As it travels to the root rank. If its info is private, the value follows. */
struct sent_value {
    uint32_t entry, input, info, is_private;
};
typedef VEC(const struct sent_value *) sent_value_list;

static int compare_sent(const void *left, const void *right)
{
    const struct sent_value *a = *(const struct sent_value *const *)left;
    const struct sent_value *b = *(const struct sent_value *const *)right;
    return a->entry == b->entry ? compare_u64(a->input, b->input) : compare_u64(a->entry, b->entry);
}

/* Only the value of a private info is sent along. */
static void gather_values(const struct layout *layout, const input_entry_list *input_entries,
                          struct buffer *message, sent_value_list *all)
{
    vec_each (own, input_entries) {
        if (!value_needs_input_entries(&layout->objects[own->entry]))
            continue;
        struct sent_value sent = {.entry = own->entry,
                                  .input = own->input,
                                  .info = catalog_shared_info(layout->catalog, own->info)};
        struct bytes value = layout->catalog->infos.at[own->info].value;
        sent.is_private = sent.info != own->info;
        put_struct(message, &sent, sizeof sent);
        if (sent.is_private)
            put_bytes(message, value);
    }
    comm_gather(message);
    for (struct bytes rest = buffer_bytes(message); rest.size;) {
        vec_append(all, get_struct(&rest, sizeof(struct sent_value)));
        if ((*vec_last(all))->is_private)
            get_bytes(&rest);
    }
    if (all->count)
        qsort(all->at, all->count, sizeof(const struct sent_value *), compare_sent);
}

static void merge_value(struct layout *layout, struct object_layout *object,
                        const struct sent_value *const *sent, size_t count)
{
    AUTO_VEC value_input_list inputs = {0};
    AUTO(arena_free) struct arena private_infos = {0};
    for (size_t i = 0; i < count; i++) {
        struct value_input input = {.input = sent[i]->input,
                                    .info = &layout->catalog->infos.at[sent[i]->info]};
        if (sent[i]->is_private) {
            struct object_info *info = arena_copy(&private_infos, input.info, sizeof *info);
            struct bytes rest = bytes_of(sent[i] + 1, SIZE_MAX);
            info->value = get_bytes(&rest);
            input.info = info;
        }
        vec_append(&inputs, input);
    }
    struct error error;
    if (!value_merge(layout, object, &inputs, &error))
        notices_fault(layout->notices, object->entry->label, error.text);
}

void layout_merge_values(struct layout *layout, const input_entry_list *input_entries)
{
    AUTO_BUFFER struct buffer message = {0};
    AUTO_VEC sent_value_list all = {0};
    gather_values(layout, input_entries, &message, &all);
    for (size_t id = 0, end = 0; comm_is_root() && id < layout->object_count; id++) {
        size_t first = end;
        while (end < all.count && all.at[end]->entry == id)
            end++;
        if (layout->objects[id].action == ACTION_VALUE)
            merge_value(layout, &layout->objects[id], first < end ? all.at + first : NULL,
                        end - first);
    }
    if (comm_is_root()) {
        netcdf_ids_renumber(layout);
        netcdf_classic_model_check(layout);
    }
}
