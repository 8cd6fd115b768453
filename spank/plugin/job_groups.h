/*
 * The job's supplementary groups, from its steps to its epilog. Slurm tells only a step, and a node
 * may have no database of users to ask. They are kept where only root can write.
 */
#pragma once

#include "spank/plugin/job_folder.h"

typedef VEC(gid_t) group_list;

void job_groups_save(const struct job_identity *job, const gid_t *groups, size_t count);

/* False if no step of the job has run on this node. */
bool job_groups_load(const struct job_identity *job, group_list *groups);

void job_groups_forget(const struct job_identity *job);
