#include "scan/find.h"

#include <errno.h>
#include <string.h>

#include "comm/comm.h"
#include "options/checkpoint_spec.h"
#include "options/file_pattern.h"
#include "options/output_names.h"
#include "scan/finished_sets.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/part_set.h"

#define DEFAULT_LIST "list.txt"
#define DEFAULT_OUTPUT "out.h5"

/* `list` is NULL for the default. */
static bool read_list(const char *list, strings *names, struct error *error)
{
    const char *path = list ? list : DEFAULT_LIST;
    AUTO_STRINGS strings lines = {0};
    AUTO_BUFFER struct buffer message = {0};
    bool ok = !comm_is_root() || file_read_lines(path, &lines, error);
    if (!ok && !list)
        error_set(error, "no inputs are named, and %s; name some, or a list of them with -i",
                  error->text);
    if (!comm_all_ok(ok, error))
        return false;
    vec_each (line, &lines) {
        if (**line)
            put_string(&message, *line);
    }
    comm_bcast(&message);
    for (struct bytes rest = buffer_bytes(&message); rest.size;)
        vec_append(names, xstrdup(get_string(&rest)));
    return message.size || fail(error, "%s lists no inputs; write one name a line", path);
}

static char *output_name(const struct options *options, const char *output, bool is_partial)
{
    bool is_ours = !options->output || text_ends_with(options->output, "/");
    AUTO_FREE char *name =
        is_ours ? output_names_add_fields(&options->rows.division, output) : xstrdup(output);
    return is_partial ? path_marked(name, "partial") : xstrdup(name);
}

char *find_output(const struct options *options)
{
    return output_name(options, options->output ? options->output : DEFAULT_OUTPUT,
                       options->job_failed);
}

char *find_checkpoint_folder(const struct options *options)
{
    if (options->job_checkpoint_files)
        return xstrdup(options->job_checkpoint_files);
    return pattern_escape(options->job_folder ? options->job_folder : ".");
}

static int compare_for_merging(const void *left, const void *right)
{
    const struct found_file *a = left, *b = right;
    int order = text_compare_numeric(a->output, b->output);
    order = order ? order : compare_u64(a->fields.name, b->fields.name);
    if (!order && a->guessed_pattern)
        order = text_compare_numeric(a->guessed_pattern, b->guessed_pattern);
    order = order ? order : compare_u64(a->fields.task, b->fields.task);
    order = order ? order : compare_u64(a->fields.rank, b->fields.rank);
    order = order ? order : text_compare_numeric(a->path, b->path);
    return order ? order : compare_u64(a->fields.node, b->fields.node);
}

/*
 * A pattern passes over the parts of an earlier merge. Any other file under a part's name is an
 * input that would be overwritten, as a.0.h5 would be by -o 'a.{part}.h5'.
 */
static void filter_parts(const struct options *options, const strings *names, found_file_list *list)
{
    AUTO_VEC part_file_list part_files = {0};
    AUTO_FREE char *listed = NULL;
    AUTO(found_files_free) found_file_list passed = {0};
    AUTO_VEC VEC(size_t) beyond = {0}; /* inputs that continue the parts' numbers */
    size_t kept = 0;
    vec_sort(list, compare_for_merging);
    vec_each (found_file, list) {
        AUTO_FREE char *output = output_name(options, found_file->output, options->job_failed);
        if (output_names_has_part(output) && !text_equal(output, listed)) {
            free(listed);
            listed = xstrdup(output);
            part_files.count = 0;
            part_set_list(output, options_part_count(&options->rows), &part_files);
        }
        const struct part_file *part_file = part_set_find(&part_files, found_file->fields.id);
        bool is_named =
            names->count && text_ends_with(found_file->path, names->at[found_file->fields.name]);
        if (part_file && !is_named && part_set_has_part(output, part_file->part)) {
            vec_append(&passed, *found_file);
            continue;
        }
        if (part_file && part_file->part < options->rows.parts)
            found_file->fields.failure = EEXIST;
        if (part_file && !is_named)
            vec_append(&beyond, kept);
        list->at[kept++] = *found_file;
    }
    /* Such inputs beside the parts show that the parts were meant as inputs too. */
    for (size_t i = 0; passed.count && i < beyond.count; i++)
        list->at[beyond.at[i]].fields.failure = EEXIST;
    list->count = kept;
}

