#include "layout/row_pairs.h"

#include "util/arith.h"

void row_pairs_free(struct row_pairs *pairs)
{
    id_table_free(&pairs->traits);
    vec_each (holders, &pairs->holders)
        free(holders->at);
    free(pairs->holders.at);
    free(pairs->weights.at);
}

void row_pairs_add(struct row_pairs *pairs, const row_trait_list *traits)
{
    vec_each (trait, traits) {
        uint32_t id = id_table_add(&pairs->traits, trait, sizeof *trait);
        if (id == pairs->holders.count)
            vec_append(&pairs->holders, (sample_numbers){0});
        vec_append(&pairs->holders.at[id], (uint32_t)pairs->weights.count);
    }
    vec_append(&pairs->weights, 0);
}

static int compare_numbers(const void *left, const void *right)
{
    return compare_u64(*(const uint32_t *)left, *(const uint32_t *)right);
}

sample_numbers row_pairs_find(struct row_pairs *pairs, const row_trait_list *traits, uint32_t first,
                              uint64_t least)
{
    AUTO_VEC sample_numbers met = {0};
    vec_each (trait, traits) {
        const sample_numbers *holders =
            &pairs->holders.at[id_table_find(&pairs->traits, trait, sizeof *trait)];
        for (size_t i = holders->count; i-- > 0 && holders->at[i] >= first;) {
            if (!pairs->weights.at[holders->at[i]])
                vec_append(&met, holders->at[i]);
            pairs->weights.at[holders->at[i]] += trait->weight;
        }
    }
    sample_numbers found = {0};
    vec_each (sample, &met) {
        if (pairs->weights.at[*sample] >= least)
            vec_append(&found, *sample);
        pairs->weights.at[*sample] = 0;
    }
    vec_sort(&found, compare_numbers);
    return found;
}
