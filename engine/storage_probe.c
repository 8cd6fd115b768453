#include "storage_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "comm/signals.h"
#include "util/arith.h"
#include "util/file_system.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/random.h"
#include "util/text.h"

/* The pieces are of an odd size, so that several nodes write to each page. */
enum {
    PIECE_BYTES = 1021,
    ROUNDS = 8,
    PIECES_PER_ROUND = 16, /* of each node */
};

/* One rank of each node takes part. */
struct probe {
    const char *folder;
    char *file;
    int fd;
    bool takes_part;
};

static const char *node_name(void)
{
    return comm_topology()->node_names[comm_node()];
}

static bool cannot(const struct probe *probe, const char *verb, struct error *error)
{
    return fail(error, "%s cannot %s a file in %s: %s; %s", node_name(), verb, probe->folder,
                strerror(errno), errno_advice(errno));
}

static bool create(struct probe *probe, struct error *error)
{
    probe->fd = open(probe->file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return probe->fd >= 0 || cannot(probe, "create", error);
}

static bool join(struct probe *probe, struct error *error)
{
    probe->fd = open_fresh(probe->file, O_RDWR);
    if (probe->fd < 0 && errno == ENOENT)
        return fail(error, "%s does not see the files that %s makes in %s; choose a shared folder",
                    node_name(), comm_topology()->node_names[0], probe->folder);
    return probe->fd >= 0 || cannot(probe, "open", error);
}

static bool try_sharing(struct probe *probe, struct error *error)
{
    if (!comm_all_ok(!comm_is_root() || create(probe, error), error))
        return false;
    return comm_all_ok(comm_is_root() || !probe->takes_part || join(probe, error), error);
}

#define WITHOUT_LOCKS                                                                              \
    "two merges to one output can then both run, so mount it with locks that cross nodes (flock "  \
    "on Lustre, tuneUseGlobalFileLocks on BeeGFS), or never start two"

static bool contend_for_lock(const struct probe *probe, int fd, struct error *error)
{
    enum lock_result result = comm_is_root() ? file_system_lock(fd) : LOCK_HELD;
    bool ok = result == LOCK_HELD || result == LOCK_HELD_ON_NODE ||
              fail(error, "a file cannot be locked (%s); " WITHOUT_LOCKS, strerror(errno));
    if (!comm_all_ok(ok, error))
        return false;
    if (probe->takes_part && !comm_is_root() && file_system_lock(fd) != LOCK_BUSY)
        ok = fail(error, "%s does not see a lock that %s holds; " WITHOUT_LOCKS, node_name(),
                  comm_topology()->node_names[0]);
    return comm_all_ok(ok, error);
}

static bool try_locks(struct probe *probe, struct error *error)
{
    int fd = probe->takes_part ? open(probe->file, O_RDWR | O_CLOEXEC) : -1;
    bool ok = contend_for_lock(probe, fd, error);
    close_descriptor(&fd);
    comm_any(true); /* the next trial must not meet this lock */
    return ok;
}

static uint64_t piece_count(void)
{
    return (uint64_t)ROUNDS * PIECES_PER_ROUND * comm_topology()->node_count;
}

/* No byte is 0, which is what a lost write leaves. */
static void make_piece(uint64_t number, unsigned char *piece)
{
    for (size_t i = 0; i < PIECE_BYTES; i++)
        piece[i] = (unsigned char)(scramble(number * PIECE_BYTES + i) | 1);
}

/* The nodes take the pieces in turn. Reading first puts the page in the cache, to go stale. */
static bool write_round(const struct probe *probe, uint64_t round, struct error *error)
{
    for (uint64_t i = round * PIECES_PER_ROUND; i < (round + 1) * PIECES_PER_ROUND; i++) {
        uint64_t number = i * comm_topology()->node_count + comm_node();
        unsigned char piece[PIECE_BYTES];
        read_at(probe->fd, piece, sizeof piece, number * PIECE_BYTES);
        make_piece(number, piece);
        if (!write_at(probe->fd, piece, sizeof piece, number * PIECE_BYTES))
            return cannot(probe, "write", error);
    }
    return true;
}

static bool prepare_writes(const struct probe *probe, struct error *error)
{
    if (comm_is_root() && ftruncate(probe->fd, (off_t)(piece_count() * PIECE_BYTES / 2)) != 0)
        return cannot(probe, "extend", error);
    if (comm_topology()->node_count == 1 || file_system_keep_writes_exact(probe->fd, comm_rank()))
        return true;
    return fail(error,
                "%s cannot lock a file (%s), so merges from several nodes are refused; start NFS's "
                "lock services, or merge on one node",
                node_name(), strerror(errno));
}

static bool end_writes(struct probe *probe, struct error *error)
{
    bool ok = fsync(probe->fd) == 0 || cannot(probe, "sync", error);
    posix_fadvise(probe->fd, 0, 0, POSIX_FADV_DONTNEED);
    close(probe->fd);
    probe->fd = -1;
    return ok;
}

/* Each node reads as much as it wrote, and a round is some of everyone's. */
static bool read_back(const struct probe *probe, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int fd = open(probe->file, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !descriptor_stat_fresh(fd, &status))
        return cannot(probe, "open", error);
    uint64_t share = piece_count() / comm_topology()->node_count;
    for (uint64_t number = comm_node() * share; number < (comm_node() + 1) * share; number++) {
        unsigned char wanted[PIECE_BYTES], found[PIECE_BYTES] = {0};
        make_piece(number, wanted);
        if (!read_at(fd, found, sizeof found, number * PIECE_BYTES) && errno != ENODATA)
            return cannot(probe, "read", error);
        if (memcmp(wanted, found, sizeof found) != 0)
            return fail(error,
                        "%s does not read back what %s wrote, so nodes overwrite each other's "
                        "bytes here; merge on one node, or to another file system",
                        node_name(),
                        comm_topology()->node_names[number % comm_topology()->node_count]);
    }
    return true;
}

static bool try_writes(struct probe *probe, struct error *error)
{
    bool sits_out = !probe->takes_part;
    if (!comm_all_ok(sits_out || prepare_writes(probe, error), error))
        return false;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        if (!comm_all_ok(sits_out || write_round(probe, round, error), error))
            return false;
    }
    if (!comm_all_ok(sits_out || end_writes(probe, error), error))
        return false;
    return comm_all_ok(sits_out || read_back(probe, error), error);
}

