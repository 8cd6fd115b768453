/* h5concat finish: merges an array whose last task did not. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "spank/job/array_folder.h"
#include "spank/job/process.h"
#include "spank/run/commands.h"
#include "spank/run/own_job.h"
#include "util/log.h"
#include "util/paths.h"

static bool finish(const struct options *options, const char *folder, bool *is_whole,
                   struct error *error)
{
    AUTO(array_request_free) struct array_request request = {0};
    if (!array_request_read(&request, folder))
        return fail(error,
                    "%s has no " ARRAY_REQUEST ", so it is no folder of an array's tasks, or they "
                    "are merged already; name the OUTPUT" ARRAY_FOLDER_SUFFIX " beside the output",
                    folder);
    AUTO_STRINGS strings tasks = {0};
    if (array_folder_state(folder, &request, &tasks) == ARRAY_GOES_ON)
        return fail(error,
                    "some tasks of the array %s are still to end, and the last of them "
                    "merges; wait, or cancel them",
                    request.id);

    /* These follow the array's own, and so may mend what its merge was refused for. */
    struct buffer words = {0};
    buffer_append_text(&words, request.options);
    vec_each (word, &options->run.for_engine) {
        AUTO_FREE char *quoted = text_quote(*word);
        buffer_append_text(&words, " ");
        buffer_append_text(&words, quoted);
    }
    request.options = arena_adopt(&request.arena, buffer_take_text(&words));
    if (!request_check_options(request.options, error))
        return false;
    if (options->inputs.count > 1)
        request.pattern = options->inputs.at[1];
    if (options->output) {
        AUTO_FREE char *here = getcwd(NULL, 0);
        request.output = arena_adopt(&request.arena, path_join(here ? here : ".", options->output));
    }

    AUTO_BUFFER struct buffer packed = {0};
    if (!own_job_describe(NULL, &packed, error))
        return false;
    AUTO(own_job_close) struct own_job own;
    if (!own_job_open(&own, buffer_bytes(&packed), error))
        return false;
    AUTO(status_free) struct merge_status status = {0};
    array_folder_merge(folder, &request, &tasks, &own.job, &status);
    status_write_lines(&status, &own.job);
    *is_whole = status.fields.result == RESULT_MERGED;
    return true;
}

int cmd_finish(const struct options *options)
{
    if (options->inputs.count < 1 || options->inputs.count > 2) {
        log_error("finish needs one folder, the OUTPUT" ARRAY_FOLDER_SUFFIX
                  " of a job array, and takes one pattern");
        return EXIT_USAGE;
    }
    process_start();
    struct error error;
    bool is_whole = false;
    AUTO_FREE char *folder = realpath(options->inputs.at[0], NULL);
    if (!folder)
        log_error("%s: %s; check the name", options->inputs.at[0], strerror(errno));
    else if (!finish(options, folder, &is_whole, &error))
        log_error("%s", error.text);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
