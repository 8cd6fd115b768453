/* The lists that grow with the datasets go in binary, since JSON would take a tenth of a merge. */
#include "comm/comm.h"
#include "verify/manifest_json.h"

static size_t dims_size(const struct manifest_dataset *dataset)
{
    return dataset->rank > 0 ? (size_t)dataset->rank * sizeof *dataset->dims : 0;
}

static void put_manifest(const struct manifest *manifest, struct buffer *message)
{
    struct manifest rest = *manifest;
    rest.datasets.count = rest.objects.count = 0;
    AUTO_BUFFER struct buffer json = {0};
    manifest_encode(&rest, &json);
    put_bytes(message, buffer_bytes(&json));

    put_u64(message, manifest->datasets.count);
    vec_each (dataset, &manifest->datasets) {
        put_string(message, dataset->path);
        put_string(message, dataset->type);
        put_string(message, dataset->rule);
        put_u64(message, (uint64_t)dataset->rank);
        put_struct(message, dataset->dims, dims_size(dataset));
        put_u64(message, dataset->checksum_of);
        put_u64(message, dataset->checksum);
        put_bytes(message, dataset->fill);
    }
    vec_each (object, &manifest->objects) {
        put_string(message, object->path);
        put_u64(message, object->checksum);
    }
}

static void take_manifest(struct manifest *manifest, struct buffer *message)
{
    struct error unused;
    struct bytes rest = buffer_bytes(message);
    manifest_decode(get_bytes(&rest), "", manifest, &unused);

    for (uint64_t count = get_u64(&rest); count--;) {
        struct manifest_dataset dataset = {.path = get_string(&rest)};
        dataset.type = get_string(&rest);
        dataset.rule = get_string(&rest);
        dataset.rank = (int)get_u64(&rest);
        dataset.dims = get_struct(&rest, dims_size(&dataset));
        dataset.checksum_of = get_u64(&rest);
        dataset.checksum = get_u64(&rest);
        dataset.fill = get_bytes(&rest);
        vec_append(&manifest->datasets, dataset);
    }
    while (rest.size) {
        const char *path = get_string(&rest);
        vec_append(&manifest->objects,
                   (struct manifest_object){.path = path, .checksum = get_u64(&rest)});
    }
    arena_adopt(&manifest->arena, message->data);
    *message = (struct buffer){0};
}

void manifest_bcast(struct manifest *manifest)
{
    AUTO_BUFFER struct buffer message = {0};
    if (comm_is_root() && comm_size() > 1)
        put_manifest(manifest, &message);
    comm_bcast(&message);
    if (!comm_is_root()) {
        manifest_free(manifest);
        take_manifest(manifest, &message);
    }
}
