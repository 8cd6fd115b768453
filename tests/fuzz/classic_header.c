/* The input is a netCDF-3 file. If it passes, every value must lie within the end that is given. */
#include "read/classic_header.h"
#include "fuzz.h"
#include "util/arith.h"

static void check(const struct classic_header *header)
{
    vec_each (variable, &header->variables) {
        uint64_t size = classic_type_size(variable->type);
        for (int axis = variable->has_records; axis < variable->rank; axis++)
            size *= header->dimensions.at[variable->dimensions[axis]].length;
        assert(size == variable->size && size > 0);
        assert(variable->attributes.first + variable->attributes.count <= header->attributes.count);
        if (variable->has_records && !header->records)
            continue;
        uint64_t before = variable->has_records ? (header->records - 1) * header->record_size : 0;
        assert(saturating_add(variable->begin, before + size) <= header->end);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(classic_header_free) struct classic_header header = {0};
    struct error error;
    if (!classic_header_parse(bytes_of(data, size), size, &header, &error))
        fuzz_check_refusal(&error);
    else if (header.end <= INT64_MAX)
        check(&header);
    return 0;
}
