#include "scan/file_search.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "comm/comm.h"
#include "hdf5/file_signature.h"
#include "options/file_pattern.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

/* Containers on one kernel can be different nodes, and yet share a disk. */
static uint64_t disk_of(int fd, dev_t device)
{
    static uint64_t kernel;
    if (!kernel) {
        AUTO_BUFFER struct buffer boot = {0};
        if (!file_read("/proc/sys/kernel/random/boot_id", &boot))
            put_u64(&boot, team_node());
        kernel = XXH3_64bits(boot.data, boot.size);
    }
    struct statfs system = {0};
    if (fstatfs(fd, &system) != 0 || !is_local_file_system(system.f_type))
        return 0;
    return XXH3_64bits_withSeed(&device, sizeof device, kernel) | 1;
}

static bool is_file(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

static bool is_output(const char *output, const struct stat *file)
{
    AUTO_FREE char *manifest = manifest_path(output);
    return is_file(output, file) || is_file(manifest, file);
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

/* Opens the file, since only that makes a network file system report its present size. */
static void sight(sighting_list *list, const struct search *search, enum finder finder,
                  struct sighting_facts facts, const char *path, const char *output,
                  const char *family)
{
    struct stat status = {0};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    facts.failure = fd < 0 ? (uint64_t)errno : 0;
    if (fd < 0 ? stat(path, &status) != 0 : fstat(fd, &status) != 0)
        facts.failure = (uint64_t)errno;
    else if (!S_ISREG(status.st_mode))
        facts.failure = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    else if (is_output(output, &status))
        facts.failure = EEXIST;

    struct signature signature;
    struct error unused;
    if ((facts.failure == ENOENT && finder == BY_NAME && lstat(path, &status) != 0) ||
        (finder != BY_NAME && (facts.failure == EISDIR || facts.failure == EEXIST)) ||
        (search->not_before_s && (uint64_t)status.st_mtime < search->not_before_s) ||
        (finder == BY_GUESS && !signature_read(fd, (uint64_t)status.st_size, &signature, &unused)))
        return;

    facts.node = team_node();
    facts.node_count = 1;
    facts.disk = disk_of(fd, status.st_dev);
    facts.inode = status.st_ino;
    facts.size = (uint64_t)status.st_size;
    facts.modified_ns = modified_ns(&status);
    unsigned char head[4 * KIB];
    size_t size = min_u64(facts.size, sizeof head);
    if (team_topology()->node_count > 1 && !facts.failure && read_at(fd, head, size, 0))
        facts.head = XXH3_64bits(head, size);
    vec_append(list, (struct sighting){facts, xstrdup(path), make_absolute(path), xstrdup(output),
                                       family ? xstrdup(family) : NULL});
}

/* No error, since a pattern may well reach folders that are not the user's, such as lost+found. */
static int notice_unlisted(const char *folder, int cause)
{
    if (cause != ENOENT && cause != ENOTDIR)
        log_notice("%s cannot be listed (%s), so no file in it is merged", folder, strerror(cause));
    return 0;
}

void sightings_of_name(sighting_list *list, const struct search *search, const char *name,
                       uint64_t index)
{
    struct sighting_facts facts = {.name = index, .rank = NO_RANK};
    AUTO_FREE char *path = search->folder ? path_join(search->folder, name) : xstrdup(name);
    struct stat status;
    if (search->is_literal || !pattern_has_wildcards(name) || lstat(path, &status) == 0) {
        AUTO_FREE char *literal = pattern_escape(name);
        AUTO_FREE char *output = pattern_output(literal, &(struct match){0}, search->output);
        sight(list, search, BY_NAME, facts, path, output, NULL);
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
        facts.rank = match.rank;
        sight(list, search, BY_PATTERN, facts, found.gl_pathv[i], output, NULL);
    }
    globfree(&found);
}

void sightings_of_all(sighting_list *list, const struct search *search)
{
    AUTO_STRINGS strings names = {0};
    list_files(search->folder, &names);
    vec_each (name, &names) {
        AUTO_FREE char *family = pattern_guess(*name);
        AUTO_FREE char *path = path_join(search->folder, *name);
        struct match match;
        if (!family || !pattern_match(family, *name, &match))
            continue;
        AUTO_FREE char *output = pattern_output_in_tree(family, &match, search->output);
        sight(list, search, BY_GUESS, (struct sighting_facts){.rank = match.rank}, path, output,
              family);
    }
}

/*
 * On local disks the answer is exact. Clients of a network file system number its devices each in
 * their own way, so there the inode decides. Some number inodes so too; then, under one name, all
 * that can be compared must be equal.
 */
bool sightings_coincide(const struct sighting *left, const struct sighting *right)
{
    const struct sighting_facts *a = &left->facts, *b = &right->facts;
    if (a->disk && b->disk)
        return a->disk == b->disk && a->inode == b->inode;
    bool looks_same = a->size == b->size && a->modified_ns == b->modified_ns && a->head == b->head;
    if (!text_equal(left->path, right->path))
        return looks_same && a->inode == b->inode;
    return looks_same || (!a->disk && !b->disk && a->inode == b->inode);
}

static void sighting_free(struct sighting *sighting)
{
    free(sighting->path);
    free(sighting->absolute_path);
    free(sighting->output);
    free(sighting->family);
}

static void encode(const void *state, struct buffer *encoded)
{
    vec_each (sighting, (const sighting_list *)state) {
        put_struct(encoded, &sighting->facts, sizeof sighting->facts);
        put_string(encoded, sighting->path);
        put_string(encoded, sighting->absolute_path);
        put_string(encoded, sighting->output);
        put_string(encoded, sighting->family);
    }
}

static int compare_sightings(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    int order = a->facts.name == b->facts.name ? strcmp(a->path, b->path)
                                               : compare_u64(a->facts.name, b->facts.name);
    return order ? order : compare_u64(a->facts.node, b->facts.node);
}

static struct sighting *find_twin(const sighting_list *earlier, const struct sighting *sighting)
{
    for (size_t i = earlier->count; i-- > 0;) {
        struct sighting *other = &earlier->at[i];
        if (other->facts.name != sighting->facts.name || !text_equal(other->path, sighting->path))
            break;
        if (sightings_coincide(other, sighting))
            return other;
    }
    return NULL;
}

static void absorb(void *state, struct bytes encoded)
{
    sighting_list *list = state;
    while (encoded.size) {
        struct sighting sighting = {
            .facts = *(const struct sighting_facts *)get_struct(&encoded, sizeof sighting.facts)};
        sighting.path = xstrdup(get_string(&encoded));
        sighting.absolute_path = xstrdup(get_string(&encoded));
        sighting.output = xstrdup(get_string(&encoded));
        const char *family = get_string(&encoded);
        sighting.family = family ? xstrdup(family) : NULL;
        vec_append(list, sighting);
    }
    vec_sort(list, compare_sightings);
    sighting_list kept = {list->at, 0, list->capacity};
    vec_each (sighting, list) {
        struct sighting *twin = find_twin(&kept, sighting);
        if (twin) {
            twin->facts.node_count += sighting->facts.node_count;
            sighting_free(sighting);
        } else {
            kept.at[kept.count++] = *sighting;
        }
    }
    *list = kept;
}

void sightings_share(sighting_list *list)
{
    AUTO_BUFFER struct buffer all = {0};
    team_fold(list, encode, absorb);
    if (team_leads())
        encode(list, &all);
    team_broadcast(&all);
    sightings_free(list);
    absorb(list, buffer_bytes(&all));
}

void sightings_free(sighting_list *list)
{
    vec_each (sighting, list)
        sighting_free(sighting);
    free(list->at);
    *list = (sighting_list){0};
}