/* They are sets of their own, whatever else would match them. */
static void filter_checkpoints(const struct options *options, found_file_list *list)
{
    AUTO(checkpoint_spec_free) struct checkpoint_spec spec = {0};
    struct error unused;
    checkpoint_spec_parse(options->job_checkpoint, &spec, &unused);
    AUTO_FREE char *folder = find_checkpoint_folder(options);
    AUTO_FREE char *pattern = path_join(folder, spec.pattern);
    size_t kept = 0;
    vec_each (found_file, list) {
        if (pattern_match(pattern, found_file->path, &(struct match){0}))
            found_file_free(found_file);
        else
            list->at[kept++] = *found_file;
    }
    list->count = kept;
}

static void search_folder(found_file_list *list, const struct file_search *search,
                          const strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        file_search_name(list, search, names->at[i], i);
    if (!names->count)
        file_search_all(list, search);
}

/* A task whose nodes had namesakes has a folder for each node. */
static void search_tasks(found_file_list *list, struct file_search search, const strings *names)
{
    AUTO_STRINGS strings tasks = {0};
    AUTO_STRINGS strings by_node = {0};
    list_folder(search.job_folder, &tasks);
    vec_each (name, names)
        vec_append(&by_node, text_format("*/%s", *name));
    for (search.task = 0; search.task < tasks.count; search.task++) {
        AUTO_FREE char *folder = path_join(search.job_folder, tasks.at[search.task]);
        size_t before = list->count;
        search.folder = folder;
        search_folder(list, &search, names);
        if (list->count == before && names->count)
            search_folder(list, &search, &by_node);
    }
}

static void search_nodes(const struct options *options, found_file_list *list,
                         struct file_search *search, const strings *names)
{
    AUTO(writers_free) struct writers writers = {0};
    /* A live merge searches often, and looks for open files only before it takes a set. */
    if (comm_rank_on_node() == 0 && !options->job_live)
        writers_find(&writers);
    search->writers = &writers;
    if (comm_rank_on_node() == 0 && search->is_of_array)
        search_tasks(list, *search, names);
    else if (comm_rank_on_node() == 0)
        search_folder(list, search, names);
    search->writers = NULL;
    if (options->rows.parts)
        filter_parts(options, names, list);
    if (options->job_checkpoint)
        filter_checkpoints(options, list);
    file_search_allgather(list);
}

static bool check_all_found(const struct options *options, const strings *names, bool is_list,
                            const found_file_list *list, struct error *error)
{
    AUTO_FREE bool *found = xcalloc(names->count + 1, sizeof *found);
    vec_each (found_file, list)
        found[found_file->fields.name] = true;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->at[i];
        if (found[i])
            continue;
        if (options->job_has_task_folders)
            return fail(error, "no task has a file that matches %s, in %s; check the pattern", name,
                        options->job_folder);
        if (options->job_folder && name[0] != '/')
            return fail(error,
                        "no file matches %s, neither in %s nor among those written to the working "
                        "directory during the job; check the pattern",
                        name, options->job_folder);
        if (is_list || !pattern_has_wildcards(name))
            return fail(error, "%s: no such file; check the name", name);
        if (!pattern_check(name, NULL, error))
            return false;
        return fail(error, "no file matches %s; check the pattern", name);
    }
    return true;
}

static struct input input_of(const struct options *options, const struct found_file *found_file)
{
    const struct topology *topology = comm_topology();
    bool is_shared = found_file->fields.node_count == topology->node_count;
    return (struct input){.path = xstrdup(found_file->path),
                          .absolute_path = xstrdup(found_file->absolute_path),
                          .label = found_file_label(found_file),
                          .node = is_shared ? EVERY_NODE : (uint32_t)found_file->fields.node,
                          .id = found_file->fields.id,
                          .rank = found_file->fields.rank,
                          .born_ns = found_file->fields.known_birth_ns,
                          .writer = found_file_writer(found_file),
                          .is_in_job_folder = found_file->fields.is_in_job_folder,
                          .is_to_be_removed =
                              !options->job_keeps_inputs &&
                              (options->remove_inputs || found_file->fields.is_in_job_folder)};
}

