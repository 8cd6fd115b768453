#include "live.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "checkpoint_save.h"
#include "comm/comm.h"
#include "publish/removal.h"
#include "read/input_file.h"
#include "scan/find.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/records.h"

enum {
    PAUSE_MS = 400,
    RETRY_PAUSES = 4,   /* while a file is open, since looking for that costs more */
    REPORT_PAUSES = 12, /* while only the bytes change */
    NICENESS = 10,      /* at 19 it would all but stop beside a busy program, and the buffer fill */
    IO_PRIORITY_OF_PROCESS = 1,
    LEAST_IO_PRIORITY = 2 << 13 | 7, /* of the class "best effort" */
};

/* The sums over all nodes of a quick look at the folder. */
struct glance {
    uint64_t names_hash, bytes, is_over;
};

struct watch {
    const struct options *options;
    struct id_table published, failed; /* by the sets' plain names */
    bool is_shared;                    /* all nodes see one folder, so only the root looks */
    bool is_held_up;                   /* by a file that is open */
    struct buffer waiting;
};

static bool has_input_ended(int pause_ms)
{
    struct pollfd input = {.fd = comm_is_root() ? STDIN_FILENO : -1, .events = POLLIN};
    return poll(&input, 1, pause_ms) > 0;
}

/* A file counts once it has a first byte, by which a set without a pattern is known. */
static struct glance take_glance(const struct watch *watch)
{
    struct glance glance = {.is_over = has_input_ended(0)};
    AUTO_STRINGS strings names = {0};
    if (!watch->is_shared || comm_is_root())
        list_files(watch->options->job_folder, &names);
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(watch->options->job_folder, *name);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        glance.names_hash += bytes_hash(bytes_of(*name, strlen(*name) + (status.st_size > 0)));
        glance.bytes += (uint64_t)status.st_size;
    }
    uint64_t sums[] = {glance.names_hash, glance.bytes, glance.is_over};
    comm_allreduce_sum_idly(sums, COUNT_OF(sums));
    return (struct glance){.names_hash = sums[0], .bytes = sums[1], .is_over = sums[2]};
}

static bool is_among(const struct id_table *table, const struct input_set *set)
{
    return id_table_find(table, set->whole_output, strlen(set->whole_output)) != NOT_FOUND;
}

static bool stays(const struct options *options, const struct input_set *set)
{
    return set->later_sets < (uint64_t)options->job_live;
}

static bool finish(const struct merge_request *request, struct output_lock *lock,
                   const struct manifest *manifest, struct error *error)
{
    if (!stays(request->options, request->set))
        return removal_finish_live(lock, manifest, error);
    removal_postpone(lock);
    return true;
}

static bool is_due(const struct watch *watch, const struct input_set *set)
{
    return set->is_finished && !is_among(&watch->failed, set) &&
           !(is_among(&watch->published, set) && stays(watch->options, set));
}

/* `checkpoints` is NULL for any other set. */
static void merge(struct watch *watch, struct input_set *set, const struct checkpoints *checkpoints)
{
    if (!is_due(watch, set) || comm_any(has_input_ended(0)))
        return;
    watch->is_held_up = true; /* or may be, by the time that it is to be removed */
    if (removal_is_set_open(set))
        return;
    /* One node may have seen a file half written, and another the later ones that finish its set.
     */
    struct error unused;
    if (!is_among(&watch->published, set) && !inputs_are_unchanged(set, &unused))
        return;
    struct merge_request request = merge_request_for(watch->options, set);
    request.finish = finish;
    bool ok = checkpoints ? checkpoints_merge(checkpoints, request) : merge_set(&request);
    id_table_add(ok ? &watch->published : &watch->failed, set->whole_output,
                 strlen(set->whole_output));
    signals_hold(false);
}

static void list_waiting(struct watch *watch, const set_list *sets)
{
    vec_each (set, sets) {
        watch->is_shared |= set->inputs.at->node == EVERY_NODE;
        if (!is_among(&watch->published, set) && !is_among(&watch->failed, set))
            buffer_append(&watch->waiting, set->whole_output, strlen(set->whole_output) + 1);
    }
}

static void survey(struct watch *watch)
{
    AUTO(sets_free) set_list sets = {0};
    struct error unused; /* the merge at the job's end meets it again */
    find_sets(watch->options, &sets, &unused);
    AUTO(checkpoints_free) struct checkpoints checkpoints = {0};
    checkpoints_find(&checkpoints, watch->options, &sets, &unused);
    watch->is_held_up = false;
    vec_each (set, &checkpoints.sets)
        merge(watch, set, &checkpoints);
    vec_each (set, &sets)
        merge(watch, set, NULL);
    watch->waiting.size = 0;
    list_waiting(watch, &checkpoints.sets);
    list_waiting(watch, &sets);
}

/* Slurm sends the signals that warn a program of its time limit to all of the job's steps. */
static void step_back(void)
{
    (void)!nice(NICENESS);
    syscall(SYS_ioprio_set, IO_PRIORITY_OF_PROCESS, 0, LEAST_IO_PRIORITY);
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
}

void live_merge(const struct options *options)
{
    step_back();
    struct watch watch = {.options = options};
    struct glance surveyed = {0}, now;
    for (uint64_t pauses = 0; !(now = take_glance(&watch)).is_over; pauses++) {
        if (now.names_hash != surveyed.names_hash || (watch.is_held_up && pauses >= RETRY_PAUSES)) {
            survey(&watch);
            surveyed = now;
            pauses = 0;
            records_write_buffer(take_glance(&watch).bytes, buffer_bytes(&watch.waiting));
        } else if (now.bytes != surveyed.bytes && pauses % REPORT_PAUSES == 0) {
            surveyed = now;
            records_write_buffer(now.bytes, buffer_bytes(&watch.waiting));
        }
        has_input_ended(PAUSE_MS);
    }
    id_table_free(&watch.published);
    id_table_free(&watch.failed);
    buffer_free(&watch.waiting);
}
