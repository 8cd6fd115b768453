#include "scan/set_checks.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "comm/comm.h"
#include "options/file_pattern.h"
#include "util/arith.h"
#include "util/log.h"
#include "util/mpi_library.h"
#include "util/paths.h"
#include "util/text.h"

#define TIME_WORDS                                                                                 \
    "t, time, step, steps, timestep, it, iter, iteration, cycle, frame, epoch, day, month, year"
/* These stand before a step as often as before a rank. */
#define DUMP_WORDS "snap, snapshot, dump, plt, plot, chk, ckpt, checkpoint, restart"
#define RANK_WORDS "r, rank, p, pe, proc, process, task, node, cpu, gpu"

#define SECOND_NS UINT64_C(1000000000)

static int compare_identities(const void *left, const void *right)
{
    const struct found_file *a = *(const struct found_file *const *)left;
    const struct found_file *b = *(const struct found_file *const *)right;
    const uint64_t keys[][2] = {{a->fields.id.inode, b->fields.id.inode},
                                {a->fields.disk, b->fields.disk},
                                {a->fields.id.modified_ns, b->fields.id.modified_ns},
                                {(uintptr_t)a, (uintptr_t)b}};
    return compare_in_turn(keys, COUNT_OF(keys));
}

static bool check_files(const struct options *options, struct set_files files, struct error *error)
{
    AUTO_VEC VEC(const struct found_file *) regular = {0};
    vec_each (file, &files) {
        int failure = (int)file->fields.failure;
        if (failure == EEXIST)
            return fail(
                error, "%s is both an input and the output; choose another output%s", file->path,
                options->rows.parts ? "" : ", or add to it with -a without naming it as an input");
        if (failure == EISDIR || failure == ESPIPE)
            return fail(error, "%s is %s; name HDF5 files, or a pattern such as 'folder/*.h5'",
                        file->path, failure == EISDIR ? "a folder" : "no regular file");
        if (!failure) /* the scan reports the others, and can skip them */
            vec_append(&regular, file);
    }
    if (regular.count > 1)
        qsort(regular.at, regular.count, sizeof(struct found_file *), compare_identities);
    for (size_t i = 1; i < regular.count; i++) {
        if (found_files_coincide(regular.at[i - 1], regular.at[i]))
            return fail(error,
                        "%s is the same file as %s, so its rows would come twice; give it once",
                        regular.at[i]->path, regular.at[i - 1]->path);
    }
    return true;
}

/* {a}{b} is 112 both for 1 and 12, and for 11 and 2. */
static bool check_one_set(struct set_files files, struct error *error)
{
    const struct found_file *first = NULL;
    vec_each (file, &files) {
        if (!file->fields.set)
            continue;
        if (first && file->fields.set != first->fields.set)
            return fail(error,
                        "%s and %s are of different sets, and both would become %s; put a "
                        "separator between the fields of the output's name",
                        first->path, file->path, file->output);
        first = first ? first : file;
    }
    return true;
}

static bool check_complete(const struct options *options, struct set_files files,
                           struct error *error)
{
    if (options->expect != UNSET && files.count != (uint64_t)options->expect)
        return fail(
            error,
            "%s: --expect asks for %" PRId64
            " inputs, but there are %zu, from %s to %s; find the difference, or change --expect",
            files.at->output, options->expect, files.count, files.at->path, vec_last(&files)->path);
    for (size_t i = 1; i < files.count; i++) {
        const struct found_file *a = &files.at[i - 1], *b = &files.at[i];
        if (!found_files_are_siblings(a, b) || b->fields.rank == NO_RANK || options->allow_gaps)
            continue;
        if (b->fields.rank > a->fields.rank + 1)
            return fail(error,
                        "%s: rank %" PRIu64
                        " is missing, between %s and %s; find its file, or give --allow-gaps",
                        files.at->output, a->fields.rank + 1, a->path, b->path);
    }
    return true;
}

static bool repeats_rank(const struct found_file *file, const struct found_file *before)
{
    return found_files_are_siblings(file, before) && file->fields.rank == before->fields.rank &&
           file->fields.rank != NO_RANK;
}

/* The node that alone has a file. A job's rescued files have a folder for each node instead. */
static char *origin_of(const struct options *options, const struct found_file *file)
{
    if ((options->job_tasks && !options->job_folder) || options->job_has_task_folders)
        return path_folder(file->path);
    return text_format("%" PRIu64, file->fields.node);
}

