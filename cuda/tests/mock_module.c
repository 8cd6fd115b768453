/*
 * The mock executor as a GPU module, for H5CONCAT_GPU_MODULE. It is steered by:
 *
 *   MOCK_GPU_LOG      a file to which each process that opened it adds "turn T calls N" as it ends
 *   MOCK_GPU_FAIL_AT  the call that fails, from 1; "open" for a broken driver; "absent" for no GPU
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock_executor.h"

static bool is_open;
static unsigned own_turn;

__attribute__((destructor)) static void write_log(void)
{
    const char *path = getenv("MOCK_GPU_LOG");
    FILE *log = path && is_open ? fopen(path, "a") : NULL;
    if (!log)
        return;
    fprintf(log, "turn %u calls %" PRIu64 "\n", own_turn, mock_usage.calls);
    fclose(log);
}

bool join_gpu_open_3(struct join_executor *executor, unsigned turn, unsigned threads)
{
    const char *fail_at = getenv("MOCK_GPU_FAIL_AT");
    fail_at = fail_at ? fail_at : "0";
    mock_open(executor, threads, strtoull(fail_at, NULL, 10));
    if (strcmp(fail_at, "open") == 0)
        executor->failure = "a planted failure";
    own_turn = turn;
    is_open = !executor->failure && strcmp(fail_at, "absent") != 0;
    return is_open;
}
