/*
 * A keeper does on one node what the plugin's prolog and epilog do. Slurm starts no step in a job
 * that it has ended, so all wait in one step from before the command. They talk in lines:
 *
 *   to all     the job, as own_job.h packs it, in hex
 *   from each  "ready", or "refused REASON"
 *   to all     "status HEX" whenever there is a new one; then "end", or "withdraw" if no command
 * ran from each  "done", or "failed" if it led and not all is well
 *
 * A keeper also goes to work when its input ends, and when Slurm ends the job.
 */
#pragma once

#define KEEPER_MODE "--job-keeper"

#define KEEPER_READY "ready"
#define KEEPER_REFUSED "refused "
#define KEEPER_STATUS "status "
#define KEEPER_END "end"
#define KEEPER_WITHDRAW "withdraw"
#define KEEPER_DONE "done"
#define KEEPER_FAILED "failed"

/* Returns an exit status. */
int keeper_main(void);
