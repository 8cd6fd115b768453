#include "conventions/conventions.h"

#include <assert.h>

#include "conventions/steps.h"
#include "read/rule_match.h"
#include "scan/input_order.h"
#include "util/text.h"

void add_implied_rule(struct scan_result *scan, const char *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    struct error unused;
    rule_set_add(&scan->rules, text, FROM_PRESET, source, &unused);
}

const struct rule *user_rule(const struct scan_result *scan, const struct entry *entry)
{
    const struct rule *rule = rule_match_entry(&scan->rules, &scan->catalog, entry);
    return rule && rule->precedence != FROM_PRESET ? rule : NULL;
}

bool is_sound_dataset(const struct catalog *catalog, const struct entry *entry)
{
    for_each_variant (variant, entry) {
        const struct object_info *info = variant_info(catalog, variant);
        if (info->fields.kind != KIND_DATASET || info->fields.rank < 0 || info->problem ||
            info->missing_filter || info->fields.is_moved || info->fields.is_derived)
            return false;
    }
    return true;
}

bool number_field(const struct object_info *info, struct numeric_field *field)
{
    AUTO_H5 hid_t type = type_decode(info->type);
    return numeric_field_of(type, 0, field) && field->is_plain &&
           H5Tget_class(type) != H5T_BITFIELD;
}

bool conventions_apply(struct scan_result *scan, struct input_set *set,
                       const struct options *options, struct notices *notices, bool *is_reordered,
                       struct error *error)
{
    assert(scan->set == set);
    struct harmoniser harmoniser = {
        .scan = scan, .set = set, .options = options, .notices = notices};
    named_datasets_find(scan);
    if (options->unpack && !unpack_all(&harmoniser, error))
        return false;
    if (!epochs_align(&harmoniser, error))
        return false;
    if (scan->conversions.encoded.count &&
        !input_order_sort(options, set, &scan->conversions, is_reordered, error))
        return false;
    if (*is_reordered)
        return true;
    if (!categories_unite(&harmoniser, error))
        return false;
    if (!along_choose(&harmoniser, error))
        return false;
    *is_reordered = harmoniser.is_reordered;
    return true;
}
