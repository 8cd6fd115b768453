/* What a launcher starts for each rank: the helper again, which applies the caps and execs. */
#pragma once

#include "spank/job/job.h"

/* The engine's words go in hex, since mpiexec would take some, such as ":", for its own. */
#define WORDS_VARIABLE "H5CONCAT_WORDS"
#define MEMORY_VARIABLE "H5CONCAT_MAX_MEMORY_MIB"
#define GPUS_VARIABLE "H5CONCAT_MAX_GPUS"

/* Puts the engine's words and the caps into those three. */
void rank_exec_describe(const struct job *job, strings *words, strings *environment);

/* Reads them, and becomes the engine. Returns only if it cannot. */
int rank_exec_main(void);
