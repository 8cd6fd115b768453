#include "move/index_writer.h"

#include <assert.h>
#include <errno.h>

#include "comm/comm.h"
#include "format/messages.h"
#include "move/allotment.h"
#include "util/arith.h"
#include "util/fs.h"

/* The sections that start within so many bytes have one writer. */
#define LEAST_SHARE_BYTES MIB

struct placed_index {
    uint64_t written; /* chunks; without any there is no index */
    uint64_t offset;  /* from that of the first */
};

struct index_plan {
    struct output *output;
    struct placed_index *indexes; /* by object */
    uint64_t offset;              /* in the file */
};

void index_writer_free(struct index_writer *writer)
{
    free(writer->chunks.at);
    free(writer->roots.at);
}

struct chunk_index object_chunk_index(const struct object_layout *object)
{
    return chunk_index_for(object->rank, object->dims, object->unlimited, object->chunk,
                           object_stored_size(object), object->filters.size > 0);
}

bool index_writer_add(struct index_writer *writer, const struct object_layout *object,
                      const hsize_t *start, struct stored_chunk chunk, struct error *error)
{
    struct chunk_index index = object_chunk_index(object);
    chunk.address -= output_base(writer->output);
    struct index_entry entry = {.position = chunk_index_position(&index, object->chunk, start),
                                .chunk = chunk};
    vec_append(&writer->chunks, (struct noted_chunk){.object = object->id, .entry = entry});
    return chunk_index_admits(&index, &entry) ||
           fail(error,
                "%s: %s has too many chunks for HDF5's index, or one far larger than its values; "
                "merge with a larger --chunk-rows",
                writer->output->layout->set->output, object->entry->label);
}

static struct chunk_index planned_index(const struct index_plan *plan, uint64_t object)
{
    struct chunk_index index = object_chunk_index(&plan->output->layout->objects[object]);
    index.written = plan->indexes[object].written;
    index.address = plan->offset + plan->indexes[object].offset - output_base(plan->output);
    return index;
}

static void place_indexes(const struct index_writer *writer, struct index_plan *plan)
{
    size_t count = writer->output->layout->object_count;
    vec_each (chunk, &writer->chunks)
        plan->indexes[chunk->object].written++;
    comm_allreduce_sum(&plan->indexes->written, 2 * count);
    uint64_t size = 0;
    for (size_t id = 0; id < count; id++) {
        if (!plan->indexes[id].written)
            continue;
        struct chunk_index index = planned_index(plan, id);
        const struct index_class *class = chunk_index_class(&index);
        plan->indexes[id].offset = size;
        size += class ? class->section_start(&index, class->section_count(&index)) : 0;
    }
    plan->offset = comm_is_root() ? output_reserve(writer->output, size) : 0;
    comm_allreduce_sum(&plan->offset, 1);
}

static uint64_t section_offset(const struct index_plan *plan, const struct chunk_index *index,
                               uint64_t section)
{
    return output_base(plan->output) + index->address +
           chunk_index_class(index)->section_start(index, section);
}

static uint32_t writer_at(const struct index_plan *plan, uint64_t offset)
{
    return (uint32_t)(offset / round_up(LEAST_SHARE_BYTES, plan->output->stripe_size) %
                      comm_size());
}

static int compare_chunks(const void *left, const void *right)
{
    const struct noted_chunk *a = left, *b = right;
    return a->object == b->object ? compare_u64(a->entry.position, b->entry.position)
                                  : compare_u64(a->object, b->object);
}

/* The chunks from `first` on that share its object and its section. */
static size_t count_in_section(const struct index_class *class, const struct noted_chunk *first,
                               const struct noted_chunk *end, uint64_t object, uint64_t section)
{
    const struct noted_chunk *chunk = first;
    while (chunk < end && chunk->object == object &&
           (!class || class->section_of(chunk->entry.position) == section))
        chunk++;
    return (size_t)(chunk - first);
}

static void send_to_writers(struct index_writer *writer, const struct index_plan *plan,
                            struct exchange *exchange)
{
    vec_sort(&writer->chunks, compare_chunks);
    for (size_t done = 0, count; done < writer->chunks.count; done += count) {
        const struct noted_chunk *first = &writer->chunks.at[done];
        struct chunk_index index = planned_index(plan, first->object);
        const struct index_class *class = chunk_index_class(&index);
        uint64_t section = class ? class->section_of(first->entry.position) : 0;
        uint32_t to = class ? writer_at(plan, section_offset(plan, &index, section)) : ROOT_RANK;
        count =
            count_in_section(class, first, vec_last(&writer->chunks) + 1, first->object, section);
        buffer_append(&exchange->to[to], first, count * sizeof *first);
    }
    free(writer->chunks.at);
    memset(&writer->chunks, 0, sizeof writer->chunks);
    comm_alltoallv(exchange);
}

/* Bytes on their way to the file, which neighbouring sections share. */
struct run {
    uint64_t offset;
    struct buffer bytes;
};

