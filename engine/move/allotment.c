#include "move/allotment.h"

#include <string.h>

#include "comm/comm.h"
#include "util/arith.h"

struct allotment allotment_take(struct output *output, uint64_t size)
{
    AUTO_FREE uint64_t *starts = xcalloc(comm_size() + 1, sizeof *starts);
    starts[0] = comm_is_root() ? output_reserve(output, 0) : 0;
    starts[comm_rank() + 1] = size;
    comm_allreduce_sum(starts, comm_size() + 1);
    for (uint32_t rank = 0; rank < comm_size(); rank++)
        starts[rank + 1] += starts[rank];
    if (comm_is_root())
        output_reserve(output, starts[comm_size()] - starts[0]);
    return (struct allotment){.offset = starts[comm_rank()],
                              .head = stripes_head(output->stripe_size, starts, comm_rank())};
}

void allotment_fill(struct output *output, struct allotment allotment, extent_list *extents)
{
    AUTO_EXCHANGE struct exchange heads = exchange_new();
    AUTO_BUFFER struct buffer head = {0};
    vec_each (extent, extents) {
        size_t taken = min_u64(extent->bytes.size, allotment.head.size - head.size);
        buffer_append(&head, extent->bytes.data, taken);
        extent->offset += taken;
        extent->bytes = bytes_of(extent->bytes.data + taken, extent->bytes.size - taken);
        if (extent->bytes.size)
            vec_append(&output->unwritten, *extent);
        else
            free(extent->block);
    }
    extents->count = 0;
    if (head.size) {
        put_u64(&heads.to[allotment.head.writer], allotment.offset);
        put_bytes(&heads.to[allotment.head.writer], buffer_bytes(&head));
    }
    comm_alltoallv(&heads);
    for (struct bytes rest = buffer_bytes(&heads.inbox); rest.size;) {
        uint64_t offset = get_u64(&rest);
        struct bytes bytes = get_bytes(&rest);
        unsigned char *copy = memcpy(xmalloc(bytes.size), bytes.data, bytes.size);
        vec_append(&output->unwritten, extent_of(offset, copy, bytes.size));
    }
}
