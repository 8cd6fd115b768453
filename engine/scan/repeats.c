#include "scan/repeats.h"

#include <ctype.h>
#include <string.h>

#include "comm/comm.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

/* A file whose rows an input brings: the input itself, or one that its manifest lists. */
struct origin {
    struct origin_fields {
        uint64_t input, is_listed;
        uint64_t is_filtered; /* or edited, so only some of its rows may be there */
        uint64_t merge;       /* that the input is a part of, or 0 */
        uint64_t fingerprint;
        struct file_id id;
    } fields;
    const char *path, *node;
};

static void put_origin(struct buffer *message, struct origin_fields fields,
                       const struct manifest_input *file)
{
    fields.id = file->id;
    fields.fingerprint = file->fingerprint;
    put_struct(message, &fields, sizeof fields);
    put_string(message, file->path);
    put_string(message, file->node);
}

static bool is_filtered(const struct manifest *manifest)
{
    vec_each (rule, &manifest->rules) {
        if (!manifest->preset && text_ends_with(*rule, "=drop") && !strchr(*rule, '@'))
            return true;
    }
    vec_each (option, &manifest->reshaping) {
        if (!text_starts_with(*option, "--shuffle") && !text_equal(*option, "--key-sort"))
            return true;
    }
    return false;
}

/* All parts of a merge list the same inputs, so `merges` lets only the first do that. */
static void put_origins(const struct scan_result *scan, uint32_t number, struct id_table *merges,
                        struct buffer *message)
{
    const struct input *input = &scan->set->inputs.at[number];
    struct manifest_input file = manifest_input_of(input, comm_topology());
    file.fingerprint = scan->fingerprints[number];
    if (input->is_earlier_output)
        file.path = input->path;
    put_origin(message, (struct origin_fields){.input = number}, &file);

    AUTO(manifest_free) struct manifest manifest = {0};
    AUTO_FREE char *path = manifest_beside(input->path);
    if (!manifest_read(path, &manifest))
        return;
    bool has_changed = manifest.output.size != input->id.size;
    size_t known = merges->keys.count;
    uint64_t merge = manifest.part.merge;
    if (merge && id_table_add(merges, &merge, sizeof merge) < known)
        return;
    const struct origin_fields fields = {.input = number,
                                         .is_listed = true,
                                         .is_filtered = (has_changed || is_filtered(&manifest)) &&
                                                        !input->is_earlier_output,
                                         .merge = merge};
    vec_each (listed, &manifest.inputs) {
        if (!listed->damage)
            put_origin(message, fields, listed);
    }
}

/* The ways in which two origins can be alike, from the surest. */
enum likeness {
    SAME_PATH,  /* and size and time */
    SAME_INODE, /* likewise */
    SAME_FINGERPRINT,
    SAME_NAME, /* and size; for a manifest without fingerprints */
    LIKENESSES
};

/* Returns false if the origin cannot be told in that way. */
static bool make_key(const struct origin *origin, enum likeness likeness, struct buffer *key)
{
    const struct origin_fields *fields = &origin->fields;
    key->size = 0;
    put_u64(key, likeness);
    put_u64(key, fields->id.size);
    if (likeness == SAME_FINGERPRINT) {
        put_u64(key, fields->fingerprint);
        return fields->fingerprint > FINGERPRINT_EMPTY;
    }
    if (likeness == SAME_NAME) {
        put_string(key, path_name(origin->path));
        return fields->fingerprint != FINGERPRINT_EMPTY;
    }
    put_string(key, origin->node);
    put_u64(key, fields->id.modified_ns);
    put_u64(key, likeness == SAME_INODE ? fields->id.inode : 0);
    put_string(key, likeness == SAME_PATH ? origin->path : NULL);
    return true;
}

/* As rank3.h5 and rank12.h5 are: two ranks may well write the same. */
static bool are_of_one_series(const char *a, const char *b)
{
    if (text_equal(a, b))
        return false;
    while (*a && (*a == *b || (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)))) {
        a += max_u64(1, strspn(a, DIGITS));
        b += max_u64(1, strspn(b, DIGITS));
    }
    return *a == *b;
}

static char *origin_text(const struct input_set *set, const struct origin *origin)
{
    const char *label = set->inputs.at[origin->fields.input].label;
    return origin->fields.is_listed ? text_format("%s, which is in %s already", origin->path, label)
                                    : xstrdup(label);
}

