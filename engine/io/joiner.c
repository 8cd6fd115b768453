#include "io/joiner.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

/* Loaded at run time, so that one installation serves nodes with and without a driver. */
static join_gpu_opener *load_module(const char **failure)
{
    const char *path = getenv("H5CONCAT_GPU_MODULE");
    path = path ? path : GPU_MODULE;
    if (access(path, F_OK) != 0)
        return NULL;
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = module ? dlsym(module, JOIN_GPU_OPENER_NAME) : NULL;
    join_gpu_opener *opener;
    memcpy(&opener, &symbol, sizeof opener);
    *failure = symbol ? NULL : dlerror();
    return opener;
}

static void use_cpu(struct joiner *joiner)
{
    join_cpu_open(&joiner->executor, joiner->threads);
    joiner->is_on_gpu = false;
}

void joiner_open(struct joiner *joiner, enum device device, unsigned turn, unsigned threads)
{
    *joiner = (struct joiner){.join.executor = &joiner->executor, .threads = threads};
    join_gpu_opener *open_gpu =
        device == DEVICE_CPU ? NULL : load_module(&joiner->executor.failure);
    joiner->is_on_gpu = open_gpu && open_gpu(&joiner->executor, turn, threads);
    if (joiner->is_on_gpu)
        return;
    if (joiner->executor.failure)
        joiner->notice = text_format("the GPU cannot be used (%s)", joiner->executor.failure);
    else if (device == DEVICE_GPU)
        joiner->notice = xstrdup(open_gpu ? "there is no GPU" : "this h5concat has no GPU module");
    use_cpu(joiner);
}

void joiner_close(struct joiner *joiner)
{
    join_free(&joiner->join);
    free(joiner->notice);
}

static void fall_back(struct joiner *joiner)
{
    if (!joiner->is_on_gpu)
        memory_exhausted(); /* the CPU fails in no other way */
    joiner->notice = text_format("%s failed (%s)", joiner->executor.name, joiner->executor.failure);
    join_free(&joiner->join);
    use_cpu(joiner);
}

void joiner_build(struct joiner *joiner, const uint64_t *keys, uint64_t rows, uint64_t width,
                  uint64_t *repeat)
{
    joiner->keys = keys;
    joiner->rows = rows;
    joiner->width = width;
    while (!join_build(&joiner->join, keys, rows, width, repeat))
        fall_back(joiner);
}

void joiner_probe(struct joiner *joiner, const uint64_t *keys, uint64_t rows, uint64_t *matches)
{
    while (!join_probe(&joiner->join, keys, rows, matches)) {
        uint64_t repeat;
        fall_back(joiner);
        joiner_build(joiner, joiner->keys, joiner->rows, joiner->width, &repeat);
    }
}