/* An array's tasks share a working directory, and nothing in a file says which of them wrote it. */
static bool check_own_files(const struct options *options, struct set_files files,
                            struct error *error)
{
    if (!options->job_folder || !options->job_shares_names)
        return true;
    vec_each (file, &files) {
        if (file->fields.is_in_job_folder)
            continue;
        AUTO_FREE char *label = found_file_label(file);
        return fail(error,
                    "%s may be another task's, since all tasks of the array have the same "
                    "pattern; write to $H5CONCAT_DIR, or put ${SLURM_ARRAY_TASK_ID} in the "
                    "files' names and in the pattern",
                    label);
    }
    return true;
}

static bool lacks_tasks(const struct options *options, struct set_files files)
{
    AUTO_STRINGS strings tasks = {0};
    if (options->job_has_task_folders)
        list_folder(options->job_folder, &tasks);
    if (!tasks.count || !set_lacks_tasks(files, tasks.count))
        return false;
    log_notice("some tasks of the array have fewer files for %s than others, so it is named as "
               "partial; its manifest lists those that it has",
               files.at->output);
    return true;
}

static void add_set(const struct options *options, struct set_files files, size_t fullest,
                    struct set_progress progress, set_list *sets)
{
    struct input_set set = {.is_finished = progress.is_finished, .later_sets = progress.later_sets};
    if (options->job_failed)
        set.is_partial = !progress.is_finished;
    else if (!options->job_live)
        set.is_partial = set_is_partial(options, files, fullest) || lacks_tasks(options, files);
    set.output = output_name(options, files.at->output, set.is_partial);
    set.whole_output = output_name(options, files.at->output, false);
    vec_each (file, &files)
        set.is_finished &= file->fields.is_in_job_folder;
    /* The other tasks may only be slow, so the count so far is no advice. */
    if (options->job_live && !options->are_for_checkpoints && progress.lacks_count &&
        options->expect == UNSET && progress.later_sets > 1 && log_is_news("live without a count"))
        log_notice("%s has %s so far, not one for each task, so it waits; if only some tasks "
                   "write, give --expect the number of files in a whole set to merge them live",
                   set.output, label_count(files.count, "file").text);
    vec_each (file, &files)
        vec_append(&set.inputs, input_of(options, file));
    struct error error;
    if (check_own_files(options, files, &error) && set_check(options, files, &error))
        set_doubt(options, files, fullest, &set.notices);
    else
        set.refusal = xstrdup(error.text);
    vec_append(sets, set);
}

static bool may_find_nothing(const struct options *options)
{
    return options->job_live || options->job_has_outputs || options->job_checkpoint_files;
}

static bool search_everywhere(const struct options *options, found_file_list *list,
                              struct error *error)
{
    AUTO_STRINGS strings names = {0};
    bool is_list = options->lists.count || (!options->inputs.count && !options->job_folder);
    AUTO_FREE char *usual = output_names_add_fields(&options->rows.division, DEFAULT_OUTPUT);
    struct file_search search = {.output = options->output ? options->output : usual,
                                 .folder = options->job_folder,
                                 .job_folder = options->job_folder,
                                 .is_of_array = options->job_has_task_folders,
                                 .is_literal = is_list,
                                 .keeps_output = options->append};
    vec_each (name, &options->inputs)
        vec_append(&names, xstrdup(*name));
    vec_each (path, &options->lists) {
        if (!read_list(*path, &names, error))
            return false;
    }
    if (is_list && !names.count && !read_list(NULL, &names, error))
        return false;

    search_nodes(options, list, &search, &names);
    if (!list->count && may_find_nothing(options))
        return true;
    if (options->job_folder && !list->count && names.count && !search.is_of_array) {
        search.folder = NULL;
        search.not_before_s = (uint64_t)options->job_start;
        search_nodes(options, list, &search, &names);
    }
    if (!list->count && options->job_checkpoint && options->job_failed) /* it may not have begun */
        return true;
    if (!check_all_found(options, &names, is_list, list, error))
        return false;

