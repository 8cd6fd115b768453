#include "options/output_names.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "util/arith.h"
#include "util/buffer.h"
#include "util/paths.h"
#include "util/text.h"

#define SPLIT_FIELD "{split}"
#define BOUND_SPLIT "{split:"
#define BOUND_PART "{part:"

/* Enough for thirds that are written as 0.333333. */
#define SHARE_TOLERANCE 1e-5

static bool parse_share(char *word, struct division *division, double *sum)
{
    char *equals = strchr(word, '='), *end;
    if (!equals)
        return false;
    *equals = '\0';
    const char *name = text_trim(word);
    double share = strtod(text_trim(equals + 1), &end);
    share /= *end == '%' ? 100 : 1;
    if (!*name || name[strspn(name, NAME_CHARACTERS "-")] || end[*end == '%'] || !(share > 0))
        return false;
    vec_append(&division->splits,
               (struct split_share){.name = arena_adopt(&division->arena, xstrdup(name)),
                                    .start = (uint64_t)llround(fmin(*sum, 1) * WHOLE_SHARE)});
    *sum += share;
    return true;
}

bool division_parse_splits(struct division *division, const char *text, struct error *error)
{
    AUTO_STRINGS strings words = {0};
    text_split(text, ',', &words);
    double sum = 0;
    vec_each (word, &words) {
        if (!parse_share(*word, division, &sum))
            return fail(error,
                        "--split '%s' is not NAME=SHARE,...; write names of letters, digits, _ and "
                        "-, and shares above 0, as in train=0.8,val=0.2",
                        text);
        const struct split_share *last = vec_last(&division->splits);
        for (const struct split_share *other = division->splits.at; other < last; other++) {
            if (strcasecmp(other->name, last->name) == 0)
                return fail(error, "--split names %s twice; give each its own name", last->name);
        }
    }
    if (fabs(sum - 1) > SHARE_TOLERANCE)
        return fail(error, "the shares of --split '%s' add up to %g; make that 1", text, sum);
    return division_count(division) <= MAX_PARTS ||
           fail(error, "--split and --parts make more than %d outputs; use fewer", MAX_PARTS);
}

void division_free(struct division *division)
{
    free(division->splits.at);
    arena_free(&division->arena);
}

static uint64_t parts_of_each(const struct division *division)
{
    return max_u64(1, (uint64_t)division->parts);
}

int64_t division_count(const struct division *division)
{
    uint64_t splits = division->splits.count;
    return splits ? (int64_t)(splits * parts_of_each(division)) : division->parts;
}

/* To the nearest, and in two steps so that no product overflows. */
static uint64_t split_start(const struct division *division, uint64_t count, uint64_t split)
{
    if (split >= division->splits.count)
        return split ? count : 0;
    uint64_t share = division->splits.at[split].start;
    return count / WHOLE_SHARE * share +
           (count % WHOLE_SHARE * share + WHOLE_SHARE / 2) / WHOLE_SHARE;
}

uint64_t division_start(const struct division *division, uint64_t count, uint32_t part)
{
    uint64_t parts = parts_of_each(division), split = part / parts, own = part % parts;
    uint64_t start = split_start(division, count, split);
    uint64_t length = split_start(division, count, split + 1) - start;
    return start + own * (length / parts) + min_u64(own, length % parts);
}

/* A bound field's value follows its colon, up to the brace. */
static const char *find_field(const char *names, const char *start)
{
    for (const char *field = names; (field = strstr(field, start)); field++) {
        if ((field == names || field[-1] != '\\') && field[strcspn(field, "}/")] == '}')
            return field;
    }
    return NULL;
}

static char *replace_field(const char *names, const char *start, const char *value)
{
    struct buffer name = {0};
    for (const char *field; (field = strstr(names, start)) && strchr(field, '}');
         names = strchr(field, '}') + 1) {
        buffer_append(&name, names, (size_t)(field - names));
        buffer_append_text(&name, value);
    }
    buffer_append_text(&name, names);
    return buffer_take_text(&name);
}

bool output_names_has_split(const char *names)
{
    return find_field(names, BOUND_SPLIT) != NULL;
}

bool output_names_has_part(const char *names)
{
    return find_field(names, PART_FIELD) || output_names_has_split(names);
}

