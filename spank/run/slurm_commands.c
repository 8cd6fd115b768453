/* slurm_api.h, by squeue and scontrol. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/job/process.h"
#include "spank/job/slurm_api.h"
#include "util/log.h"
#include "util/text.h"

#define UNFINISHED_STATES                                                                          \
    "PENDING, RUNNING, SUSPENDED, COMPLETING, CONFIGURING, REQUEUED, REQUEUE_HOLD, RESIZING, "     \
    "SIGNALING, STOPPED"

enum {
    CONFIG_SECONDS = 10
};

/* The user's own defaults for squeue could hide the job. False, with what it said, if it fails. */
static bool ask(const char *command, unsigned seconds, strings *lines)
{
    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    argv_add_split(&words, command);
    argv_add_split(&environment, "SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0");
    for (char **variable = environ; *variable; variable++) {
        if (!text_starts_with(*variable, "SQUEUE_"))
            argv_add(&environment, "%s", *variable);
    }
    AUTO_BUFFER struct buffer printed = {0};
    int status = process_ask(&words, &environment, clock_seconds() + seconds, &printed);
    for (char *line; (line = process_take_line(&printed));)
        vec_append(lines, line);
    return status == 0;
}

void slurm_api_start(void)
{
}

unsigned slurm_api_kill_wait(void)
{
    AUTO_STRINGS strings lines = {0};
    ask("scontrol show config", CONFIG_SECONDS, &lines);
    vec_each (line, &lines) {
        if (text_starts_with(*line, "KillWait ") && strchr(*line, '='))
            return (unsigned)strtoul(strchr(*line, '=') + 1, NULL, 10);
    }
    return 0;
}

void slurm_api_expand_nodes(const char *ranges, strings *nodes)
{
    AUTO_FREE char *quoted = text_quote(ranges);
    AUTO_FREE char *command = text_format("scontrol show hostnames %s", quoted);
    if (!strchr(ranges, '[')) {
        text_split(ranges, ',', nodes);
    } else if (!ask(command, CONFIG_SECONDS, nodes)) {
        strings_free(nodes);
        *nodes = (strings){0};
    }
}

/* The first job of an array answers for all of its tasks. */
struct job_state slurm_api_job_state(uint32_t id, unsigned seconds)
{
    AUTO_FREE char *command =
        text_format("squeue -h -a -t all -j %" PRIu32 " -o '%%A|%%T|%%e|%%Z'", id);
    AUTO_STRINGS strings lines = {0};
    struct job_state state = {.id = id};
    ask(command, seconds, &lines);
    vec_each (line, &lines) {
        char *rest = *line;
        const char *job = strsep(&rest, "|"), *name = strsep(&rest, "|"), *end = strsep(&rest, "|");
        if (!rest || strtoul(job, NULL, 10) != id)
            continue;
        state.is_known = true;
        state.is_running = text_index_in("RUNNING, SIGNALING, RESIZING", ',', name) >= 0;
        state.is_suspended = text_index_in("SUSPENDED, STOPPED", ',', name) >= 0;
        state.end_time = strtoll(end, NULL, 10);
        snprintf(state.work_dir, sizeof state.work_dir, "%s", rest);
    }
    return state;
}

/* An array that the controller has forgotten has no task left. */
bool slurm_api_array(uint32_t id, unsigned seconds, array_record_list *records)
{
    AUTO_FREE char *command = text_format(
        "squeue -h -a -r -t all -j %" PRIu32 " -O 'ArrayTaskID:|,RestartCnt:|,State:|'", id);
    AUTO_STRINGS strings lines = {0};
    if (!ask(command, seconds, &lines))
        return lines.count && strstr(*vec_last(&lines), "Invalid job id");
    vec_each (line, &lines) {
        AUTO_STRINGS strings fields = {0};
        text_split(*line, '|', &fields);
        if (fields.count >= 3)
            vec_append(records,
                       (struct array_record){
                           .tasks = xstrdup(fields.at[0]),
                           .restarts = (uint32_t)strtoul(fields.at[1], NULL, 10),
                           .is_over = text_index_in(UNFINISHED_STATES, ',', fields.at[2]) < 0});
    }
    return true;
}
