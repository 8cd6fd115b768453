#include "spank/run/keeper.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/epilog/epilog.h"
#include "spank/job/process.h"
#include "spank/run/buffer_folder.h"
#include "spank/run/own_job.h"
#include "util/log.h"
#include "util/paths.h"

enum {
    PAUSE_MS = 1000, /* a signal ends it early */
    QUIET_PAUSE_MS = 100,
    CONTROLLER_SECONDS = 2,
    KILL_MARGIN_SECONDS = 1,
};

enum order {
    ORDER_NONE,
    ORDER_END,
    ORDER_WITHDRAW,
    ORDER_LOST, /* the input has ended without one */
};

struct keeper {
    struct own_job own;
    struct buffer input;
    double ended_at; /* when Slurm ended the job, or 0 */
};

/* Slurm and the terminal send these to all that the job runs. They are for the command. */
static void ignore_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        signal(numbers[i], SIG_IGN);
}

static bool open_job(struct keeper *keeper, struct error *error)
{
    AUTO_FREE char *hex = NULL;
    while (!(hex = process_take_line(&keeper->input))) {
        if (!process_read(STDIN_FILENO, PAUSE_MS, &keeper->input))
            return fail(error, "this is for h5concat run to start");
    }
    AUTO_BUFFER struct buffer packed = {0};
    bytes_from_hex(hex, &packed);
    return own_job_open(&keeper->own, buffer_bytes(&packed), error);
}

/* SIGTERM may also be a warning that the user has asked for, with the job running on. */
static bool has_job_been_ended(struct keeper *keeper)
{
    double now = clock_seconds();
    if (!process_take_stop_request() || !keeper->own.is_in_slurm)
        return false;
    struct job_state state =
        slurm_api_job_state((uint32_t)strtoul(keeper->own.job.id, NULL, 10), CONTROLLER_SECONDS);
    keeper->ended_at = state.is_running || state.is_suspended ? 0 : now;
    return keeper->ended_at != 0;
}

static enum order take_orders(struct keeper *keeper)
{
    struct buffer *outcome = &keeper->own.job.outcome;
    for (;;) {
        AUTO_FREE char *line = process_take_line(&keeper->input);
        if (!line)
            return ORDER_NONE;
        if (!text_starts_with(line, KEEPER_STATUS))
            return text_equal(line, KEEPER_WITHDRAW) ? ORDER_WITHDRAW : ORDER_END;
        outcome->size = 0;
        bytes_from_hex(line + strlen(KEEPER_STATUS), outcome);
    }
}

static enum order wait_for_order(struct keeper *keeper)
{
    for (bool is_open = true;; is_open = process_read(STDIN_FILENO, PAUSE_MS, &keeper->input)) {
        enum order order = take_orders(keeper);
        if (has_job_been_ended(keeper) || order != ORDER_NONE)
            return order;
        if (!is_open)
            return ORDER_LOST;
    }
}

/* Once the job has been ended, the program gets a quarter of the time to close its files. */
static void wait_for_program(struct keeper *keeper)
{
    AUTO_FREE char *files = job_data_folder(&keeper->own.job);
    AUTO_FREE char *variable = text_format("H5CONCAT_DIR=%s", files);
    while (
        process_exists_with(variable) &&
        !(keeper->ended_at && clock_seconds() > keeper->ended_at + keeper->own.kill_wait / 4.0)) {
        poll(NULL, 0, keeper->ended_at ? QUIET_PAUSE_MS : PAUSE_MS);
        if (!keeper->ended_at)
            has_job_been_ended(keeper);
    }
}

static bool empty_buffer(struct keeper *keeper, bool is_heard)
{
    struct job *job = &keeper->own.job;
    double grace = keeper->own.kill_wait - KILL_MARGIN_SECONDS;
    job->folder = xstrdup(keeper->own.folder);
    job->is_in_epilog = true;
    job->is_cut_short = keeper->ended_at != 0;
    job->has_terminal = is_heard && !job->is_cut_short;
    job->started = clock_seconds();
    job->deadline = job->is_cut_short ? keeper->ended_at + grace : INFINITY;
    process_set_grace(grace);
    if (job->is_cut_short) /* Slurm says so more than once */
        signal(SIGTERM, SIG_IGN);
    process_take_stop_request();
    return epilog_run(job);
}

int keeper_main(void)
{
    process_start();
    ignore_signals();
    struct keeper keeper = {0};
    struct error error;
    bool is_ready = open_job(&keeper, &error) &&
                    buffer_folder_create(keeper.own.buffer, keeper.own.folder, &error);
    AUTO_FREE char *reason = is_ready ? NULL : text_printable(error.text);
    if (is_ready)
        dprintf(STDOUT_FILENO, KEEPER_READY "\n");
    else
        dprintf(STDOUT_FILENO, KEEPER_REFUSED "%s: %s\n",
                keeper.own.job.node ? keeper.own.job.node : "", reason);

    enum order order = is_ready ? wait_for_order(&keeper) : ORDER_WITHDRAW;
    if (order == ORDER_NONE || order == ORDER_LOST)
        wait_for_program(&keeper);
    bool ok = order == ORDER_WITHDRAW || empty_buffer(&keeper, order == ORDER_END);
    if (is_ready)
        buffer_folder_remove(keeper.own.folder, order == ORDER_WITHDRAW);
    dprintf(STDOUT_FILENO, "%s\n", ok ? KEEPER_DONE : KEEPER_FAILED);
    own_job_close(&keeper.own);
    buffer_free(&keeper.input);
    return EXIT_SUCCESS;
}
