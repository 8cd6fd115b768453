#include "keys/event_table.h"

#include <inttypes.h>

#include "comm/comm.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

uint32_t events_find_column(const struct events *events, const char *name)
{
    AUTO_FREE char *path = path_join(events->plan->key->table, name);
    return catalog_find(events->plan->catalog, path, NULL);
}

static void find_sources(struct events *events)
{
    const struct plan *plan = events->plan;
    const struct key_spec *key = plan->key;
    uint32_t seq = events_find_column(events, key->seq), columns[MAX_KEY_WIDTH];
    for (size_t i = 0; i < key->columns.count; i++)
        columns[i] = events_find_column(events, key->columns.at[i]);

    size_t count = plan->set->inputs.count;
    struct event_source *sources = events->sources = xcalloc(count, sizeof *sources);
    vec_each (input_entry, &plan->scan->input_entries) {
        struct event_source *source = &sources[input_entry->input];
        const struct object_info *info = &plan->catalog->infos.at[input_entry->info];
        if (input_entry->entry == seq) {
            source->rows = input_entry->rows;
            source->has_seq = !info->fields.is_derived;
        }
        for (size_t i = 0; i < key->columns.count; i++) {
            if (input_entry->entry != columns[i] || !(info->fields.rank > 0 || info->link_target))
                continue;
            if (info->fields.is_derived)
                source->source_columns |= UINT64_C(1) << i;
            else
                source->own_columns |= UINT64_C(1) << i;
        }
    }
    comm_allreduce_sum((uint64_t *)sources, count * (sizeof *sources / sizeof(uint64_t)));
    for (size_t i = 1; i < count; i++)
        sources[i].first_row = sources[i - 1].first_row + sources[i - 1].rows;
}

uint64_t events_demand(const struct events *events, enum derivation how)
{
    uint64_t rows = 0;
    vec_each (variant, &events->plan->catalog->variants) {
        if (variant_info(events->plan->catalog, variant)->fields.is_derived == how)
            rows = saturating_add(rows, variant->rows);
    }
    return rows;
}

void events_open(struct events *events, const struct plan *plan, const struct key_options *options,
                 struct resources resources)
{
    *events =
        (struct events){.plan = plan, .options = options, .most_bytes = resources.round_bytes};
    uint64_t demand = saturating_add(events_demand(events, DERIVED_BY_KEY),
                                     events_demand(events, DERIVED_BY_WINDOW));
    join_device_open(&events->device, (enum device)options->device, demand / comm_size(),
                     comm_seat(), resources.threads);
    find_sources(events);
}

void events_close(struct events *events)
{
    join_device_close(&events->device);
    free(events->sources);
}

uint32_t events_input_of(const struct events *events, int64_t row)
{
    if (row < 0)
        return 0;
    size_t begun = upper_bound(&events->sources->first_row, events->plan->set->inputs.count,
                               sizeof *events->sources, (uint64_t)row);
    return (uint32_t)begun - 1;
}

struct row_range events_of(const struct events *events, uint32_t input)
{
    const struct key_spec *key = events->plan->key;
    const struct event_source *source = &events->sources[input];
    size_t columns = (size_t)__builtin_popcountll(source->own_columns | source->source_columns);
    return (struct row_range){.input = input,
                              .group = key->table,
                              .rows = columns == key->columns.count ? source->rows : 0};
}

char *events_row_text(const struct events *events, uint64_t row)
{
    uint32_t input = events_input_of(events, (int64_t)row);
    return text_format("row %" PRIu64 " of %s", row - events->sources[input].first_row,
                       plan_input(events->plan, input));
}
