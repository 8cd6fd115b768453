/*
 * The hooks that Slurm calls. Only submission can fail: on a node, an error that Slurm heard of
 * would end the job or drain the node, so it is logged instead.
 */
#include <slurm/spank.h>

#include "spank/plugin/prolog_epilog.h"
#include "spank/plugin/restart.h"
#include "spank/plugin/stepd.h"
#include "spank/plugin/submit.h"
#include "util/text.h"

SPANK_PLUGIN(h5concat, 1)

static int logged(bool ok, const struct error *error)
{
    if (!ok) {
        AUTO_FREE char *text = text_printable(error->text);
        slurm_error("h5concat: %s", text);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    submit_register(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **arguments)
{
    struct error error;
    if (spank_context() == S_CTX_REMOTE)
        return logged(stepd_prepare(spank, count, arguments, &error), &error);
    if (spank_context() != S_CTX_ALLOCATOR && spank_context() != S_CTX_LOCAL)
        return ESPANK_SUCCESS;

    /* Slurm would go on without an optional plugin that fails, and the job without its merge. */
    if (!submit_request(spank, count, arguments, &error)) {
        logged(false, &error);
        exit(EXIT_FAILURE);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int count, char **arguments)
{
    restart_prepare_step(spank, count, arguments);
    return ESPANK_SUCCESS;
}

int slurm_spank_job_prolog(spank_t spank, int count, char **arguments)
{
    (void)spank;
    struct error error;
    return logged(prolog_epilog_start_job(count, arguments, &error), &error);
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    struct error error;
    return logged(stepd_start_task(spank, count, arguments, &error), &error);
}

int slurm_spank_task_exit(spank_t spank, int count, char **arguments)
{
    struct error error;
    return logged(stepd_end_task(spank, count, arguments, &error), &error);
}

int slurm_spank_job_epilog(spank_t spank, int count, char **arguments)
{
    (void)spank;
    struct error error;
    return logged(prolog_epilog_end_job(EPILOG_SPANK, count, arguments, &error), &error);
}
