/* The collectives of a build without MPI, where the only rank already has all that there is. */
#include "comm/comm.h"
#include "comm/launcher.h"

bool comm_start(bool is_alone, struct error *error)
{
    struct rank_place place = comm_place_alone();
    comm_set_place(&place);
    return is_alone || launcher_check_joined(comm_size(), error);
}

void comm_stop(int status)
{
    (void)status;
    comm_forget_place();
}

bool comm_all_ok(bool ok, struct error *error)
{
    (void)error;
    return ok;
}

void comm_allreduce_sum(uint64_t *values,
                        size_t count) /* NOLINT(readability-non-const-parameter) */
{
    (void)values, (void)count;
}

void comm_allreduce_sum_idly(uint64_t *values, size_t count)
{
    comm_allreduce_sum(values, count);
}

void comm_bcast(struct buffer *message)
{
    (void)message;
}

void comm_alltoallv(struct exchange *exchange)
{
    buffer_free(&exchange->inbox);
    exchange->inbox = exchange->to[ROOT_RANK];
    exchange->to[ROOT_RANK] = (struct buffer){0};
}

void comm_gather(struct buffer *message)
{
    (void)message;
}

void comm_allgather(struct buffer *message)
{
    (void)message;
}

void comm_reduce(void *state, void (*encode)(const void *state, struct buffer *encoded),
                 void (*absorb)(void *state, struct bytes encoded))
{
    (void)state, (void)encode, (void)absorb;
}

void comm_split(uint32_t group)
{
    (void)group;
}

void comm_rejoin(void)
{
}