static bool post_own_file(const struct probe *probe, const char *own, struct error *error)
{
    return file_post(own, bytes_of(node_name(), strlen(node_name()))) ||
           cannot(probe, "create", error);
}

/* All nodes rename a file to one name at once, and one alone may succeed. */
static bool race_for_name(const struct probe *probe, unsigned round, struct error *error)
{
    AUTO_FREE char *prize = text_format("%s.prize%u", probe->file, round);
    AUTO_FREE char *own = text_format("%s.%" PRIu32, probe->file, comm_node());
    bool ok = comm_all_ok(!probe->takes_part || post_own_file(probe, own, error), error);
    bool has_won = ok && probe->takes_part && rename_no_replace(own, prize);
    if (ok && probe->takes_part && !has_won && errno != EEXIST)
        ok = cannot(probe, "rename", error);
    uint64_t winners = has_won;
    comm_allreduce_sum(&winners, 1);

    /* Nor may a winner replace its own file, which one node alone can try. */
    if (ok && has_won && winners == 1 && post_own_file(probe, own, error))
        winners += rename_no_replace(own, prize);
    if (ok && winners != 1)
        ok = fail(error,
                  "%" PRIu64 " renames to one name succeeded, so a merge could replace a file that "
                  "appears while it runs; never let two programs write one output here",
                  winners);
    if (probe->takes_part)
        unlink(own);
    if (has_won)
        unlink(prize);
    return comm_all_ok(ok, error);
}

static bool try_renames(struct probe *probe, struct error *error)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (!race_for_name(probe, round, error))
            return false;
    }
    return true;
}

static const struct trial {
    const char *topic;
    bool (*run)(struct probe *probe, struct error *error);
    const char *shown, *shown_on_one_node;
} trials[] = {
    {"locks", try_locks, "a lock on one node holds on the others", "a file can be locked"},
    {"writes", try_writes, "neighbouring writes of all nodes are kept", "writes are kept"},
    {"rename", try_renames, "of nodes that rename to one name, one alone succeeds",
     "a rename can refuse to replace a file"},
};

static bool run_trials(struct probe *probe)
{
    struct error error;
    uint32_t nodes = comm_topology()->node_count;
    if (!try_sharing(probe, &error))
        return log_check_result(false, "folder", "%s", error.text);
    AUTO_FREE char *name = file_system_name(probe->fd);
    log_check_result(true, "folder", "%s is on %s, and was tried from %s", probe->folder, name,
                     label_count(nodes, "node").text);

    bool ok = true;
    for (const struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        if (trial->run(probe, &error))
            log_check_result(true, trial->topic, "%s",
                             nodes > 1 ? trial->shown : trial->shown_on_one_node);
        else
            ok = log_check_result(false, trial->topic, "%s", error.text);
    }
    if (nodes == 1)
        log_check_note("folder", "one node says little of a shared file system; run this under "
                                 "mpiexec or srun, on two nodes or more");
    return ok;
}

bool storage_probe(const char *folder)
{
    uint64_t id = comm_is_root() ? random_u64() : 0;
    comm_allreduce_sum(&id, 1);
    AUTO_FREE char *file = text_format("%s/.h5concat-doctor-%016" PRIx64, folder, id);
    struct probe probe = {
        .folder = folder, .file = file, .fd = -1, .takes_part = comm_rank_on_node() == 0};
    const struct cleanup_files cleanup_files = {.temp_file = file};
    signals_set_cleanup_files(&cleanup_files);
    bool ok = run_trials(&probe);
    close_descriptor(&probe.fd);
    comm_any(true); /* NFS renames a file that is deleted while it is open */
    if (comm_is_root())
        unlink(file);
    signals_set_cleanup_files(NULL);
    return ok;
}
