#include "scan/file_search.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "comm/comm.h"
#include "options/file_pattern.h"
#include "util/arith.h"
#include "util/file_system.h"
#include "util/fs.h"
#include "util/h5_magic.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/fingerprint.h"
#include "verify/manifest_json.h"

/* Containers on one kernel can be different nodes, and yet share a disk. */
static uint64_t disk_of(int fd, dev_t device)
{
    static uint64_t kernel;
    if (!kernel) {
        AUTO_BUFFER struct buffer boot = {0};
        if (!file_read("/proc/sys/kernel/random/boot_id", &boot))
            put_u64(&boot, comm_node());
        kernel = XXH3_64bits(boot.data, boot.size);
    }
    if (file_system_of(fd) != FILE_SYSTEM_LOCAL)
        return 0;
    return XXH3_64bits_withSeed(&device, sizeof device, kernel) | 1;
}

/* A file system of an unknown kind may be private, and then its namesakes are often much alike. */
static void take_samples(int fd, struct found_fields *fields)
{
    unsigned char head[4 * KIB];
    size_t size = min_u64(fields->id.size, sizeof head);
    if (read_at(fd, head, size, 0))
        fields->head = XXH3_64bits(head, size);
    if (file_system_of(fd) == FILE_SYSTEM_UNKNOWN)
        fingerprint_take(fd, fields->id.size, &fields->fingerprint);
}

static bool is_file(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && is_same_inode(&status, file);
}

static bool is_output(const char *output, const struct stat *file)
{
    AUTO_FREE char *manifest = manifest_path(output);
    AUTO_FREE char *undo = manifest_undo_path(output);
    return is_file(output, file) || is_file(manifest, file) || is_file(undo, file);
}

/* The time may change when both are copied. */
static bool describes(const struct manifest *manifest, const char *output, struct file_id id)
{
    uint64_t fingerprint;
    return manifest->output.size == id.size &&
           (manifest->output.modified_ns == id.modified_ns || !manifest->fingerprint ||
            (fingerprint_of_path(output, id.size, &fingerprint) &&
             fingerprint == manifest->fingerprint));
}

/* The only copy of files that the pattern never named, as one node's merge is among the others'. */
static bool stands_for_others(const struct manifest *manifest, const char *pattern)
{
    bool has_removed = false;
    vec_each (input, &manifest->inputs) {
        struct match match;
        if (pattern_match(path_name(pattern), path_name(input->path), &match))
            return false;
        has_removed |= manifest_input_is_marked(input);
    }
    return has_removed;
}

static bool is_own_merge(const char *manifest_file, const char *output, const struct stat *file,
                         const char *pattern)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    return manifest_read(manifest_file, &manifest) &&
           describes(&manifest, output, file_id_of(file)) && !stands_for_others(&manifest, pattern);
}

/* Whether a file under the output's name, or a companion's, is no input that a pattern meant. */
static bool is_earlier_output(const struct file_search *search, const char *output,
                              const struct stat *file, const char *pattern)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    AUTO_FREE char *path = manifest_path(output);
    if (!is_file(output, file))
        return manifest_read(path, &manifest);
    /* A killed merge may not have given the manifest its name. */
    AUTO_FREE char *pending = manifest_temp_path(output);
    return search->keeps_output || is_own_merge(path, output, file, pattern) ||
           is_own_merge(pending, output, file, pattern);
}

/* A link keeps its own name, since that is what removing the input removes. */
static char *make_absolute(const char *path)
{
    AUTO_FREE char *folder = path_folder(path);
    AUTO_FREE char *real = realpath(folder, NULL);
    return path_join(real ? real : folder, path_name(path));
}

enum finder {
    BY_NAME,
    BY_PATTERN,
    BY_GUESS
};

/* 0 if unknown, as for a copy that keeps the original's time. */
static uint64_t birth_of(int fd, struct file_id id)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    uint64_t born = (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec;
    return born <= id.modified_ns ? born : 0;
}