/* Whether this rank can read it, as it was. */
static bool is_at_hand(const struct origin *origin)
{
    struct file_id now;
    return file_id_read(origin->path, &now) && file_id_unchanged(origin->fields.id, now);
}

static bool judge(const struct input_set *set, const struct origin *a, const struct origin *b,
                  enum likeness likeness, struct notices *notices, struct error *error)
{
    const struct origin_fields *one = &a->fields, *other = &b->fields;
    bool is_sure = likeness <= SAME_INODE;
    bool is_raw = !one->is_listed && !other->is_listed;
    bool is_series = !is_sure && are_of_one_series(path_name(a->path), path_name(b->path));
    if (one->input == other->input || (one->merge && one->merge == other->merge) ||
        (is_raw && (is_sure || is_series)) ||
        (likeness == SAME_NAME && one->fingerprint && other->fingerprint))
        return true;
    if (other->is_listed && !one->is_listed)
        return judge(set, b, a, likeness, notices, error);
    if (!is_sure && is_at_hand(a) && is_at_hand(b) &&
        files_are_seen_to_differ(a->path, b->path, one->id.size))
        return true;

    const char *first = set->inputs.at[one->input].label;
    const char *second = set->inputs.at[other->input].label;
    AUTO_FREE char *known = origin_text(set, a);
    AUTO_FREE char *evidence = NULL;
    if (other->is_listed)
        evidence = text_format("%s and %s both hold %s%s, say their manifests", first, second,
                               a->path, is_sure ? "" : " or a copy of it");
    else if (is_sure)
        evidence = text_format("%s is in %s already, says its manifest", second, first);
    else
        evidence = text_format("%s has the size and the %s of %s", second,
                               likeness == SAME_NAME ? "name" : "sampled bytes", known);

    bool is_copy = likeness == SAME_NAME ? one->id.modified_ns == other->id.modified_ns
                                         : !is_raw && !is_series;
    const char *spare = set->inputs.at[one->input].is_earlier_output ? second : first;
    if (is_copy && !one->is_filtered && !other->is_filtered)
        return fail(
            error,
            "%s, so rows would come twice; leave %s out of the inputs, or %sgive --allow-repeats",
            evidence, spare, is_sure ? "" : "if it is no copy, ");
    notices_doubt(notices, "",
                  "%s, so rows may come twice; leave %s out of the inputs, or give --allow-repeats",
                  evidence, is_raw ? second : spare);
    return true;
}

static bool compare_origins(const struct input_set *set, struct bytes encoded,
                            struct notices *notices, struct error *error)
{
    AUTO_VEC VEC(struct origin) origins = {0};
    while (encoded.size) {
        struct origin origin;
        origin.fields = *(const struct origin_fields *)get_struct(&encoded, sizeof origin.fields);
        origin.path = get_string(&encoded);
        origin.node = get_string(&encoded);
        vec_append(&origins, origin);
    }

    AUTO(id_table_free) struct id_table keys = {0};
    AUTO_VEC VEC(const struct origin *) first_by_key = {0};
    AUTO_BUFFER struct buffer key = {0};
    AUTO(notices_free) struct notices doubts = {0};
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        vec_each (origin, &origins) {
            if (!make_key(origin, likeness, &key))
                continue;
            uint32_t id = id_table_add(&keys, key.data, key.size);
            if (id >= first_by_key.count)
                vec_append(&first_by_key, origin);
            else if (!judge(set, first_by_key.at[id], origin, likeness, &doubts, error))
                return false;
            if (first_by_key.at[id]->fields.is_filtered) /* the next may be a sure repeat */
                first_by_key.at[id] = origin;
        }
    }
    if (doubts.count)
        notices_doubt(notices, "repeats", "%s", doubts.at->text);
    return true;
}

bool repeats_check(const struct scan_result *scan, const struct options *options,
                   struct notices *notices, struct error *error)
{
    const struct input_set *set = scan->set;
    if (options->allow_repeats || set->inputs.count == 1)
        return true;
    AUTO_BUFFER struct buffer message = {0};
    AUTO(id_table_free) struct id_table merges = {0};
    for (uint32_t number = 0; number < set->inputs.count; number++) {
        if (input_scan_rank(&set->inputs.at[number], comm_topology()) == comm_rank())
            put_origins(scan, number, &merges, &message);
    }
    comm_gather(&message);
    return comm_all_ok(compare_origins(set, buffer_bytes(&message), notices, error), error);
}
