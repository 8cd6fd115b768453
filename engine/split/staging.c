#include "split/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "split/file_writer.h"
#include "util/folders.h"
#include "util/paths.h"
#include "util/random.h"
#include "util/text.h"

void staging_close(struct staging *staging)
{
    comm_any(false); /* no rank has a file open any more */
    if (staging->hidden && comm_is_root())
        remove_tree(staging->hidden);
    signals_set_cleanup_files(NULL);
    vec_each (file, &staging->files) {
        free(file->path);
        free(file->temp_path);
    }
    free(staging->files.at);
    free(staging->cleanup.others.at);
    free(staging->hidden);
    free(staging->marker);
}

void staging_add(struct staging *staging, const char *name)
{
    vec_append(&staging->files,
               (struct staged_file){.name = name, .path = path_join(staging->folder, name)});
}

static bool refuse_existing(const char *path, struct error *error)
{
    return fail(error, "%s exists, and a split overwrites nothing; choose another folder with -o",
                path);
}

/* A link in the place of a folder could lead anywhere. */
static bool check_name_is_free(const struct staged_file *file, struct error *error)
{
    AUTO_FREE char *path = xstrdup(file->path);
    char *name = path + strlen(path) - strlen(file->name);
    struct stat status;
    for (char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (lstat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return refuse_existing(path, error);
        *slash = '/';
    }
    return lstat(path, &status) != 0 || refuse_existing(path, error);
}

static void remove_stale_folders(const char *folder, const char *prefix)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_starts_with(entry->d_name, prefix))
            continue;
        AUTO_FREE char *path = path_join(folder, entry->d_name);
        struct stat status;
        if (lstat(path, &status) == 0 && is_private_folder(&status))
            remove_tree(path);
    }
    if (listing)
        closedir(listing);
}

static void name_temp_files(struct staging *staging, const char *prefix)
{
    uint64_t random = comm_is_root() ? random_u64() : 0;
    comm_allreduce_sum(&random, 1);
    AUTO_FREE char *name = text_format("%s%016" PRIx64, prefix, random);
    staging->hidden = path_join(staging->scratch, name);
    staging->marker = path_join(staging->hidden, "unfinished");
    staging->cleanup =
        (struct cleanup_files){.temp_file = staging->marker, .folder = staging->hidden};
    vec_each (file, &staging->files) {
        file->temp_path = text_format("%s/%td.tmp", staging->hidden, file - staging->files.at);
        vec_append(&staging->cleanup.others, file->temp_path);
    }
}

static bool make_hidden_folder(const struct staging *staging, const char *prefix,
                               struct error *error)
{
    remove_stale_folders(staging->scratch, prefix);
    vec_each (file, &staging->files) {
        if (!check_name_is_free(file, error))
            return false;
    }
    if (!make_folders(staging->folder) || !make_folders(staging->scratch) ||
        !make_private_folder(staging->hidden))
        return split_cannot_write(staging->folder, errno, error);
    AUTO_CLOSE int fd = create_in_new_folder(staging->marker, O_WRONLY | O_EXCL, 0600);
    return fd >= 0 || split_cannot_write(staging->folder, errno, error);
}

static bool check_folder_is_seen(const struct staging *staging, struct error *error)
{
    AUTO_CLOSE int fd = open_fresh(staging->marker, O_RDONLY);
    return fd >= 0 ||
           fail(error,
                "%s: the node %s does not see the same folder as %s (%s); choose one on a file "
                "system that all nodes share",
                staging->folder, comm_topology()->node_names[comm_node()],
                comm_topology()->node_names[0], strerror(errno));
}

bool staging_open(struct staging *staging, const char *owner, struct error *error)
{
    AUTO_FREE char *prefix =
        text_format(".h5concat-split-%016" PRIx64 "-", bytes_hash(bytes_of(owner, strlen(owner))));
    name_temp_files(staging, prefix);
    signals_hold(true);
    bool ok = comm_all_ok(!comm_is_root() || make_hidden_folder(staging, prefix, error), error);
    if (ok)
        signals_set_cleanup_files(&staging->cleanup);
    signals_hold(false);
    return ok && comm_all_ok(comm_is_root() || check_folder_is_seen(staging, error), error);
}

static bool name_file(const struct staged_file *file, struct error *error)
{
    AUTO_FREE char *folder = path_folder(file->path);
    if (strchr(file->name, '/') && !check_name_is_free(file, error))
        return false;
    if (strchr(file->name, '/') && !make_folders(folder))
        return split_cannot_write(folder, errno, error);
    if (rename_no_replace(file->temp_path, file->path))
        return true;
    return errno == EEXIST ? refuse_existing(file->path, error)
                           : split_cannot_write(file->path, errno, error);
}

static bool sync_names(const struct staging *staging, size_t first, size_t end, struct error *error)
{
    for (size_t i = first; i < end; i++) {
        const struct staged_file *file = &staging->files.at[i];
        if ((i == first || strchr(file->name, '/')) && !sync_folder_of(file->path))
            return split_cannot_write(file->path, errno, error);
    }
    return true;
}

bool staging_commit(const struct staging *staging, size_t first, size_t end, bool is_durable,
                    struct error *error)
{
    /* For good: once the files have their names, a late signal must not report a failure. */
    signals_hold(true);
    comm_any(false); /* no rank is still removing files on a signal */
    size_t named = first;
    while (named < end && name_file(&staging->files.at[named], error))
        named++;
    if (comm_all_ok(named == end && (!is_durable || sync_names(staging, first, end, error)), error))
        return true;
    while (named > first)
        unlink(staging->files.at[--named].path);
    return false;
}
