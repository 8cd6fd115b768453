/*
 * Where the tasks of an array leave their files for one merge, beside its output:
 *
 *   OUTPUT.tasks/request.json     what to merge, and how
 *               /done/TASK/       the files of a task that succeeded, once all are there
 *               /failed/TASK/     those of any other run of a task, and of one that is being saved
 *               /ended/TASK.N     an empty mark: the run after N restarts is over
 *               /step-failed      an empty mark: a task that is done had a step that failed
 *               /merging/         made by the one task that merges
 *
 * A task marks its end, and only then looks for others that are still to come. So of two that end
 * at once, at least one sees none. While tasks are missing, all is kept for a later merge.
 */
#pragma once

#include "spank/job/status.h"

#define ARRAY_FOLDER_SUFFIX ".tasks"
#define ARRAY_REQUEST "request.json"
#define ARRAY_DONE "done"
#define ARRAY_FAILED "failed"
#define ARRAY_ENDED "ended"
#define ARRAY_STEP_FAILED "step-failed"
#define ARRAY_MERGING "merging"

/* Starts as zeros. The texts belong to the arena, and are empty if there is none. */
struct array_request {
    const char *id, *work_dir, *pattern, *output, *options;
    int64_t count, least, most, step; /* of the tasks' numbers */
    int64_t ranks;                    /* of each task */
    struct arena arena;
};

/* One that is there stays as it is. */
bool array_request_write(const struct array_request *request, const char *folder);
bool array_request_read(struct array_request *request, const char *folder);
void array_request_free(struct array_request *request);

enum array_state {
    ARRAY_UNKNOWN, /* the controller does not say */
    ARRAY_GOES_ON,
    ARRAY_IS_OVER,
};

/* Appends the tasks that the controller knows to `tasks`. */
enum array_state array_folder_state(const char *folder, const struct array_request *request,
                                    strings *tasks);

/*
 * Merges the tasks that are done, writes the array's status file, and clears the folder of what it
 * no longer needs. `job` gives the settings and the deadline. Adds to the lines of `told`, and
 * gives it the result.
 */
void array_folder_merge(const char *folder, const struct array_request *request,
                        const strings *known_tasks, const struct job *job,
                        struct merge_status *told);

/* The command that does so by hand. To be freed. */
char *array_folder_command(const char *folder, const struct job *job);
