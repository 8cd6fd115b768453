/*
 * h5concat run --checkpoint; see common/checkpoint.h. With no plugin to hook the tasks, this
 * program becomes srun's task prolog. Under another launcher, h5concat restore goes before the
 * user's own.
 */
#pragma once

#include "spank/run/own_job.h"

/* Fills DIR/PATTERN in, and adds that to what the keepers will be told. */
bool run_restart_describe(struct own_job *own, const word_list *command, struct error *error);

/* Chooses the checkpoint, and sets the variables that the command inherits. Reports its failures.
 */
bool run_restart_prepare(const struct own_job *own, const word_list *command);

/* For a command that did not start: deletes what was restored on this node. */
void run_restart_withdraw(const struct own_job *own);

/* Whether Slurm has started this process, with no words, as a task's prolog. */
bool run_restart_is_task_prolog(void);

/* Each restores this task's file, and then becomes the user's own prolog, or the program. */
int run_restart_task_prolog(void);
int cmd_restore_and_run(const struct options *options);