/* Opens the file, since only that makes a network file system report its present size. */
static void stat_candidate(found_file_list *list, const struct file_search *search,
                           enum finder finder, struct found_fields fields, const char *path,
                           const char *output, const char *pattern, const char *set_fields)
{
    struct stat status = {0};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    fields.failure = fd < 0 ? (uint64_t)errno : 0;
    bool is_known = fd < 0 ? stat(path, &status) == 0 : descriptor_stat_fresh(fd, &status);
    if (!is_known)
        fields.failure = (uint64_t)errno;
    else if (!S_ISREG(status.st_mode))
        fields.failure = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    else if (is_output(output, &status))
        fields.failure = EEXIST;

    if (finder == BY_NAME && fields.failure == ENOENT && lstat(path, &status) != 0)
        return; /* a broken link is kept, to be reported */
    if (finder != BY_NAME && fields.failure == EISDIR)
        return;
    if (finder != BY_NAME && fields.failure == EEXIST &&
        is_earlier_output(search, output, &status, pattern))
        return;
    if (search->not_before_s && (uint64_t)status.st_mtime < search->not_before_s)
        return;
    if (finder == BY_GUESS && !has_data_magic(fd))
        return;

    fields.node = comm_node();
    fields.node_count = 1;
    fields.disk = disk_of(fd, status.st_dev);
    fields.id = file_id_of(&status);
    fields.known_birth_ns = birth_of(fd, fields.id);
    fields.born_ns = fields.known_birth_ns ? fields.known_birth_ns : fields.id.modified_ns;
    fields.task = search->task;
    fields.writer = (uint64_t)writers_of(search->writers, &status);
    fields.writer_node = comm_node();
    if (comm_topology()->node_count > 1 && !fields.failure)
        take_samples(fd, &fields);
    char *absolute_path = make_absolute(path);
    AUTO_FREE char *job_folder = search->job_folder ? make_absolute(search->job_folder) : NULL;
    fields.is_in_job_folder = path_is_inside(absolute_path, job_folder);
    vec_append(
        list, (struct found_file){.fields = fields,
                                  .path = xstrdup(path),
                                  .absolute_path = absolute_path,
                                  .output = xstrdup(output),
                                  .set_fields = xstrdup(set_fields),
                                  .guessed_pattern = finder == BY_GUESS ? xstrdup(pattern) : NULL});
}

/* No error, since a pattern may well reach folders that are not the user's, such as lost+found. */
static int notice_unlisted(const char *folder, int cause)
{
    if (cause != ENOENT && cause != ENOTDIR)
        log_notice("%s cannot be listed (%s), so no file in it is merged", folder, strerror(cause));
    return 0;
}

void file_search_name(found_file_list *list, const struct file_search *search, const char *name,
                      uint64_t index)
{
    struct found_fields fields = {.name = index, .rank = NO_RANK};
    AUTO_FREE char *path = search->folder ? path_join(search->folder, name) : xstrdup(name);
    struct stat status;
    if (search->is_literal || !pattern_has_wildcards(name) || lstat(path, &status) == 0) {
        AUTO_FREE char *literal = pattern_escape(name);
        AUTO_FREE char *output = pattern_output(literal, &(struct match){0}, search->output);
        stat_candidate(list, search, BY_NAME, fields, path, output, NULL, "");
        return;
    }

    AUTO_FREE char *folder = search->folder ? pattern_escape(search->folder) : NULL;
    AUTO_FREE char *pattern = folder ? path_join(folder, name) : xstrdup(name);
    AUTO_FREE char *wildcards = pattern_to_glob(pattern);
    glob_t found = {0};
    if (glob(wildcards, GLOB_NOSORT, notice_unlisted, &found) == GLOB_NOSPACE)
        memory_exhausted();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct match match;
        if (!pattern_match(pattern, found.gl_pathv[i], &match))
            continue;
        AUTO_FREE char *output = pattern_output(pattern, &match, search->output);
        fields.rank = match.rank;
        fields.set = match_set_hash(&match);
        AUTO_FREE char *set_fields = match_set_fields(&match);
        stat_candidate(list, search, BY_PATTERN, fields, found.gl_pathv[i], output, pattern,
                       set_fields);
    }
    globfree(&found);
}

void file_search_all(found_file_list *list, const struct file_search *search)
{
    AUTO_STRINGS strings names = {0};
    list_files(search->folder, &names);
    vec_each (name, &names) {
        AUTO_FREE char *guessed_pattern = pattern_guess(*name);
        if (!guessed_pattern && search->is_of_array) /* where a task may well write one file */
            guessed_pattern = pattern_escape(*name);
        AUTO_FREE char *path = path_join(search->folder, *name);
        struct match match;
        if (!guessed_pattern || !pattern_match(guessed_pattern, *name, &match))
            continue;
        AUTO_FREE char *output = pattern_output_in_tree(guessed_pattern, &match, search->output);
        stat_candidate(list, search, BY_GUESS, (struct found_fields){.rank = match.rank}, path,
                       output, guessed_pattern, guessed_pattern);
    }
}

/*
 * On local disks the answer is exact. Clients of a network file system number its devices each in
 * their own way, and some its inodes too, while private file systems hand out the same numbers. So
 * there, under one name, the size, the time and the samples decide.
 */
