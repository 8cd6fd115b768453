#include "undo/undo.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "undo/earlier_recipes.h"
#include "undo/keeper.h"
#include "undo/refusals.h"
#include "util/file_system.h"
#include "verify/manifest_json.h"

void undo_free(struct undo_job *undo)
{
    own_blocks_free(&undo->blocks);
    free(undo->inputs.at);
}

static uint32_t first_new_input(const struct undo_job *undo)
{
    return undo->layout->set->inputs.at->is_earlier_output;
}

static struct manifest_undo *undo_of(const struct undo_job *undo, uint32_t input)
{
    return &undo->inputs.at[undo->earlier->inputs.count + input - first_new_input(undo)];
}

bool undo_open(struct undo_job *undo, const struct layout *layout, const struct manifest *earlier,
               struct error *error)
{
    *undo = (struct undo_job){.layout = layout, .earlier = earlier};
    undo->inputs.count = earlier->inputs.count + layout->set->inputs.count - first_new_input(undo);
    undo->inputs.at = xcalloc(undo->inputs.count, sizeof *undo->inputs.at);
    if (!comm_all_ok(refusals_check(layout, error), error))
        return false;
    own_blocks_gather(&undo->blocks, layout);
    return !first_new_input(undo) ||
           earlier_recipes_check(layout, &undo->blocks, earlier, undo->inputs.at, error);
}

/* Collective. Brings the sums of each input's blocks to the rank that scanned it, one for each. */
static void gather_sums(const struct input_set *set, const block_sum_list *read,
                        block_sum_list *own)
{
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    vec_each (sum, read)
        put_struct(&exchange.to[input_scan_rank(&set->inputs.at[sum->input], comm_topology())], sum,
                   sizeof *sum);
    comm_alltoallv(&exchange);
    block_sum_list all = {.at = (struct block_sum *)exchange.inbox.data,
                          .count = exchange.inbox.size / sizeof *all.at};
    vec_sort(&all, block_sums_compare);
    vec_each (sum, &all)
        block_sums_add(own, *sum);
}

static bool cannot_write(const struct undo_job *undo, struct error *error)
{
    return fail(error, "%s.undo cannot be written: %s; %s, or choose another output",
                undo->layout->set->output, strerror(errno), errno_advice(errno));
}

static int create_like(const char *path, const char *like)
{
    struct stat status;
    if (stat(like, &status) != 0)
        return -1;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                  (status.st_mode & 0666) | 0600);
    if (fd >= 0)
        (void)!fchown(fd, (uid_t)-1, status.st_gid); /* if the user is in that group */
    return fd;
}

/* Collective. Sets `*fd` even after a failure. */
static bool open_on_all(const struct undo_job *undo, const char *path, const char *like, int *fd,
                        struct error *error)
{
    if (comm_is_root())
        *fd = create_like(path, like);
    if (!comm_all_ok(!comm_is_root() || *fd >= 0 || cannot_write(undo, error), error))
        return false;
    if (!comm_is_root())
        *fd = open_fresh(path, O_WRONLY);
    bool ok = *fd >= 0 &&
              (comm_topology()->node_count == 1 || file_system_keep_writes_exact(*fd, comm_rank()));
    return comm_all_ok(ok || cannot_write(undo, error), error);
}

/* Collective. Writes what comes before the new frames, and describes that in `undo->annex`. */
static bool begin_file(struct undo_job *undo, int fd, struct error *error)
{
    if (first_new_input(undo)) {
        AUTO_FREE char *earlier = manifest_undo_path(undo->layout->set->output);
        undo->annex = undo->earlier->undo;
        return annex_check(earlier, &undo->annex, fd, 0, error) ||
               fail(error, "%s cannot be copied: %s; check its storage", earlier, error->text);
    }
    const struct bytes signature = bytes_of(UNDO_SIGNATURE, strlen(UNDO_SIGNATURE));
    undo->annex = (struct annex){
        .version = UNDO_VERSION, .size = signature.size, .checksum = annex_checksum(signature, 0)};
    bool ok = !comm_is_root() || write_at(fd, signature.data, signature.size, 0);
    return comm_all_ok(ok || cannot_write(undo, error), error);
}

static bool is_own(const struct undo_job *undo, uint32_t input)
{
    return input_scan_rank(&undo->layout->set->inputs.at[input], comm_topology()) == comm_rank();
}

/* Collective. */
static bool add_inputs(struct undo_job *undo, struct keeper *keeper, uint32_t first, size_t end,
                       struct error *error)
{
    bool ok = true;
    for (uint32_t input = first; ok && input < end; input++)
        ok = !is_own(undo, input) || keeper_add_input(keeper, input, undo_of(undo, input), error);
    if (!annex_writer_finish(keeper->writer) && ok)
        ok = cannot_write(undo, error);
    for (uint32_t input = first; ok && input < end; input++) {
        struct manifest_undo *own = undo_of(undo, input);
        if (is_own(undo, input))
            own->recipe = annex_writer_position(keeper->writer, own->recipe);
    }
    return comm_all_ok(ok, error);
}

static bool write_recipes(struct undo_job *undo, const struct write_result *written, int fd,
                          struct error *error)
{
    const struct layout *layout = undo->layout;
    uint32_t model = first_new_input(undo);
    if (model == layout->set->inputs.count)
        return true;
    AUTO_VEC block_sum_list sums = {0};
    gather_sums(layout->set, &written->block_sums, &sums);
    AUTO(annex_writer_free) struct annex_writer writer = {0};
    annex_writer_attach(&writer, fd, undo->annex, layout->resources.round_bytes);
    AUTO(keeper_free)
    struct keeper keeper = {.taking = {.layout = layout, .blocks = &undo->blocks},
                            .sums = &sums,
                            .writer = &writer,
                            .encoder.model = &keeper.model};
    if (!add_inputs(undo, &keeper, model, model + 1, error))
        return false;
    keeper_share_model(&keeper);
    if (!add_inputs(undo, &keeper, model + 1, layout->set->inputs.count, error))
        return false;
    undo->annex = writer.annex;
    return true;
}

bool undo_write(struct undo_job *undo, const struct write_result *written, const char *path,
                const char *like, struct error *error)
{
    AUTO_CLOSE int fd = -1;
    if (!open_on_all(undo, path, like, &fd, error))
        return false;
    if (!begin_file(undo, fd, error))
        return false;
    if (!write_recipes(undo, written, fd, error))
        return false;
    comm_allreduce_sum(&undo->inputs.at->recipe,
                       undo->inputs.count * sizeof *undo->inputs.at / sizeof(uint64_t));
    bool ok = fsync(fd) == 0 || cannot_write(undo, error);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED); /* so that verifying reads the storage */
    return comm_all_ok(ok, error);
}

void undo_describe(const struct undo_job *undo, struct manifest *manifest)
{
    manifest->undo = undo->annex;
    for (size_t i = 0; i < manifest->inputs.count; i++)
        manifest->inputs.at[i].undo =
            i < undo->inputs.count ? undo->inputs.at[i] : (struct manifest_undo){0};
}
