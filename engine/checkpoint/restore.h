/*
 * Brings files of the chosen checkpoint back into a job's folder on this node. Each task does so
 * for itself, since only a task knows where it has landed. A mark beside the folder says that a
 * rank has had its file, which its program may since have changed or deleted.
 */
#pragma once

#include "comm/resources.h"
#include "options/checkpoint_spec.h"

struct restore_request {
    const struct checkpoint_spec *spec;
    const char *checkpoint;
    const char *files; /* $H5CONCAT_DIR */
    const char *marks; /* a folder beside that, which also holds the files until they are whole */
    struct resources resources;
};

bool restore_all(const struct restore_request *request, struct error *error);

/* As `tasks`: the files are not one for each task, so every node gets them all. */
#define ANY_TASKS 0

/* Fails unless there is a file for each of the `tasks`, or an earlier step has had them. */
bool restore_own(const struct restore_request *request, uint64_t task, uint64_t tasks,
                 struct error *error);
