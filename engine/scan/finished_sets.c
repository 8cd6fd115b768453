#include "scan/finished_sets.h"

#include <ctype.h>
#include <string.h>

#include "comm/comm.h"
#include "options/file_pattern.h"
#include "options/object_selector.h"
#include "util/arith.h"
#include "util/text.h"

/* For which a program may go on writing a file, once it has created its last. */
#define OVERLAP_NS UINT64_C(1000000000)

struct member {
    struct set_files files;
    struct set_progress *progress;
    char *series;
};

/* What one rank has begun, among the later sets of a series. */
struct later_files {
    const char *next_fields; /* of the nearest of them */
    uint64_t next_born_ns, last_born_ns;
};

struct series {
    struct id_table ranks;
    VEC(struct later_files) later; /* by those */
    size_t fullest;
};

static char *series_of(const struct found_file *file)
{
    struct buffer key = {0};
    buffer_append_text(&key, label_number(file->fields.name).text);
    buffer_append_text(&key, ":");
    for (const char *at = file->set_fields; *at;) {
        size_t digits = strspn(at, DIGITS);
        buffer_append(&key, digits ? "0" : at, 1);
        at += digits ? digits : 1;
    }
    return buffer_take_text(&key);
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = strcmp(a->series, b->series);
    return order ? order : text_compare_numeric(b->files.at->set_fields, a->files.at->set_fields);
}

/* A guessed pattern has the digit of its extension after the rank. */
static size_t before_last_number(const char *fields)
{
    const char *rank = strstr(fields, "{rank}"), *end = rank ? rank : fields + strlen(fields);
    while (end > fields && !isdigit((unsigned char)end[-1]))
        end--;
    while (end > fields && isdigit((unsigned char)end[-1]))
        end--;
    return (size_t)(end - fields);
}

/*
 * The names may count down, or go round. And where more than the last number differs, they may be
 * those of two domains that are written side by side. So the times must bear them out.
 */
static bool has_moved_on(const struct options *options, const struct found_file *file,
                         const struct later_files *later)
{
    /* A live merge sees whether that was a file held open. Afterwards, it may as well be a return.
     */
    if (!options->job_live && file->fields.id.modified_ns > later->last_born_ns + OVERLAP_NS)
        return false;
    size_t length = before_last_number(file->set_fields);
    bool is_next_step = later->next_fields && before_last_number(later->next_fields) == length &&
                        strncmp(later->next_fields, file->set_fields, length) == 0;
    return is_next_step ? later->last_born_ns >= file->fields.born_ns
                        : later->next_born_ns >= file->fields.id.modified_ns;
}

/* Then counts the set among the later ones. Nodes may each have a file of one rank. */
static bool have_all_moved_on(const struct options *options, struct series *series,
                              struct set_files files)
{
    bool have_all = true;
    uint64_t key[2] = {0};
    vec_each (file, &files) {
        key[1] = file > files.at && file->fields.rank == key[0] ? key[1] + 1 : 0;
        key[0] = file->fields.rank;
        uint32_t id = id_table_add(&series->ranks, key, sizeof key);
        if (id == series->later.count)
            vec_append(&series->later, (struct later_files){0});
        struct later_files *later = &series->later.at[id];
        have_all &=
            later->next_fields && !file->fields.writer && has_moved_on(options, file, later);
        *later = (struct later_files){.next_fields = file->set_fields,
                                      .next_born_ns = file->fields.born_ns,
                                      .last_born_ns =
                                          max_u64(later->last_born_ns, file->fields.born_ns)};
    }
    return have_all;
}

static bool is_single_file(const struct options *options, const struct found_file *file)
{
    return file->fields.rank == NO_RANK && file->fields.node_count == comm_topology()->node_count &&
           options->inputs.count && !*find_unescaped(options->inputs.at[file->fields.name], "*?[");
}

/* A rank that is slow to start leaves no gap. Outside Slurm, nothing but the other sets can tell.
 */
static bool is_whole(const struct options *options, struct set_files files, size_t fullest)
{
    if (options->expect != UNSET)
        return files.count == (uint64_t)options->expect;
    if (files.count < fullest)
        return false;
    if (files.count == (uint64_t)options->job_tasks || is_single_file(options, files.at))
        return true;
    return options->job_folder && !options->job_tasks && comm_topology()->node_count == 1 &&
           files.at->fields.rank <= 1;
}

static void judge_series(const struct options *options, const struct member *members, size_t count)
{
    struct series series = {0};
    for (size_t i = 0; i < count; i++)
        series.fullest = max_u64(series.fullest, members[i].files.count);
    for (size_t i = 0; i < count; i++) {
        bool has_ended = have_all_moved_on(options, &series, members[i].files);
        bool has_all = is_whole(options, members[i].files, series.fullest);
        *members[i].progress = (struct set_progress){
            .is_finished = has_ended && has_all,
            .lacks_count = has_ended && !has_all && members[i].files.count == series.fullest,
            .later_sets = i};
    }
    id_table_free(&series.ranks);
    free(series.later.at);
}

struct set_progress *finished_sets_find(const struct options *options, const struct set_files *sets,
                                        size_t count)
{
    struct set_progress *progress = xcalloc(count, sizeof *progress);
    AUTO_VEC VEC(struct member) members = {0};
    for (size_t i = 0; i < count && !options->job_has_task_folders; i++)
        vec_append(&members, (struct member){.files = sets[i],
                                             .progress = &progress[i],
                                             .series = series_of(sets[i].at)});
    vec_sort(&members, compare_newest_first);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && text_equal(members.at[end].series, members.at[first].series))
            end++;
        judge_series(options, members.at + first, end - first);
    }
    vec_each (member, &members)
        free(member->series);
    return progress;
}
