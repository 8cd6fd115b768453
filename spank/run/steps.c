#include "spank/run/steps.h"

#include <string.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "util/log.h"

#define STEP_KEY "StepId="
#define LAUNCHER_KEY " SrunHost:Pid="

enum {
    CONTROLLER_SECONDS = 5
};

static bool ask(const char *start, const char *subject, struct buffer *printed)
{
    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    argv_add_split(&words, start);
    argv_add(&words, "%s", subject);
    for (char **variable = environ; *variable; variable++) {
        if (!text_starts_with(*variable, "SCANCEL_"))
            argv_add(&environment, "%s", *variable);
    }
    return process_ask(&words, &environment, clock_seconds() + CONTROLLER_SECONDS, printed) == 0;
}

void steps_terminate(const struct own_job *own, pid_list *launchers)
{
    AUTO_FREE char *files = job_data_folder(&own->job);
    AUTO_FREE char *variable = text_format("H5CONCAT_DIR=%s", files);
    AUTO_BUFFER struct buffer steps = {0};
    ask("scontrol -o show step", own->job.id, &steps);
    for (char *line; (line = process_take_line(&steps)); free(line)) {
        const char *launcher = strstr(line, LAUNCHER_KEY);
        const char *number = launcher ? strchr(launcher + strlen(LAUNCHER_KEY), ':') : NULL;
        pid_t process = number ? (pid_t)strtol(number + 1, NULL, 10) : 0;
        if (!text_starts_with(line, STEP_KEY) || !process_has(process, variable))
            continue;
        line[strcspn(line, " ")] = '\0';
        AUTO_BUFFER struct buffer unused = {0};
        if (ask("scancel --signal=TERM", line + strlen(STEP_KEY), &unused))
            vec_append(launchers, process);
    }
}
