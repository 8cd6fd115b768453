#include "scan/find.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "comm/comm.h"
#include "options/file_pattern.h"
#include "options/output_names.h"
#include "scan/file_search.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/part_set.h"

#define DEFAULT_LIST "list.txt"
#define DEFAULT_OUTPUT "out.h5"
#define DEFAULT_PARTS "out." PART_FIELD ".h5"

/* The files of one set. */
struct set_files {
    struct found_file *at;
    size_t count;
};

static bool read_list(const struct options *options, strings *names, struct error *error)
{
    const char *path = options->list ? options->list : DEFAULT_LIST;
    AUTO_STRINGS strings lines = {0};
    AUTO_BUFFER struct buffer message = {0};
    bool ok = !comm_is_root() || file_read_lines(path, &lines, error);
    if (!ok && !options->list)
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
    return names->count || fail(error, "%s lists no inputs; write one name a line", path);
}

static char *output_name(const struct options *options, const char *output)
{
    bool is_ours = !options->output || text_ends_with(options->output, "/");
    AUTO_FREE char *name = options->rows.parts && is_ours && !output_names_has_part(output)
                               ? output_names_add_part(output)
                               : xstrdup(output);
    const char *extension = path_extension(name);
    return text_format("%.*s%s%s", (int)(extension - name), name,
                       options->job_failed ? ".partial" : "", extension);
}

char *find_output(const struct options *options)
{
    return output_name(options, options->output ? options->output : DEFAULT_OUTPUT);
}

static int compare_for_merging(const void *left, const void *right)
{
    const struct found_file *a = left, *b = right;
    int order = text_compare_numeric(a->output, b->output);
    order = order ? order : compare_u64(a->fields.name, b->fields.name);
    if (!order && a->guessed_pattern)
        order = text_compare_numeric(a->guessed_pattern, b->guessed_pattern);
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
        AUTO_FREE char *output = output_name(options, found_file->output);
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

static void search_nodes(const struct options *options, found_file_list *list,
                         const struct file_search *search, const strings *names)
{
    for (size_t i = 0; comm_rank_on_node() == 0 && i < names->count; i++)
        file_search_name(list, search, names->at[i], i);
    if (comm_rank_on_node() == 0 && !names->count)
        file_search_all(list, search);
    if (options->rows.parts)
        filter_parts(options, names, list);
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
            return fail(error, "%s is both an input and the output; choose another output%s",
                        file->path, options->rows.parts ? "" : ", or add to it with -a");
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
        if (a->fields.name != b->fields.name || b->fields.rank == NO_RANK || options->allow_gaps)
            continue;
        if (b->fields.rank > a->fields.rank + 1)
            return fail(error,
                        "%s: rank %" PRIu64
                        " is missing, between %s and %s; find its file, or give --allow-gaps",
                        files.at->output, a->fields.rank + 1, a->path, b->path);
    }
    return true;
}

/* So that time steps are not taken for ranks. */
static bool is_one_per_task_or_node(const struct options *options, struct set_files files)
{
    return files.count == (uint64_t)options->job_tasks ||
           files.count == comm_topology()->node_count;
}

static bool is_guessed_well(const struct options *options, struct set_files files,
                            const found_file_list *all)
{
    const char *guessed_pattern = files.at->guessed_pattern;
    if (options->expect == UNSET ? !is_one_per_task_or_node(options, files)
                                 : files.count != (uint64_t)options->expect) {
        log_notice("%s matches %s, not one for each task or node, so they are not merged; give "
                   "that pattern to --h5-concat if they belong together",
                   guessed_pattern, label_count(files.count, "file").text);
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

static void notice_doubts(const struct options *options, struct set_files files)
{
    if (options->job_folder && options->expect == UNSET && !is_one_per_task_or_node(options, files))
        log_notice(
            "%s has %s, not one for each task or node; --expect N makes sure of their number",
            files.at->output, label_count(files.count, "input").text);
    for (size_t i = 1; i < files.count; i++) {
        const struct found_file *a = &files.at[i - 1], *b = &files.at[i];
        if (a->fields.name == b->fields.name && a->fields.rank == b->fields.rank &&
            a->fields.rank != NO_RANK) {
            log_notice("%s and %s both have rank %" PRIu64
                       "; such files merge by name, and then by node",
                       a->path, b->path, a->fields.rank);
            return;
        }
    }
}

static struct input input_of(const struct options *options, const struct found_file *found_file)
{
    const struct topology *topology = comm_topology();
    bool is_shared = found_file->fields.node_count == topology->node_count;
    AUTO_FREE char *job_folder = options->job_folder ? path_join(options->job_folder, "") : NULL;
    return (struct input){
        .path = xstrdup(found_file->path),
        .absolute_path = xstrdup(found_file->absolute_path),
        .label = is_shared ? xstrdup(found_file->path)
                           : text_format("%s on %s", found_file->path,
                                         topology->node_names[found_file->fields.node]),
        .node = is_shared ? EVERY_NODE : (uint32_t)found_file->fields.node,
        .id = found_file->fields.id,
        .is_to_be_removed =
            options->remove_inputs ||
            (job_folder && text_starts_with(found_file->absolute_path, job_folder))};
}

static void add_set(const struct options *options, struct set_files files, set_list *sets)
{
    struct error error;
    struct input_set set = {.output = output_name(options, files.at->output)};
    bool ok = check_files(options, files, &error);
    ok = ok && check_complete(options, files, &error);
    if (ok)
        notice_doubts(options, files);
    else
        set.refusal = xstrdup(error.text);
    vec_each (file, &files)
        vec_append(&set.inputs, input_of(options, file));
    vec_append(sets, set);
}

static bool search_everywhere(const struct options *options, found_file_list *list,
                              struct error *error)
{
    AUTO_STRINGS strings names = {0};
    bool is_list = options->list || (!options->inputs.count && !options->job_folder);
    const char *usual = options->rows.parts ? DEFAULT_PARTS : DEFAULT_OUTPUT;
    struct file_search search = {.output = options->output ? options->output : usual,
                                 .folder = options->job_folder,
                                 .is_literal = is_list};
    vec_each (name, &options->inputs)
        vec_append(&names, xstrdup(*name));
    if (is_list && !read_list(options, &names, error))
        return false;

    search_nodes(options, list, &search, &names);
    if (options->job_folder && !list->count && names.count) {
        search.folder = NULL;
        search.not_before_s = (uint64_t)options->job_start;
        search_nodes(options, list, &search, &names);
    }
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
                    text_format("%s would be a part of two sets; put a separator between {part} "
                                "and the other fields of the output's name",
                                name);
        }
    }
    id_table_free(&names);
}

bool find_sets(const struct options *options, set_list *sets, struct error *error)
{
    AUTO(found_files_free) found_file_list list = {0};
    if (!search_everywhere(options, &list, error))
        return false;
    vec_sort(&list, compare_for_merging);
    for (size_t first = 0, end = 0; first < list.count; first = end) {
        while (end < list.count && text_equal(list.at[end].output, list.at[first].output) &&
               text_equal(list.at[end].guessed_pattern, list.at[first].guessed_pattern))
            end++;
        struct set_files files = {.at = list.at + first, .count = end - first};
        if (!files.at->guessed_pattern || is_guessed_well(options, files, &list))
            add_set(options, files, sets);
    }
    refuse_shared_part_names(options, sets);
    return true;
}
