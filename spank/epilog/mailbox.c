#include "spank/epilog/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "spank/job/process.h"
#include "util/folders.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    BEAT_SECONDS = 1,
    LOOKS_PER_SECOND = 3,   /* on average, and they come in bursts */
    MAX_OWED_LOOKS = 8,     /* a last search for many absent nodes must not hold up the rescue */
    MIN_SILENT_SECONDS = 3, /* a beat's own gap, and a second each for rounding and for caches */
    PRIVATE_FOLDER_SECONDS = 5,
};

struct mailbox {
    const struct job *job;
    const char *host;
    char *folder;
    pthread_t heartbeat;
    sem_t closing;
    bool is_beating;
    unsigned looks;    /* that found nothing new, since the last pause */
    double checked_at; /* by mailbox_is_still_alive */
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

/* One call, which a network file system must answer from its server. */
static bool look(const char *path, struct statx *status)
{
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC, STATX_MTIME, status) ==
           0;
}

/* A message can be a command, so it counts only if no other user can have written it. */
static bool read_message(const char *folder, const char *file, struct buffer *contents)
{
    struct stat status;
    AUTO_CLOSE int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder_fd < 0 || fstat(folder_fd, &status) != 0 || !is_private_folder(&status))
        return false;
    AUTO_CLOSE int fd = openat(folder_fd, file, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    size_t size = (size_t)status.st_size;
    return read_at(fd, buffer_resize(contents, size), size, 0);
}

bool mailbox_read(struct mailbox *mailbox, const char *name, const char *kind,
                  struct buffer *contents)
{
    AUTO_FREE char *path = message_path(mailbox->folder, name, kind);
    struct statx status;
    if (look(path, &status) && read_message(mailbox->folder, path_name(path), contents))
        return true;
    mailbox->looks++;
    return false;
}

bool mailbox_pause(struct mailbox *mailbox, double deadline)
{
    double looks = fmin(mailbox->looks, MAX_OWED_LOOKS) + 1;
    bool may_go_on = process_pause_before(looks / LOOKS_PER_SECOND, deadline);
    mailbox->looks = 0;
    /* NFS remembers that a message was not there until it sees that the folder has changed. */
    struct statx status;
    look(mailbox->folder, &status);
    return may_go_on;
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
    double kill_wait = job->tag ? 0 : slurm_api_kill_wait();
    return at_most_a_third(job,
                           is_private ? PRIVATE_FOLDER_SECONDS : kill_wait + wait_seconds(job));
}

/* Both times are the file server's, so the nodes' clocks do not matter. */
bool mailbox_is_alive(struct mailbox *mailbox, const char *node)
{
    AUTO_FREE char *their_path = message_path(mailbox->folder, node, MESSAGE_HERE);
    AUTO_FREE char *our_path = message_path(mailbox->folder, mailbox->job->node, MESSAGE_HERE);
    struct statx theirs, ours;
    if (!look(their_path, &theirs)) {
        mailbox->looks++;
        return false;
    }
    bool is_alive =
        look(our_path, &ours) && (double)(ours.stx_mtime.tv_sec - theirs.stx_mtime.tv_sec) <=
                                     fmax(MIN_SILENT_SECONDS, wait_seconds(mailbox->job));
    mailbox->looks += is_alive ? 0 : 2;
    return is_alive;
}

bool mailbox_is_still_alive(struct mailbox *mailbox, const char *node)
{
    if (clock_seconds() - mailbox->checked_at < MIN_SILENT_SECONDS)
        return true;
    mailbox->checked_at = clock_seconds();
    mailbox->looks += 2;
    return mailbox_is_alive(mailbox, node);
}

static void *beat(void *context)
{
    struct mailbox *mailbox = context;
    AUTO_FREE char *here = message_path(mailbox->folder, mailbox->job->node, MESSAGE_HERE);
    for (;;) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += BEAT_SECONDS;
        if (sem_timedwait(&mailbox->closing, &next) == 0)
            return NULL;
        utimensat(AT_FDCWD, here, NULL, 0);
    }
}

static void discard_own_messages(const struct mailbox *mailbox)
{
    mailbox_discard(mailbox->folder, mailbox->host, MESSAGE_LAUNCH);
    mailbox_discard(mailbox->folder, mailbox->job->node, MESSAGE_ORDER);
    mailbox_discard(mailbox->folder, mailbox->job->node, MESSAGE_HERE);
}

static bool enter(struct mailbox *mailbox, const char *parent, struct bytes here)
{
    if (!make_folders(parent) || !make_private_folder(mailbox->folder))
        return false;
    discard_own_messages(mailbox);
    mailbox_discard(mailbox->folder, mailbox->job->node, MESSAGE_REPORT);
    return mailbox_post(mailbox->folder, mailbox->job->node, MESSAGE_HERE, here);
}

struct mailbox *mailbox_open(const struct job *job, const char *host, struct bytes here,
                             struct error *error)
{
    struct mailbox *mailbox = xmalloc(sizeof *mailbox);
    *mailbox = (struct mailbox){.job = job, .host = host, .checked_at = clock_seconds()};
    sem_init(&mailbox->closing, false, 0);

    /*
     * Every node must arrive at the same folder, and some know nothing of the job but its request.
     * The later places serve if the output's is closed to the user, or another has taken the name.
     */
    AUTO_FREE char *outputs =
        job_fixed_folder(job, job->request.output ? job->request.output : "", "%{$");
    AUTO_FREE char *name = text_format(".h5concat-%s%s", job->id, job->tag ? job->tag : "");
    const char *const parents[] = {outputs, job_work_dir(job), getenv("HOME")};
    int cause = 0;
    for (size_t i = 0; i < COUNT_OF(parents) && parents[i]; i++) {
        mailbox->folder = path_join(parents[i], name);
        if (enter(mailbox, parents[i], here)) {
            mailbox->is_beating = pthread_create(&mailbox->heartbeat, NULL, beat, mailbox) == 0;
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
    sem_post(&mailbox->closing);
    if (mailbox->is_beating)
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
