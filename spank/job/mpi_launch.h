/* How MPI ranks are started across a job's nodes while it runs. For later, see mpiexec_agent.h. */
#pragma once

#include "spank/job/engine_args.h"

/* For a step that runs while the job's own do. */
#define BESIDE_THE_JOB "--gres=none --mem=0 --immediate=60"

/* False if, at this stage, the engine's MPI lets it run only as one process, with threads. */
bool mpi_launch_has_ranks(const struct job *job);

/* Fails if it then cannot reach the job's other nodes. */
bool mpi_launch_check(const struct job *job, struct error *error);

/* What launchers and their daemons run in: the site's variables, and the job's GPUs here. */
void mpi_launch_environment(const struct job *job, strings *environment);

/* The start of an srun command for all nodes, and its environment. 0 threads are all the cores. */
void mpi_launch_step(const struct job *job, struct rank_layout layout, strings *words,
                     strings *environment);

/* The srun command that goes before a rank's own, likewise. */
void mpi_launch_srun(const struct job *job, const struct engine_work *work, strings *words,
                     strings *environment);

/* The values of srun's --mpi= to try in turn. An empty one stands for the site's own choice. */
void mpi_launch_srun_types(const struct settings *settings, word_list *types);
