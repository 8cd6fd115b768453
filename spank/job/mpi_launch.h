/* How MPI ranks are started across a job's nodes while it runs. For later, see mpiexec_agent.h. */
#pragma once

#include "spank/job/job.h"

/* What launchers and their daemons run in: the site's variables, and the job's GPUs here. */
void mpi_launch_environment(const struct job *job, strings *environment);

/* The srun command that goes before a rank's own, and its environment. */
void mpi_launch_srun(const struct job *job, strings *words, strings *environment);