static bool flush_run(const struct output *output, struct run *run, struct error *error)
{
    bool ok = write_at(output->fd, run->bytes.data, run->bytes.size, run->offset);
    run->bytes.size = 0;
    return ok || output_cannot_write(output, errno, error);
}

/* Consumes the object's chunks from the front of `next`, which ends at `end`. */
static bool write_sections(const struct index_plan *plan, uint64_t object,
                           const struct noted_chunk **next, const struct noted_chunk *end,
                           struct run *run, struct error *error)
{
    struct chunk_index index = planned_index(plan, object);
    const struct index_class *class = chunk_index_class(&index);
    AUTO_VEC index_entry_list entries = {0};
    for (uint64_t section = 0, count = class->section_count(&index); section < count; section++) {
        uint64_t offset = section_offset(plan, &index, section);
        if (writer_at(plan, offset) != comm_rank())
            continue;
        bool continues =
            offset == run->offset + run->bytes.size && run->bytes.size < LEAST_SHARE_BYTES;
        if (!continues && !flush_run(plan->output, run, error))
            return false;
        run->offset = offset - run->bytes.size;
        entries.count = 0;
        for (size_t left = count_in_section(class, *next, end, object, section); left; left--) {
            assert(!entries.count || vec_last(&entries)->position < (*next)->entry.position);
            vec_append(&entries, (*next)++->entry);
        }
        class->encode(&index, section, entries, &run->bytes);
        assert(run->offset + run->bytes.size == section_offset(plan, &index, section + 1));
    }
    return true;
}

static bool write_indexes(struct index_writer *writer, const struct index_plan *plan,
                          struct buffer *inbox, struct error *error)
{
    struct noted_chunk *chunks = (struct noted_chunk *)buffer_resize(inbox, inbox->size);
    const struct noted_chunk *next = chunks, *end = chunks + inbox->size / sizeof *chunks;
    qsort(chunks, (size_t)(end - next), sizeof *chunks, compare_chunks);
    struct run run = {0};
    bool ok = true;
    for (size_t id = 0; ok && id < writer->output->layout->object_count; id++) {
        if (!plan->indexes[id].written)
            continue;
        struct chunk_index index = planned_index(plan, id);
        struct noted_chunk root = {.object = id, .entry.chunk.address = index.address};
        if (chunk_index_class(&index))
            ok = write_sections(plan, id, &next, end, &run, error);
        else if (comm_is_root())
            root = *next++;
        if (comm_is_root())
            vec_append(&writer->roots, root);
    }
    assert(!ok || next == end);
    ok = ok && flush_run(writer->output, &run, error);
    buffer_free(&run.bytes);
    return ok;
}

bool index_writer_write(struct index_writer *writer, struct error *error)
{
    AUTO_FREE struct placed_index *indexes =
        xcalloc(writer->output->layout->object_count, sizeof *indexes);
    struct index_plan plan = {.output = writer->output, .indexes = indexes};
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    place_indexes(writer, &plan);
    send_to_writers(writer, &plan, &exchange);
    return comm_all_ok(write_indexes(writer, &plan, &exchange.inbox, error), error);
}

static bool attach(const struct output *output, struct vfd_file *file, struct messages *header,
                   const struct noted_chunk *root, struct error *error)
{
    const struct object_layout *object = &output->layout->objects[root->object];
    messages_read(header, file, output->headers[object->id]);
    const struct message *layout = messages_find(header, MESSAGE_LAYOUT);
    if (!layout) {
        int cause = vfd_take_read_failure();
        return output_cannot_write(output, cause ? cause : EIO, error);
    }
    struct storage storage = storage_parse(message_body(header, layout));
    struct chunk_index index = object_chunk_index(object);
    if (!chunk_index_suits(&index, &storage) || storage.address != HADDR_UNDEF ||
        storage.chunk_bytes !=
            shape_volume(object->rank, object->chunk) * object_stored_size(object))
        return fail(error,
                    "%s: this HDF5 has stored %s in a way that h5concat does not know; merge with "
                    "-c, or build h5concat with another release of HDF5",
                    output->layout->set->output, object->entry->label);
    storage.address = root->entry.chunk.address;
    storage.size = root->entry.chunk.size;
    storage.filter_mask = root->entry.chunk.filter_mask;
    storage_store(&storage, header->bytes.data + layout->start);
    struct bytes block = messages_reseal(header, layout);
    return write_at(output->fd, block.data, block.size,
                    output_base(output) + header->blocks.at[layout->block].address) ||
           output_cannot_write(output, errno, error);
}

bool index_writer_attach(const struct index_writer *writer, struct error *error)
{
    const struct output *output = writer->output;
    AUTO(vfd_close_bare) struct vfd_file *file = vfd_open_bare(output->path, output_base(output));
    AUTO(messages_free) struct messages header = {0};
    if (!file)
        return output_cannot_write(output, errno, error);
    vec_each (root, &writer->roots) {
        if (!attach(output, file, &header, root, error))
            return false;
    }
    return true;
}
