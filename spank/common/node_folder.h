/* Where root keeps what a node's hooks tell each other of a job. Users can only pass through it. */
#pragma once

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/memory.h"

#define NODE_FOLDER "/run/h5concat"

static inline void node_folder_create(void)
{
    mkdir(NODE_FOLDER, 0700);
    chmod(NODE_FOLDER, 0711); /* whatever slurmd's umask */
}

/* Without its domain. To be freed. */
static inline char *node_host_name(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return xstrndup(host, strcspn(host, "."));
}
