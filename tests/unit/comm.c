/*
 * The collectives, on five ranks. This is built with pieces of a few bytes in place of 1 GiB, so
 * its messages are cut up as those beyond 2 GiB are.
 */
#define MAX_PIECE_BYTES ((size_t)64)
#include "comm/with_mpi.c" /* NOLINT(bugprone-suspicious-include) */

#include <unistd.h>

#include "tap.h"

enum {
    ROUNDS = 60
};

/* Empty, within a piece, whole pieces, or several and a rest. In round 0 all are empty. */
static void append_message(struct buffer *buffer, unsigned round, uint32_t from, uint32_t to)
{
    static const size_t sizes[] = {0,
                                   0,
                                   1,
                                   MAX_PIECE_BYTES - 1,
                                   MAX_PIECE_BYTES,
                                   2 * MAX_PIECE_BYTES,
                                   3 * MAX_PIECE_BYTES + 7};
    uint64_t seed = scramble((uint64_t)round << 16 | from << 8 | to);
    size_t size = round ? sizes[seed % COUNT_OF(sizes)] : 0;
    for (size_t i = 0; i < size; i++)
        *buffer_extend(buffer, 1) = (unsigned char)scramble(seed + i);
}

static bool is_joined(const struct buffer *buffer, unsigned round, uint32_t ranks, uint32_t to)
{
    AUTO_BUFFER struct buffer expected = {0};
    for (uint32_t from = 0; from < ranks; from++)
        append_message(&expected, round, from, to);
    return bytes_equal(buffer_bytes(buffer), buffer_bytes(&expected));
}

static bool bcast_works(struct buffer *message, unsigned round)
{
    comm_bcast(message);
    return is_joined(message, round, 1, 0);
}

static bool gather_works(struct buffer *message, unsigned round)
{
    comm_gather(message);
    return is_joined(message, round, comm_is_root() ? comm_size() : 0, 0);
}

static bool allgather_works(struct buffer *message, unsigned round)
{
    comm_allgather(message);
    return is_joined(message, round, comm_size(), 0);
}

static bool alltoallv_works(struct buffer *message, unsigned round)
{
    (void)message;
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    for (uint32_t to = 0; to < comm_size(); to++)
        append_message(&exchange.to[to], round, comm_rank(), to);
    comm_alltoallv(&exchange);
    return is_joined(&exchange.inbox, round, comm_size(), comm_rank());
}

static void encode(const void *state, struct buffer *encoded)
{
    const struct buffer *joined = state;
    buffer_append(encoded, joined->data, joined->size);
}

static void absorb(void *state, struct bytes encoded)
{
    buffer_append(state, encoded.data, encoded.size);
}

static bool reduce_works(struct buffer *message, unsigned round)
{
    comm_reduce(message, encode, absorb);
    return !comm_is_root() || is_joined(message, round, comm_size(), 0);
}

static bool all_ok_works(struct buffer *message, unsigned round)
{
    (void)message;
    uint32_t first_to_fail = round % (comm_size() + 1);
    struct error error = {.input = comm_rank()};
    bool all_ok = comm_all_ok(comm_rank() < first_to_fail, &error);
    return first_to_fail == comm_size() ? all_ok : !all_ok && error.input == first_to_fail;
}

static void test(const char *title, bool (*works)(struct buffer *message, unsigned round))
{
    int failures = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        AUTO_BUFFER struct buffer message = {0};
        append_message(&message, round, comm_rank(), 0);
        failures += !works(&message, round);
    }
    MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, comm.mpi);
    if (comm_is_root())
        ok(failures == 0, "%s", title);
}

static int launch(const char *self)
{
    setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", true);
    setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", true);
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", true);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", true);
    /* Open MPI leaks in modules that it has unloaded, which no suppression can name. */
    setenv("LSAN_OPTIONS", "detect_leaks=0", true);
    execlp("timeout", "timeout", "240", MPIEXEC_PATH, "-n", "5", self, "as-a-rank", NULL);
    perror("timeout");
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return launch(argv[0]);
    struct error error;
    if (!comm_start(false, &error))
        return EXIT_FAILURE;
    test("bcast gives all ranks the root's message", bcast_works);
    test("gather joins the messages on the root, and empties the others", gather_works);
    test("allgather joins them on all ranks", allgather_works);
    test("alltoallv delivers in order of rank", alltoallv_works);
    test("reduce combines in order of rank", reduce_works);
    test("all ranks get the error of the lowest that failed", all_ok_works);
    int status = comm_is_root() ? done_testing() : EXIT_SUCCESS;
    comm_stop(status);
    return status;
}
