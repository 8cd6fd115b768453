#include "spank/job/rank_exec.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spank/common/argv.h"

void rank_exec_describe(const struct job *job, const strings *words, struct rank_layout layout,
                        strings *environment)
{
    AUTO_BUFFER struct buffer joined = {0};
    vec_each (word, words)
        buffer_append(&joined, *word, strlen(*word) + 1);
    AUTO_FREE char *hex = bytes_to_hex(buffer_bytes(&joined));
    argv_add(environment, WORDS_VARIABLE "=%s", hex);
    argv_add(environment, MEMORY_VARIABLE "=%" PRIu64, layout.memory_mib);
    argv_add(environment, GPUS_VARIABLE "=%" PRId64, job->settings.max_gpus);
}

/* Keeps the first of the GPUs that the job has here. */
static void cap_gpus(unsigned long most)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    AUTO_FREE char *kept = xstrdup(visible ? visible : "");
    char *end = kept;
    for (unsigned long count = 0; count < most && *end; count++)
        end = strchrnul(end + 1, ',');
    *end = '\0';
    setenv("CUDA_VISIBLE_DEVICES", kept, true);
}

int rank_exec_main(void)
{
    const char *hex = getenv(WORDS_VARIABLE), *memory = getenv(MEMORY_VARIABLE),
               *gpus = getenv(GPUS_VARIABLE);
    if (!hex || !*hex || !memory || !gpus)
        return EXIT_USAGE;
    rlim_t bytes = strtoull(memory, NULL, 10) * MIB;
    if (bytes)
        setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes});
    cap_gpus(strtoul(gpus, NULL, 10));

    AUTO_BUFFER struct buffer joined = {0};
    AUTO_VEC VEC(char *) words = {0};
    bytes_from_hex(hex, &joined);
    for (size_t at = 0; at < joined.size; at += strlen(*vec_last(&words)) + 1)
        vec_append(&words, (char *)joined.data + at);
    vec_append(&words, NULL);
    if (words.at[0])
        execv(words.at[0], words.at);
    fprintf(stderr, "%s: %s\n", words.at[0] ? words.at[0] : "", strerror(errno));
    return EXIT_FAILURE;
}