bool found_files_coincide(const struct found_file *left, const struct found_file *right)
{
    const struct found_fields *a = &left->fields, *b = &right->fields;
    if (a->disk && b->disk)
        return a->disk == b->disk && a->id.inode == b->id.inode;
    /* A stand-in for the buffer leads each node to a folder of its own. */
    if (a->is_in_job_folder && b->is_in_job_folder && a->node != b->node &&
        !text_equal(left->absolute_path, right->absolute_path))
        return false;
    /* One node may mount natively what another has through FUSE. */
    bool looks_same = file_id_unchanged(a->id, b->id) && a->head == b->head &&
                      (!a->fingerprint || !b->fingerprint || a->fingerprint == b->fingerprint);
    return looks_same && (text_equal(left->path, right->path) || a->id.inode == b->id.inode);
}

char *found_file_label(const struct found_file *found_file)
{
    const struct topology *topology = comm_topology();
    if (found_file->fields.node_count == topology->node_count)
        return xstrdup(found_file->path);
    return text_format("%s on %s", found_file->path, topology->node_names[found_file->fields.node]);
}

char *found_file_writer(const struct found_file *found_file)
{
    if (!found_file->fields.writer)
        return NULL;
    return text_format("process %" PRIu64 " on %s", found_file->fields.writer,
                       comm_topology()->node_names[found_file->fields.writer_node]);
}

void found_file_free(struct found_file *found_file)
{
    free(found_file->path);
    free(found_file->absolute_path);
    free(found_file->output);
    free(found_file->guessed_pattern);
    free(found_file->set_fields);
}

static void encode(const void *state, struct buffer *encoded)
{
    vec_each (found_file, (const found_file_list *)state) {
        put_struct(encoded, &found_file->fields, sizeof found_file->fields);
        put_string(encoded, found_file->path);
        put_string(encoded, found_file->absolute_path);
        put_string(encoded, found_file->output);
        put_string(encoded, found_file->set_fields);
        put_string(encoded, found_file->guessed_pattern);
    }
}

static int compare_found_files(const void *left, const void *right)
{
    const struct found_file *a = left, *b = right;
    int order = a->fields.name == b->fields.name ? strcmp(a->path, b->path)
                                                 : compare_u64(a->fields.name, b->fields.name);
    return order ? order : compare_u64(a->fields.node, b->fields.node);
}

static struct found_file *find_duplicate(const found_file_list *earlier,
                                         const struct found_file *found_file)
{
    for (size_t i = earlier->count; i-- > 0;) {
        struct found_file *other = &earlier->at[i];
        if (other->fields.name != found_file->fields.name ||
            !text_equal(other->path, found_file->path))
            break;
        if (found_files_coincide(other, found_file))
            return other;
    }
    return NULL;
}

static void absorb(void *state, struct bytes encoded)
{
    found_file_list *list = state;
    while (encoded.size) {
        struct found_file found_file = {
            .fields = *(const struct found_fields *)get_struct(&encoded, sizeof found_file.fields)};
        found_file.path = xstrdup(get_string(&encoded));
        found_file.absolute_path = xstrdup(get_string(&encoded));
        found_file.output = xstrdup(get_string(&encoded));
        found_file.set_fields = xstrdup(get_string(&encoded));
        const char *guessed_pattern = get_string(&encoded);
        found_file.guessed_pattern = guessed_pattern ? xstrdup(guessed_pattern) : NULL;
        vec_append(list, found_file);
    }
    vec_sort(list, compare_found_files);
    found_file_list kept = {.at = list->at, .capacity = list->capacity};
    vec_each (found_file, list) {
        struct found_file *duplicate = find_duplicate(&kept, found_file);
        if (duplicate) {
            duplicate->fields.node_count += found_file->fields.node_count;
            if (found_file->fields.writer) {
                duplicate->fields.writer = found_file->fields.writer;
                duplicate->fields.writer_node = found_file->fields.writer_node;
            }
            found_file_free(found_file);
        } else {
            kept.at[kept.count++] = *found_file;
        }
    }
    *list = kept;
}

void file_search_allgather(found_file_list *list)
{
    AUTO_BUFFER struct buffer all = {0};
    comm_reduce(list, encode, absorb);
    if (comm_is_root())
        encode(list, &all);
    comm_bcast(&all);
    found_files_free(list);
    absorb(list, buffer_bytes(&all));
}

void found_files_free(found_file_list *list)
{
    vec_each (found_file, list)
        found_file_free(found_file);
    free(list->at);
    *list = (found_file_list){0};
}
