/* The input starts with an object header. All that it tells of must lie within it, or the file. */
#include "format/object_header.h"

#include "format/links.h"
#include "input_as_file.h"

static bool lies_within(struct bytes part, struct bytes whole)
{
    return !part.size ||
           (part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FUZZ_FILE struct fuzz_file file = fuzz_file_open(data, size);
    AUTO(object_header_free) struct object_header header = {0};
    object_header_read(&header, file.raw, 0);
    struct bytes all = buffer_bytes(&header.messages.bytes);
    assert((header.key.size > 0) == (header.kind == HEADER_DATASET));
    assert(lies_within(object_header_values(&header), all));
    vec_each (attribute, &header.attributes)
        assert(lies_within(bytes_of(attribute->name, strlen(attribute->name) + 1), all) &&
               lies_within(attribute->key, all) && lies_within(attribute->values, all));

    AUTO(links_free) link_list links = {0};
    bool is_listed = links_read(file.raw, &header, 100, &links);
    assert(links.count <= (is_listed ? 100 : 0));
    for (size_t i = 1; i < links.count; i++)
        assert(strcmp(links.at[i - 1].name, links.at[i].name) <= 0);
    return 0;
}