/* Whether each node counts its own files from the same start, as by their local ranks. */
static bool is_numbered_by_node(const struct options *options, struct set_files files)
{
    AUTO(id_table_free) struct id_table origins = {0};
    AUTO_VEC VEC(uint64_t) latest = {0};
    vec_each (file, &files) {
        AUTO_FREE char *origin = origin_of(options, file);
        uint32_t id = id_table_add(&origins, origin, strlen(origin));
        if (id >= latest.count)
            vec_append(&latest, files.at->fields.rank - 1);
        if (file->fields.rank - latest.at[id] > 1)
            return false;
        latest.at[id] = file->fields.rank;
    }
    /* Nodes may have unequal numbers of tasks, but then there is no file too many. */
    bool are_even = true;
    vec_each (last, &latest)
        are_even &= *last == latest.at[0];
    return are_even || !options->job_tasks || files.count <= (uint64_t)options->job_tasks;
}

/* A rank that a later srun places on another node cannot overwrite its earlier file. */
static bool check_no_stale_file(const struct options *options, struct set_files files,
                                struct error *error)
{
    for (size_t start = 0, end = 0; start < files.count; start = end) {
        while (end < files.count && found_files_are_siblings(&files.at[end], &files.at[start]))
            end++;
        struct set_files matched = {.at = files.at + start, .count = end - start};
        if (options->allow_repeats || is_numbered_by_node(options, matched))
            continue;
        for (const struct found_file *b = matched.at + 1; b <= vec_last(&matched); b++) {
            const struct found_file *a = b - 1;
            AUTO_FREE char *here = origin_of(options, a);
            AUTO_FREE char *there = origin_of(options, b);
            if (!repeats_rank(b, a) || text_equal(here, there) ||
                !text_equal(path_name(a->path), path_name(b->path)))
                continue;
            bool is_older = a->fields.id.modified_ns < b->fields.id.modified_ns;
            AUTO_FREE char *older = found_file_label(is_older ? a : b);
            AUTO_FREE char *newer = found_file_label(is_older ? b : a);
            return fail(error,
                        "%s is older than %s, and has the same rank, so an earlier step may have "
                        "left it; delete it, or merge both with --allow-repeats",
                        older, newer);
        }
    }
    return true;
}

/* The files of the array's task that has the one at `first`; outside an array, all. */
static struct set_files task_at(struct set_files files, size_t first)
{
    size_t end = first;
    while (end < files.count && files.at[end].fields.task == files.at[first].fields.task)
        end++;
    return (struct set_files){.at = files.at + first, .count = end - first};
}

bool set_check(const struct options *options, struct set_files files, struct error *error)
{
    if (!check_files(options, files, error))
        return false;
    if (!check_one_set(files, error))
        return false;
    if (!check_no_stale_file(options, files, error))
        return false;
    for (size_t first = 0; first < files.count; first += task_at(files, first).count) {
        if (!check_complete(options, task_at(files, first), error))
            return false;
    }
    return true;
}

bool set_lacks_tasks(struct set_files files, size_t tasks)
{
    for (size_t first = 0; first < files.count; first += task_at(files, first).count) {
        if (task_at(files, first).count != task_at(files, 0).count)
            return true;
    }
    return files.count < tasks * task_at(files, 0).count;
}

static bool is_one_per_task_or_node(const struct options *options, struct set_files files)
{
    return files.count == (uint64_t)options->job_tasks ||
           files.count == comm_topology()->node_count;
}

/* A missing first or last rank leaves no gap. */
bool set_is_partial(const struct options *options, struct set_files files, size_t fullest)
{
    files = task_at(files, 0);
    if (options->expect != UNSET || files.count == (uint64_t)options->job_tasks)
        return false;
    return options->job_step_failed ||
           (fullest == (uint64_t)options->job_tasks && files.at->fields.rank != NO_RANK);
}

static void doubt_count(const struct options *options, struct set_files files, size_t fullest,
                        struct notices *notices)
{
    const char *output = files.at->output;
    struct label count = label_count(files.count, "input");
    if (!options->job_failed && set_is_partial(options, files, fullest))
        notices_doubt(notices, output,
                      "%s has %s for %s, and %s, so it is named as partial; --expect %zu says that "
                      "it is whole",
                      output, count.text, label_count((uint64_t)options->job_tasks, "task").text,
                      options->job_step_failed ? "a step of the job failed" : "other sets have all",
                      files.count);
    else if (options->job_folder && options->job_tasks && !is_one_per_task_or_node(options, files))
        notices_doubt(
            notices, count.text,
            "%s has %s, not one for each task or node; --expect N makes sure of their number",
            output, count.text);
    else if (files.count < fullest && files.at->fields.rank != NO_RANK)
        notices_doubt(notices, output,
                      "%s has %s, where another set has %zu; --expect %zu refuses such a set",
                      output, count.text, fullest, fullest);
}

