#include "spank/epilog/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    BEAT_MS = 20,
    BEATS_PER_TOUCH = 25,
    PRIVATE_FOLDER_SECONDS = 5,
};

struct mailbox {
    const struct job *job;
    const char *host;
    char *folder;
    pthread_t heartbeat;
    atomic_bool is_beating;
};

static char *message_path(const char *folder, const char *name, const char *kind)
{
    return text_format("%s/%s.%s", folder, name, kind);
}

bool mailbox_post(const char *folder, const char *name, const char *kind, struct bytes contents)
{
    AUTO_FREE char *path = message_path(folder, name, kind);
    return file_post(path, contents);
}

static bool is_private_folder(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && status->st_uid == getuid() && !(status->st_mode & 077);
}

/* A message can be a command, so it counts only if no other user can have written it. */
static int open_message(const char *folder, const char *name, const char *kind, struct stat *status)
{
    /* Opening the folder also makes a network file system forget that the message was not there. */
    AUTO_CLOSE int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *file = text_format("%s.%s", name, kind);
    if (folder_fd < 0 || fstat(folder_fd, status) != 0 || !is_private_folder(status))
        return -1;
    int fd = openat(folder_fd, file, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, status) == 0)
        return fd;
    close_descriptor(&fd);
    return -1;
}

bool mailbox_read(const char *folder, const char *name, const char *kind, struct buffer *contents)
{
    struct stat status;
    AUTO_CLOSE int fd = open_message(folder, name, kind, &status);
    if (fd < 0)
        return false;
    size_t size = (size_t)status.st_size;
    return read_at(fd, buffer_resize(contents, size), size, 0);
}

void mailbox_discard(const char *folder, const char *name, const char *kind)
{
    AUTO_FREE char *path = message_path(folder, name, kind);
    unlink(path);
}

static double at_most_a_third(const struct job *job, double seconds)
{
    return fmin(seconds, (job->deadline - job->started) / 3);
}

static double wait_seconds(const struct job *job)
{
    return at_most_a_third(job, (double)job->settings.wait_seconds);
}

/* A tmpfs is one node's own, so nobody else will come. */
double mailbox_arrival_seconds(const struct mailbox *mailbox)
{
    struct statfs system;
    const struct job *job = mailbox->job;
    bool is_private = statfs(mailbox->folder, &system) == 0 && system.f_type == TMPFS_MAGIC;
    /* A node whose tasks ignore SIGTERM starts its epilog this much later. */
    const slurm_conf_t *slurm = slurm_api_config();
    double kill_wait = slurm ? slurm->kill_wait : 0;
    return at_most_a_third(job,
                           is_private ? PRIVATE_FOLDER_SECONDS : kill_wait + wait_seconds(job));
}

/* Both times are the file server's, so the nodes' clocks do not matter. */
bool mailbox_is_alive(const struct mailbox *mailbox, const char *node)
{
    struct stat theirs, ours;
    AUTO_CLOSE int their_fd = open_message(mailbox->folder, node, MESSAGE_HERE, &theirs);
    AUTO_CLOSE int our_fd = open_message(mailbox->folder, mailbox->job->node, MESSAGE_HERE, &ours);
    return their_fd >= 0 && our_fd >= 0 &&
           difftime(ours.st_mtime, theirs.st_mtime) <= wait_seconds(mailbox->job);
}

static void *beat(void *context)
{
    struct mailbox *mailbox = context;
    AUTO_FREE char *here = message_path(mailbox->folder, mailbox->job->node, MESSAGE_HERE);
    for (unsigned beats = 1; mailbox->is_beating; beats++) {
        poll(NULL, 0, BEAT_MS);
        if (beats % BEATS_PER_TOUCH == 0)
            utimensat(AT_FDCWD, here, NULL, 0);
    }
    return NULL;
}

static void discard_own_messages(const struct mailbox *mailbox)
{
    mailbox_discard(mailbox->folder, mailbox->host, MESSAGE_LAUNCH);
    mailbox_discard(mailbox->folder, mailbox->job->node, MESSAGE_ORDER);
    mailbox_discard(mailbox->folder, mailbox->job->node, MESSAGE_HERE);
}

static bool enter(struct mailbox *mailbox, const char *parent, struct bytes here)
{
    struct stat status;
    if (!make_folders(parent))
        return false;
    if (mkdir(mailbox->folder, 0700) != 0 && errno != EEXIST)
        return false;
    if (lstat(mailbox->folder, &status) != 0)
        return false;
    errno = EPERM;
    if (!is_private_folder(&status))
        return false;
    discard_own_messages(mailbox);
    mailbox_discard(mailbox->folder, mailbox->job->node, MESSAGE_REPORT);
    return mailbox_post(mailbox->folder, mailbox->job->node, MESSAGE_HERE, here);
}

struct mailbox *mailbox_open(const struct job *job, const char *host, struct bytes here,
                             struct error *error)
{
    struct mailbox *mailbox = xmalloc(sizeof *mailbox);
    *mailbox = (struct mailbox){.job = job, .host = host, .is_beating = true};

    /*
     * Every node must arrive at the same folder, and some know nothing of the job but its request.
     * The later places serve if the output's is closed to the user, or another has taken the name.
     */
    AUTO_FREE char *outputs =
        job_fixed_folder(job, job->request.output ? job->request.output : "", "%{$");
    AUTO_FREE char *name = text_format(".h5concat-%s", job->id);
    const char *const parents[] = {outputs, job_work_dir(job), getenv("HOME")};
    int cause = 0;
    for (size_t i = 0; i < COUNT_OF(parents) && parents[i]; i++) {
        mailbox->folder = path_join(parents[i], name);
        if (enter(mailbox, parents[i], here)) {
            if (pthread_create(&mailbox->heartbeat, NULL, beat, mailbox) != 0)
                mailbox->is_beating = false;
            return mailbox;
        }
        cause = errno;
        free(mailbox->folder);
    }
    free(mailbox);
    error_set(
        error,
        "the nodes cannot meet in %s: %s; choose an output in a folder of yours that they share",
        outputs, strerror(cause));
    return NULL;
}

void mailbox_close(struct mailbox *mailbox)
{
    if (!mailbox)
        return;
    if (atomic_exchange(&mailbox->is_beating, false))
        pthread_join(mailbox->heartbeat, NULL);
    discard_own_messages(mailbox);
    rmdir(mailbox->folder); /* succeeds for the last node to leave */
    free(mailbox->folder);
    free(mailbox);
}

const char *mailbox_folder(const struct mailbox *mailbox)
{
    return mailbox ? mailbox->folder : NULL;
}
