#include "move/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "hdf5/library.h"
#include "hdf5/vfd.h"
#include "move/object_builder.h"
#include "move/stripes.h"
#include "read/reference_read.h"
#include "util/file_system.h"
#include "util/fs.h"

bool output_cannot_write(const struct output *output, int cause, struct error *error)
{
    return fail(error, "%s cannot be written: %s; %s, or choose another output",
                output->layout->set->output, strerror(cause), errno_advice(cause));
}

bool output_refused(const struct output *output, const struct object_layout *object,
                    struct error *error)
{
    return fail(error,
                "%s: HDF5 cannot write %s (%s); if its storage is sound, leave that out with "
                "--rule '%s=drop'",
                output->layout->set->output, object->entry->label, h5_reason(),
                object->entry->label);
}

bool output_check(const struct output *output, bool ok, struct error *error)
{
    int cause = vfd_take_write_failure();
    return cause ? output_cannot_write(output, cause, error) : ok;
}

hid_t output_open_object(struct output *output, const struct object_layout *object)
{
    if (object != output->open_object) {
        h5_release(&output->open_id);
        output->open_object = object;
        output->open_id = object ? H5Oopen(output->file, object->entry->path, H5P_DEFAULT) : 0;
    }
    return output->open_id;
}

/* References are summed as the paths and regions that they stand for in this file. */
bool output_sum_written(struct output *output, const struct object_layout *object,
                        const struct box *box, const void *values, struct error *error)
{
    if (checksum_site_of(object) != SUM_AS_WRITTEN)
        return true;
    struct bytes bytes = {.data = values, .size = box_volume(box) * object->element_size};
    AUTO_BUFFER struct buffer packed = {0};
    if (object->has_pointers) {
        AUTO_H5 hid_t type = type_decode(object->type);
        output->self.id = output->file;
        struct references references = references_in(
            &(struct reference_reader){.file = &output->self, .holder = output->file});
        if (!packed_encode(type, box_volume(box), values, &references, &packed, error))
            return false;
        bytes = buffer_bytes(&packed);
    }
    dataset_checksum_add_box(output->checksums, SUM_AS_WRITTEN, object, box, bytes);
    return true;
}

static bool create_file(struct output *output, struct error *error)
{
    output->fd = open(output->path, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
    if (output->fd < 0)
        return output_cannot_write(output, errno, error);

    const struct object_info *root = output->layout->objects[0].info;
    /* The oldest format with compact chunk indexes and attributes of any size. */
    output->file = object_builder_create_file(output->path, root, H5F_LIBVER_V110);
    return (output->file >= 0 && write_at(output->fd, root->value.data, root->value.size, 0)) ||
           output_cannot_write(output, errno, error);
}

static bool join_file(struct output *output, struct error *error)
{
    output->fd = open_fresh(output->path, O_WRONLY);
    if (output->fd < 0 && errno == ENOENT)
        return fail(error,
                    "%s: the node %s does not see the same folder as %s; choose an output on a "
                    "file system that all nodes share",
                    output->layout->set->output, comm_topology()->node_names[comm_node()],
                    comm_topology()->node_names[0]);
    return output->fd >= 0 || output_cannot_write(output, errno, error);
}

static bool keep_writes_exact(const struct output *output, struct error *error)
{
    if (comm_topology()->node_count == 1 || file_system_keep_writes_exact(output->fd, comm_rank()))
        return true;
    return fail(error,
                "%s cannot be locked on %s (%s), and without a lock NFS lets nodes overwrite each "
                "other's bytes; merge on one node, or choose an output on another file system",
                output->layout->set->output, comm_topology()->node_names[comm_node()],
                strerror(errno));
}

bool output_create(struct output *output, struct error *error)
{
    output->fd = -1;
    if (!comm_all_ok(!comm_is_root() || create_file(output, error), error))
        return false;
    if (!comm_all_ok(comm_is_root() || join_file(output, error), error))
        return false;
    if (!comm_all_ok(keep_writes_exact(output, error), error))
        return false;
    output->stripe_size = stripes_size(output->fd, output->layout->storage);
    return true;
}

static bool wait_for_writes(struct output *output, bool ok, struct error *error)
{
    int cause = write_behind_wait(&output->write_behind);
    return ok && (!cause || output_cannot_write(output, cause, error));
}

bool output_write_behind(struct output *output, bool ok, struct error *error)
{
    ok = wait_for_writes(output, ok, error);
    write_behind_start(&output->write_behind, output->fd, &output->unwritten);
    return ok;
}

uint64_t output_reserve(struct output *output, uint64_t size)
{
    if (!output->plain)
        return vfd_reserve_bytes(output->file, size);
    output->end += size;
    return output->end - size;
}

bool output_close_hdf5(struct output *output, bool ok, struct error *error)
{
    output_open_object(output, NULL);
    if (output->file > 0 && H5Fclose(output->file) < 0 && ok)
        ok = fail(error, "%s cannot be finished (%s); check its storage",
                  output->layout->set->output, h5_reason());
    output->file = 0;
    struct error ignored;
    return output_check(output, ok, ok ? error : &ignored);
}

bool output_close(struct output *output, bool ok, struct error *error)
{
    ok = wait_for_writes(output, ok, error);
    if (output->fd >= 0) {
        if (ok && fsync(output->fd) != 0)
            ok = output_cannot_write(output, errno, error);
        /* So that verifying reads the storage, and the node's next job has the memory. */
        posix_fadvise(output->fd, 0, 0, POSIX_FADV_DONTNEED);
        if (close(output->fd) != 0 && ok)
            ok = output_cannot_write(output, errno, error);
    }
    output->fd = -1;
    free(output->array_offsets);
    free(output->headers);
    object_names_free(&output->self.names);
    return comm_all_ok(ok, error);
}