/* A job's script runs on its first node alone. */
static void doubt_nodes(const struct options *options, struct set_files files,
                        struct notices *notices)
{
    const char *text = getenv("SLURM_JOB_NUM_NODES");
    uint32_t here = comm_topology()->node_count;
    int64_t nodes;
    if (options->job_folder || !text || !text_to_integer(text, here + 1, INT32_MAX, &nodes))
        return;
    vec_each (file, &files) {
        if (!file->fields.disk)
            continue;
        AUTO_FREE char *advice =
            ENGINE_MPI == FAMILY_NONE
                ? xstrdup("copy them all to one folder")
                : text_format("run it under srun --mpi=%s with a quoted pattern",
                              mpi_library(ENGINE_MPI)->srun_types[0]);
        notices_doubt(notices, "",
                      "%s is on a node's own disk, and the merge runs on %" PRIu32
                      " of the job's %" PRId64
                      " nodes, so the others' files are left out; %s, or give --expect %zu "
                      "if these are all",
                      file->path, here, nodes, advice, files.count);
        return;
    }
}

void set_doubt(const struct options *options, struct set_files files, size_t fullest,
               struct notices *notices)
{
    if (options->expect == UNSET) {
        doubt_count(options, task_at(files, 0), fullest, notices);
        doubt_nodes(options, files, notices);
    }
    for (size_t i = 1; i < files.count; i++) {
        if (!repeats_rank(&files.at[i], &files.at[i - 1]))
            continue;
        AUTO_FREE char *a = found_file_label(&files.at[i - 1]);
        AUTO_FREE char *b = found_file_label(&files.at[i]);
        notices_add(notices, "",
                    "%s and %s both have rank %" PRIu64
                    "; such files merge by name, and then by node",
                    a, b, files.at[i].fields.rank);
        return;
    }
}

/* The letters before the number, in lower case: "step" for Step_{rank}.h5. */
static char *word_before_rank(const char *pattern)
{
    const char *end = strstr(pattern, "{rank}");
    end -= end > pattern && ispunct((unsigned char)end[-1]);
    const char *start = end;
    while (start > pattern && isalpha((unsigned char)start[-1]))
        start--;
    char *word = xstrndup(start, (size_t)(end - start));
    for (char *c = word; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return word;
}

/* Whether each node wrote its files in the order of their numbers, at least this far apart. */
static bool is_written_in_turn(struct set_files files, uint64_t pause_ns)
{
    AUTO_FREE uint64_t *earliest = xcalloc(comm_topology()->node_count, sizeof *earliest);
    vec_each (file, &files) {
        if (file->fields.id.modified_ns < earliest[file->fields.node])
            return false;
        earliest[file->fields.node] = file->fields.id.modified_ns + pause_ns;
    }
    return true;
}

/* Why the numbers look like one process's time steps, or NULL. */
static const char *sign_of_steps(struct set_files files)
{
    const struct found_file *first = files.at, *last = vec_last(&files);
    bool is_on_one_node = true;
    vec_each (file, &files)
        is_on_one_node &= file->fields.node == first->fields.node;
    if (is_on_one_node && first->fields.node_count < comm_topology()->node_count)
        return "all on one of the job's nodes";
    /* A few missing ranks are left for set_check to refuse. */
    if (first->fields.rank > 1 || last->fields.rank > 2 * files.count)
        return "not numbered as ranks are";
    bool has_repeats = last->fields.rank - first->fields.rank + 1 < files.count;
    if (first->fields.rank == last->fields.rank || (!is_on_one_node && !has_repeats))
        return NULL;

    AUTO_FREE char *word = word_before_rank(first->guessed_pattern);
    if (text_index_in(TIME_WORDS, ',', word) >= 0 && is_written_in_turn(files, 0))
        return "named and written as time steps are";
    /* Few ranks may well end in order by chance, so they must be further apart. */
    bool needs_little = files.count >= 4 || text_index_in(DUMP_WORDS, ',', word) >= 0;
    if (text_index_in(RANK_WORDS, ',', word) < 0 &&
        is_written_in_turn(files, (needs_little ? 1 : 60) * SECOND_NS))
        return "written one after another, as time steps are";
    return NULL;
}

bool set_is_guessed_well(const struct options *options, struct set_files files,
                         const found_file_list *all)
{
    const char *guessed_pattern = files.at->guessed_pattern;
    files = task_at(files, 0);
    bool has_right_count = options->expect == UNSET ? is_one_per_task_or_node(options, files)
                                                    : files.count == (uint64_t)options->expect;
    const char *against = has_right_count ? NULL : "not one for each task or node";
    if (!against && !(options->job_has_task_folders && files.count == 1))
        against = sign_of_steps(files);
    if (against) {
        log_notice("%s matches %s, %s, so they are not merged; give that pattern to --h5-concat "
                   "or to h5concat run if they belong together",
                   guessed_pattern, label_count(files.count, "file").text, against);
        return false;
    }
    vec_each (other, all) {
        if (text_equal(other->output, files.at->output) &&
            !text_equal(other->guessed_pattern, guessed_pattern)) {
            log_notice("%s and %s would both become %s, so they are not merged; end the output's "
                       "name with a /, or give a pattern",
                       guessed_pattern, other->guessed_pattern, other->output);
            return false;
        }
    }
    return true;
}
