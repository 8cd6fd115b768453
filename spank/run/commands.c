#include "spank/run/commands.h"

#include "spank/epilog/mpiexec_agent.h"
#include "spank/job/rank_exec.h"
#include "spank/run/keeper.h"
#include "spank/run/run_restart.h"

static bool try_as_helper(int argc, char **argv, int *status)
{
    if (mpiexec_agent_is_called(argc - 1))
        *status = mpiexec_agent_main(argc - 1, argv + 1);
    else if (argc == 2 && text_equal(argv[1], "rank") && getenv(WORDS_VARIABLE))
        *status = rank_exec_main();
    else if (argc == 2 && text_equal(argv[1], KEEPER_MODE))
        *status = keeper_main();
    else if (argc == 1 && run_restart_is_task_prolog())
        *status = run_restart_task_prolog();
    else
        return false;
    return true;
}

bool commands_try(int argc, char **argv, int *status)
{
    if (try_as_helper(argc, argv, status))
        return true;
    AUTO(options_free) struct options options;
    struct error unused; /* the engine reports it */
    if (!options_parse(&options, (size_t)argc - 1, argv + 1, &unused) || options.help ||
        options.version || (options.command < COMMAND_RUN && !options.run.command.count))
        return false;
    if (options.command == COMMAND_RESTORE)
        *status = cmd_restore_and_run(&options);
    else if (options.command == COMMAND_RUN)
        *status = cmd_run(&options);
    else
        *status = options.command == COMMAND_STATUS ? cmd_status(&options) : cmd_finish(&options);
    return true;
}