    /* Only now is it known which words are patterns, and not files with odd names. */
    uint64_t checked = UINT64_MAX;
    vec_each (found_file, list) {
        if (!names.count || found_file->fields.name == checked)
            continue;
        checked = found_file->fields.name;
        const char *name = names.at[checked];
        if (!text_ends_with(found_file->path, name) && !pattern_check(name, search.output, error))
            return false;
    }
    return true;
}

/* o{step}{part}.h5 is o110.h5 both for step 1 and for step 11. */
static void refuse_shared_part_names(const struct options *options, set_list *sets)
{
    struct id_table names = {0};
    vec_each (set, sets) {
        for (uint32_t part = 0; !set->refusal && part < options->rows.parts; part++) {
            AUTO_FREE char *name = output_names_fill(set->output, part);
            size_t known = names.keys.count;
            if (id_table_add(&names, name, strlen(name)) < known)
                set->refusal =
                    text_format("%s would be a part of two %s; put a separator between {part} "
                                "and the other fields of the output's name",
                                name, options->rows.splits ? "splits or sets" : "sets");
        }
    }
    id_table_free(&names);
}

/* The search compares each file with the output of its own set only. */
static void refuse_outputs_among_inputs(const found_file_list *list, set_list *sets)
{
    AUTO(id_table_free) struct id_table inputs = {0};
    AUTO_VEC word_list paths = {0};
    vec_each (file, list) {
        if (id_table_add(&inputs, &file->fields.id, sizeof file->fields.id) == paths.count)
            vec_append(&paths, file->path);
    }
    AUTO_BUFFER struct buffer message = {0};
    vec_each (set, sets) {
        struct file_id id;
        bool exists = comm_is_root() && file_id_read(set->output, &id);
        put_u64(&message, exists ? id_table_find(&inputs, &id, sizeof id) : NOT_FOUND);
    }
    comm_bcast(&message);
    struct bytes rest = buffer_bytes(&message);
    vec_each (set, sets) {
        uint64_t found = get_u64(&rest);
        if (found < paths.count && !set->refusal)
            set->refusal =
                text_format("%s is both an input and the output %s; choose another output",
                            paths.at[found], set->output);
    }
}

/* The set that starts at `first`, in a sorted list. */
static struct set_files set_at(const found_file_list *list, size_t first)
{
    size_t end = first;
    while (end < list->count && text_equal(list->at[end].output, list->at[first].output) &&
           text_equal(list->at[end].guessed_pattern, list->at[first].guessed_pattern))
        end++;
    return (struct set_files){.at = list->at + first, .count = end - first};
}

bool find_sets(const struct options *options, set_list *sets, struct error *error)
{
    AUTO(found_files_free) found_file_list list = {0};
    if (!search_everywhere(options, &list, error))
        return false;
    vec_sort(&list, compare_for_merging);
    AUTO_VEC VEC(struct set_files) found = {0};
    AUTO_VEC VEC(size_t) fullest = {0}; /* by the pattern that found a set's first file */
    for (size_t first = 0; first < list.count; first += vec_last(&found)->count) {
        vec_append(&found, set_at(&list, first));
        uint64_t name = list.at[first].fields.name;
        while (fullest.count <= name)
            vec_append(&fullest, 0);
        if (!options->job_has_task_folders) /* where each task's files are counted by themselves */
            fullest.at[name] = max_u64(fullest.at[name], vec_last(&found)->count);
    }
    AUTO_FREE struct set_progress *all = finished_sets_find(options, found.at, found.count);
    vec_each (files, &found) {
        struct set_progress progress = all[files - found.at];
        bool is_growing = options->job_live && !progress.is_finished;
        if (!files->at->guessed_pattern)
            add_set(options, *files, fullest.at[files->at->fields.name], progress, sets);
        else if (is_growing || set_is_guessed_well(options, *files, &list))
            add_set(options, *files, 0, progress, sets);
    }
    refuse_shared_part_names(options, sets);
    refuse_outputs_among_inputs(&list, sets);
    return true;
}