char *output_names_bind(const struct division *division, const char *output)
{
    if (!division->splits.count)
        return xstrdup(output);
    AUTO_BUFFER struct buffer list = {0};
    vec_each (split, &division->splits) {
        buffer_append_text(&list, list.size ? "," : BOUND_SPLIT);
        buffer_append_text(&list, split->name);
    }
    AUTO_FREE char *splits = text_format("%.*s}", (int)list.size, (const char *)list.data);
    AUTO_FREE char *parts = text_format(BOUND_PART "%" PRIu64 "}", parts_of_each(division));
    AUTO_FREE char *half = replace_field(output, SPLIT_FIELD, splits);
    return replace_field(half, PART_FIELD, parts);
}

static char *with_fields(const char *output, bool adds_split, bool adds_part)
{
    AUTO_FREE char *half = adds_split ? path_marked(output, SPLIT_FIELD) : xstrdup(output);
    bool has_extension = *path_extension(output);
    if (!adds_part)
        return xstrdup(half);
    return has_extension ? path_marked(half, PART_FIELD) : text_format("%s." PART_FIELD, half);
}

char *output_names_add_fields(const struct division *division, const char *output)
{
    bool has_part = find_field(output, PART_FIELD) || find_field(output, BOUND_PART);
    AUTO_FREE char *names =
        with_fields(output, division->splits.count && !output_names_has_split(output),
                    division->parts && !has_part);
    return output_names_bind(division, names);
}

bool output_names_check(const struct division *division, const char *output, struct error *error)
{
    if (!output)
        return true;
    bool has_part = find_field(output, PART_FIELD) || find_field(output, BOUND_PART);
    if (has_part && !division->parts)
        return fail(error,
                    "%s: " PART_FIELD
                    " numbers the outputs of --parts; give --parts N, or take it out of the name",
                    output);
    bool lacks_split = division->splits.count && !find_field(output, SPLIT_FIELD) &&
                       !output_names_has_split(output);
    bool lacks_part = division->parts > 1 && !has_part;
    AUTO_FREE char *proposal = with_fields(output, lacks_split, lacks_part);
    return !(lacks_split || lacks_part) || text_ends_with(output, "/") ||
           fail(error, "%s: %s; write %s", output,
                lacks_split ? "--split needs a name for each split"
                            : "--parts needs a name for each part",
                proposal);
}

/* Turns `*part` into its number within its split. */
static char *find_split(const char *names, uint32_t *part)
{
    const char *list = find_field(names, BOUND_SPLIT), *count = find_field(names, BOUND_PART);
    if (!list)
        return NULL;
    list += strlen(BOUND_SPLIT);
    AUTO_FREE char *text = xstrndup(list, strcspn(list, "}"));
    AUTO_STRINGS strings splits = {0};
    text_split(text, ',', &splits);
    uint64_t each = count ? strtoull(count + strlen(BOUND_PART), NULL, 10) : 1, index = *part;
    each = min_u64(max_u64(each, 1), MAX_PARTS);
    bool is_beyond = index >= each * splits.count;
    *part = (uint32_t)(is_beyond ? index / splits.count : index % each);
    return xstrdup(splits.at[is_beyond ? index % splits.count : index / each]);
}

char *output_names_split_of(const char *names, uint32_t part)
{
    return find_split(names, &part);
}

char *output_names_fill(const char *names, uint32_t part)
{
    AUTO_FREE char *split = find_split(names, &part);
    AUTO_FREE char *number = text_format("%" PRIu32, part);
    if (!split)
        return replace_field(names, PART_FIELD, number);
    AUTO_FREE char *half = replace_field(names, BOUND_SPLIT, split);
    if (part && !find_field(half, BOUND_PART)) /* beyond the last, so it must be no other's name */
        return text_format("%s" BOUND_PART "%s}", half, number);
    return replace_field(half, BOUND_PART, number);
}

const char *output_names_relative(const char *names)
{
    const char *field = strstr(names, PART_FIELD);
    if (output_names_has_split(names)) {
        const char *part = find_field(names, BOUND_PART);
        field = find_field(names, BOUND_SPLIT);
        field = part && part < field ? part : field;
    }
    const char *slash = field ? memrchr(names, '/', (size_t)(field - names)) : NULL;
    return slash ? slash + 1 : names;
}
