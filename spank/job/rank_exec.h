/* What a launcher starts for each rank: the helper again, which applies the caps and execs. */
#pragma once

#include "spank/common/job_files.h"
#include "spank/job/engine_args.h"

#define MAILBOX_VARIABLE "H5CONCAT_MAILBOX" /* for mpiexec's agent, and for no rank */
#define MEMORY_VARIABLE "H5CONCAT_MAX_MEMORY_MIB"
#define GPUS_VARIABLE "H5CONCAT_MAX_GPUS"

/*
 * Puts the caps into those two, and the engine's words into WORDS_VARIABLE. They go in hex, since
 * mpiexec would take some, such as ":", for its own.
 */
void rank_exec_describe(const struct job *job, const struct engine_work *work, strings *words,
                        strings *environment);

/* Has each node refuse the merge if it has files in a stand-in that the merge would not take. */
void rank_exec_ask_for_check(const struct job *job, strings *environment);

/* Reads them, and becomes the engine. Returns only if it cannot. */
int rank_exec_main(void);
